"""What an LLM teaches a build, now or through answers recorded earlier."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rrnorm_core.decompose.answers import read_answers
from rrnorm_core.decompose.asking import recognise_cached
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.enhancement import enhance
from rrnorm_core.training.inputs import Inputs


@dataclass(frozen=True)
class Teacher:
    """An endpoint, and the folder that keeps its answers."""

    client: LlmClient
    cache: Path


def taught_knowledge(
    inputs: Inputs,
    config: BuildConfig,
    teacher: Teacher | None,
    folder: Path,
    report: Callable[[str], None],
) -> Knowledge:
    """The bundle's knowledge, written to `folder`: the tables, and any distilled synonyms."""
    inputs.knowledge.save(folder)
    if teacher and config.knowledge_enhancement:
        report(f"Asking the LLM for synonyms of {len(inputs.termbase):,} terms")
        distilled = enhance(teacher.client, inputs.termbase.names, inputs.knowledge, teacher.cache)
        for table, rows in distilled.items():
            path = folder / f"{table}.tsv"  # Written anew: a Databricks volume refuses appends.
            lines = "".join("\t".join(row) + "\n" for row in rows)
            path.write_bytes((path.read_bytes() if path.exists() else b"") + lines.encode())
    return Knowledge([folder])


def taught_recogniser(
    inputs: Inputs,
    config: BuildConfig,
    teacher: Teacher | None,
    knowledge: Knowledge,
    report: Callable[[str], None],
) -> Recogniser:
    """The local recogniser, trained on the LLM's components if there are any."""
    answers = read_answers(config.recorded_components) if config.recorded_components else {}
    if teacher and inputs.examples:
        texts = [example.text for example in inputs.examples if example.text not in answers]
        report(f"Asking the LLM for the components of {len(texts):,} texts")
        answers |= recognise_cached(teacher.client, texts, teacher.cache)
    recogniser = Recogniser(knowledge)
    if answers or config.recorded_components:
        report(f"Training the recogniser on {len(answers):,} answers")
        recogniser.train(answers, config.seed)
    return recogniser

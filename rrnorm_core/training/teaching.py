"""What an LLM teaches a build, now or through answers recorded earlier."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rrnorm_core.bundle.tables import save_knowledge
from rrnorm_core.decompose.answers import read_answers, write_answers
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
    bundle: Path,
    report: Callable[[str], None],
) -> Knowledge:
    """Write the bundle's knowledge. Distilled synonyms count among the hospital's own rows."""
    own = Knowledge([config.knowledge] if config.knowledge else []).tables()
    if teacher and config.knowledge_enhancement:
        report(f"Asking the LLM for synonyms of {len(inputs.termbase):,} terms")
        distilled = enhance(teacher.client, inputs.termbase.names, inputs.knowledge, teacher.cache)
        own |= {table: own.get(table, []) + rows for table, rows in distilled.items()}
    return save_knowledge(bundle, str(config.domain), Knowledge([], own))


def taught_recogniser(
    inputs: Inputs,
    config: BuildConfig,
    teacher: Teacher | None,
    knowledge: Knowledge,
    record: Path,
    report: Callable[[str], None],
) -> Recogniser:
    """The local recogniser, trained on any components of an LLM's, which `record` keeps."""
    answers = read_answers(config.recorded_components) if config.recorded_components else {}
    if teacher and teacher.client.config.decompose and inputs.examples:
        texts = [example.text for example in inputs.examples if example.text not in answers]
        report(f"Asking the LLM for the components of {len(texts):,} texts")
        answers |= recognise_cached(teacher.client, texts, teacher.cache)
    recogniser = Recogniser(knowledge)
    if answers or config.recorded_components:
        report(f"Training the recogniser on {len(answers):,} answers")
        recogniser.train(answers, config.seed)
        write_answers(record, answers)
    return recogniser

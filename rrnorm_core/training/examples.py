"""Prepares what the rankers learn from: real and synthetic examples, decomposed."""

from collections.abc import Sequence
from pathlib import Path

from rrnorm_core.levels.reader import Reader, Reading
from rrnorm_core.recall.memory import Lesson
from rrnorm_core.recall.mentions import ATOM, SEGMENT, Answers, Decomposer, Mention, gather
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.fitting import TrainingSet
from rrnorm_core.training.inputs import Inputs
from rrnorm_core.training.synthesis import synthesise

_MOST_SYNTHETIC, _FEWEST_SYNTHETIC = 10_000, 2_000


def training_set(
    inputs: Inputs,
    reader: Reader,
    decomposer: Decomposer,
    answers: Answers,
    config: BuildConfig,
    work: Path,
) -> tuple[TrainingSet, list[list[Reading]]]:
    """The training set and its readings. `answers` has the LLM's components for the real texts."""
    real = inputs.examples
    count = config.synthetic_examples
    if count is None:
        most = min(_MOST_SYNTHETIC, max(_FEWEST_SYNTHETIC, 4 * len(inputs.termbase)))
        count = max(most - 2 * len(real), _FEWEST_SYNTHETIC)
    examples = [*real, *synthesise(inputs.termbase, inputs.knowledge, count, config.seed)]
    readings = [reader.read(example.text) for example in examples]
    # Labels leave out what is denied or a relative's, however well a term names it.
    mentions = [
        mention
        for row, found in enumerate(readings)
        for mention in gather(row, found)
        if mention.assertion not in ("negated", "family")
    ]
    mentions = decomposer.decompose(mentions, [*answers, *[None] * (len(examples) - len(real))])
    labelled = [mention for mention in mentions if mention.row < len(real)]
    pieces = _pieces(labelled, real, inputs, config, work)
    return TrainingSet(examples, len(real), mentions, pieces), readings


def _pieces(
    mentions: Sequence[Mention],
    examples: Sequence[Example],
    inputs: Inputs,
    config: BuildConfig,
    work: Path,
) -> list[list[Lesson]]:
    return [
        [Lesson(q.text, examples[m.row].terms) for q in m.queries if q.source in (SEGMENT, ATOM)]
        for m in mentions
    ]

"""Prepares what the rankers learn from: labelled, starter, judged and synthetic examples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rrnorm_core.decompose.mentions import Decomposer, Mention, gather
from rrnorm_core.decompose.query import Query, Rewriter
from rrnorm_core.match.reading import Reading, TextReader
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.training.fitting import TrainingSet
from rrnorm_core.training.inputs import Inputs
from rrnorm_core.training.sampling import LabelledAtoms, assign_atoms
from rrnorm_core.training.starter import starter_examples
from rrnorm_core.training.teaching import Teacher

_MOST_SYNTHETIC, _FEWEST_SYNTHETIC = 10_000, 2_000
_ENOUGH_LABELS = 3_000
"""Beside so many labels of this edition, the starter set would only blur their conventions."""


def training_set(
    inputs: Inputs,
    index: TermIndex,
    reader: TextReader,
    decomposer: Decomposer,
    teacher: Teacher | None,
    settled: Sequence[list[Reading]] = (),
) -> tuple[TrainingSet, list[list[Reading]]]:
    """The training set, and the readings of its texts; `settled` has the first, if known."""
    config, domain = inputs.config, index.domain
    starter = []
    if config.labels_termbase or len(inputs.examples) < _ENOUGH_LABELS:
        starter = starter_examples(inputs.knowledge, inputs.termbase, index, decomposer.lexicon)
    real = [*inputs.examples, *starter, *inputs.judged]
    count = config.synthetic_examples
    if count is None:
        most = min(_MOST_SYNTHETIC, 4 * len(inputs.termbase))
        own = len(inputs.examples) + len(inputs.judged)
        count = max(most - 2 * own - len(starter), _FEWEST_SYNTHETIC)
    examples = [*real, *domain.synthesise(inputs.termbase, inputs.knowledge, count, config.seed)]
    readings = [*settled, *(reader.read(example.text) for example in examples[len(settled) :])]
    if domain.one_phrase:  # The neural models learn from the words that they will be given.
        read = zip(examples, readings, strict=True)
        examples = [replace(example, text=found[0].segment.text) for example, found in read]
    # Labels leave out what is denied or a relative's, however well a term names it.
    mentions = decomposer.decompose(
        [
            mention
            for row, found in enumerate(readings)
            for mention in gather(row, found)
            if mention.assertion not in ("negated", "family")
        ]
    )
    labelled = [mention for mention in mentions if mention.row < len(inputs.examples)]
    others = [mention for mention in mentions[len(labelled) :] if mention.row < len(real)]
    pieces: list[list[Example]] = [[] for _ in (*labelled, *others)]
    if config.atomic_sampling != "off":
        asked = teacher if config.atomic_sampling == "llm" else None
        sample = partial(_pieces, real, inputs.termbase.names, decomposer.lexicon)
        pieces = [*sample(labelled, asked), *sample(others, None)]
    data = TrainingSet(
        examples,
        len(inputs.examples),
        mentions,
        pieces,
        starter=len(starter),
        judged=len(inputs.judged),
        carried=bool(config.labels_termbase),
    )
    return data, readings


def _pieces(
    examples: Sequence[Example],
    names: Sequence[str],
    lexicon: Rewriter,
    mentions: Sequence[Mention],
    teacher: Teacher | None,
) -> list[list[Example]]:
    """Atomic sampling: each mention's atoms and segments, with the terms that each one earned."""
    phrases = [[q for q in m.queries if q.source in ("segment", "atom")] for m in mentions]
    terms = [examples[mention.row].terms for mention in mentions]
    samples = [
        LabelledAtoms(mention.text, [q.text for q in own], [names[t] for t in right])
        for mention, own, right in zip(mentions, phrases, terms, strict=True)
    ]
    assigned = assign_atoms(samples, lexicon, (teacher.client, teacher.cache) if teacher else None)
    pieces = []
    for own, right, choices in zip(phrases, terms, assigned, strict=True):
        homes = [(term, own[at]) for term, at in zip(right, choices, strict=True) if at is not None]
        earned = [tuple(term for term, home in homes if _earns(query, home)) for query in own]
        pieces.append([Example(q.text, terms) for q, terms in zip(own, earned, strict=True)])
    return pieces


def _earns(query: Query, home: Query) -> bool:
    """An atom earns the terms assigned to its own span; a segment, also those of its atoms."""
    if query.source == "segment":
        return query.start <= home.start and home.end <= query.end
    return (query.start, query.end) == (home.start, home.end)

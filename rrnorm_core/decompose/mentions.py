"""Mentions: the stretches of a text that are ranked together, and the queries for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from rrnorm_core.decompose.atoms import atoms, fact_check, project
from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.query import Query, Rewriter
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.match.reading import CHECKED, Reading
from rrnorm_core.records import record
from rrnorm_core.results import Assertion
from rrnorm_core.text.patterns import Pattern
from rrnorm_core.text.spans import Span

WIDTH = 63
"""The most characters in a mention, so that a set of its positions fits in 64 bits."""
MOST_QUERIES = 32
_MOST_SEGMENTS = 8

Answers = Sequence[Sequence[Component] | None]
"""For each text, the LLM's components, if it gave any."""


@record
class Mention:
    """Segments that share an assertion: 胃炎，胃息肉，否认出血 has 胃炎;胃息肉 and 出血."""

    row: int
    """The text's place in its batch."""
    text: str
    offsets: tuple[int, ...]
    """Where each character is in the original text."""
    assertion: Assertion
    readings: tuple[Reading, ...]
    spans: tuple[Span, ...]
    """Where each reading's segment is in `text`."""
    components: Sequence[Component] = ()
    queries: Sequence[Query] = ()
    """The whole mention first."""

    @property
    def settled(self) -> bool:
        """Whether the sure levels read every segment, and labels could not say otherwise."""
        return all(r.terms and r.method not in CHECKED for r in self.readings)


def unsettled(
    readings: Sequence[Sequence[Reading]], checks: Callable[[Reading], bool] = lambda _: False
) -> list[Mention]:
    """The mentions of a batch that need the ranker. `checks` names sure readings that do too."""

    def is_due(reading: Reading) -> bool:
        return not reading.terms or checks(reading)

    return [
        mention
        for row, found in enumerate(readings)
        if any(map(is_due, found))
        for mention in gather(row, found)
        if any(map(is_due, mention.readings))
    ]


def gather(row: int, readings: Sequence[Reading]) -> list[Mention]:
    """Group a text's diagnosis segments into mentions.

    Assertions are kept apart, so that no term is read half from a denied segment. So are numbered
    items, each of which is a diagnosis of its own.
    """
    groups: dict[tuple[Assertion, int], list[list[Reading]]] = {}
    for reading in (part for whole in readings for part in _within_width(whole)):
        runs = groups.setdefault((reading.segment.assertion, reading.segment.item), [[]])
        used = sum(len(other.segment.text) + 1 for other in runs[-1])
        if used + len(reading.segment.text) > WIDTH or len(runs[-1]) == _MOST_SEGMENTS:
            runs.append([])
        runs[-1].append(reading)
    return [_joined(row, run) for runs in groups.values() for run in runs]


def _within_width(reading: Reading) -> Iterator[Reading]:
    segment = reading.segment
    if segment.kind != "diagnosis" or not segment.text:
        return
    if len(segment.text) <= WIDTH:
        yield reading
    elif not reading.terms:
        size = -(-len(segment.text) // -(-len(segment.text) // WIDTH))
        for at in range(0, len(segment.text), size):
            text, offsets = segment.text[at : at + size], segment.offsets[at : at + size]
            start, end = min(offsets), max(offsets) + 1
            window = replace(segment, text=text, offsets=offsets, start=start, end=end)
            yield replace(reading, segment=window)


def _joined(row: int, readings: list[Reading]) -> Mention:
    segments = [reading.segment for reading in readings]
    ends = list(accumulate(len(segment.text) + 1 for segment in segments))
    offsets = [at for s in segments for at in (*s.offsets, s.offsets[-1])]
    return Mention(
        row=row,
        text=";".join(segment.text for segment in segments),
        offsets=tuple(offsets[:-1]),
        assertion=segments[0].assertion,
        readings=tuple(readings),
        spans=tuple((e - len(s.text) - 1, e - 1) for s, e in zip(segments, ends, strict=True)),
    )


@dataclass(frozen=True)
class Decomposer:
    """Gives mentions their components and queries."""

    recogniser: Recogniser
    lexicon: Rewriter
    similarity: Callable[[list[str]], np.ndarray]
    """How like its nearest term each phrase is."""
    grade: Pattern | None
    use_atoms: bool
    fact_threshold: float

    def decompose(
        self, mentions: Sequence[Mention], answers: Answers | None = None
    ) -> list[Mention]:
        """The same mentions, with components and queries."""
        given = [answers[mention.row] if answers else None for mention in mentions]
        unanswered = [m.text for m, answer in zip(mentions, given, strict=True) if not answer]
        local = iter(self.recogniser.recognise(unanswered))
        components = [
            self.recogniser.complete(mention.text, _projected(answer, mention))
            if answer
            else next(local)
            for mention, answer in zip(mentions, given, strict=True)
        ]
        checked = self._atoms(mentions, components)
        return [
            replace(mention, components=parts, queries=self._queries(mention, kept))
            for mention, parts, kept in zip(mentions, components, checked, strict=True)
        ]

    def _atoms(
        self, mentions: Sequence[Mention], components: Sequence[Sequence[Component]]
    ) -> list[list[Query]]:
        kept: list[list[Query]] = [[] for _ in mentions]
        found = [
            (owner, atom)
            for owner, mention in enumerate(mentions if self.use_atoms else ())
            for atom in atoms(mention.text, components[owner], self.grade)
            if atom.text != mention.text
        ]
        if found:
            similarity = self.similarity([atom.text for _, atom in found])
            owners = np.array([owner for owner, _ in found])
            for at in np.flatnonzero(fact_check(similarity, owners, self.fact_threshold)):
                kept[found[at][0]].append(found[at][1])
        return kept

    def _queries(self, mention: Mention, checked: list[Query]) -> list[Query]:
        text = mention.text
        segments = [Query(text[start:end], start, end, "segment") for start, end in mention.spans]
        whole = Query(text, 0, len(text), "mention")
        distinct: dict[tuple[str, str], Query] = {}
        for query in (whole, *segments, *checked, *self.lexicon.rewrite(text)):
            if query.text:
                # A rewrite that repeats a typed phrase still says that its rule applies.
                distinct.setdefault((query.text, query.source if query.rewritten else ""), query)
        return list(distinct.values())[:MOST_QUERIES]


def _projected(answer: Sequence[Component], mention: Mention) -> list[Component]:
    """The LLM's components, segment by segment, with a separator between segments."""
    components: list[Component] = []
    for start, end in mention.spans:
        if start:
            components.append(Component(start - 1, start, "separator"))
        parts = project(answer, mention.offsets[start:end])
        components += [Component(p.start + start, p.end + start, p.kind) for p in parts]
    return components

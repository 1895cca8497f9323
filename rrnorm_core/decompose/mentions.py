"""Mentions: the stretches of a text that are ranked together, and the queries for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rrnorm_core.decompose.atoms import Atom, atoms, fact_check, project
from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.zh.lexicon.lexicon import RULES, Lexicon
from rrnorm_core.match.reading import Reading
from rrnorm_core.results import Assertion, Method
from rrnorm_core.retrieve.positions import WIDTH

SOURCES = ("mention", "segment", "atom", *RULES)
WHOLE, SEGMENT, ATOM, FIRST_RULE = range(4)
CHECKED = frozenset({Method.ALIAS, Method.RULE})
"""Sure levels that rest on our conventions, where a hospital's own labels may have others."""
MOST_QUERIES = 32
_MOST_SEGMENTS = 8

Answers = Sequence[Sequence[Component] | None]
"""For each text, the LLM's components, if it gave any."""


class Query(NamedTuple):
    """A phrase to look up, the span of the mention that it stands for, and its entry in SOURCES."""

    text: str
    start: int
    end: int
    source: int


@dataclass(frozen=True, slots=True)
class Mention:
    """Segments of one text that share an assertion, joined by `;`."""

    row: int
    """The text's place in its batch."""
    text: str
    offsets: tuple[int, ...]
    """Where each character is in the original text."""
    assertion: Assertion
    readings: tuple[Reading, ...]
    spans: tuple[tuple[int, int], ...]
    """Where each reading's segment is in `text`."""
    components: Sequence[Component] = ()
    queries: Sequence[Query] = ()
    """The whole mention first."""

    @property
    def settled(self) -> bool:
        """Whether the sure levels read every segment, and labels could not say otherwise."""
        return all(r.terms and r.method not in CHECKED for r in self.readings)


def unsettled(readings: Sequence[Sequence[Reading]], calibrated: bool = False) -> list[Mention]:
    """The mentions of a batch that need the ranker. Only a calibrated one checks sure readings."""
    return [
        mention
        for row, found in enumerate(readings)
        for mention in gather(row, found)
        if not (mention.settled if calibrated else all(r.terms for r in mention.readings))
    ]


def gather(row: int, readings: Sequence[Reading]) -> list[Mention]:
    """Group a text's diagnosis segments into mentions.

    Assertions are kept apart, so that no term is read half from a denied segment.
    """
    groups: dict[Assertion, list[list[Reading]]] = {}
    for reading in (part for whole in readings for part in _within_width(whole)):
        runs = groups.setdefault(reading.segment.assertion, [[]])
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
    lexicon: Lexicon
    similarity: Callable[[list[str]], np.ndarray]
    """How like its nearest term each phrase is."""
    use_atoms: bool
    fact_threshold: float

    def decompose(
        self,
        mentions: Sequence[Mention],
        answers: Answers | None = None,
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
    ) -> list[list[Atom]]:
        kept: list[list[Atom]] = [[] for _ in mentions]
        found = [
            (owner, atom)
            for owner, mention in enumerate(mentions if self.use_atoms else ())
            for atom in atoms(mention.text, components[owner])
            if atom.text != mention.text
        ]
        if found:
            similarity = self.similarity([atom.text for _, atom in found])
            owners = np.array([owner for owner, _ in found])
            for at in np.flatnonzero(fact_check(similarity, owners, self.fact_threshold)):
                kept[found[at][0]].append(found[at][1])
        return kept

    def _queries(self, mention: Mention, checked: list[Atom]) -> list[Query]:
        text = mention.text
        queries = [Query(text, 0, len(text), WHOLE)]
        queries += [Query(text[start:end], start, end, SEGMENT) for start, end in mention.spans]
        queries += [Query(atom.text, atom.start, atom.end, ATOM) for atom in checked]
        queries += [
            Query(found.text, found.start, found.end, SOURCES.index(found.rule))
            for found in self.lexicon.rewrite(text)
        ]
        distinct: dict[tuple[str, int], Query] = {}
        for query in queries:
            if query.text:
                # A rewrite that repeats a typed phrase still says that its rule applies.
                distinct.setdefault((query.text, max(query.source, ATOM)), query)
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

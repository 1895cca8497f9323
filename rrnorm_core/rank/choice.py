"""Chooses each text's set of terms from the sure levels and the ranked candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from rrnorm_core.coding.coder import Coder
from rrnorm_core.decompose.dictionary import Dictionary
from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.match.reading import CHECKED, Reading
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.ranker import Ranker
from rrnorm_core.results import Alternative, Match, Method, Result, Suspected
from rrnorm_core.termbase.termbase import Termbase

ALTERNATIVES = 4
OVERRULED = 0.5
BEST_GUESS = 0.5
"""Where nothing else explains a segment, this share of the usual threshold is enough."""
_REASONS = {"junk": "placeholder", "tcm": "traditional_medicine", "unmatched": "no_candidate"}


class Option(NamedTuple):
    """A candidate, with the set of positions in its mention that it explains."""

    term: int
    chance: float
    evidence: int


def options(
    mentions: Sequence[Mention], candidates: Candidates, calibration: Calibration
) -> list[list[Option]]:
    """Each mention's candidates, best first."""
    found: list[list[Option]] = [[] for _ in mentions]
    chances = calibration.probabilities(candidates.logit)
    columns = (candidates.mention, candidates.term, chances, candidates.query, candidates.evidence)
    for owner, term, chance, slot, evidence in zip(*(c.tolist() for c in columns), strict=True):
        if not evidence:  # Remembered from labels, with no character in common.
            query = mentions[owner].queries[slot]
            evidence = _span(query.start, query.end)
        found[owner].append(Option(term, chance, evidence))
    return found


@dataclass(frozen=True)
class Chooser:
    """Turns readings and candidates into results."""

    termbase: Termbase
    coder: Coder
    calibration: Calibration
    ranker: Ranker
    dictionary: Dictionary

    def results(
        self,
        readings: Sequence[Sequence[Reading]],
        mentions: Sequence[Mention],
        candidates: Candidates,
        suspected: Suspected = "exclude",
    ) -> list[list[Result]]:
        """For each text, at least one result, in the order of the text."""
        reranked = {(m.row, r.segment) for m in mentions for r in m.readings}
        matches = [
            [m for r in row if (n, r.segment) not in reranked for m in self._sure(r, {})]
            for n, row in enumerate(readings)
        ]
        rest = [[r for reading in row for r in self._not_diagnosis(reading)] for row in readings]
        ranked = options(mentions, candidates, self.calibration)
        for read, offered in zip(mentions, ranked, strict=True):
            chances = {o.term: o.chance for o in offered} if self.calibration.rows else {}
            mention = _without_overruled(read, chances)
            chosen = self._choose(mention, offered)
            matches[mention.row] += [m for r in mention.readings for m in self._sure(r, chances)]
            matches[mention.row] += [self._match(mention, o, offered, chosen) for o in chosen]
            rest[mention.row] += self._unexplained(mention, offered, chosen)
        return [
            sorted([*self.coder.results(found, suspected), *others], key=lambda r: r.start)
            or [Result(edition=self.termbase.edition, status="not_diagnosis", reason="placeholder")]
            for found, others in zip(matches, rest, strict=True)
        ]

    def _sure(self, reading: Reading, chances: dict[int, float]) -> Iterator[Match]:
        """`chances` is what a calibrated ranker thinks of the mention's terms, if one saw it."""
        segment, method = reading.segment, reading.method or ""
        counts = self.ranker.memory.term_counts
        for equivalents in reading.terms:
            term = equivalents[0]
            if method != Method.EXACT:  # Among names for one thing, the labels decide.
                term = max(equivalents, key=lambda t: (chances.get(t, 0), counts[t]))
            trusted = reading.trusted
            confidence = self.calibration.sure.get(method, 1.0 if trusted else None)
            others = [other for other in equivalents if other != term]
            if reading.configured:
                confidence, others = reading.confidence, list(reading.runners_up)
            elif chances and method in CHECKED:
                confidence = self.calibration.confidence(chances[term])
                trusted &= chances[term] >= self.calibration.doubt
            yield Match(
                term=term,
                method=method,
                trusted=trusted,
                confidence=confidence,
                assertion=segment.assertion,
                start=segment.start,
                end=segment.end,
                evidence=segment.text,
                alternatives=tuple((other, None) for other in others[:ALTERNATIVES]),
            )

    def _not_diagnosis(self, reading: Reading) -> Iterator[Result]:
        segment = reading.segment
        if segment.kind != "diagnosis":
            yield Result(
                edition=self.termbase.edition,
                assertion=segment.assertion,
                status="not_diagnosis" if segment.kind == "junk" else "no_match",
                start=segment.start,
                end=segment.end,
                method=reading.method,
                reason="no_concept" if reading.method else _REASONS[segment.kind],
            )

    def _choose(self, mention: Mention, offered: list[Option]) -> list[Option]:
        settled = {term for r in mention.readings for terms in r.terms for term in terms}
        spans = zip(mention.readings, mention.spans, strict=True)
        unsettled = [_span(*span) for reading, span in spans if not reading.terms]
        anywhere = sum(unsettled)
        free = [o for o in offered if o.term not in settled and o.evidence & anywhere]
        chosen = [option for option in free if option.chance >= self.calibration.choose]
        if (
            self.ranker.index.domain.one_phrase
        ):  # A second term for one phrase needs words of its own.
            chosen = [o for n, o in enumerate(chosen) if o.evidence & ~_explained(chosen[:n])]
        for segment in unsettled:
            if not any(option.evidence & segment for option in chosen):
                floor = BEST_GUESS * self.calibration.choose
                chosen += [o for o in free if o.evidence & segment and o.chance >= floor][:1]
        last_resort = self.calibration.last_resort
        if last_resort is not None and not chosen and not settled:
            return [option for option in free[:1] if option.chance >= last_resort]
        return chosen

    def _match(
        self, mention: Mention, option: Option, offered: list[Option], chosen: list[Option]
    ) -> Match:
        parts = [c for c in mention.components if _span(c.start, c.end) & option.evidence]
        start, end = _original(mention, option.evidence | sum(_span(c.start, c.end) for c in parts))
        if self.ranker.index.domain.one_phrase:
            start, end = _original(mention, _span(0, len(mention.text)))
        spans = zip(mention.readings, mention.spans, strict=True)
        touched = [reading for reading, span in spans if _span(*span) & option.evidence]
        morphology = self.ranker.index.morphology
        rivals = [
            (other.term, self.calibration.confidence(other.chance))
            for other in offered
            if other.evidence & option.evidence
            and other not in chosen
            and morphology[other.term] == morphology[option.term]
        ]
        accept = self.calibration.accept
        doubted = any(reading.doubted for reading in touched)
        confident = accept is not None and option.chance >= accept and not doubted
        return Match(
            term=option.term,
            method=Method.RANKER,
            trusted=confident and not self._has_strange_words(mention, option, chosen),
            confidence=self.calibration.confidence(option.chance),
            assertion=mention.assertion,
            start=start,
            end=end,
            evidence=";".join(reading.segment.text for reading in touched),
            alternatives=tuple(rivals[:ALTERNATIVES]),
        )

    def _has_strange_words(self, mention: Mention, option: Option, chosen: list[Option]) -> bool:
        """Whether the term's segment has a word that may be a cue which the tables lack.

        No term explains it and no table lists it, and it touches the term or looks like a cue.
        """
        nearby = sum(_span(*span) for span in mention.spans if _span(*span) & option.evidence)
        unknown = sum(_span(*span) for span in self.dictionary.unknown(mention.text))
        words = sum(1 << at for at, char in enumerate(mention.text) if char >= "\u4e00")
        strange = nearby & unknown & words & ~_explained(chosen)
        pairs = strange & strange >> 1
        cues = sum(1 << at for at in self.dictionary.cue_characters(mention.text))
        return bool((pairs | pairs << 1) & (option.evidence << 1 | option.evidence >> 1 | cues))

    def _unexplained(
        self, mention: Mention, offered: list[Option], chosen: list[Option]
    ) -> Iterator[Result]:
        """A `no_match` for each segment, or disease within one, that no chosen term touches."""
        explained = _explained(chosen)
        heads = [_span(c.start, c.end) for c in mention.components if c.kind == "disease"]
        for reading, span in zip(mention.readings, mention.spans, strict=True):
            segment = _span(*span)
            if reading.terms:
                continue
            parts = [head & segment for head in heads if (head & segment).bit_count() > 1]
            for part in parts if segment & explained else [segment]:
                if not part & explained:
                    yield self._no_match(mention, part, offered)

    def _no_match(self, mention: Mention, part: int, offered: list[Option]) -> Result:
        start, end = _original(mention, part)
        nearest = [option for option in offered if option.evidence & part][:ALTERNATIVES]
        return Result(
            edition=self.termbase.edition,
            assertion=mention.assertion,
            status="no_match",
            start=start,
            end=end,
            method=Method.RANKER.value,
            reason="no_candidate",
            alternatives=tuple(
                Alternative(
                    self.termbase.names[option.term],
                    self.coder.hierarchy.choices(option.term)[0].code,
                    self.calibration.confidence(option.chance),
                )
                for option in nearest
            ),
        )


def _without_overruled(mention: Mention, chances: dict[int, float]) -> Mention:
    """Leave to the ranker each sure reading that the labels say is more likely wrong than right."""
    readings = [
        Reading(reading.segment, doubted=reading.doubted)
        if chances
        and reading.method in CHECKED
        and any(max(chances.get(t, 0) for t in g) < OVERRULED for g in reading.terms)
        else reading
        for reading in mention.readings
    ]
    return replace(mention, readings=tuple(readings))


def _explained(chosen: list[Option]) -> int:
    return reduce(or_, (option.evidence for option in chosen), 0)


def _span(start: int, end: int) -> int:
    return (1 << end) - (1 << start)


def _original(mention: Mention, positions: int) -> tuple[int, int]:
    """The span of the original text that holds these positions of the mention."""
    offsets = [offset for at, offset in enumerate(mention.offsets) if positions >> at & 1]
    return min(offsets), max(offsets) + 1

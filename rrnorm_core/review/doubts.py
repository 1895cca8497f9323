"""Finds what must be decided for a text to need no coder."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rrnorm_core.coding.decided import Applier
from rrnorm_core.coding.gate import CONFLICT, UNCLEAR
from rrnorm_core.coding.phrases import without_brackets
from rrnorm_core.coding.visit.editor import VISIT_REASONS
from rrnorm_core.match.accounts import Doubt
from rrnorm_core.match.reading import Reading
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Assertion, Method, Result
from rrnorm_core.review.decisions import Subject
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.review.narrowing import Narrower
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span

_OF_WHOLE_TEXT = (UNCLEAR, CONFLICT, *VISIT_REASONS)


class Place(NamedTuple):
    """Where a phrase stands in a text."""

    start: int
    end: int
    assertion: Assertion
    holds: bool
    """Whether its words hold back other diagnoses."""

    def results(self, item: Item) -> list[Result]:
        """Those of the text's results that were read from these words."""
        return [r for r in item.results if r.start < self.end and self.start < r.end]


Way = dict[Subject, Place | None]
"""Decisions that together settle a doubt, each with where its phrase stands."""


class Doubts:
    """Traces each waiting result to the phrase that is to blame.

    In 高血压,天气不好 both parts wait, but only for the words 天气不好. In 肾衰,早期 the second
    part may change the code of the first, so the two are one phrase.
    """

    def __init__(self, normalizer: Normalizer, ledger: Ledger, coded_at: datetime | None) -> None:
        self._normalizer, self._current, self._coded_at = normalizer, ledger.current, coded_at
        self._applier, self._narrower = Applier(normalizer.coder), Narrower(normalizer)

    def needs(self, item: Item) -> list[list[Way]]:
        """For each doubt, the ways to settle it. What the next run will settle is left out."""
        itself: list[list[Way]] = [[{item.subject: None}]]
        if self._is_pending(item.subject):
            return []
        if item.kind == "row" or self._is_stale(item.subject):
            return itself
        needs = []
        for ways in self._ways(item) or itself:
            # A decision that has been applied, and left the text waiting, is not asked for again.
            untried = [way for way in ways if not any(map(self._is_spent, way))]
            if not untried:
                return itself
            open_ways = [{s: p for s, p in w.items() if not self._is_pending(s)} for w in untried]
            needs += [open_ways] if all(open_ways) else []
        return needs

    def _is_stale(self, subject: Subject) -> bool:
        return subject in self._current and not self._applier.holds(self._current[subject].codes)

    def _is_pending(self, subject: Subject) -> bool:
        """Whether it was decided after the texts were coded."""
        decision, coded_at = self._current.get(subject), self._coded_at
        if not (decision and decision.overrides) or self._is_stale(subject):
            return False
        return coded_at is not None and decision.decided_at > coded_at

    def _is_spent(self, subject: Subject) -> bool:
        return subject in self._current and not (
            self._is_stale(subject) or self._is_pending(subject)
        )

    def _ways(self, item: Item) -> list[list[Way]] | None:
        """None if the doubt is about the text as a whole."""
        text, readings = item.text, self._normalizer.reader.read(item.text)
        if (traced := self._blamed(item, readings)) is None:
            return None
        groups, holders = traced
        found = []
        for group in groups:
            run = readings[min(group) : max(group) + 1]
            phrase = self._normalizer.phrases.form(text, run)
            if phrase is None or any(reading.doubted for reading in run):
                return None
            start, end = min(r.segment.start for r in run), max(r.segment.end for r in run)
            place = Place(start, end, run[0].segment.assertion, bool(group & holders))
            ways: list[Way] = [{("phrase", phrase, None): place}]
            segment, own = run[0].segment, place.results(item)
            if len(run) == 1 and segment.kind == "diagnosis" and not (run[0].terms or place.holds):
                # Ties go to the first, the whole: only that finishes the text whatever is decided.
                narrower = self._narrower
                parts = narrower.spans(segment, own, len(readings) == 1), narrower.sideless(segment)
                ways += [_way(segment, spans) for spans in parts if _are_plain(segment, spans)]
            found.append(ways)
        return found

    def _blamed(
        self, item: Item, readings: Sequence[Reading]
    ) -> tuple[list[set[int]], set[int]] | None:
        """The runs of segments that are in doubt, and the segments that hold back others."""
        groups: list[set[int]] = []
        holders: set[int] = set()
        for result in (result for result in item.results if result.status in UNSETTLED):
            doubt, _, words = (result.reason or "").partition(": ")
            own = {
                n
                for n, reading in enumerate(readings)
                if reading.segment.start < result.end and result.start < reading.segment.end
            }
            if doubt in _OF_WHOLE_TEXT or not own:
                return None
            source = _source(item.text, readings, own, words)
            if source is None:
                groups.append(own)
            elif doubt != Doubt.UNKNOWN:
                groups.append(own | {source})
            else:
                holders.add(source)
                groups += [{source}] if self._is_sure(result) else [{source}, own]
        return _merged(groups), holders

    def _is_sure(self, result: Result) -> bool:
        """Whether it would be accepted, as far as can be told, if nothing held it back."""
        calibration, confidence = self._normalizer.calibration, result.confidence
        if result.method == Method.RANKER and confidence is not None:
            least = calibration.accept and calibration.confidence(calibration.accept)
            return least is not None and confidence >= least
        return confidence is not None


def _are_plain(segment: Segment, spans: Sequence[Span]) -> bool:
    """Whether there are some, and each is spelt as its phrase: only so is it found in a segment."""
    pieces = [segment.text[slice(*span)] for span in spans]
    return bool(pieces) and all(words == without_brackets(words) for words in pieces)


def _way(segment: Segment, spans: Sequence[Span]) -> Way:
    return {
        ("phrase", segment.text[slice(*span)], None): Place(
            *segment.original(span), segment.assertion, False
        )
        for span in spans
    }


def _source(text: str, readings: Sequence[Reading], own: set[int], words: str) -> int | None:
    """The nearest other segment with the words that a reason quotes; None if they are its own."""
    having = [
        n
        for n, reading in enumerate(readings)
        if words and words in " ".join(text[reading.segment.start : reading.segment.end].split())
    ]
    if own.intersection(having):
        return None
    return min(having, key=lambda n: abs(n - min(own)), default=None)


def _merged(groups: list[set[int]]) -> list[set[int]]:
    """Groups whose ranges overlap become one."""
    merged: list[set[int]] = []
    for group in sorted(groups, key=min):
        if merged and min(group) <= max(merged[-1]):
            merged[-1] = merged[-1] | group
        else:
            merged.append(group)
    return merged

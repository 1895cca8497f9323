"""Finds the least words of a doubtful segment that a coder must decide."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from rrnorm_core.coding.inner_phrases import decided_match, inside, within
from rrnorm_core.match.proposal import Match
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Result
from rrnorm_core.review.items import UNSETTLED
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span

_ROUNDS = 4


class Narrower:
    """Starts from the words that each guess explains, and adds those that the gate would query.

    左乳腺癌术后骨转移 needs 乳腺癌术后 and 骨转移, which many texts share. 陈旧性外踝骨折 needs all
    its words, since 陈旧性 may change the code.
    """

    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        sides = normalizer.knowledge.words("site_sides")
        self._sides = sorted(set(sides), key=len, reverse=True)

    def spans(self, segment: Segment, results: Sequence[Result], alone: bool) -> list[Span]:
        """Stretches of the segment's text; none if it must be decided whole."""
        normalizer, by_name = self._normalizer, self._normalizer.termbase.by_name
        if not normalizer.reads_inner_phrases or any(r.term not in by_name for r in results):
            return []
        terms = [by_name[result.term or ""] for result in results]
        spans = [self._evidence(segment, result) for result in results]
        asked = [result.status in UNSETTLED for result in results]
        for _ in range(_ROUNDS):
            spans, asked = _joined(spans, asked)
            if (0, len(segment.text)) in spans or any(end - start < 2 for start, end in spans):
                break
            matches = [_match(segment, *each) for each in zip(spans, terms, asked, strict=True)]
            account = normalizer.accountant.account(segment, matches)
            if account.unmatched or not (alone or account.stands):
                break
            open_words = [words and words.span for words in account.against]
            if not any(open_words):
                open_words = [self._tail(segment, m, matches) for m in matches]
            if not any(open_words):
                decided = [match for match in matches if match.vouched]
                if not all(normalizer.inner_phrases.fits(segment, [m], decided) for m in decided):
                    break
                return sorted({span for span, due in zip(spans, asked, strict=True) if due})
            for n, words in enumerate(open_words):
                if words:
                    spans[n], asked[n] = _over(spans[n], words), True
        return []

    def sideless(self, segment: Segment) -> list[Span]:
        """The segment without the side that it starts with, if it does."""
        start, end = self._after_side(segment.text, (0, len(segment.text)))
        return [(start, end)] if start and end - start > 1 else []

    def _tail(self, segment: Segment, match: Match, matches: Sequence[Match]) -> Span | None:
        """The words after a phrase that still belong to it: 脏病 after 冠状动脉粥样硬化性心."""
        starts = (other.start for other in matches if other.end > match.end)
        tail = match.end, min(starts, default=segment.end)
        if not match.vouched or not any(tail[0] <= at < tail[1] for at in segment.offsets):
            return None
        account = self._normalizer.accountant.account(*within(segment, tail, [match]))
        return None if account.harmless else inside(segment, tail)

    def _evidence(self, segment: Segment, result: Result) -> Span:
        """All that the term rests on: 脑静脉畸形 is no answer for the words 静脉畸形 alone."""
        span, term = inside(segment, (result.start, result.end)), result.term or ""
        if not any(side in term for side in self._sides):
            span = self._after_side(segment.text, span)
        borrowed = set(term).difference(segment.text[slice(*span)])
        places = ((at, at + 1) for at, char in enumerate(segment.text) if char in borrowed)
        return reduce(_over, places, span)

    def _after_side(self, text: str, span: Span) -> Span:
        side = next((side for side in self._sides if text.startswith(side, *span)), "")
        return span[0] + len(side), span[1]


def _match(segment: Segment, span: Span, term: int, is_asked: bool) -> Match:
    match = decided_match(segment, span, (term, None))
    return match if is_asked else replace(match, vouched=frozenset())


def _joined(spans: list[Span], asked: list[bool]) -> tuple[list[Span], list[bool]]:
    """Each span grown over those that overlap it, since one decision must answer for them all."""
    spans, asked = list(spans), list(asked)
    for _ in spans:
        for n, span in enumerate(spans):
            for other, (start, end) in enumerate(spans):
                if span[0] < end and start < span[1]:
                    spans[n], asked[n] = _over(spans[n], (start, end)), asked[n] or asked[other]
    return spans, asked


def _over(first: Span, second: Span) -> Span:
    return min(first[0], second[0]), max(first[1], second[1])

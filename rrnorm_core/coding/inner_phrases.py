"""Decided phrases that are only part of a segment, as 乳腺癌术后 is of 左乳腺癌术后骨转移."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rrnorm_core.coding.decided import Applier, Decided
from rrnorm_core.coding.gate import UNSTATED
from rrnorm_core.match.accounts import Accountant
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.results import Method
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span

Term = tuple[int, str | None]
"""A term, and the one of its codes that a coder chose."""


class InnerPhrases:
    """Proposes a decided phrase's terms in place of the guesses for its words.

    The decision vouches for those words alone, so the gate still accounts for every other word of
    the segment: 肺癌 decides 右肺癌, but neither 小细胞肺癌 nor 肺癌已排.
    """

    def __init__(self, accountant: Accountant, applier: Applier) -> None:
        self._accountant, self._applier = accountant, applier

    def amended(self, proposal: Proposal, decided: Decided) -> Proposal:
        """The proposal, with the decisions that its unread segments hold."""
        matches = list(proposal.matches)
        for reading in proposal.readings:
            segment = reading.segment
            if segment.kind != "diagnosis" or reading.terms:
                continue
            found = list(self._found(segment, decided))
            for own in found:
                if self.fits(segment, own, [each[0] for each in found if each is not own]):
                    matches = self._with(matches, segment, own)
        return replace(proposal, matches=matches)

    def fits(self, segment: Segment, matches: Sequence[Match], beside: Sequence[Match]) -> bool:
        """Whether one phrase's terms can hold inside a segment, `beside` other decided phrases.

        The phrase must be a diagnosis by itself, as 感染 is not, and the words up to the next
        decided diagnosis must not contradict it. A coder's term may well say more than the text.
        """
        start, end = matches[0].start, matches[0].end
        others = [other for other in beside if self._stands(segment, [other])]
        room = (
            max((other.end for other in others if other.end <= start), default=segment.start),
            min((other.start for other in others if other.start >= end), default=segment.end),
        )
        _, near = within(segment, room, matches)
        if any(self._accountant.contradiction(m) not in (None, UNSTATED) for m in near):
            return False
        return self._stands(segment, matches)

    def _found(self, segment: Segment, decided: Decided) -> Iterator[list[Match]]:
        """The terms of each decided phrase in a segment."""
        for start, end, phrase in decided.inner.longest(segment.text):
            codes = decided.phrases[phrase] or ()
            if self._applier.holds(codes):
                terms = [(t, code) for t, code in map(self._applier.term, codes) if t is not None]
                yield [decided_match(segment, (start, end), term) for term in terms]

    def _stands(self, segment: Segment, matches: Sequence[Match]) -> bool:
        span = matches[0].start, matches[0].end
        return self._accountant.account(*within(segment, span, matches)).stands

    def _with(self, matches: list[Match], segment: Segment, own: list[Match]) -> list[Match]:
        start, end = own[0].start, own[0].end
        rivals = [
            match
            for match in matches
            if segment in match.segments and match.start < end and start < match.end
        ]
        if any(len(m.segments) > 1 or m.method == Method.DECISION for m in rivals):
            return matches
        reach = min([start, *(m.start for m in rivals)]), max([end, *(m.end for m in rivals)])
        if not self._explain(segment, reach, own):
            return matches
        return [match for match in matches if not any(match is each for each in rivals)] + own

    def _explain(self, segment: Segment, reach: Span, own: list[Match]) -> bool:
        """Whether the decided terms leave only harmless words of those that the guesses read."""
        if reach == (own[0].start, own[0].end):
            return True
        account = self._accountant.account(*within(segment, reach, own))
        return not (account.unmatched or any(account.against))


def within(
    segment: Segment, original: Span, matches: Sequence[Match]
) -> tuple[Segment, list[Match]]:
    """A stretch of a segment as a segment of its own, and the matches moved onto it."""
    start, end = inside(segment, original)
    part = replace(segment, text=segment.text[start:end], offsets=segment.offsets[start:end])
    return part, [replace(match, segments=(part,)) for match in matches]


def decided_match(segment: Segment, span: Span, term: Term) -> Match:
    """A coder's term for a stretch of a segment's text."""
    start, end = segment.original(span)
    return Match(
        term=term[0],
        code=term[1],
        method=Method.DECISION,
        segments=(segment,),
        start=start,
        end=end,
        confidence=1.0,
        confident=True,
        vouched=frozenset(segment.offsets[slice(*span)]),
    )


def inside(segment: Segment, original: Span) -> Span:
    """The stretch of a segment's text that comes from a stretch of the original text."""
    places = [n for n, at in enumerate(segment.offsets) if original[0] <= at < original[1]]
    return (places[0], places[-1] + 1) if places else (0, len(segment.text))

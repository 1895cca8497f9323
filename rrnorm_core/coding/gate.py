"""The gate: the one place where a proposed code is accepted, or held for a coder.

Its world is closed. A code is accepted only if every word that could bear on it is explained by a
term or known to be harmless. 肺炎,已排 waits because no table knows 已排, not because one lists it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.status import NO_CODE, STALE, DecidedBy
from rrnorm_core.match.accounts import Account, Accountant, Doubt, Leftover
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.match.reading import Reading
from rrnorm_core.results import Method, Result, Suspected
from rrnorm_core.text.segments import FULL_STOP, Segment
from rrnorm_core.text.spans import Span

UNCLEAR = "unclear_context"
"""A cue or a diagnosis elsewhere in the text may be meant for this one too."""
CONFLICT = "conflicting_assertions"
"""The text also denies or doubts the same diagnosis."""
UNSTATED = "unstated_detail"
_WITHIN_CATEGORY = (Doubt.QUALIFIER, UNSTATED)
"""The doubts that leave a sure category standing."""
_SET_ASIDE = {"junk": "placeholder", "tcm": "traditional_medicine", "unmatched": "no_candidate"}
_LONGEST_QUOTE = 20


@dataclass(slots=True)
class _Part:
    """A segment with its matches, and what the gate has found out about it."""

    reading: Reading
    matches: list[Match] = field(default_factory=list)
    account: Account | None = None
    """None if a level read the whole of it."""
    held: list[str] = field(default_factory=list)
    """The reasons for which other segments hold this one back."""

    @property
    def segment(self) -> Segment:
        return self.reading.segment

    @property
    def is_decided(self) -> bool:
        """Whether a coder has read its words. The rest of the text can still hold it back."""
        return self.reading.method == Method.DECISION


class Gate:
    """Decides each result's status from the whole of its text."""

    def __init__(self, coder: Coder, accountant: Accountant) -> None:
        self.coder, self.accountant = coder, accountant

    def results(self, proposal: Proposal, suspected: Suspected = "exclude") -> list[Result]:
        """At least one result, in the order of the text. A repeat adds none."""
        parts = self._parts(proposal)
        remarks = self._hold_neighbours(proposal.text, parts) if len(parts) > 1 else []
        parts = [part for part in parts if not any(part is remark for remark in remarks)]
        kept: dict[tuple[object, ...], Result] = {}
        for match, doubts in self._doubts(proposal, parts):
            sure = all(doubt.startswith(_WITHIN_CATEGORY) for doubt in doubts)
            if not sure:
                match = replace(match, sure_prefix=None)
            elif doubts and match.sure_prefix:
                match = replace(match, sure_prefix=match.sure_prefix.partition(".")[0])
            fault = doubts[0] if doubts else None
            for result in self.coder.results(match, proposal.matches, fault, suspected):
                # A repeat that quotes other words stays, or nobody would ever read them.
                quotes = ":" in (result.reason or "")
                key = (result.term, result.role, result.assertion, quotes)
                if key not in kept or _strength(result) > _strength(kept[key]):
                    kept[key] = result
        uncoded = [result for part in parts for result in self._uncoded(proposal, part)]
        return sorted([*kept.values(), *uncoded], key=lambda result: result.start) or [
            Result(edition=self.coder.edition, status="not_diagnosis", reason="placeholder")
        ]

    def _parts(self, proposal: Proposal) -> list[_Part]:
        parts = [_Part(reading) for reading in proposal.readings]
        for part in parts:
            segment = part.segment
            part.matches = [m for m in proposal.matches if any(s is segment for s in m.segments)]
            # A decided 出血 has no unknown word, yet it may still qualify the 胃溃疡 beside it.
            is_read = not part.matches if part.is_decided else any(m.whole for m in part.matches)
            if segment.kind != "tcm" and not is_read:
                part.account = self.accountant.account(segment, part.matches)
        return parts

    def _hold_neighbours(self, text: str, parts: list[_Part]) -> list[_Part]:
        """Let each segment that is not understood hold back others. Returns the harmless ones."""
        remarks = []
        for place, part in enumerate(parts):
            account, segment = part.account, part.segment
            if not account or (account.stands and not account.unknown):
                continue
            host = _host(parts, place)
            beside = self.accountant.account(segment, host.matches if host else [])
            if host and host.segment.assertion != segment.assertion:
                # 胃溃疡,无出血 denies something else, but 肺癌,肿瘤已排除 denies the host.
                if beside.separate and not account.unknown and segment.assertion != "present":
                    continue
                if beside.harmless and segment.assertion == "present":
                    remarks.append(part)
                    continue
            elif beside.harmless if not host else not (beside.unmatched or any(beside.against)):
                remarks += [part] if beside.harmless or not part.matches else []
                continue
            weak = not any(match.confident for match in part.matches)
            if beside.unknown and (account.unknown or (weak and part.matches)):
                words, reach = Leftover(Doubt.UNKNOWN, beside.unknown), _reach(parts, place)
            else:
                whole = Leftover(Doubt.UNEXPLAINED, (0, len(segment.text)))
                words = next(filter(None, beside.against), whole)
                # 否认以下疾病 and 均为其父 may be meant for a whole list, as may its first line.
                far = segment.assertion != "present" or any(other.segment.item for other in parts)
                far |= not place and "\n" in text[segment.end : parts[1].segment.start]
                reach = _reach(parts, place) if far else _neighbours(text, parts, place)
            reason = _quote(text, segment, words)
            for other in reach:
                if other is not part or not account.stands:
                    other.held.append(reason)
        return remarks

    def _doubts(self, proposal: Proposal, parts: list[_Part]) -> Iterator[tuple[Match, list[str]]]:
        """Each match with every reason to hold it back, the gravest first."""
        disputed = {m.term for m in proposal.matches if _is_disputed(m.segments[0])}
        for match in proposal.matches:
            own = [part for part in parts if any(other is match for other in part.matches)]
            if not own:
                continue
            doubts = [
                None if match.method == Method.DECISION else self.accountant.contradiction(match)
            ]
            for part in own:
                doubts += [self._own_words(proposal.text, part, match), *part.held]
                doubts.append(UNCLEAR if part.reading.doubted else None)
            if match.term in disputed and match.segments[0].assertion == "present":
                doubts.append(CONFLICT)
            yield match, sorted(filter(None, doubts), key=_gravity)

    def _own_words(self, text: str, part: _Part, match: Match) -> str | None:
        if part.is_decided:
            return None
        if part.account:
            words = part.account.against[part.matches.index(match)]
            if part.account.harmless:  # The term says none of the words.
                words = Leftover(Doubt.UNEXPLAINED, (0, len(part.segment.text)))
        else:
            span = self.accountant.ambiguity(match)
            words = Leftover(Doubt.AMBIGUOUS, span) if span else None
        return _quote(text, part.segment, words) if words else None

    def _uncoded(self, proposal: Proposal, part: _Part) -> Iterator[Result]:
        """A result for each stretch that has no term, so that no part of the text vanishes."""
        segment, method = part.segment, part.reading.method
        spans: Sequence[Span] = [(segment.start, segment.end)]
        if part.is_decided:
            spans, reason = (
                [] if part.matches else spans,
                NO_CODE if segment.kind == "junk" else STALE,
            )
        elif segment.kind != "diagnosis":
            reason = "no_concept" if method else _SET_ASIDE[segment.kind]
        else:
            reason, method = "no_candidate", Method.RANKER.value
            if part.matches:
                spans = (
                    [segment.original(s) for s in part.account.unmatched] if part.account else []
                )
        for start, end in spans:
            suggested = proposal.suggest((start, end)) if segment.kind == "diagnosis" else ()
            yield Result(
                edition=self.coder.edition,
                assertion=segment.assertion,
                status="not_diagnosis" if segment.kind == "junk" else "no_match",
                start=start,
                end=end,
                method=method,
                reason=reason,
                alternatives=self.coder.alternatives(suggested),
                rule=DecidedBy.PHRASE.value if part.is_decided else None,
            )


def _host(parts: list[_Part], place: int) -> _Part | None:
    """The diagnosis that a fragment most likely belongs to: the last before it, else the next."""
    item = parts[place].segment.item
    for other in (*reversed(parts[:place]), *parts[place + 1 :]):
        if other.matches and (not other.account or other.account.stands):
            return other if item in (0, other.segment.item) else None
    return None


def _neighbours(text: str, parts: list[_Part], place: int) -> list[_Part]:
    """A segment, the one on each side, and the rest of a list that it opens or causes."""
    last, account = place, parts[place].account
    while last + 1 < len(parts):
        gap = text[parts[last].segment.end : parts[last + 1].segment.start]
        if gap != "、" and not (account and account.cause and not FULL_STOP.search(gap)):
            break
        last += 1
    last = max(last, place + 1)
    return parts[max(place - 1, 0) : last + 1]


def _reach(parts: list[_Part], place: int) -> list[_Part]:
    """The segments that words in this one may bear on.

    Words in a numbered item keep to it, unless they trail the last item and so the whole list.
    """
    segment, account = parts[place].segment, parts[place].account
    mates = [part for part in parts if part.segment.item == segment.item]
    last = all(part.segment.item in (0, segment.item) for part in parts[place:])
    late = bool(account and account.unknown and account.unknown[0] and parts[place].matches)
    return parts if not segment.item or (last and (late or mates[0] is not parts[place])) else mates


def _is_disputed(segment: Segment) -> bool:
    return segment.stance.whose == "patient" and segment.assertion in ("negated", "uncertain")


def _quote(text: str, segment: Segment, words: Leftover) -> str:
    """The reason for some words, quoting them as they were typed: `unknown_word: 已排`."""
    start, end = segment.original(words.span)
    return f"{words.doubt}: {' '.join(text[start:end].split())[:_LONGEST_QUOTE]}"


def _gravity(reason: str) -> int:
    order = ("contradiction", Doubt.UNKNOWN, UNCLEAR, CONFLICT, Doubt.AMBIGUOUS, UNSTATED)
    return next((n for n, kind in enumerate(order) if reason.startswith(kind)), len(order))


def _strength(result: Result) -> tuple[bool, bool, float]:
    return result.status == "accepted", bool(result.sure_code), result.confidence or 0.0

"""Turns a proposal into the one that a verdict asks for. The gate still decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rapidfuzz import fuzz

from rrnorm_core.coding.gate import Gate
from rrnorm_core.judge.cases import Case, is_judged
from rrnorm_core.judge.exam import Grade
from rrnorm_core.judge.verdicts import Finding
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.rank.choice import ALTERNATIVES
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import category, is_morphology
from rrnorm_core.text.segments import Segment


@dataclass(frozen=True)
class Amendment:
    """One text's proposal, and what is needed to change it."""

    proposal: Proposal
    case: Case
    grade: Grade
    gate: Gate

    def amended(self, findings: Sequence[Finding], harmless: Sequence[str]) -> Proposal:
        """The findings take the place of the doubtful matches on the same segments."""
        found = (m for m in map(self._match, findings) if m and not self._is_taken(m))
        picked = [m for m in found if m.term not in self.case.settled or self._explains_more(m)]
        matches = [*self._kept(picked), *picked]
        if self.grade.standing == "accepts" and (dismissed := self._dismissed(harmless)):
            matches = [replace(match, vouched=match.vouched | dismissed) for match in matches]
        return replace(self.proposal, matches=sorted(matches, key=lambda match: match.start))

    @property
    def _segments(self) -> list[Segment]:
        readings = (r for r in self.proposal.readings if r.method != Method.DECISION)
        return [reading.segment for reading in readings if is_judged(reading.segment)]

    def _is_open(self, segment: Segment) -> bool:
        return self.case.text[segment.start : segment.end] in self.case.open

    def _is_settled(self, segment: Segment) -> bool:
        """Whether it has an accepted term, and nothing in it waits."""
        terms = (match.term for match in self.proposal.matches if segment in match.segments)
        return not self._is_open(segment) and any(term in self.case.settled for term in terms)

    def _is_taken(self, match: Match) -> bool:
        """Whether its words are settled or decided, so that the gate would not read them again."""
        decided = (m for m in self.proposal.matches if m.method == Method.DECISION)
        is_decided = any(m.start <= match.start and match.end <= m.end for m in decided)
        return is_decided or all(map(self._is_settled, match.segments))

    def _explains_more(self, match: Match) -> bool:
        """Whether a settled term may take in open words too. It shows no result of its own."""
        is_open = any(map(self._is_open, match.segments))
        return is_open and match.confident and not self.gate.accountant.contradiction(match)

    def _kept(self, picked: Sequence[Match]) -> Iterator[Match]:
        for match in self.proposal.matches:
            segment = match.segments[0]
            is_decided = match.method == Method.DECISION
            if is_decided or match.term not in self.case.chosen or not is_judged(segment):
                yield match
            elif any(segment in other.segments for other in picked):
                continue
            elif match.whole or segment.assertion in ("history", "family"):
                # By saying nothing, the judge neither confirms a name nor makes it vanish.
                yield replace(match, confident=False)

    def _match(self, finding: Finding) -> Match | None:
        """A finding on the segments that it quotes, whose assertion it takes."""
        term = finding.term
        places, quoted = self._places(finding.words or self.case.text)
        touched = [own for own in self._segments if not places.isdisjoint(own.offsets)]
        if not touched:
            return None
        # Words that reach into a doubted or a past segment take its stance.
        stance = max(touched, key=lambda own: own.assertion != "present").stance
        segments = tuple(own for own in touched if own.stance == stance)
        inside = places.intersection(at for own in segments for at in own.offsets)
        trusted = quoted and bool(finding.words) and len(segments) == len(touched)
        vouched: frozenset[int] = frozenset()
        if trusted and self.grade.standing == "accepts":
            vouchable = self.gate.accountant.vouchable
            # To take the place of a name that a level read, a term must say its words itself.
            named = [m.segments[0] for m in self.proposal.matches if m.whole and m.term != term]
            free = (own for own in segments if own not in named)
            vouched = inside.intersection(at for own in free for at in vouchable(own).explained)
        confident = trusted and self.grade.accepts(finding)
        match = Match(
            term=term,
            method=Method.JUDGE,
            segments=segments,
            start=min(inside),
            end=max(inside) + 1,
            confidence=self.grade.confidence(finding),
            confident=confident,
            vouched=vouched,
            # Elsewhere the text may deny the very detail: 胃溃疡,无出血.
            implied=confident and all(r.segment.stance == stance for r in self.proposal.readings),
        )
        return self._beside_local(match)

    def _beside_local(self, match: Match) -> Match:
        """Add what the earlier stages knew of the same words."""
        rivals: dict[int, float | None] = {}
        for local in self.proposal.matches:
            if not any(own in match.segments for own in local.segments):
                # The judge must not move a denied, doubted or past disease to other words.
                if local.segments[0].assertion != "present" and self._akin(local, match):
                    match = replace(match, confident=False)
            elif local.term == match.term:
                whole = local.whole and local.segments == match.segments
                vouched = match.vouched | local.vouched
                match = replace(match, whole=whole, vouched=vouched, sure_prefix=local.sure_prefix)
                rivals |= dict(local.alternatives)
            elif local.term in self.case.chosen and _overlap(local, match):
                rivals = {local.term: local.confidence} | rivals
        others = tuple(rivals.items()) or self.proposal.suggest((match.start, match.end))
        return replace(match, alternatives=others[:ALTERNATIVES])

    def _akin(self, one: Match, other: Match) -> bool:
        codes = self.gate.coder.termbase.codes
        ours, theirs = (
            {category(code) for code in codes[match.term] if not is_morphology(code)}
            for match in (one, other)
        )
        return not ours.isdisjoint(theirs)

    def _places(self, words: str) -> tuple[frozenset[int], bool]:
        """Where some words stand, and whether they were quoted exactly."""
        judged = {at for own in self._segments for at in own.offsets}
        waiting = {at for own in self._segments if self._is_open(own) for at in own.offsets}
        if found := list(self._occurrences(words)):
            return max(found, key=lambda own: (len(own & judged), len(own & waiting))), True
        near = fuzz.partial_ratio_alignment(words, self.case.text)
        places = range(near.dest_start, near.dest_end) if near and near.score else ()
        return frozenset(places), False

    def _occurrences(self, words: str) -> Iterator[frozenset[int]]:
        start = self.case.text.find(words) if words else -1
        while start >= 0:
            yield frozenset(range(start, start + len(words)))
            start = self.case.text.find(words, start + 1)

    def _dismissed(self, harmless: Sequence[str]) -> frozenset[int]:
        """The places of the words that the judge calls harmless, and may."""
        called = {at for words in harmless for found in self._occurrences(words) for at in found}
        touched = (own for own in self._segments if not called.isdisjoint(own.offsets))
        vouchable = self.gate.accountant.vouchable
        return frozenset(at for own in touched for at in vouchable(own).harmless if at in called)


def _overlap(one: Match, other: Match) -> bool:
    return one.start < other.end and other.start < one.end

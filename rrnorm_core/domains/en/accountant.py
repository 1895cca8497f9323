"""Accounts for each word of an English phrase."""

from collections.abc import Sequence
from functools import cached_property

from rapidfuzz.distance import OSA

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.accounts import Account, Doubt, Leftover, Vouchable
from rrnorm_core.match.proposal import Match
from rrnorm_core.match.words import Words
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span


class EnglishAccountant:
    """A word is explained if one of a term's names has it."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._words = termbase, Words(knowledge)
        self._cues = set(knowledge.words("cue_words"))
        self._cues |= {self._words.key(cue) for cue in self._cues}

    def account(self, segment: Segment, matches: Sequence[Match]) -> Account:
        """See `Accountant`."""
        names = (name for match in matches for name in self._names[match.term])
        said = {word for name in names for word in self._words.key(name).split()}
        unsaid = set(segment.text.split()) - said
        if any(match.vouched.issuperset(segment.offsets) for match in matches):
            unsaid &= self._cues
        slips = {w for w in unsaid if len(w) > 6 and any(OSA.distance(w, s) < 2 for s in said)}
        whole = (0, len(segment.text)) if unsaid - slips else None
        return Account([whole and Leftover(Doubt.UNKNOWN, whole)] * len(matches), whole)

    def vouchable(self, segment: Segment) -> Vouchable:
        """See `Accountant`. Words have no places of their own, so `account` minds the cues."""
        return Vouchable(frozenset(segment.offsets), frozenset())

    def contradiction(self, match: Match) -> str | None:
        """See `Accountant`."""
        return None

    def ambiguity(self, match: Match) -> Span | None:
        """See `Accountant`."""
        return None

    @cached_property
    def _names(self) -> list[list[str]]:
        names: list[list[str]] = [[] for _ in self._termbase.names]
        for name, term in self._termbase.synonyms():
            names[term].append(name)
        return names

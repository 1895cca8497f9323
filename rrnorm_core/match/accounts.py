"""What the gate asks of a domain: which words of a segment its terms do not explain."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from rrnorm_core.match.proposal import Match
from rrnorm_core.records import record
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span


class Doubt(StrEnum):
    """Why some words hold a code back. A result's `reason` is this, a colon, and the words."""

    UNKNOWN = "unknown_word"
    """No table knows them, so they may deny or doubt anything near them: 已排."""
    UNEXPLAINED = "unexplained_word"
    """They are clinical, but the term does not say them and they may change its code: 先天性."""
    QUALIFIER = "unused_qualifier"
    """They may change the subcategory, but not the category: 前壁 beside I21.3."""
    AMBIGUOUS = "ambiguous_word"
    """They have several meanings: AS, or 肝损伤, which may or may not be an injury."""


class Leftover(NamedTuple):
    """Words that no term explains."""

    doubt: Doubt
    span: Span
    """In the segment's text."""


@record
class Account:
    """How well some matches explain one segment."""

    against: Sequence[Leftover | None]
    """For each match, the gravest words that bear on it."""
    unknown: Span | None = None
    """The first words that no table knows."""
    unmatched: Sequence[Span] = ()
    """Diagnoses in the segment that have no term."""
    stands: bool = True
    """It is a diagnosis in its own right, as 肺炎 is and 不稳定 is not."""
    harmless: bool = False
    """All its words are known to change nothing, as those of (NYHA) are."""
    separate: bool = False
    """It names some disease, however vaguely, and shares no word with the terms."""
    cause: bool = False
    """It may give the cause of what follows it, as 氯气吸入 does."""


class Vouchable(NamedTuple):
    """The places in the original text for which an LLM's word is enough."""

    explained: frozenset[int]
    """It may say that its term explains these. Never a likely cue or an ambiguous word."""
    harmless: frozenset[int]
    """It may say that these change nothing. Never a known disease or a cause either."""

    @classmethod
    def of(cls, segment: Segment, *words: Sequence[tuple]) -> "Vouchable":
        """From both kinds of word, each of which begins with its span in the segment's text."""
        places = segment.offsets
        return cls(*(frozenset(at for w in own for at in places[w[0] : w[1]]) for own in words))


class Accountant(Protocol):
    """Compares a segment's words with those of some terms."""

    def account(self, segment: Segment, matches: Sequence[Match]) -> Account:
        """The account of a segment, if these are its terms."""

    def vouchable(self, segment: Segment) -> Vouchable:
        """The words of a segment for which the judge may vouch."""

    def contradiction(self, match: Match) -> str | None:
        """The reason, if the term's name and its evidence disagree."""

    def ambiguity(self, match: Match) -> Span | None:
        """The abbreviation, if a whole match rests on one that has several meanings."""

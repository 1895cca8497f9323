"""What the stages propose for a text. Only the gate turns it into results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rrnorm_core.match.reading import Reading
from rrnorm_core.records import record
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span

Scored = tuple[int, float | None]
"""A term and its confidence."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Match:
    """A term that a stage proposes, with its evidence."""

    term: int
    """Position in the termbase."""
    method: str
    segments: tuple[Segment, ...]
    """Those that the term was read from. They share one stance."""
    start: int
    end: int
    confidence: float | None
    confident: bool
    """From a sure level, or at least as likely as the bundle's threshold."""
    whole: bool = False
    """The stage read its whole segment as this term. Otherwise the gate accounts for each word."""
    vouched: frozenset[int] = frozenset()
    """Places in the original text that the stage has explained, as a rule does 孕38+2周."""
    implied: bool = False
    """The stage knows that the words imply the name's details, as 鹅口疮 does 口腔念珠菌病's."""
    sure_prefix: str | None = None
    """The subcategory or category that is likely enough to count on, if the term is not."""
    alternatives: tuple[Scored, ...] = ()
    code: str | None = None
    """The one of the term's codes that a coder chose. Otherwise the hierarchy chooses."""


def _nothing(span: Span) -> tuple[Scored, ...]:
    return ()


@record
class Proposal:
    """One text, with its readings and the terms proposed for them."""

    text: str
    readings: Sequence[Reading]
    matches: Sequence[Match]
    suggest: Callable[[Span], tuple[Scored, ...]] = _nothing
    """The best terms for a stretch of the text that has no match."""

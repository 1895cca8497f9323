"""What the levels say of a segment."""

from collections.abc import Sequence
from typing import Protocol

from rrnorm_core.records import record
from rrnorm_core.results import Method
from rrnorm_core.text.segments import Segment

CHECKED = frozenset({Method.ALIAS, Method.RULE})
"""Sure levels that rest on our conventions, where a hospital's own labels may have others."""


@record
class Reading:
    """A segment, and the terms that a level found for it: 高血压 is the term 高血压, by `exact`."""

    segment: Segment
    terms: tuple[tuple[int, ...], ...] = ()
    """For each thing found, its equivalent terms, best first. Empty leaves it to the ranker."""
    method: str | None = None
    trusted: bool = False
    doubted: bool = False
    """Another part of the text may deny, doubt or change it, whichever level names its term."""
    code: str | None = None
    """The one of its term's codes that a coder chose."""
    configured: bool = False
    """From a level of the build's configuration. Only those fill in the fields below."""
    confidence: float | None = None
    ambiguous: bool = False
    """Several terms tied, and the level's disambiguation chose one."""
    runners_up: tuple[int, ...] = ()
    guessed: bool = False
    """The level scored likeness or built the name from parts, so the gate checks each word."""


def is_open(readings: Sequence[Reading]) -> bool:
    """Whether the levels left any of a text's diagnoses to the ranker."""
    return any(each.segment.kind == "diagnosis" and not each.terms for each in readings)


class TextReader(Protocol):
    """A domain's first step: it cuts a text into segments, and runs the sure levels on them."""

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """At least one reading, in the order of the text."""

    def phrase(self, text: str, segment: Segment) -> str:
        """The words under which a configured level looks a segment of this text up."""

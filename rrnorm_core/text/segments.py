"""The parts of a text, and what each asserts."""

import re
from typing import Literal, NamedTuple

from rrnorm_core.records import record
from rrnorm_core.results import Assertion
from rrnorm_core.text.spans import Span

Kind = Literal["diagnosis", "junk", "tcm", "unmatched"]
FULL_STOP = re.compile(r"[;；。\n]")
"""What ends a sentence, in a text as it was typed."""


class Stance(NamedTuple):
    """Whose a diagnosis is, whether it holds, and when.

    父亲肺癌待排 is `Stance("relative", "doubted", "now")`.
    """

    whose: Literal["patient", "relative", "other"] = "patient"
    """`relative` is a blood relative, and `other` anyone else, such as a wife or a colleague."""
    whether: Literal["affirmed", "doubted", "denied"] = "affirmed"
    when: Literal["now", "past"] = "now"

    @property
    def assertion(self) -> Assertion:
        """The one word that a result gives for the three parts."""
        if self.whether == "denied":
            return "negated"
        if self.whose != "patient":
            return "family"
        if self.when == "past":
            return "history"
        return "uncertain" if self.whether == "doubted" else "present"

    @property
    def earns_history(self) -> bool:
        """Whether a code for a personal or a family history (Z80 to Z99) may record it."""
        return self.whether == "affirmed" and self.whose != "other"


@record
class Segment:
    """A part of a text that says one thing."""

    text: str
    """Folded, without list markers, assertion cues and typed codes."""
    offsets: tuple[int, ...]
    """The original index of each character of `text`."""
    start: int
    end: int
    stance: Stance = Stance()
    kind: Kind = "diagnosis"
    context: str = ""
    """The document around the text, if the domain reads it."""
    item: int = 0
    """Which numbered item it is in, counted through the text. 0 may bear on the whole text."""

    @property
    def assertion(self) -> Assertion:
        """The stance in one word."""
        return self.stance.assertion

    def original(self, span: Span) -> Span:
        """Where a stretch of `text` stands in the original text."""
        offsets = self.offsets[slice(*span)]
        return min(offsets), max(offsets) + 1

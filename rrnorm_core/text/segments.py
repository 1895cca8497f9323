"""The parts of a text."""

from dataclasses import dataclass
from typing import Literal

from rrnorm_core.results import Assertion

Kind = Literal["diagnosis", "junk", "tcm", "unmatched"]


@dataclass(frozen=True, slots=True)
class Segment:
    """A part of a text that says one thing."""

    text: str
    """Folded, without list markers, assertion cues and typed codes."""
    offsets: tuple[int, ...]
    """The original index of each character of `text`."""
    start: int
    end: int
    assertion: Assertion = "present"
    kind: Kind = "diagnosis"
    context: str = ""
    """The document around the text, if the domain reads it."""

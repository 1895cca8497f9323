"""The parts of a diagnosis, in RR-Norm's six kinds."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["disease", "site", "operation", "modifier", "separator", "invalid"]


@dataclass(frozen=True, slots=True)
class Component:
    """A span of a text, in code points, end exclusive."""

    start: int
    end: int
    kind: Kind

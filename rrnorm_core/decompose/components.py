"""The parts of a diagnosis, in RR-Norm's six kinds."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal["disease", "site", "operation", "modifier", "separator", "invalid"]

PUNCTUATION = re.compile(r"[;；。、?？!！|\n①-⑳]|[,，.．:：/／](?!\d)|(?<!\d)[,，.．:：/／]")
"""A mark that ends a diagnosis, which the marks in 4/5 and 1.5cm do not."""


@dataclass(frozen=True, slots=True)
class Component:
    """A span of a text, in code points, end exclusive."""

    start: int
    end: int
    kind: Kind

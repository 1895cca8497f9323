"""The parts of a diagnosis, in RR-Norm's six kinds."""

import re
from typing import Literal

from rrnorm_core.records import record

Kind = Literal["disease", "site", "operation", "modifier", "separator", "invalid"]

PUNCTUATION = re.compile(r"[;；。、?？!！|\n①-⑳]|[,，.．:：/／](?!\d)|(?<!\d)[,，.．:：/／]")
"""A mark that ends a diagnosis, which the marks in 4/5 and 1.5cm do not."""


@record
class Component:
    """A span of a text, in code points, end exclusive."""

    start: int
    end: int
    kind: Kind

"""Regular expressions and code ranges, as the knowledge tables spell them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge

Pattern = re.Pattern[str]
_NOTHING = "(?!)"


def any_pattern(patterns: Iterable[str], template: str = "{}") -> Pattern:
    """One expression for several, set in a template such as `{}$`."""
    joined = "|".join(patterns) or _NOTHING
    try:
        return re.compile(template.format(f"(?:{joined})"))
    except re.error as error:
        near = str(error.pattern)[max((error.pos or 0) - 10, 0) :][:30]
        raise RrnormError(
            f"A knowledge table has a faulty regular expression near '{near}': {error.msg}."
        ) from None


def any_word(words: Iterable[str]) -> Pattern:
    """An expression that matches the longest of some plain words."""
    return any_pattern(map(re.escape, sorted(words, key=len, reverse=True)))


def cells_by_kind(knowledge: Knowledge, table: str) -> dict[str, list[str]]:
    """The cells of a table whose first column is a kind."""
    cells: dict[str, list[str]] = {}
    for kind, *row in knowledge.rows(table):
        cells.setdefault(kind, []).extend(filter(None, row))
    return cells


@dataclass(frozen=True, slots=True)
class CodeRanges:
    """Codes written as `I60-I69,J45,K`."""

    bounds: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, cell: str) -> "CodeRanges":
        """Read a table's cell."""
        parts = [part.split("-") for part in cell.split(",")]
        return cls(tuple((part[0], part[-1]) for part in parts))

    def cover(self, codes: Iterable[str]) -> bool:
        """Whether any of these codes is in a range."""
        return any(
            low <= code and code[: len(high)] <= high for code in codes for low, high in self.bounds
        )

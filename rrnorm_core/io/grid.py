"""Cells as a file holds them, before anything is known of their meaning."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

HEAD_ROWS = 50
"""A header is looked for in this many rows."""

Row = list[Any]
IsHeader = Callable[[Row], bool]
Scan = Callable[[], Iterable[tuple[int, Row]]]
Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and last cell of a merged range, each as row and column counted from 0."""


@dataclass(frozen=True)
class Grid:
    """The cells of one sheet or file."""

    scan: Scan
    """Each call goes through the rows afresh, each with its place in the file, counted from 1."""
    keys: list[str] | None = None
    """Column names, in formats that keep them apart from the rows."""
    sheet: str = ""
    delimited: bool = False
    continued: frozenset[tuple[int, int]] = frozenset()
    """The line and column of each cell that is merged with the one above."""

    @classmethod
    def of(
        cls,
        rows: list[Row],
        keys: list[str] | None = None,
        sheet: str = "",
        merges: Sequence[Merge] = (),
    ) -> "Grid":
        """Rows in memory. A merged cell's value is given to every row that it spans."""
        continued = set()
        for (top, left), (bottom, _) in merges:
            if top < len(rows) and left < len(rows[top]):
                for below in range(top + 1, min(bottom + 1, len(rows))):
                    rows[below] += [None] * (left + 1 - len(rows[below]))
                    rows[below][left] = rows[top][left]
                    continued.add((below + 1, left))
        return cls(lambda: enumerate(rows, 1), keys, sheet, continued=frozenset(continued))

    @cached_property
    def head(self) -> list[Row]:
        """The first rows."""
        return [row for _, row in islice(self.scan(), HEAD_ROWS)]

    def loaded(self) -> "Grid":
        """The same cells, read once and kept."""
        rows = list(self.scan())
        return replace(self, scan=lambda: rows)


def filled(row: Row) -> int:
    """How many cells hold something."""
    return sum(
        cell is not None and (not isinstance(cell, str) or bool(cell.strip())) for cell in row
    )

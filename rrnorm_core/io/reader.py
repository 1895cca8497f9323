"""The one reader for termbases, labels, input and review sheets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import CONTEXT, TEXT, Column
from rrnorm_core.io.formats import HEAD_ROWS, Grid, Row, read_grids


@dataclass(frozen=True)
class Table:
    """A file's rows, without its titles, header and empty columns."""

    path: Path
    columns: list[str]
    """Distinct names: the header's, or `column_3` where there is none."""
    rows: list[Row]
    lines: list[int]
    """Each row's number as the user sees it in the file."""
    positions: list[int]
    """Each column's index in the file."""
    header: list[str] | None

    def find(self, column: Column) -> int | None:
        """The index of a column, if it is there. Stops if the choice is wrong or ambiguous."""
        found = column.matches(self.header or [])
        if column.position is not None and column.chosen not in self.columns:
            if column.position not in self.positions:
                raise self.missing(column)
            return self.positions.index(column.position)
        if len(found) > 1:
            names = " and ".join(repr(self.columns[index]) for index in found)
            raise RrnormError(
                f"{self.path}: {names} could each be the {column.role} column. "
                f"Choose one with {column.option}."
            )
        if column.chosen and not found:
            raise self.missing(column)
        return found[0] if found else None

    def require(self, column: Column) -> int:
        """The index of a column that must be there."""
        if (index := self.find(column)) is None:
            raise self.missing(column)
        return index

    def missing(self, column: Column) -> RrnormError:
        """The error for an absent column. A row that may be data is never quoted."""
        known = f" Its columns are {', '.join(self.columns)}." if self.header else ""
        return RrnormError(
            f"{self.path} has no column {column.chosen or column.role!r}.{known} "
            f"Give its header or its number with {column.option}."
        )

    def strings(self, index: int | None) -> list[str | None]:
        """A column's cells as text; all null for an absent column."""
        if index is None:
            return [None] * len(self.rows)
        return [None if row[index] is None else str(row[index]) for row in self.rows]

    def records(self) -> list[dict[str, Any]]:
        """Each row by column name."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def without_blank_rows(self) -> "Table":
        """The rows that hold something."""
        kept = [index for index, row in enumerate(self.rows) if _filled(row)]
        return replace(self, rows=[self.rows[i] for i in kept], lines=[self.lines[i] for i in kept])


@dataclass(frozen=True)
class Input:
    """The texts to normalize, and the table that they came from."""

    texts: list[str | None]
    contexts: list[str | None] | None
    table: Table
    text_index: int


def read_table(
    path: str | Path,
    required: Sequence[Column] = (),
    *,
    sheet: str | None = None,
    keep_blank_rows: bool = False,
) -> Table:
    """Read xlsx, CSV, TSV, text, JSON, JSON Lines or Parquet.

    The header is the first row that names every `required` column, and a file with no such row has
    none. With nothing required, it is the first row as wide as the table.

        table = read_table("codes.xlsx", [CODE, NAME])
        codes = table.strings(table.require(CODE))
    """
    path = Path(path)
    grids = read_grids(path, lambda row: _is_header(row, required), single=len(required) == 1)
    grid = _choose_sheet(path, grids, required, sheet)
    at = _header_row(grid, required)
    header = grid.keys if at is None else [str(cell or "").strip() for cell in grid.rows[at]]
    start = 0 if at is None else at + 1
    rows, lines = grid.rows[start:], grid.lines[start:]
    while rows and not rows[-1]:
        rows.pop()
        lines.pop()
    if grid.delimited and header:
        _check_widths(path, rows, lines, len(header))
    table = _shape(path, header, rows, lines)
    if keep_blank_rows and (grid.keys or _only_texts(table)):
        return table
    return table.without_blank_rows()


def read_texts(
    path: str | Path,
    text_column: str | None = None,
    context_column: str | None = None,
    *,
    sheet: str | None = None,
) -> Input:
    """Read the input of `rrnorm normalize`: every row in order, null and blank texts too."""
    text = TEXT.named(text_column)
    table = read_table(path, [text], sheet=sheet, keep_blank_rows=True)
    if not table.columns:
        table = replace(table, columns=["text"], positions=[0], rows=[[None] for _ in table.rows])
    index = 0 if _is_plain_list(table) and not text_column else table.require(text)
    for row, line in zip(table.rows, table.lines, strict=True):
        if isinstance(row[index], list | dict | bytes):
            raise RrnormError(f"{path}: the text in row {line} is not a string.")
    context = table.find(CONTEXT.named(context_column))
    contexts = None if context is None else table.strings(context)
    return Input(table.strings(index), contexts, table, index)


def _is_plain_list(table: Table) -> bool:
    """Whether the file is texts alone. An identifier above Chinese rows is an unknown header."""
    if table.header or len(table.columns) != 1:
        return False
    first, *rest = [cell for cell in table.strings(0)[:HEAD_ROWS] if cell] or [""]
    is_identifier = first.isascii() and first.isidentifier() and (first.islower() or "_" in first)
    return table.path.suffix == ".txt" or not is_identifier or all(map(str.isascii, rest))


def _only_texts(table: Table) -> bool:
    """Whether a blank row is a blank text. Beside keys or other columns it is only spacing."""
    return len(table.columns) - len(CONTEXT.matches(table.columns)) <= 1


def _filled(row: Row) -> int:
    return sum(
        cell is not None and (not isinstance(cell, str) or bool(cell.strip())) for cell in row
    )


def _is_header(row: Row, required: Sequence[Column]) -> bool:
    found = [column.matches(row) for column in required]
    if any(column.position is not None for column in required):
        return any(found)
    return bool(found) and all(found) and len({i for each in found for i in each}) >= len(found)


def _header_row(grid: Grid, required: Sequence[Column]) -> int | None:
    if grid.keys is not None:
        return None
    widths = [_filled(row) for row in grid.rows[:HEAD_ROWS]]
    if not required:
        return widths.index(max(widths)) if any(widths) else None
    found = [at for at in range(len(widths)) if _is_header(grid.rows[at], required)]
    if not found:
        return None
    if max(widths) == 1:
        # In a lone column a late "header" is a text, unless a blank row parts it from a title.
        at = found[0]
        return at if sum(widths[:at]) <= 1 or (at <= 5 and not widths[at - 1]) else None
    # A title such as 出院诊断 can read like a header, but it stands alone in its row.
    wide = [at for at in found if widths[at] > 1]
    below = [width for width in widths[found[0] + 1 :] if width]
    return wide[0] if wide else found[0] if below[:1] in ([], [1]) else None


def _choose_sheet(
    path: Path, grids: list[Grid], required: Sequence[Column], sheet: str | None
) -> Grid:
    if sheet is not None and grids and grids[0].sheet:
        if named := [grid for grid in grids if grid.sheet == sheet]:
            return named[0]
        names = ", ".join(grid.sheet for grid in grids)
        raise RrnormError(f"{path} has no sheet {sheet!r}. Its sheets are {names}.")
    least = max(len(required), 1)
    used = [g for g in grids if any(_filled(row) >= least for row in g.rows[:HEAD_ROWS])]
    fitting = [grid for grid in used if _header_row(grid, required) is not None] or used
    if len(fitting) > 1 and required:
        names = ", ".join(grid.sheet for grid in fitting)
        raise RrnormError(
            f"{path} has several sheets that fit ({names}). Choose one with --sheet "
            "(for a build's labels, --labels-sheet)."
        )
    return (fitting or grids or [Grid([], [])])[0]


def _check_widths(path: Path, rows: list[Row], lines: list[int], width: int) -> None:
    for row, line in zip(rows, lines, strict=True):
        if len(row) > width and _filled(row[width:]):
            raise RrnormError(
                f"{path}: line {line} has {len(row)} cells but the header has {width}. "
                "Put quotes around a cell that holds the delimiter."
            )


def _shape(path: Path, header: list[str] | None, rows: list[Row], lines: list[int]) -> Table:
    """Pad the rows to one width, and drop the columns with neither header nor content."""
    width = max(map(len, [header or [], *rows]))
    names = [*(header or []), *[""] * width][:width]
    rows = [row if len(row) == width else row + [None] * (width - len(row)) for row in rows]
    used = [i for i in range(width) if names[i] or any(_filled([row[i]]) for row in rows)]
    if len(used) < width:
        rows = [[row[i] for i in used] for row in rows]
    columns: list[str] = []
    for i in used:
        columns.append(unused_name(names[i] or f"column_{i + 1}", columns))
    return Table(path, columns, rows, lines, used, [names[i] for i in used] if header else None)


def unused_name(name: str, taken: Sequence[str]) -> str:
    """A column name that is not taken: `code`, else `code_2`, and so on."""
    options = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 2))]
    return next(option for option in options if option not in taken)

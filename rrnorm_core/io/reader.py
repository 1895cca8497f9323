"""The one reader for termbases, labels, input and review sheets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import CONTEXT, OTHER_TEXT, PRINCIPAL_TEXT, TEXT, Column
from rrnorm_core.io.formats import read_grids
from rrnorm_core.io.grid import HEAD_ROWS, Grid, Row, filled
from rrnorm_core.io.headers import header_row, is_header, with_one_header_row

BATCH_ROWS = 10_000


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
    continued: frozenset[tuple[int, int]] = frozenset()
    """The line and position of each cell that is merged with the one above."""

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


@dataclass(frozen=True)
class Input:
    """The texts to normalize, and the table that they came from."""

    texts: list[str | None]
    contexts: list[str | None] | None
    table: Table
    text_index: int


class TableFile:
    """A table that is read a batch at a time, as often as needed.

    Opening it goes through the whole file once, so that a fault anywhere stops the work before it
    begins. CSV, text, JSON Lines and Parquet are never held in memory.
    """

    def __init__(self, path: Path, grid: Grid, required: Sequence[Column], blanks: bool) -> None:
        at = header_row(grid, required)
        header = grid.keys if at is None else [str(cell or "").strip() for cell in grid.head[at]]
        self._grid, self._start = grid, 0 if at is None else at + 1
        names, used, self._end = header or [], set(), self._start
        unknown = {index for index, name in enumerate(names) if not name}
        for number, (line, row) in enumerate(islice(grid.scan(), self._start, None), self._start):
            self._end = number + 1 if row else self._end
            if unknown or len(row) > len(names):
                beyond = range(len(names), len(row))
                used |= {i for i in (*unknown, *beyond) if i not in used and filled(row[i : i + 1])}
                if grid.delimited and header and filled(row[len(names) :]):
                    raise RrnormError(
                        f"{path}: line {line} has {len(row)} cells but the header has "
                        f"{len(names)}. Put quotes around a cell that holds the delimiter."
                    )
        positions = sorted(used | set(range(len(names))) - unknown)
        names = [names[i] if i < len(names) else "" for i in positions]
        columns: list[str] = []
        for position, name in zip(positions, names, strict=True):
            columns.append(unused_name(name or f"column_{position + 1}", columns))
        self.layout = Table(
            path, columns, [], [], positions, names if header else None, grid.continued
        )
        """The columns, with no rows."""
        self._keeps_blanks = blanks and bool(grid.keys or _only_texts(self.layout))

    def batches(self, size: int | None) -> Iterator[Table]:
        """The rows in order, in at least one table; in just one if `size` is None."""
        positions = self.layout.positions
        whole = len(positions) if positions == list(range(len(positions))) else -1
        rows = (
            (line, row if len(row) == whole else [(row[i : i + 1] or [None])[0] for i in positions])
            for line, row in islice(self._grid.scan(), self._start, self._end)
            if self._keeps_blanks or filled(row)
        )
        batch = list(islice(rows, size))
        while True:
            yield replace(self.layout, rows=[r for _, r in batch], lines=[n for n, _ in batch])
            if not (batch := list(islice(rows, size))):
                return


class InputFile:
    """The input of `rrnorm normalize`: every row in order, null and blank texts too.

    >>> for batch in InputFile("diagnoses.csv").batches():
    ...     results = normalizer.normalize(batch.texts, contexts=batch.contexts)
    """

    def __init__(
        self,
        path: str | Path,
        text_column: str | None = None,
        context_column: str | None = None,
        *,
        sheet: str | None = None,
    ) -> None:
        path, text = Path(path), TEXT.named(text_column)
        self.table = TableFile(path, _grid(path, [text], sheet), [text], blanks=True)
        if not self.table.layout.columns:
            self.table.layout = replace(self.table.layout, columns=["text"], positions=[0])
        head = next(self.table.batches(HEAD_ROWS))
        if not text_column and all(c.matches(head.columns) for c in (PRINCIPAL_TEXT, OTHER_TEXT)):
            text = PRINCIPAL_TEXT  # A 病案首页 also has 门急诊诊断 and 入院诊断.
        self.text_index = 0 if _is_plain_list(head) and not text_column else head.require(text)
        self._context = head.find(CONTEXT.named(context_column))

    def batches(self, size: int | None = BATCH_ROWS) -> Iterator[Input]:
        """At least one batch. Each call starts again from the first row."""
        for table in self.table.batches(size):
            for row, line in zip(table.rows, table.lines, strict=True):
                if isinstance(row[self.text_index], list | dict | bytes):
                    raise RrnormError(f"{table.path}: the text in row {line} is not a string.")
            contexts = None if self._context is None else table.strings(self._context)
            yield Input(table.strings(self.text_index), contexts, table, self.text_index)


def read_table(
    path: str | Path, required: Sequence[Column] = (), *, sheet: str | None = None
) -> Table:
    """Read xlsx, CSV, TSV, text, JSON, JSON Lines or Parquet.

    The header is the first row that names every `required` column, and a file with no such row has
    none. With nothing required, it is the first row as wide as the table.

        table = read_table("codes.xlsx", [CODE, NAME])
        codes = table.strings(table.require(CODE))
    """
    return table_of(Path(path), _grid(Path(path), required, sheet), required)


def table_of(path: Path, grid: Grid, required: Sequence[Column]) -> Table:
    """The table in a grid that has been read from `path` already."""
    return next(TableFile(path, grid.loaded(), required, blanks=False).batches(None))


def read_texts(
    path: str | Path,
    text_column: str | None = None,
    context_column: str | None = None,
    *,
    sheet: str | None = None,
) -> Input:
    """The whole of an `InputFile`."""
    return next(InputFile(path, text_column, context_column, sheet=sheet).batches(None))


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


def _grid(path: Path, required: Sequence[Column], sheet: str | None) -> Grid:
    """The sheet that was named, or else the one that has the columns."""
    grids = read_grids(path, lambda row: is_header(row, required), single=len(required) == 1)
    grids = [with_one_header_row(grid, required) for grid in grids]
    if sheet is not None and grids and grids[0].sheet:
        if named := [grid for grid in grids if grid.sheet == sheet]:
            return named[0]
        names = ", ".join(grid.sheet for grid in grids)
        raise RrnormError(f"{path} has no sheet {sheet!r}. Its sheets are {names}.")
    least = max(len(required), 1)
    used = [g for g in grids if any(filled(row) >= least for row in g.head)]
    fitting = [grid for grid in used if header_row(grid, required) is not None] or used
    if len(fitting) > 1 and required:
        names = ", ".join(grid.sheet for grid in fitting)
        raise RrnormError(
            f"{path} has several sheets that fit ({names}). Choose one with --sheet "
            "(for a build's labels, --labels-sheet)."
        )
    return (fitting or grids or [Grid.of([])])[0]


def unused_name(name: str, taken: Sequence[str]) -> str:
    """A column name that is not taken: `code`, else `code_2`, and so on."""
    options = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 2))]
    return next(option for option in options if option not in taken)

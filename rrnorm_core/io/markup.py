"""The tables of HTML pages and of Excel's XML, which web systems save under the name `.xls`."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Grid, Merge, Row, filled
from rrnorm_core.io.textfile import TextFile

_ROWS, _CELLS = ("tr", "row"), ("td", "th", "cell")
_UNSEEN = ("script", "style", "comment", "phonetictext")
_LINE_ENDS = ("br", "p", "div", "li")
_WIDEST = 16_384


def read_markup(file: TextFile) -> list[Grid]:
    """One grid for each table."""
    parser = _Parser()
    parser.feed("".join(file.lines()))
    parser.close()
    if parser.open:
        raise RrnormError(f"{file.path} ends inside a table, so it was cut short. Export it again.")
    grids = [
        Grid.of(table.cells(), sheet=table.name, merges=table.merges) for table in parser.tables
    ]
    if not any(filled(row) for grid in grids for row in grid.head):
        raise RrnormError(f"{file.path} is HTML or XML with no table. Save it as xlsx or CSV.")
    return grids


@dataclass
class _Table:
    name: str
    rows: list[Row] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    covered: dict[int, int] = field(default_factory=dict)
    """For a column, the last row that a merged cell reaches."""
    cell: list[str] | None = None

    def start_cell(self, attributes: dict[str, str]) -> None:
        def number(name: str, default: int) -> int:
            value = attributes.get(name, "").strip()
            return int(value) if re.fullmatch("[0-9]{1,7}", value) else default

        self.rows = self.rows or [[]]
        top, row = len(self.rows) - 1, self.rows[-1]
        left = max(len(row), min(number("index", 1), _WIDEST) - 1)
        while self.covered.get(left, -1) >= top:
            left += 1
        width = min(max(number("colspan", number("mergeacross", 0) + 1), 1), _WIDEST)
        bottom = top + number("rowspan", number("mergedown", 0) + 1) - 1
        self.cell = []
        row += [*[None] * (left - len(row)), self.cell, *[None] * (width - 1)]
        if bottom > top:
            self.merges.append(((top, left), (bottom, left + width - 1)))
            self.covered |= dict.fromkeys(range(left, left + width), bottom)

    def cells(self) -> list[Row]:
        return [["".join(cell or ()).strip() or None for cell in row] for row in self.rows]


class _Parser(HTMLParser):
    """A tree builder would nest the cells that HTML lets a page leave unclosed."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[_Table] = []
        self.open: list[_Table] = []
        self._sheet = self._unseen = ""
        self._is_workbook = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag, attributes = _local(tag), {_local(name): value or "" for name, value in attrs}
        if tag in _UNSEEN:
            self._unseen = tag
        elif tag == "worksheet":
            self._sheet, self._is_workbook = attributes.get("name", ""), True
        elif tag == "table":
            self.open.append(_Table(self._sheet or f"table{len(self.tables) + 1}"))
            self.tables.append(self.open[-1])
        elif self.open and tag in _ROWS:
            self.open[-1].rows.append([])
            self.open[-1].cell = None
        elif self.open and tag in _CELLS:
            self.open[-1].start_cell(attributes)
        elif tag in _LINE_ENDS:
            self._write("\n")

    def handle_endtag(self, tag: str) -> None:
        tag = _local(tag)
        if tag == self._unseen:
            self._unseen = ""
        elif self.open and tag == "table":
            self.open.pop()
        elif self.open and tag in (*_CELLS, *_ROWS):
            self.open[-1].cell = None

    def handle_data(self, data: str) -> None:
        self._write(data if self._is_workbook else re.sub(r"[ \t\r\n\xa0]+", " ", data))

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self._write(data.removeprefix("CDATA["))

    def _write(self, text: str) -> None:
        if self.open and (cell := self.open[-1].cell) is not None and not self._unseen:
            cell.append(text)


def _local(name: str) -> str:
    return name.rpartition(":")[2]

"""Excel and OpenDocument workbooks, as their users see them."""

import io
import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Grid, Row

# Such as 0000000, "ZY"000000, 00\-0000 and 00.0000.
_PADDING = re.compile(r'(?P<prefix>(?:"[^"]*"|\\.)*)(?P<digits>00(?:\\?-?0)*)(?:\.(?P<places>0+))?')


def read_workbook(path: Path, data: bytes) -> list[Grid]:
    """One grid for each visible sheet."""
    from python_calamine import (
        CalamineError,
        CalamineWorkbook,
        MergedCellsNotSupported,
        SheetVisibleEnum,
    )

    grids = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        has_padding = _has_padding(data)
        for name in (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible):
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merges = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
            rows = [list(map(_value, row)) for row in sheet.to_python(skip_empty_area=False)]
            if has_padding:
                _pad(rows, data, name)
            grids.append(Grid.of(rows, sheet=name, merges=merges))
    except (CalamineError, zipfile.BadZipFile):
        raise RrnormError(
            f"{path} is not a readable workbook: it is damaged or has a password."
        ) from None
    return grids


def _value(cell: Any) -> Any:
    # A workbook stores every number as a float, and an empty cell reads as "".
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return None if cell == "" else cell


def _has_padding(data: bytes) -> bool:
    """Whether any number may be shown with leading zeros. Reading each cell's format is slow."""
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    return bool(re.search(rb'formatCode="(?:&quot;[^&"]*&quot;|\\.)*00', styles))


def _pad(rows: list[Row], data: bytes, name: str) -> None:
    """Turn the numbers that are shown with leading zeros into the text that is shown."""
    from openpyxl import load_workbook

    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book,
    ):
        book[name].reset_dimensions()
        for row, cells in zip(rows, book[name].iter_rows(), strict=False):
            for at, (value, cell) in enumerate(zip(row, cells, strict=False)):
                is_number = type(value) in (int, float) and value >= 0
                if is_number and (form := _PADDING.fullmatch(str(cell.number_format))):
                    row[at] = _shown(value, form)


def _shown(number: float, form: re.Match[str]) -> str:
    whole, point, fraction = f"{number:.{len(form['places'] or '')}f}".partition(".")
    first, *groups = form["digits"].replace("\\", "").split("-")
    parts = [point + fraction]
    for group in reversed(groups):
        parts.insert(0, "-" + whole[-len(group) :].zfill(len(group)))
        whole = whole[: -len(group)]
    return re.sub(r'["\\]', "", form["prefix"]) + whole.zfill(len(first)) + "".join(parts)

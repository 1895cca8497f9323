"""Rows into each output format, a few at a time.

A file is only ever written from start to end, since a Databricks volume refuses anything else.
"""

import csv
import datetime
import io
import json
import pickle
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Row
from rrnorm_core.results import FIELDS

if TYPE_CHECKING:
    import pyarrow as pa

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH, _SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15
_ROW_GROUP = 10_000
_FORMULA = re.compile(r"(?![-+]?[\d.]*$)(\s*[=+\-@]|[\t\r])")
# JSON allows these raw, but many readers of lines split at them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str, allow_nan=False)


def write_lines(file: BinaryIO, records: Iterable[dict[str, Any]]) -> None:
    """Write JSON Lines."""
    for record in records:
        line = _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", _json(record))
        file.write(line.encode("utf-8", "backslashreplace") + b"\n")


def _json(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _json(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))


def _text(value: Any) -> str:
    """A cell as text that can be encoded: JSON input may hold half a surrogate pair."""
    text = _json(value) if isinstance(value, list | dict) else str(value)
    return text.encode("utf-8", "replace").decode()


def _csv(file: BinaryIO, columns: list[str], rows: Iterator[Row]) -> None:
    def cell(value: Any) -> str:
        text = "" if value is None else _text(value)
        return f"'{text}" if isinstance(value, str) and _FORMULA.match(text) else text

    # Without the byte-order mark, Chinese Excel reads UTF-8 as GB18030.
    with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        csv.writer(text).writerows(map(cell, row) for row in chain([columns], rows))


def _xlsx(file: BinaryIO, columns: list[str], rows: Iterator[Row]) -> None:
    from xlsxwriter import Workbook

    if len(columns) > _SHEET_COLUMNS:
        raise _too_big(f"A sheet holds {_SHEET_COLUMNS:,} columns")
    with TemporaryDirectory() as folder:
        local = Path(folder, "book.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with Workbook(local, options) as book:
            sheet = book.add_worksheet("results")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, 16)
            dated = book.add_format({"num_format": "yyyy-mm-dd"})
            for y, row in enumerate(chain([columns], rows)):
                if y == _SHEET_ROWS:
                    raise _too_big(f"A sheet holds {_SHEET_ROWS:,} rows")
                for x, value in enumerate(row):
                    if isinstance(value, int | float) and abs(value) < 10**_SHEET_DIGITS:
                        sheet.write(y, x, value)
                    elif type(value) is datetime.date and value.year >= 1900:
                        sheet.write_datetime(y, x, value, dated)
                    elif value is not None and not _write_text(sheet, y, x, _text(value)):
                        raise _too_big(
                            f"Column {x + 1} of input row {row[columns.index('row')] if y else 0} "
                            f"has more than the {_CELL_LENGTH:,} characters that a cell holds"
                        )
            sheet.autofilter(0, 0, y, len(columns) - 1)
        with local.open("rb") as made:
            shutil.copyfileobj(made, file)


def _write_text(sheet: Any, y: int, x: int, text: str) -> bool:
    """False if the text does not fit."""
    if len(text) > _CELL_LENGTH:
        return False
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for its own XML.
        sheet.write_rich_string(y, x, text[0], text[1], text[2:])
    else:
        sheet.write_string(y, x, text)
    return True


def _too_big(limit: str) -> RrnormError:
    return RrnormError(f"Cannot write xlsx. {limit}. Write .csv, .jsonl or .parquet.")


def _parquet(file: BinaryIO, columns: list[str], rows: Iterator[Row]) -> None:
    """A column's type is known only after its last cell, so the rows wait in a nameless file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    runner_up = pa.struct({"term": pa.string(), "code": pa.string(), "confidence": pa.float64()})
    own = dict.fromkeys(["text", *FIELDS], pa.string())
    own |= dict.fromkeys(["row", "result_index", "start", "end"], pa.int32())
    own |= {"confidence": pa.float64(), "alternatives": pa.list_(runner_up)}
    own |= {"principal_flag": pa.string(), "doctor_code_disagrees": pa.bool_()}
    seen: list[set[pa.DataType | None]] = [{own.get(name, pa.null())} for name in columns]
    with TemporaryFile() as spill:
        count = 0
        while group := list(zip(*islice(rows, _ROW_GROUP), strict=True)):
            pickle.dump(group, spill)
            count += 1
            for name, types, values in zip(columns, seen, group, strict=True):
                if name not in own:
                    types.add(getattr(_array(values, None), "type", None))

        def groups() -> Iterator[list[tuple]]:
            spill.seek(0)
            yield from (pickle.load(spill) for _ in range(count))

        kinds = [_common_type(types, (g[at] for g in groups())) for at, types in enumerate(seen)]
        schema = pa.schema(
            (name, pa.string() if kind is None else kind)
            for name, kind in zip(columns, kinds, strict=True)
        )
        with pq.ParquetWriter(file, schema) as writer:
            for group in groups():
                writer.write_table(pa.table(list(map(_column, group, kinds)), schema=schema))


def _common_type(types: set["pa.DataType | None"], groups: Iterable[tuple]) -> "pa.DataType | None":
    """The type that holds all of a column's values; None if only text does."""
    import pyarrow as pa

    if None in types:
        return None
    try:
        schemas = [pa.schema({"": kind}) for kind in sorted(types, key=str)]
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None
    is_widened = len(types - {pa.null()}) > 1
    if "struct<>" in str(common):  # Parquet has no type for an empty JSON object.
        return None
    return None if is_widened and any(_array(g, common) is None for g in groups) else common


def _array(values: tuple, kind: "pa.DataType | None") -> "pa.Array | None":
    import pyarrow as pa

    try:
        return pa.array(values, kind)
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return None


def _column(values: tuple, kind: "pa.DataType | None") -> "pa.Array":
    import pyarrow as pa

    if kind is not None and (array := _array(values, kind)) is not None:
        return array
    # A sheet's column may mix numbers and text.
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


TABLE_WRITERS: dict[str, Callable[[BinaryIO, list[str], Iterator[Row]], None]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}

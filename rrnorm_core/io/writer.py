"""Write results and tables, whole or not at all."""

import csv
import datetime
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.formats import Row
from rrnorm_core.io.reader import Input, unused_name
from rrnorm_core.results import Result

_FIELDS = [field.name for field in fields(Result)]
_SHEET_ROWS = 1_048_576
_SHEET_DIGITS = 15
_FORMULA = re.compile(r"(?![-+]?[\d.]*$)(\s*[=+\-@]|[\t\r])")


def check_output(path: str | Path) -> None:
    """Stop before the work begins if its results could not be written here."""
    path = Path(path)
    if path.suffix.lower() not in (".jsonl", *_WRITERS):
        raise RrnormError(
            f"Cannot write {path}: its name must end in .jsonl, {', '.join(_WRITERS)}."
        )
    if path.is_dir():
        raise RrnormError(f"Cannot write {path}: it is a folder.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is complete."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The file that is replaced may have been closed to other users.
        draft.touch(path.stat().st_mode & 0o777 | 0o600 if path.exists() else 0o666)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RrnormError(f"Cannot write {path}: {error.strerror}.") from None


def write_results(path: str | Path, input: Input, results: Sequence[Sequence[Result]]) -> None:
    """Write the input's rows with their results, in the format that the name ends in.

    JSON Lines has a line for each input row. The other formats have a row for each result. An input
    column whose name is taken, such as `code`, becomes `input_code`.
    """
    path = Path(path)
    check_output(path)
    is_lines = path.suffix.lower() == ".jsonl"
    own = ["text", "results"] if is_lines else ["text", "row", "result_index", *_FIELDS]
    others = [index for index in range(len(input.table.columns)) if index != input.text_index]
    names: list[str] = []
    for name in (input.table.columns[index] for index in others):
        names.append(unused_name(f"input_{name}" if name in own else name, names))
    kept = [[row[index] for index in others] for row in input.table.rows]
    rows = list(zip(kept, input.texts, results, strict=True))
    with replacing(path) as draft:
        if is_lines:
            lines = (
                {"text": text, "results": [result.to_dict() for result in found]}
                | dict(zip(names, cells, strict=True))
                for cells, text, found in rows
            )
            with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(_json(line).translate(_LINE_BREAKS) + "\n" for line in lines)
        else:
            flat = [
                [*cells, text, number, index, *result.to_dict().values()]
                for number, (cells, text, found) in enumerate(rows, 1)
                for index, result in enumerate(found)
            ]
            _WRITERS[path.suffix.lower()](draft, names + own, flat)


# JSON allows these raw, but many readers of lines split at them.
_LINE_BREAKS = {point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}


def _json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str, allow_nan=False)
    except ValueError:
        return _json(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))


def _text(value: Any) -> str:
    """A cell as text that can be encoded: JSON input may hold half a surrogate pair."""
    text = _json(value) if isinstance(value, list | dict) else str(value)
    return text.encode("utf-8", "replace").decode()


def _csv(path: Path, columns: list[str], rows: list[Row]) -> None:
    def cell(value: Any) -> str:
        text = "" if value is None else _text(value)
        return f"'{text}" if isinstance(value, str) and _FORMULA.match(text) else text

    # Without the byte-order mark, Chinese Excel reads UTF-8 as GB18030.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(cell, row) for row in [columns, *rows])


def _xlsx(path: Path, columns: list[str], rows: list[Row]) -> None:
    from xlsxwriter import Workbook

    if len(rows) >= _SHEET_ROWS:
        raise RrnormError(f"{len(rows):,} rows do not fit in a sheet. Write .csv or .parquet.")
    with path.open("wb") as file, Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(columns) - 1)
        sheet.set_column(0, len(columns) - 1, 16)
        dated = book.add_format({"num_format": "yyyy-mm-dd"})
        for y, row in enumerate([columns, *rows]):
            for x, value in enumerate(row):
                if isinstance(value, int | float) and abs(value) < 10**_SHEET_DIGITS:
                    sheet.write(y, x, value)
                elif type(value) is datetime.date:
                    sheet.write_datetime(y, x, value, dated)
                elif value is not None:
                    sheet.write_string(y, x, _text(value))


def _parquet(path: Path, columns: list[str], rows: list[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    runner_up = pa.struct({"term": pa.string(), "code": pa.string(), "confidence": pa.float64()})
    types = dict.fromkeys(["text", *_FIELDS], pa.string())
    types |= dict.fromkeys(["row", "result_index", "start", "end"], pa.int32())
    types |= {"confidence": pa.float64(), "alternatives": pa.list_(runner_up)}
    arrays = []
    for index, name in enumerate(columns):
        values = [row[index] for row in rows]
        try:
            arrays.append(pa.array(values, types.get(name)))
        except (pa.ArrowException, OverflowError, UnicodeError):
            # A sheet's column may mix numbers and text.
            arrays.append(pa.array([None if v is None else _text(v) for v in values], pa.string()))
    pq.write_table(pa.table(arrays, names=columns), path)


_WRITERS: dict[str, Callable[[Path, list[str], list[Row]], None]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}

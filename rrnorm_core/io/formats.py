"""From a file's bytes to grids of cells, whatever the format."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError

HEAD_ROWS = 50
"""A header is looked for in this many rows."""

_DELIMITERS = "\t,;|"
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "gb18030")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MRCONSO_FIELDS = 18

Row = list[Any]
IsHeader = Callable[[Row], bool]


@dataclass(frozen=True)
class Grid:
    """The cells of one sheet or file."""

    rows: list[Row]
    lines: list[int]
    """Where each row is in the file, counted from 1."""
    keys: list[str] | None = None
    """Column names, in formats that keep them apart from the rows."""
    sheet: str = ""
    delimited: bool = False


def read_grids(path: Path, is_header: IsHeader, single: bool) -> list[Grid]:
    """One grid for each visible sheet. With `single`, a whole line may be the only cell."""
    try:
        data = b"PAR1" if path.suffix == ".parquet" else path.read_bytes()
    except OSError as error:
        raise RrnormError(f"Cannot read {path}: {error.strerror}.") from None
    if data.startswith(b"PAR1"):
        return [_parquet(path)]
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(path, data)
    text = _decode(path, data)
    if path.suffix.lower() in _JSON_SUFFIXES or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return [_json(path, text)]
    if path.suffix.lower() == ".rrf":
        return [_mrconso(path, text)]
    return [_delimited(path, text, is_header, single)]


def _numbered(rows: list[Row], keys: list[str] | None = None, sheet: str = "") -> Grid:
    return Grid(rows, list(range(1, len(rows) + 1)), keys, sheet)


def _decode(path: Path, data: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "gb18030"])
    text = decoded.unicode_markup or ""
    is_known = decoded.original_encoding in _ENCODINGS and "\0" not in text[:4]
    if text and (decoded.contains_replacement_characters or not is_known):
        raise RrnormError(f"{path} is not UTF-8, UTF-16 or GB18030 text. Save it as UTF-8.")
    return text


def _parquet(path: Path) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(path)
    except FileNotFoundError:
        raise RrnormError(f"Cannot read {path}: No such file or directory.") from None
    except (OSError, pa.ArrowException):
        raise RrnormError(f"{path} is not a readable Parquet file.") from None
    columns = [column.to_pylist() for column in table.columns]
    return _numbered([list(row) for row in zip(*columns, strict=True)], table.column_names)


def _workbook(path: Path, data: bytes) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError:
        raise RrnormError(
            f"{path} is not a readable workbook: it is damaged or has a password."
        ) from None
    return [
        _numbered([[_sheet_value(cell) for cell in row] for row in rows], sheet=name)
        for name, rows in sheets.items()
    ]


def _sheet_value(cell: Any) -> Any:
    # A workbook stores every number as a float, and an empty cell reads as "".
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return None if cell == "" else cell


def _json(path: Path, text: str) -> Grid:
    values = list(_json_values(path, text))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict) and path.suffix.lower() == ".json":
        values = _unwrap(values[0])
    records = [value for value in values if isinstance(value, dict)]
    if not records:
        return _numbered([value if isinstance(value, list) else [value] for value in values])
    for number, value in enumerate(values, 1):
        if value is not None and not isinstance(value, dict):
            raise RrnormError(f"{path}: record {number} is not a JSON object, as the others are.")
    keys = list(dict.fromkeys(key for record in records for key in record))
    return _numbered([[(value or {}).get(key) for key in keys] for value in values], keys)


def _json_values(path: Path, text: str) -> Iterator[Any]:
    """Each top-level value: one for JSON, one a line for JSON Lines."""
    decoder, content, end = json.JSONDecoder(parse_constant=lambda _: None), re.compile(r"\S"), 0
    while start := content.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise RrnormError(f"{path} is not valid JSON at line {error.lineno}.") from None
        yield value


def _unwrap(document: dict[str, Any]) -> list[Any]:
    """The records of `{"data": [...]}`, or of `{"A00.0": "name", ...}`, or the lone record."""
    lists = [v for v in document.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(lists) == 1 and "text" not in document:
        return lists[0]
    if all(re.search(r"\d\d", key) for key in document):
        return [list(pair) for pair in document.items()]
    return [document]


def _mrconso(path: Path, text: str) -> Grid:
    """UMLS atoms as concept and string, preferred names first, without suppressed atoms."""
    atoms = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        fields = line.split("|")
        if len(fields) < _MRCONSO_FIELDS:
            if line.strip():
                raise RrnormError(f"{path}: line {number} does not have MRCONSO's 18 fields.")
        elif fields[16] not in ("O", "E", "Y"):
            rank = (fields[1] != "ENG", fields[2] != "P", fields[4] != "PF", fields[6] != "Y")
            atoms.append((fields[0], rank, number, fields[14]))
    atoms.sort()
    return Grid([[a[0], a[3]] for a in atoms], [a[2] for a in atoms], ["code", "name"])


def _delimited(path: Path, text: str, is_header: IsHeader, single: bool) -> Grid:
    head = list(islice(io.StringIO(text, newline=None), HEAD_ROWS))
    delimiter = _delimiter(head, is_header, single, path.suffix.lower())
    if delimiter is None and single and path.suffix.lower() in (".csv", ".tsv"):
        # One column: an unquoted delimiter belongs to the text.
        delimiter = "," if path.suffix.lower() == ".csv" else "\t"
        grid = _parse(path, text, delimiter)
        return Grid([[delimiter.join(row)] if row else [] for row in grid.rows], grid.lines)
    if delimiter is None:
        lines = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
        return _numbered([[line] if single and line else line.split(None, 1) for line in lines])
    return _parse(path, text, delimiter)


def _delimiter(head: list[str], is_header: IsHeader, single: bool, suffix: str) -> str | None:
    """The delimiter that gives a header, or else rows of one width; None for plain lines."""
    samples = {
        delimiter: [next(csv.reader([line[:10_000]], delimiter=delimiter)) for line in head]
        for delimiter in _DELIMITERS
    }
    for delimiter, rows in samples.items():
        at = next((at for at, row in enumerate(rows) if len(row) > 1 and is_header(row)), None)
        below = [len(row) > 1 for row in rows[(at or 0) + 1 :] if row]
        if at == 0 or (at and 2 * sum(below) > len(below)):
            return delimiter
    if single and head and is_header([head[0]]):
        return None
    if single and suffix not in (".csv", ".tsv"):
        # Diagnoses are full of commas and semicolons: in a text file only tabs divide.
        samples = {"\t": samples["\t"]}
    for delimiter, rows in samples.items():
        widths = Counter(len(row) for row in rows if row)
        if any(width > 1 and n > 0.7 * widths.total() for width, n in widths.items()):
            return delimiter
    return None


def _parse(path: Path, text: str, delimiter: str, quoted: bool = True) -> Grid:
    # An over-long text must reach the pipeline, which gives it a status of its own.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    first = text[:1000].partition("\n")[0]
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=0 < first.count(delimiter) == first.count(f"{delimiter} "),
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    rows, lines = [], [1]
    try:
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num + 1)
    except csv.Error:
        if delimiter == "\t" and quoted:
            # Databases write tab-separated text without quoting, so a quote is a character.
            return _parse(path, text, delimiter, quoted=False)
        raise RrnormError(
            f"{path}: the row at line {lines[-1]} has an unbalanced quote. "
            'Quote the whole cell, and write each " inside it twice.'
        ) from None
    return Grid(rows, lines[:-1], delimited=True)

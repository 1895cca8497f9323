"""Cutting a CSV file's bytes into records, and refusing a file in which rows could be lost.

Spark's own reader takes a file to have one kind of line end, lets an unclosed quote swallow the
rows after it, and replaces the bytes that it cannot decode.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from rrnorm_core.errors import RrnormError
from rrnorm_udfs.values import worker_refusal

ENCODING_ADVICE = (
    "All files must be in source.encoding: Chinese Excel writes GB18030, most other programs UTF-8."
)
_LONGEST_RECORD = 10_000_000
_BATCH = 10_000
_LINE_END = re.compile(r"\r\n|\r|\n")
_UTF8_LINE = re.compile(
    rb"(?<![^\r\n])(?=[^\r\n]*?[\xe4-\xe9])"
    rb"(?:[^\r\n\x80-\xff]++|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2})++[\r\n]"
)
"""Chinese in UTF-8, which is often valid GB18030 too."""


@dataclass(frozen=True)
class CsvFormat:
    """How a source's files are written."""

    names: list[str]
    """The columns, as Spark names them."""
    keys: list[int]
    encoding: str = "UTF-8"
    separator: str = ","
    quote: str = '"'
    """Empty if every line is a record."""
    escape: str = '"'
    comment: str = ""
    line_end: str = ""
    """One beside CR, LF and CRLF."""
    has_header: bool = True
    checks_header: bool = True
    skips_spaces: bool = False
    trusts_quotes: bool = False
    """Whether a quoted cell may hold lines that look like rows."""


class CsvFile:
    """One reading of one file. Its errors name the file and the line, and quote no cell."""

    def __init__(self, name: str, form: CsvFormat) -> None:
        self._name = name
        self._form = form
        self._line = 1
        sep, quote = re.escape(form.separator), re.escape(form.quote or '"')
        escape = re.escape(form.escape) if form.escape not in ("", form.quote) else ""
        escaped = quote * 2 + (f"|{escape}." if escape else "")
        plain = rf"[^{sep}\r\n]*+" if len(form.separator) == 1 else rf"(?:(?!{sep})[^\r\n])*+"
        opening = (" *" if form.skips_spaces else "") + quote
        closed = rf"{opening}(?:[^{quote}{escape}]++|{escaped})*+{quote} *+(?={sep}|[\r\n]|\Z)"
        # As in `"三高"症`. On one line, that can hide no row.
        run_on = rf"{opening}(?:[^{quote}{escape}\r\n]++|{escaped})*+{quote}{plain}"
        cell = rf"(?>{closed}|{run_on}|(?!{opening}){plain})"
        record = rf"{cell}(?:{sep}{cell})*+" if form.quote else r"[^\r\n]*+"
        if form.comment:
            record = rf"{re.escape(form.comment)}[^\r\n]*+|{record}"
        self._record = re.compile(rf"({record})(\r\n|\r|\n)", re.DOTALL)
        self._cell = re.compile(rf"({closed}|{plain}){sep}", re.DOTALL)

    def records(self, chunks: Iterable[bytes]) -> Iterator[str]:
        """The records after the header, with no line ends. Each chunk ends in the byte for LF."""
        form = self._form
        records = self._cut(chunks)
        last, usual_end = next(records, ("", ""))
        if last and form.has_header:
            self._check_header(last)
            last = ""
        last_end = usual_end
        for record, end in records:
            # A short line after an odd line end may be the rest of a cell, as in `肺癌\n待排\r\n`.
            if last_end != usual_end and last_end != "\r\n" and self._is_short(record):
                last += form.separator * len(form.names)  # which makes that row malformed too
            if last:
                yield last
            last, last_end = record, end
        if last:
            yield last

    def _cut(self, chunks: Iterable[bytes]) -> Iterator[tuple[str, str]]:
        form, rest = self._form, ""
        for text in chain(self._decoded(chunks), "\n"):
            text = rest + (text.replace(form.line_end, "\n") if form.line_end else text)
            at = 0
            while found := self._record.match(text, at):
                (record, end), at = found.groups(), found.end()
                if "\n" in record or "\r" in record:
                    self._check_lines(record)
                    self._line += len(_LINE_END.findall(record))
                    record = record.replace("\r\n", "\n")
                self._line += 1
                if record.strip(" \x1a") and not (form.comment and record[0] == form.comment):
                    yield record, end
            if len(rest := text[at:]) > _LONGEST_RECORD:
                break
        if rest:
            raise self._refusal(self._line, "has a quote that is not closed. Close or remove it.")

    def _decoded(self, chunks: Iterable[bytes]) -> Iterator[str]:
        encoding, line = self._form.encoding, 1
        decoder = codecs.getincrementaldecoder(encoding)()
        is_unicode = codecs.lookup(encoding).name.startswith("utf")
        for chunk in chunks:
            try:
                text = decoder.decode(chunk)
                found = None if is_unicode else _UTF8_LINE.search(chunk)
                wrong = found.start() if found else None
            except UnicodeError as error:
                wrong = getattr(error, "start", 0)
            if wrong is not None:
                line += len(chunk[:wrong].splitlines(keepends=True))
                line -= bool(wrong) and chunk[wrong - 1] not in b"\r\n"
                raise self._refusal(line, f"is not valid {encoding}. {ENCODING_ADVICE}")
            yield text.removeprefix("\ufeff") if line == 1 else text
            line += chunk.count(b"\n")

    def _cells(self, record: str) -> list[str]:
        return self._cell.findall(record + self._form.separator)

    def _is_short(self, record: str) -> bool:
        return len(self._cells(record)) < len(self._form.names)

    def _check_header(self, record: str) -> None:
        form = self._form
        marks = str.maketrans("", "", f'{form.quote}{form.escape}" \t\r\n\ufeff')
        cells, names = (
            [name.translate(marks).lower() for name in row]
            for row in (self._cells(record), form.names)
        )
        # Spark adds its place to a blank or repeated name.
        same = len(cells) == len(names) and all(
            name in (cell, f"{cell or '_c'}{place}")
            for place, (cell, name) in enumerate(zip(cells, names, strict=True))
        )
        if form.checks_header and not same:
            raise RrnormError(
                f"The source's CSV files do not all have the same header: see {self._name}."
            )

    def _check_lines(self, record: str) -> None:
        """Refuse a record of several lines if two stray quotes may have made it of several rows."""
        form, cells = self._form, self._cells(record)
        keys = [cells[key] for key in form.keys] if len(cells) == len(form.names) else None
        if keys is None or any(map(_LINE_END.search, keys)):
            raise self._refusal(self._line, "has a quote that is not closed. Close or remove it.")
        # From a cell of one row to the same cell of another lie a whole row's separators.
        is_wide = any(cell.count(form.separator) >= len(cells) - 1 for cell in cells)
        if form.trusts_quotes or not is_wide or (form.has_header and self._line == 1):
            return
        own = len(_LINE_END.findall("".join(cells[: min(form.keys, default=0)])))
        for number, line in enumerate(_LINE_END.split(record)):
            row = line.split(form.separator)
            if number != own and len(row) > max([1, *form.keys]) and self._has_keys_like(row, keys):
                raise self._refusal(
                    self._line,
                    "has a quoted cell with a line in it that looks like another row. If no quote "
                    "is stray, set source.options.multiLine to true.",
                )

    def _has_keys_like(self, row: list[str], keys: list[str]) -> bool:
        return list(map(_shape, keys)) == [_shape(row[key]) for key in self._form.keys]

    def _refusal(self, line: int, fault: str) -> RrnormError:
        return RrnormError(f"Line {line:,} of {self._name} {fault}")


def _shape(cell: str) -> tuple[bool, bool]:
    return cell.isascii(), any(map(str.isdigit, cell))


@dataclass(frozen=True)
class CutRecords:
    """For `mapInArrow`: from files' lines to their records.

    A line comes as bytes with no LF, its file, the offset at which the task began that file, and
    any further columns, which hold for the whole file and follow each record.
    """

    form: CsvFormat

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The records of each file in turn."""
        try:
            for file, parts in groupby(_by_file(batches), lambda part: part[1][0].as_py()):
                yield from self._of_file(unquote(file), parts)
        except RrnormError as error:
            raise worker_refusal(error) from None

    def _of_file(self, name: str, parts: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        first = next(parts)
        if first[2][0].as_py():
            raise RrnormError(f"Spark split {name}, which one task must read whole.")
        chunks = (b"\n".join([*part[0].to_pylist(), b""]) for part in chain([first], parts))
        records = CsvFile(name, self.form).records(chunks)
        names = first.schema.names
        while batch := list(islice(records, _BATCH)):
            further = [pa.repeat(column[0], len(batch)) for column in first.columns[3:]]
            columns = [pa.array(batch, pa.string()), *further]
            yield pa.RecordBatch.from_arrays(columns, [names[0], *names[3:]])


def _by_file(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        start = 0
        for rows in pc.value_counts(batch[1]).field("counts").to_pylist():
            yield batch.slice(start, rows)
            start += rows

"""CSV, its relatives, and plain lines."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Grid, IsHeader, Row
from rrnorm_core.io.textfile import TextFile

_DELIMITERS = "\t,;|"
_SUFFIXES = {".csv": ",", ".tsv": "\t"}
_RULE = re.compile(r"(?=.*[|+])(?=.*--)[\s|+:-]+")
"""The line under a header in Markdown, or in the output of psql or mysql."""
_LINE_END = re.compile(r"\r\n?|\n")


class _QuoteError(RrnormError):
    pass


def read_delimited(file: TextFile, is_header: IsHeader, single: bool) -> Grid:
    """The cells of a text file. With `single`, a whole line may be the only cell."""
    head = [line.rstrip("\r\n") for line in file.head]
    fence = next((at for at, line in enumerate(head) if line.startswith("```")), None)
    if fence is not None and "".join(head[:fence]).count('"') % 2 == 0:
        raise file.outside_fence()
    if any(_RULE.fullmatch(line) for line in head[:6]) and any("|" in line for line in head[:6]):
        return Grid(lambda: _ruled(file), delimited=True)
    suffix = file.path.suffix.lower()
    if delimiter := _delimiter(head, is_header, single, suffix):
        quoted = _is_quoted(file, delimiter)
        return Grid(lambda: _rows(file, delimiter, quoted), delimited=True)
    if single and suffix in _SUFFIXES:
        # One column: an unquoted delimiter belongs to the text.
        usual = _SUFFIXES[suffix]
        quoted = _is_quoted(file, usual)
        return Grid(
            lambda: ((n, row and [usual.join(row)]) for n, row in _rows(file, usual, quoted))
        )
    return Grid(
        lambda: (
            (n, [line] if single and line else line.split(None, 1)) for n, line in _plain(file)
        )
    )


def _plain(file: TextFile) -> Iterator[tuple[int, str]]:
    return enumerate((line.rstrip("\r\n") for line in file.lines()), file.offset + 1)


def _ruled(file: TextFile) -> Iterator[tuple[int, Row]]:
    for number, line in _plain(file):
        if not (_RULE.fullmatch(line) or re.fullmatch(r"\(\d+ rows?\)", line)):
            cells = re.split(r"(?<!\\)\|", line.removeprefix("|")) if line else []
            yield number, [cell.strip().replace("\\|", "|") for cell in cells]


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
    if single and suffix not in _SUFFIXES:
        # Diagnoses are full of commas and semicolons: in a text file only tabs divide.
        samples = {"\t": samples["\t"]}
    for delimiter, rows in samples.items():
        widths = Counter(len(row) for row in rows if row)
        if any(width > 1 and n > 0.7 * widths.total() for width, n in widths.items()):
            return delimiter
    return None


def _is_quoted(file: TextFile, delimiter: str) -> bool:
    """Databases write tab-separated text without quoting, so that a quote is a character."""
    try:
        deque(_rows(file, delimiter, quoted=True) if delimiter == "\t" else (), maxlen=0)
    except _QuoteError:
        return False
    return True


def _rows(file: TextFile, delimiter: str, quoted: bool) -> Iterator[tuple[int, Row]]:
    # An over-long text must reach the pipeline, which gives it a status of its own.
    csv.field_size_limit(2**31 - 1)
    first = file.head[0] if file.head else ""
    reader = csv.reader(
        file.lines(),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=0 < first.count(delimiter) == first.count(f"{delimiter} "),
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = file.offset + 1
    try:
        for row in reader:
            following = file.offset + reader.line_num + 1
            if following > line + 1 and _holds_rows(row, delimiter):
                raise csv.Error
            yield line, row
            line = following
    except csv.Error:
        raise _QuoteError(
            f"{file.path}: the row at line {line} has an unbalanced quote. "
            'Quote the whole cell, and write each " inside it twice.'
        ) from None


def _holds_rows(row: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is really several rows, between two stray quotes.

    It is if its lines, with the cells around them, are each as wide as a row and have numbers of
    one shape in some other column: `96,"三高` and `97,肺炎"`. Where no other column has numbers, it
    is if every line is exactly as wide as a row.
    """
    for at, cell in enumerate(row):
        lines = [line.split(delimiter) for line in _LINE_END.split(cell) if line]
        if len(lines) < 2:
            continue
        first, last = row[:at] + lines[0], lines[-1] + row[at + 1 :]
        if min(len(first), len(last)) < len(row):
            continue
        # A numbered list, `1,肺炎` above `2,胃炎`, has its numbers in the first line too.
        if at and len(lines[0]) > 1 and _alike(lines[0][0], last[0]):
            continue
        others = [*range(at), *range(at + 1 - len(row), 0)]
        if any(_alike(first[index], last[index]) for index in others):
            return True
        is_even = all(len(line) == len(row) > 1 for line in (first, *lines[1:-1], last))
        if is_even and not any(re.search(r"\d", row[index]) for index in others):
            return True
    return False


def _alike(one: str, other: str) -> bool:
    shapes = {re.sub(r"[\da-zA-Z]+", "0", cell.strip(' "')) for cell in (one, other)}
    return len(shapes) == 1 and all(re.search(r"\d", cell) for cell in (one, other))

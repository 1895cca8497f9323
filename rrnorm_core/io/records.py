"""JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Grid
from rrnorm_core.io.textfile import TextFile

_DEEPEST = 100
_LONGEST_NUMBER = 300
_CONTENT = re.compile(r"\S")
_DECODER = json.JSONDecoder(
    parse_constant=lambda _: None,
    parse_int=lambda digits: digits if len(digits) > _LONGEST_NUMBER else int(digits),
)


def read_json(file: TextFile) -> Grid:
    """A row for each record. Only JSON Lines is read a line at a time."""
    path = file.path
    if _is_lines(file):
        return _grid(
            path,
            lambda: (
                value
                for number, line in enumerate(file.lines(), file.offset + 1)
                for value in _values(path, line, number)
            ),
        )
    values = list(_values(path, "".join(file.lines()), file.offset + 1))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict) and path.suffix.lower() == ".json":
        values = _unwrap(values[0])
    return _grid(path, lambda: values)


def _is_lines(file: TextFile) -> bool:
    lines = [line for line in file.head if line.strip()]
    with suppress(RrnormError):
        return len(lines) > 1 and bool(list(_values(file.path, lines[0], 1)))
    return False


def _grid(path: Path, values: Callable[[], Iterable[Any]]) -> Grid:
    keys: dict[str, None] = {}
    has_records, stray = False, 0
    for number, value in enumerate(values(), 1):
        if isinstance(value, dict):
            has_records = True
            keys |= dict.fromkeys(value)
        elif value is not None:
            stray = stray or number
    if not has_records:
        return Grid(lambda: enumerate((v if isinstance(v, list) else [v] for v in values()), 1))
    if stray:
        raise RrnormError(f"{path}: record {stray} is not a JSON object, as the others are.")
    return Grid(
        lambda: enumerate(([(value or {}).get(key) for key in keys] for value in values()), 1),
        # Half a surrogate pair can be written nowhere.
        [key.encode("utf-8", "replace").decode() for key in keys],
    )


def _values(path: Path, text: str, line: int) -> Iterator[Any]:
    """Each top-level value of a text that starts at this line."""
    end = 0
    while start := _CONTENT.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
            brackets = sum(text.count(bracket, start.start(), end) for bracket in "[{")
            is_deep = brackets > _DEEPEST and _depth(value) > _DEEPEST
        except json.JSONDecodeError as error:
            line += text.count("\n", 0, min(error.pos, len(text.rstrip())))
            raise RrnormError(f"{path} is not valid JSON at line {line}.") from None
        except RecursionError:
            is_deep = True
        if is_deep:
            line += text.count("\n", 0, start.start())
            raise RrnormError(f"{path}: the JSON at line {line} is nested over {_DEEPEST} deep.")
        yield value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, list | dict)]:
        depth += 1
        level = [x for each in level for x in (each.values() if isinstance(each, dict) else each)]
    return depth


def _unwrap(document: dict[str, Any]) -> list[Any]:
    """The records of `{"data": [...]}`, or of `{"A00.0": "name", ...}`, or the lone record."""
    lists = [v for v in document.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(lists) == 1 and "text" not in document:
        return lists[0]
    if all(re.search(r"\d\d", key) for key in document):
        return [list(pair) for pair in document.items()]
    return [document]

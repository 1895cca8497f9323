"""Write results and tables, whole or not at all."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Row
from rrnorm_core.io.reader import Input, unused_name
from rrnorm_core.io.sinks import TABLE_WRITERS, write_lines
from rrnorm_core.results import FIELDS, Result


class Coded(NamedTuple):
    """Some input rows, and the results of each."""

    input: Input
    results: Sequence[Sequence[Result]]
    notes: Sequence[Sequence[dict[str, Any]]] | None = None
    """More fields for each result. A `text` among them is the text that the result is for."""


def check_output(path: str | Path) -> None:
    """Stop before the work begins if its results could not be written here."""
    path = Path(path)
    if path.suffix.lower() not in (".jsonl", *TABLE_WRITERS):
        raise RrnormError(
            f"Cannot write {path}: its name must end in .jsonl, {', '.join(TABLE_WRITERS)}."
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
    """Write rows that are all at hand: see `write_batches`."""
    write_batches(path, [Coded(input, results)])


def write_batches(path: str | Path, batches: Iterable[Coded], notes: Sequence[str] = ()) -> int:
    """Write input rows with their results, in the format that the name ends in, and count them.

    There must be at least one batch, and only one is held at a time. JSON Lines has a line for each
    input row. The other formats have a row for each result. An input column whose name is taken,
    such as `code`, becomes `input_code`. `notes` names the fields of the batches' notes.
    """
    path, batches = Path(path), iter(batches)
    check_output(path)
    is_lines = path.suffix.lower() == ".jsonl"
    flat_names = list(dict.fromkeys(["text", "row", "result_index", *FIELDS, *notes]))
    own = ["text", "results"] if is_lines else flat_names
    first = next(batches)
    columns = first[0].table.columns
    others = [index for index in range(len(columns)) if index != first[0].text_index]
    batches = chain(iter([first]), batches)
    del first
    names: list[str] = []
    for name in (columns[index] for index in others):
        names.append(unused_name(f"input_{name}" if name in own else name, names))
    count = 0

    def rows() -> Iterator[tuple[Row, str | None, list[dict[str, Any]]]]:
        nonlocal count
        for input, results, *noted in batches:
            for at, (row, text) in enumerate(zip(input.table.rows, input.texts, strict=True)):
                count += 1
                found = [result.to_dict() for result in results[at]]
                if noted and noted[0]:
                    found = [each | note for each, note in zip(found, noted[0][at], strict=True)]
                yield [row[index] for index in others], text, found

    with replacing(path) as draft, draft.open("wb") as file:
        if is_lines:
            lines = (
                {"text": text, "results": found} | dict(zip(names, cells, strict=True))
                for cells, text, found in rows()
            )
            write_lines(file, lines)
        else:
            flat = (
                [*cells, *({"text": text, "row": number, "result_index": index} | each).values()]
                for number, (cells, text, found) in enumerate(rows(), 1)
                for index, each in enumerate(found)
            )
            TABLE_WRITERS[path.suffix.lower()](file, names + own, flat)
    return count

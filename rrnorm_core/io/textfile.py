"""A file's lines, read a few at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import BinaryIO

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import HEAD_ROWS

_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "gb18030")
_SAMPLE_LINES = 2000
_FENCES = ("```", "~~~")


class TextFile:
    """A file that can be read many times, even if it is a pipe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._piped: bytes | None = None
        if not path.is_file():
            with self.open() as file:
                self._piped = file.read()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The bytes."""
        try:
            with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
                yield file
        except OSError as error:
            raise RrnormError(f"Cannot read {self.path}: {error.strerror}.") from None

    @cached_property
    def head(self) -> list[str]:
        """The first lines."""
        return list(islice(self.lines(), HEAD_ROWS))

    @cached_property
    def offset(self) -> int:
        """How many lines open a Markdown fence around the whole content, and so are not in it."""
        for number, line in enumerate(islice(self._decoded(), HEAD_ROWS), 1):
            if line.strip():
                return number if line.lstrip().startswith(_FENCES) else 0
        return 0

    def lines(self) -> Iterator[str]:
        """The content's lines with their ends, which may be any mix of LF, CRLF and CR."""
        lines = islice(self._decoded(), self.offset, None)
        if not self.offset:
            yield from lines
            return
        yield from takewhile(lambda line: line.strip() not in _FENCES, lines)
        if any(line.strip() for line in lines):
            raise self.outside_fence()

    def outside_fence(self) -> RrnormError:
        """The error for a table among prose."""
        return RrnormError(
            f"{self.path} has text outside its Markdown code fence. Keep only what is inside."
        )

    def _decoded(self) -> Iterator[str]:
        with self.open() as file:
            lines = io.TextIOWrapper(file, self._encoding, newline="")
            try:
                first = lines.readline().lstrip("\ufeff")
                if "\0" in first[:4]:
                    raise self._undecodable()
                yield from chain([first] if first else [], lines)
            except UnicodeError:
                raise self._undecodable() from None

    @cached_property
    def _encoding(self) -> str:
        with self.open() as file:
            # ASCII lines read alike in every encoding, and may fill the start of a long file.
            sample = b"".join(islice((x for x in file if not x.isascii()), _SAMPLE_LINES))
        with suppress(UnicodeError):
            if "\0" not in sample.decode():
                return "utf-8"
        from bs4.dammit import EncodingDetector, UnicodeDammit  # Slow to import.

        encoding = EncodingDetector.strip_byte_order_mark(sample)[1] or (
            UnicodeDammit(sample or b" ", user_encodings=["utf-8", "gb18030"]).original_encoding
        )
        if encoding not in _ENCODINGS:
            raise self._undecodable()
        return str(encoding)

    def _undecodable(self) -> RrnormError:
        return RrnormError(f"{self.path} is not UTF-8, UTF-16 or GB18030 text. Save it as UTF-8.")

"""The n-grams of texts, hashed into the columns of a sparse matrix."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.sparse import indicator, spread

UNIGRAMS = 1 << 16
"""Columns below this are single characters or words; longer n-grams are hashed into the rest."""
_HASH_BITS = 19
COLUMNS = UNIGRAMS + (1 << _HASH_BITS)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"[^ ]+")
_LETTERS = 4


@dataclass(frozen=True)
class Grams:
    """Every n-gram of `count` texts: the number of its text, its column, position and length."""

    count: int
    text: np.ndarray
    column: np.ndarray
    position: np.ndarray
    length: np.ndarray

    @classmethod
    def of_characters(cls, texts: Sequence[str], longest: int = 2) -> "Grams":
        """Runs of up to `longest` characters: 胃溃疡 has 胃, 溃, 疡, 胃溃 and 溃疡."""
        return cls(len(texts), *map(np.concatenate, zip(*_runs(texts, 1, longest), strict=True)))

    @classmethod
    def of_words(cls, texts: Sequence[str], longest: int = 2) -> "Grams":
        """Words and, unless `longest` is 1, runs of four letters, which `pnemonia` still shares."""
        found = [
            (number, zlib.crc32(word[0].encode(errors="replace")) % UNIGRAMS, *word.span())
            for number, text in enumerate(texts)
            for word in _WORD.finditer(text)
        ]
        text, column, start, end = np.array(found, np.int64).reshape(-1, 4).T
        parts = [(text, column.astype(np.int32), start, end - start)]
        runs = _runs(texts, _LETTERS, _LETTERS) if longest > 1 else ()
        return cls(len(texts), *map(np.concatenate, zip(*parts, *runs, strict=True)))

    def matrix(self) -> csr_matrix:
        """One row for each text, with a one for each n-gram that it has."""
        return indicator(self.text, self.column, (self.count, COLUMNS))


def _runs(texts: Sequence[str], shortest: int, longest: int) -> Iterator[tuple[np.ndarray, ...]]:
    """For each length, the columns of `Grams` for the runs of that many characters."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(encoded, np.uint32).astype(np.uint64)
    text, position = spread(sizes)
    if shortest == 1:
        yield text, (points % UNIGRAMS).astype(np.int32), position, np.ones_like(text)
    mixed, room = points * _MIX, sizes[text] - position
    for length in range(2, longest + 1):
        mixed = ((mixed ^ (mixed >> np.uint64(29))) + np.roll(points, 1 - length)) * _MIX
        if length >= shortest:
            at = np.flatnonzero(room >= length)
            column = (mixed[at] >> np.uint64(64 - _HASH_BITS)).astype(np.int32) + UNIGRAMS
            yield text[at], column, position[at], np.full(len(at), length)

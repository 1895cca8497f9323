"""Character n-grams as sparse rows, and the few operations on them that every index needs."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

CHARACTERS = 1 << 16
"""Columns below this are single characters or words; longer n-grams are hashed into the rest."""
_HASH_BITS = 19
COLUMNS = CHARACTERS + (1 << _HASH_BITS)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"[^ ]+")
_LETTERS = 4


@dataclass(frozen=True)
class Grams:
    """Every n-gram of some texts: its text, column, position and length."""

    count: int
    text: np.ndarray
    column: np.ndarray
    position: np.ndarray
    length: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], longest: int = 2, words: bool = False) -> "Grams":
        """The n-grams of each text, from single characters up.

        With `words`, a word takes the place of a character, and a run of four letters that of any
        longer n-gram, so that misspelt and derived words still meet.
        """
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
        points = np.frombuffer(encoded, np.uint32).astype(np.uint64)
        text, position = spread(sizes)
        room = sizes[text] - position
        parts = [(text, (points % CHARACTERS).astype(np.int32), position, np.ones_like(text))]
        shortest = 2
        if words:
            parts, shortest, longest = [_words(texts)], _LETTERS, _LETTERS * (longest > 1)
        mixed = points * _MIX
        for length in range(2, longest + 1):
            mixed = ((mixed ^ (mixed >> np.uint64(29))) + np.roll(points, 1 - length)) * _MIX
            at = np.flatnonzero(room >= length)
            column = (mixed[at] >> np.uint64(64 - _HASH_BITS)).astype(np.int32) + CHARACTERS
            if length >= shortest:
                parts.append((text[at], column, position[at], np.full(len(at), length)))
        return cls(len(texts), *map(np.concatenate, zip(*parts, strict=True)))

    def matrix(self) -> csr_matrix:
        """One row for each text, with a one for each n-gram that it has."""
        return indicator(self.text, self.column, (self.count, COLUMNS))


def _words(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    found = [
        (number, zlib.crc32(word[0].encode(errors="replace")) % CHARACTERS, *word.span())
        for number, text in enumerate(texts)
        for word in _WORD.finditer(text)
    ]
    text, column, start, end = np.array(found, np.int64).reshape(-1, 4).T
    return text, column.astype(np.int32), start, end - start


def spread(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end: each item's group, and its place in the group."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def row_of(matrix: csr_matrix) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_matrix:
    """A matrix with a one at each place named, however often."""
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def revalued(matrix: csr_matrix, values: np.ndarray) -> csr_matrix:
    """The same places with other values."""
    return csr_matrix((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def ranks(group: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Each item's rank in its group, zero for the best. The earlier item wins a tie."""
    rank = np.empty(len(group), np.int64)
    rank[np.lexsort((-score, group))] = spread(np.bincount(group))[1]
    return rank


def strongest(matrix: csr_matrix, keep: int) -> csr_matrix:
    """Only each row's largest values."""
    rows = row_of(matrix)
    kept = ranks(rows, matrix.data) < keep
    return csr_matrix((matrix.data[kept], (rows[kept], matrix.indices[kept])), matrix.shape)


def group_max(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """The largest value of each group, and at least zero."""
    best = np.zeros(groups, values.dtype)
    np.maximum.at(best, group, values)
    return best


def values_at(matrix: csr_matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, as a flat array."""
    if not len(rows):
        return np.zeros(0, np.float32)
    matrix.sort_indices()
    return np.asarray(matrix[rows, columns]).ravel()

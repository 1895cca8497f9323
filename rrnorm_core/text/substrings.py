"""Finds which of many short texts hold a given string."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

_BITS = 21
"""Enough for any code point."""


def code_points(texts: Sequence[str]) -> np.ndarray:
    """The characters of the texts, with a zero after each text and nowhere else."""
    joined = "\0".join([*texts, ""])
    if joined.count("\0") > len(texts):
        return code_points([text.replace("\0", "\1") for text in texts])
    return np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)


class SubstringIndex:
    """Every place in the texts, sorted by the three characters that begin there.

    >>> sorted(SubstringIndex(["急性胃炎", "胃癌", "肺炎"]).holders("胃"))
    [0, 1]
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        points = code_points([*texts, "", ""])
        triples = points[:-2] << 2 * _BITS | points[1:-1] << _BITS | points[2:]
        order = np.argsort(triples)
        self._triples = triples[order].data
        owners = np.cumsum(points == 0, dtype=np.int32)
        self._owners = owners[order].data
        self._marks = np.zeros(len(texts) + 3, np.uint64)
        """For each text, bit n tells that it has a character whose code point is n modulo 64."""
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        bits = np.uint64(1) << (points % 64).astype(np.uint64)
        self._marks[owners[starts]] = np.bitwise_or.reduceat(bits, starts)
        self._with_character = cache(self._beginning)

    def holders(self, word: str) -> Iterator[int]:
        """The numbers of the texts that hold the word, in any order and with repeats."""
        owners = iter(self._beginning(word[:3]))
        return owners if len(word) <= 3 else (n for n in owners if word in self._texts[n])

    def holders_of_all(self, chars: set[str]) -> set[int]:
        """The numbers of the texts that hold each of one or more characters."""
        owners = np.asarray(min(map(self._with_character, chars), key=len))
        marks = np.uint64(sum({1 << ord(char) % 64 for char in chars}))
        likely = owners[self._marks[owners] & marks == marks].tolist()
        return {number for number in likely if chars.issubset(self._texts[number])}

    def _beginning(self, chars: str) -> memoryview:
        """The owners of the places where up to three characters begin."""
        key = 0
        for char in chars:
            key = key << _BITS | ord(char)
        shift = _BITS * (3 - len(chars))
        first = bisect_left(self._triples, key << shift)
        return self._owners[first : bisect_left(self._triples, key + 1 << shift, first)]

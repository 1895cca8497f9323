"""Finds which of many short texts hold a given string."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

_BITS = 21
"""Enough for any code point."""


class SubstringIndex:
    """Every place in the texts, sorted by the three characters that begin there.

    >>> sorted(SubstringIndex(["急性胃炎", "胃癌", "肺炎"]).holders("胃"))
    [0, 1]
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        joined = "\0".join([*texts, "\0"]).encode("utf-32-le", "surrogatepass")
        points = np.frombuffer(joined, np.uint32).astype(np.int64)
        triples = points[:-2] << 2 * _BITS | points[1:-1] << _BITS | points[2:]
        order = np.argsort(triples)
        self._triples = triples[order].data
        self._owners = np.cumsum(points == 0, dtype=np.int32)[order].data

    def holders(self, word: str) -> Iterator[int]:
        """The numbers of the texts that hold the word, in any order and with repeats."""
        key = 0
        for char in word[:3]:
            key = key << _BITS | ord(char)
        shift = _BITS * max(3 - len(word), 0)
        first, last = (bisect_left(self._triples, edge << shift) for edge in (key, key + 1))
        owners = iter(self._owners[first:last])
        return owners if len(word) <= 3 else (n for n in owners if word in self._texts[n])

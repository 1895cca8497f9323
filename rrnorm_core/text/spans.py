"""Places in a text."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self

Span = tuple[int, int]
"""A start, and an end that is not included."""


class Positions(int):
    """A set of places in a text, held as the bits of an integer.

    >>> list(Positions.of([(0, 2), (4, 5)]).without(Positions.span(1, 3)))
    [0, 4]
    """

    __slots__ = ()

    @classmethod
    @lru_cache(maxsize=1 << 12)
    def span(cls, start: int, end: int) -> Self:
        """The places from `start` up to `end`."""
        return cls((1 << end) - (1 << start))

    @classmethod
    def of(cls, spans: Iterable[Span]) -> Self:
        """The places in any of some spans."""
        return cls.union([(1 << end) - (1 << start) for start, end in spans])

    @classmethod
    def union(cls, sets: Iterable[int]) -> Self:
        """The places in any of some sets."""
        bits = 0
        for places in sets:
            bits |= places
        return cls(bits)

    def overlaps(self, other: int) -> bool:
        """Whether the two share a place."""
        return bool(self & other)

    def within(self, other: int) -> "Positions":
        """The places that are also in the other set."""
        return Positions(self & other)

    def without(self, other: int) -> "Positions":
        """The places that are not in the other set."""
        return Positions(self & ~other)

    def neighbours(self) -> "Positions":
        """The places next to any of these."""
        return Positions(self << 1 | self >> 1)

    def spans(self) -> Iterator[Span]:
        """Each run of neighbouring places, in order."""
        bits = int(self)
        while bits:
            lowest = bits & -bits
            beyond = (bits + lowest) & ~bits
            yield lowest.bit_length() - 1, beyond.bit_length() - 1
            bits &= -beyond

    def __contains__(self, place: int) -> bool:
        return bool(self >> place & 1)

    def __iter__(self) -> Iterator[int]:
        return (place for start, end in self.spans() for place in range(start, end))

    def __len__(self) -> int:
        return self.bit_count()

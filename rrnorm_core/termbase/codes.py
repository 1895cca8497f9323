"""The spelling of codes, and ranges of them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Generic, TypeVar

from rrnorm_core.icd import category as category
from rrnorm_core.icd import is_icd_10 as is_icd_10
from rrnorm_core.icd import is_morphology as is_morphology
from rrnorm_core.icd import subcategory as subcategory

T = TypeVar("T")
_SIGNS = str.maketrans("†✝✞∗✱⁎⋆★☆※。∕⁄‐‑–−", "+++*******.//----")


def plain_code(code: str) -> str:
    """A code in ASCII, without spaces: `E10.201+N08.3*` for `Ｅ10.201†N08.3∗`."""
    if not code.isascii():
        code = unicodedata.normalize("NFKC", code).translate(_SIGNS)
    return "".join(code.split())


def code_key(code: str) -> str:
    """The form in which two spellings of one code are equal."""
    return plain_code(code).upper()


def looks_like_code(cell: str) -> bool:
    """Whether a cell could be a code: no words, and at least two digits."""
    return bool(re.fullmatch(r"(?=.*\d\d)[A-Z]{0,8}[:_-]?\d[\dA-Z.+*/:_-]*", code_key(cell)))


def is_lone_asterisk(code: str) -> bool:
    """Whether this is a manifestation code without the dagger code of its cause."""
    return code.endswith("*") and "+" not in code and "†" not in code


@dataclass(frozen=True, slots=True)
class CodeRanges:
    """Codes as the knowledge tables write them.

    >>> CodeRanges.parse("I60-I69,J45,K").cover(["J45.900"])
    True
    """

    bounds: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, cell: str) -> "CodeRanges":
        """Read a table's cell."""
        parts = [part.split("-") for part in cell.split(",")]
        return cls(tuple((part[0], part[-1]) for part in parts))

    def cover(self, codes: Iterable[str]) -> bool:
        """Whether any of these codes is in a range. The morphology M91800/3 is not in chapter M."""
        for code in codes:
            for low, high in self.bounds:
                if low <= code and code[: len(high)] <= high and not is_morphology(code):
                    return True
        return False


class ByCode(Generic[T]):
    """Many items that each hold for some ranges of codes, or with None for every code.

    >>> ByCode([("stroke", CodeRanges.parse("I60-I69"))]).covering("I63.900")
    ['stroke']
    """

    def __init__(self, items: Iterable[tuple[T, CodeRanges | None]]) -> None:
        self._items = list(items)
        self._bounds = [
            (low, high, number)
            for number, (_, ranges) in enumerate(self._items)
            for low, high in (ranges.bounds if ranges else ())
        ]
        self._always = {number for number, (_, ranges) in enumerate(self._items) if not ranges}
        self._near = cache(self._narrow)
        self.covering = lru_cache(maxsize=1 << 13)(self._select)

    def _narrow(self, start: str) -> list[tuple[str, str, int]]:
        """The ranges that hold some code which begins so."""
        wider = self._near(start[:-1]) if len(start) > 1 else self._bounds
        size = len(start)
        return [
            each for each in wider if each[0][:size] <= start and start[: len(each[1])] <= each[1]
        ]

    def _select(self, code: str) -> list[T]:
        """The items that hold for a code, in their order."""
        near = () if is_morphology(code) else self._near(code[:2])
        numbers = {n for low, high, n in near if low <= code and code[: len(high)] <= high}
        return [self._items[number][0] for number in sorted(numbers | self._always)]

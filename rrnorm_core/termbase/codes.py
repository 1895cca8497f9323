"""The spelling of codes, and ranges of them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from rrnorm_core.icd import category as category
from rrnorm_core.icd import is_icd_10 as is_icd_10
from rrnorm_core.icd import is_morphology as is_morphology
from rrnorm_core.icd import subcategory as subcategory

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

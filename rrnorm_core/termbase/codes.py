"""The shape of codes. Codes of other systems than ICD pass through whole."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_MORPHOLOGY = re.compile(r"M\d{4,6}/\d|[89]\d{3}/\d")
_ICD_10 = re.compile(r"([A-Z]\d\d)(?:(\.\d)|(?![\d/]))")
_SIGNS = str.maketrans("†✝✞∗✱⁎⋆★☆※。∕⁄‐‑–−", "+++*******.//----")
_ICD_9 = re.compile(r"(\d\d)(?:(\.\d)|$)")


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


def is_morphology(code: str) -> bool:
    """Whether this is a morphology code alone, as `M81400/3` is and `M81.400` is not."""
    return bool(_MORPHOLOGY.fullmatch(code))


def is_icd_10(code: str) -> bool:
    """Whether the code begins with an ICD-10 category."""
    return bool(_ICD_10.match(code))


def is_lone_asterisk(code: str) -> bool:
    """Whether this is a manifestation code without the dagger code of its cause."""
    return code.endswith("*") and "+" not in code and "†" not in code


def category(code: str) -> str:
    """`C50` for `C50.902`, `47` for `47.0100`, and the histology `M8140` for `M81400/3`."""
    if is_morphology(code):
        return "M" + code.removeprefix("M")[:4]
    found = _ICD_10.match(code) or _ICD_9.match(code)
    return found[1] if found else code


def subcategory(code: str) -> str:
    """`C50.9` for `C50.902`, `I10` for `I10.x00`, and `M8140/3` for `M81400/3`."""
    if is_morphology(code):
        return category(code) + code[-2:]
    found = _ICD_10.match(code) or _ICD_9.match(code)
    return found[0] if found else code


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
        return any(
            low <= code and code[: len(high)] <= high and not is_morphology(code)
            for code in codes
            for low, high in self.bounds
        )

"""Where a code stands in its classification. Codes of other systems than ICD pass through whole."""

import re
from bisect import bisect_right
from functools import lru_cache

_MORPHOLOGY = re.compile(r"M\d{4,6}/\d|[89]\d{3}/\d")
_ICD_10 = re.compile(r"([A-Z]\d\d)(?:(\.\d)|(?![\d/]))")
_ICD_9 = re.compile(r"(\d\d)(?:(\.\d)|$)")
_CHAPTERS = """
    00-00 01-05 06-07 08-16 17-17 18-20 21-29 30-34 35-39 40-41 42-54 55-59 60-64 65-71 72-75 76-84
    85-86 87-99 A00-B99 C00-D48 D50-D89 E00-E90 F00-F99 G00-G99 H00-H59 H60-H95 I00-I99 J00-J99
    K00-K93 L00-L99 M00-M99 N00-N99 O00-O99 P00-P96 Q00-Q99 R00-R99 S00-T98 U00-U99 V01-Y98 Z00-Z99
""".split()  # noqa: SIM905
"""Those of ICD-9-CM-3's procedures, then ICD-10's."""
_remembered = lru_cache(maxsize=1 << 13)


@_remembered
def is_morphology(code: str) -> bool:
    """Whether this is a morphology code alone, as `M81400/3` is and `M81.400` is not."""
    return bool(_MORPHOLOGY.fullmatch(code))


def is_icd_10(code: str) -> bool:
    """Whether the code begins with an ICD-10 category."""
    return bool(_ICD_10.match(code))


@_remembered
def category(code: str) -> str:
    """`C50` for `C50.902`, `47` for `47.0100`, and the histology `M8140` for `M81400/3`."""
    if is_morphology(code):
        return "M" + code.removeprefix("M")[:4]
    found = _ICD_10.match(code) or _ICD_9.match(code)
    return found[1] if found else code


@_remembered
def subcategory(code: str) -> str:
    """`C50.9` for `C50.902`, `I10` for `I10.x00`, and `M8140/3` for `M81400/3`."""
    if is_morphology(code):
        return category(code) + code[-2:]
    found = _ICD_10.match(code) or _ICD_9.match(code)
    return found[0] if found else code


@_remembered
def chapter(code: str) -> str | None:
    """The chapter by its categories: `C00-D48` for `C50.902`. A morphology code is in none."""
    found = _ICD_10.match(code) or _ICD_9.match(code)
    return _CHAPTERS[bisect_right(_CHAPTERS, found[1] + "~") - 1] if found else None

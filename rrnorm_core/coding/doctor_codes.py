"""Compares a doctor's own codes with a row's results."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from rrnorm_core.results import Result

Level = Literal["category", "subcategory", "code"]

_MORPHOLOGY = r"M?(\d{4})(\d{0,2})/(\d)"
_CODE = re.compile(rf"{_MORPHOLOGY}|(?<![0-9A-Z])[A-Z]*\d\d[0-9A-Z]*(?:\.[0-9X][0-9A-Z]*)?", re.A)
"""It has two digits together, so `NA`, `-`, `无` and a list's numbers are not codes."""
_SYSTEMS = {
    # For each shape, how many characters of its `_plain` form each level compares.
    _MORPHOLOGY: {"category": 5, "subcategory": 6, "code": 32},
    r"[A-Z]\d\d(?!\d)": {"category": 3, "subcategory": 4, "code": 32},  # ICD-10
    r"\d\d(?!\d)": {"category": 2, "subcategory": 3, "code": 32},  # ICD-9-CM-3
}
_SLIPS = str.maketrans("。×", ".X")


def doctor_disagrees(
    cell: str | None, results: Sequence[Result], level: Level = "subcategory"
) -> bool | None:
    """False if a code in the cell is among the results, and True if rrnorm is sure that none is.

    It is None if the cell has no code, if no result counts, or while a result that waits for review
    could still turn out to be the doctor's.
    """
    counted = [r for r in results if r.status in ("accepted", "review", "no_match")]
    ours = _codes(" ".join(result.code or "" for result in counted))
    # A bare number, such as 999 for "unknown", is a code only where codes are numbers.
    numbered = any(code[0].isdigit() and "/" not in code for code in ours)
    doctors = [code for code in _codes(cell or "") if numbered or not code.isdigit()]
    if not doctors or not ours:
        return None
    if any(_agree(a, b, level) for a in doctors for b in ours):
        return False
    waiting = [result.sure_code for result in counted if result.status != "accepted"]
    possible = any(not sure or _agree(a, sure, level) for a in doctors for sure in waiting)
    return None if possible else True


def _agree(doctors: str, ours: str, level: Level) -> bool:
    """A less specific code agrees with a more specific one. Other systems' codes must be equal."""
    for shape, lengths in _SYSTEMS.items():
        if re.match(shape, ours):
            # An x only fills a place: I10.x00 is I10 at most levels.
            a, b = (_plain(code)[: lengths[level]].rstrip("X") for code in (doctors, ours))
            return min(len(a), len(b)) > 1 and (a.startswith(b) or b.startswith(a))
    return _plain(doctors) == _plain(ours)


def _codes(cell: str) -> list[str]:
    """The codes in a cell. A dagger and asterisk pair is two."""
    narrow = unicodedata.normalize("NFKC", cell).translate(_SLIPS).upper()
    return [found[0] for found in _CODE.finditer(narrow)]


def _plain(code: str) -> str:
    """With no dot, and its parts from general to specific: `M81400/3` becomes `/814030`."""
    return re.sub(f"^{_MORPHOLOGY}", r"/\1\3\2", code).replace(".", "")

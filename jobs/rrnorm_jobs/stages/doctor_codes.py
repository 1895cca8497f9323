"""The rules by which a doctor's own codes are compared with a row's results."""

from pyspark.sql import Column
from pyspark.sql import functions as F

_ASCII = "".join(map(chr, range(0x21, 0x7F)))
_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in _ASCII)
_MORPHOLOGY = r"M?(\d{4})(\d{0,2})/(\d)"
_CODE = rf"{_MORPHOLOGY}|(?<![0-9A-Z])[A-Z]*\d\d[0-9A-Z]*(?:\.[0-9X][0-9A-Z]*)?"
"""It has two digits together, so `NA`, `-`, `无` and a list's numbers are not codes."""
_SYSTEMS = {
    # For each shape, how many characters of its `_plain` form each level compares.
    r"^[A-Z]\d\d(?!\d)": {"category": 3, "subcategory": 4, "code": 32},  # ICD-10
    r"^\d\d(?!\d)": {"category": 2, "subcategory": 3, "code": 32},  # ICD-9-CM-3
    f"^{_MORPHOLOGY}": {"category": 5, "subcategory": 6, "code": 32},
}


def doctor_disagrees(level: str) -> Column:
    """Whether none of the codes in `doctor_code` is among the row's `results`.

    Null if either side gives no code.
    """
    given = _codes_of(F.col("results"))
    counted = _codes_of(F.filter("results", _counts))
    # A bare number, such as 999 for "unknown", is a code only where codes are numbers.
    numbered = F.exists(given, lambda code: code.rlike(r"^\d") & ~code.contains("/"))
    doctors = F.filter(_codes(F.col("doctor_code")), lambda code: numbered | code.rlike(r"\D"))
    agrees = F.exists(doctors, lambda a: F.exists(counted, lambda b: _agree(a, b, level)))
    return F.when((F.size(doctors) > 0) & (F.size(given) > 0), ~agrees)


def _counts(result: Column) -> Column:
    """Whether a result can bear out the doctor's code."""
    return result["status"] != "excluded"


def _agree(doctors: Column, ours: Column, level: str) -> Column:
    """A less specific code agrees with a more specific one. Other systems' codes must be equal."""
    agree = _plain(doctors) == _plain(ours)
    for shape, lengths in _SYSTEMS.items():
        # An x only fills a place: I10.x00 is I10 at most levels.
        a, b = (
            F.regexp_replace(_plain(code).substr(1, lengths[level]), "X+$", "")
            for code in (doctors, ours)
        )
        related = (F.least(F.length(a), F.length(b)) > 1) & (a.startswith(b) | b.startswith(a))
        agree = F.when(ours.rlike(shape), related).otherwise(agree)
    return agree


def _codes_of(results: Column) -> Column:
    return _codes(F.array_join(F.transform(results, lambda result: result["code"]), " "))


def _codes(cell: Column) -> Column:
    """The codes in a cell. A dagger and asterisk pair is two."""
    narrow = F.translate(cell, f"{_FULL_WIDTH}。×", f"{_ASCII}.X")
    return F.regexp_extract_all(F.upper(narrow), F.lit(_CODE), 0)


def _plain(code: Column) -> Column:
    """With no dot, and its parts from general to specific: `M81400/3` becomes `/814030`."""
    return F.translate(F.regexp_replace(code, f"^{_MORPHOLOGY}", "/$1$3$2"), ".", "")

"""Sex and age, as hospitals store them."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from math import ceil
from typing import Literal, NamedTuple

from rrnorm_core.text.canonical import fold

Sex = Literal["male", "female"]

DATE = r"^\s*(\d{4})(?:(\d\d)(\d\d)|\D(\d\d?)\D(\d\d?)(?!\d))"
"""The start of a date, year first: 20240305, 2024-03-05 08:00, 2024/3/5 or 2024年3月5日."""

YEAR = 365.25
OLDEST = 130 * YEAR
_SEXES: dict[Sex, re.Pattern[str]] = {
    "male": re.compile(r"0?1(?:\.0+)?|(?:0?1\W?)?男性?|m|male|man"),
    "female": re.compile(r"0?2(?:\.0+)?|(?:0?2\W?)?女性?|f|female|woman"),
}
_UNITS = {
    "周岁|岁|年|years?|yrs?|y": YEAR,
    "分钟?|minutes?|mins?": 1 / 1440,
    "个?月龄?|months?|mos?|m": YEAR / 12,
    "周|weeks?|wk?": 7.0,
    "天|日龄?|days?|d": 1.0,
    "个?小?时|hours?|hrs?|h": 1 / 24,
}
_NUMBER = r"\d+(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER}) ?[+多余]?(?:{'|'.join(f'({u})' for u in _UNITS)})[ ,又零]?")
_UNIT_FIRST = re.compile(rf"([ymdh])({_NUMBER})")
_THIRTIETHS = re.compile(r"(?:(\d+)[ +又])?(\d\d?)/30(?:个?月)?")
"""The 病案首页 writes two months and fifteen days as 2 15/30月."""


class Age(NamedTuple):
    """In days, at least `low` and less than `high`: 0岁 is anything in the first year."""

    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Patient:
    """What a row's columns say about its patient."""

    sex: Sex | None = None
    age: Age | None = None
    department: str = ""
    unreadable: int = 0
    """How many of sex and age were given and could not be read."""

    @classmethod
    def read(cls, sex: object = None, age: object = None, department: object = None) -> "Patient":
        """The patient of a row's cells.

        >>> Patient.read("2", "2岁3月").sex
        'female'
        """
        return _patient(cell_text(sex), cell_text(age), cell_text(department))


def cell_text(cell: object) -> str:
    """A cell as text. A null, in any of pandas' forms, is empty."""
    text = "" if cell is None else str(cell).strip()
    return "" if text in ("nan", "<NA>", "NaT") else text


@lru_cache(maxsize=100_000)
def _patient(sex: str, age: str, department: str) -> Patient:
    own_sex = next((name for name, words in _SEXES.items() if words.fullmatch(fold(sex))), None)
    own_age = read_age(age)
    unreadable = bool(sex and not own_sex) + bool(age and not own_age)
    return Patient(own_sex, own_age, fold(department), unreadable)


def read_age(cell: str) -> Age | None:
    """The age in `45`, `45岁`, `2岁3月`, `12天`, `6小时` or `Y45`; None if there is none."""
    text = fold(cell).rstrip("+多余").replace("岁半", "岁6月")
    if found := _THIRTIETHS.fullmatch(text):
        text = f"{found[1] or 0}月{found[2]}天"
    elif re.fullmatch(rf"{_NUMBER}(?:e-\d+)?", text):  # A database's zero can be 0E-10.
        text = f"{float(text):f}岁"
    elif re.fullmatch(f"(?:{_UNIT_FIRST.pattern})+", text):
        text = _UNIT_FIRST.sub(r"\2\1", text)
    if not text or _PART.sub("", text):
        return None
    days, step = 0.0, YEAR
    for part in _PART.finditer(text):
        number, unit = float(part[1]), list(_UNITS.values())[(part.lastindex or 0) - 2]
        days += number * unit
        step = min(step, unit if number.is_integer() else unit / 100)
    return Age(days, days + step) if days <= OLDEST else None


def age_cell(age: object, birth: object, admission: object) -> str:
    """The age at admission, such as `12天`, if both dates can be read; else `age`.

    It is `?`, which is unreadable, if there are only dates and they make no sense.
    """
    if not (cell_text(birth) and cell_text(admission)):
        return cell_text(age)
    try:
        days = (_date(cell_text(admission)) - _date(cell_text(birth))).days
    except ValueError:
        days = -1
    return f"{days}天" if 0 <= days <= OLDEST else cell_text(age) or "?"


def _date(cell: str) -> date:
    if not (found := re.match(DATE, cell)):
        raise ValueError
    return date(*(int(part) for part in found.groups() if part))


def age_range(cell: str) -> Age | None:
    """The ages in a table's cell such as `10岁-60岁`, both ends included."""
    first, _, last = cell.partition("-")
    low, high = read_age(first), read_age(last)
    # In whole days, so that the fifteenth birthday is the same day whichever way it is written.
    return Age(int(low.low), ceil(high.high)) if low and high else None

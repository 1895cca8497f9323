"""What the pipeline says about a text."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter
from typing import Any, Literal

from rrnorm_core import icd

Role = Literal["diagnosis", "morphology"]
Assertion = Literal["present", "uncertain", "negated", "history", "family"]
Status = Literal["accepted", "review", "excluded", "no_match", "not_diagnosis", "error"]
Suspected = Literal["exclude", "inpatient"]

TEXT_LIMIT = 2000
"""A text of this many characters or more is an `error`."""


class Method(StrEnum):
    """The built-in steps that name a term. A configured level's method is its own name."""

    EXACT = "exact"
    ALIAS = "alias"
    MODIFIER = "modifier"
    RULE = "rule"
    SHARED = "shared"
    COMBINATION = "combination"
    HISTORY = "history"
    HOMOPHONE = "homophone"
    CODE = "code"
    RANKER = "ranker"
    JUDGE = "judge"
    DECISION = "decision"


@dataclass(frozen=True, slots=True)
class Alternative:
    """A runner-up."""

    term: str
    code: str | None
    confidence: float | None

    def __reduce__(self) -> tuple:
        # Several times as quick as a frozen dataclass's own way, and workers send many.
        return Alternative, (self.term, self.code, self.confidence)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """One code for one part of a text, or the reason that there is none."""

    term: str | None = None
    code: str | None = None
    edition: str
    role: Role = "diagnosis"
    assertion: Assertion = "present"
    status: Status
    confidence: float | None = None
    start: int = 0
    end: int = 0
    method: str | None = None
    reason: str | None = None
    alternatives: tuple[Alternative, ...] = ()
    insurance_code: str | None = None
    insurance_flag: Literal["gap", "grey"] | None = None
    sure_code: str | None = None
    """As much of the code as can be counted on: all of it, its subcategory or its category."""
    rule: str | None = None
    """The visit rule that changed or doubted it, and why: `pregnancy: 孕32周`."""

    def __reduce__(self) -> tuple:
        return _result, _stored(self)

    @property
    def category(self) -> str | None:
        """`C50` for `C50.902`."""
        return icd.category(self.code) if self.code else None

    @property
    def chapter(self) -> str | None:
        """`C00-D48` for `C50.902`."""
        return icd.chapter(self.code) if self.code else None

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Result":
        """What `to_dict` gave. A field that is missing or null takes its default."""
        own = {name: values[name] for name in cls.__slots__ if values.get(name) is not None}
        others = own.pop("alternatives", ())
        alternatives = (Alternative(a["term"], a.get("code"), a.get("confidence")) for a in others)
        return cls(**own, alternatives=tuple(alternatives))

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        values = dict(zip(FIELDS, _values(self), strict=True))
        values["alternatives"] = [
            {"term": a.term, "code": a.code, "confidence": a.confidence} for a in self.alternatives
        ]
        return values


FIELDS = (*Result.__slots__, "category", "chapter")
"""What a result has in a file or table, in order."""
_values, _stored = attrgetter(*FIELDS), attrgetter(*Result.__slots__)
_setters = [getattr(Result, name).__set__ for name in Result.__slots__]


def _result(*values: Any) -> Result:
    """A result from a worker, made several times as quickly as a frozen dataclass's own way."""
    result = object.__new__(Result)
    for put, value in zip(_setters, values, strict=True):
        put(result, value)
    return result

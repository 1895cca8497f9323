"""What the pipeline says about a text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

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
    CONTEXT = "context"
    HISTORY = "history"
    HOMOPHONE = "homophone"
    CODE = "code"
    RANKER = "ranker"


@dataclass(frozen=True, slots=True)
class Alternative:
    """A runner-up."""

    term: str
    code: str | None
    confidence: float | None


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

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        values = {name: getattr(self, name) for name in self.__slots__}
        values["alternatives"] = [
            {"term": a.term, "code": a.code, "confidence": a.confidence} for a in self.alternatives
        ]
        return values

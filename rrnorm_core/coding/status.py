"""Whether a code counts for the patient."""

from enum import StrEnum

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Assertion, Result, Status, Suspected
from rrnorm_core.termbase.codes import CodeRanges, is_icd_10

STALE = "stale_decision"
NO_CODE = "decided_no_code"
DECIDED = "decision"


class DecidedBy(StrEnum):
    """The `rule` of a result that a coder gave, which says how much the coder saw."""

    PHRASE = f"{DECIDED}: phrase"
    TEXT = f"{DECIDED}: text"
    ROW = f"{DECIDED}: row"
    CONFLICT_SEEN = f"{DECIDED}: row, despite sex or age"


def rules_of(result: Result) -> list[str]:
    """The decision and the visit rules that made a result, in order."""
    return result.rule.split("; ") if result.rule else []


class CodeKinds:
    """The kinds of code in `code_ranges.tsv`, such as `history` for Z80 to Z99."""

    def __init__(self, knowledge: Knowledge) -> None:
        rows = knowledge.rows("code_ranges")
        self._ranges = {
            kind: CodeRanges(tuple((first, last) for own, first, last in rows if own == kind))
            for kind, _, _ in rows
        }

    def holds(self, kind: str, code: str | None) -> bool:
        """Whether a code is an ICD-10 code of this kind."""
        ranges = self._ranges.get(kind)
        return bool(code and ranges and ranges.cover([code]) and is_icd_10(code))


def status_of(
    assertion: Assertion,
    code: str | None,
    suspected: Suspected,
    kinds: CodeKinds,
    fault: str | None = None,
) -> tuple[Status, str | None]:
    """The status and reason of a code, whether the pipeline or a coder chose it.

    `fault` is a reason to doubt the code. It matters only if the code would count.
    """
    counts = (
        assertion == "present"
        or (
            assertion == "uncertain"
            and suspected == "inpatient"
            and not kinds.holds("history", code)
        )
        or (assertion in ("history", "family") and kinds.holds(assertion, code))
    )
    if not counts:
        return "excluded", assertion
    return ("review", fault) if fault else ("accepted", None)

"""Whether a code counts for the patient."""

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Assertion, Status, Suspected
from rrnorm_core.termbase.codes import is_icd_10


class CodeRanges:
    """The table `code_ranges`."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._ranges: dict[str, list[tuple[str, str]]] = {}
        for purpose, first, last in knowledge.rows("code_ranges"):
            self._ranges.setdefault(purpose, []).append((first, last))

    def holds(self, purpose: str, code: str | None) -> bool:
        """Whether an ICD-10 code is in one of the ranges with this purpose."""
        return bool(code) and any(
            first <= code[: len(first)] and code[: len(last)] <= last and is_icd_10(code)
            for first, last in self._ranges.get(purpose, ())
            if code
        )


def status_of(
    assertion: Assertion,
    code: str | None,
    suspected: Suspected,
    ranges: CodeRanges,
    fault: str | None = None,
) -> tuple[Status, str | None]:
    """The status and reason of a code, whether the pipeline or a coder chose it.

    `fault` is a reason to doubt the code. It matters only if the code would count.
    """
    counts = (
        assertion == "present"
        or (assertion == "uncertain" and suspected == "inpatient")
        or (assertion in ("history", "family") and ranges.holds(assertion, code))
    )
    if not counts:
        return "excluded", assertion
    return ("review", fault) if fault else ("accepted", None)

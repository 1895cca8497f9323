"""What the visit stage can do to a result."""

from dataclasses import replace
from typing import Any

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.status import rules_of, status_of
from rrnorm_core.coding.visit.conditions import Diagnosis
from rrnorm_core.coding.visit.terms import Term
from rrnorm_core.results import Alternative, Result, Suspected
from rrnorm_core.text.canonical import fold

COMBINED = "combined"
SEX_CONFLICT, AGE_CONFLICT = "sex_conflict", "age_conflict"
MAY_CHANGE = "visit_may_change"
"""The visit may call for another code, or for the one that is now proposed."""
NO_TERM = "visit_no_term"
"""The visit calls for another code, and the edition has no sure term for it."""
VISIT_REASONS = (SEX_CONFLICT, AGE_CONFLICT, MAY_CHANGE, NO_TERM)


class Editor:
    """Changes results. None that was in doubt comes out accepted."""

    def __init__(self, coder: Coder) -> None:
        self._coder = coder
        self._kinds = coder.kinds

    def as_flagged(self, result: Result, flagged: bool, suspected: Suspected) -> Result:
        """A result under its row's own rule for suspected diagnoses.

        It was coded under that rule or the inpatient one. In a row that is `flagged` as suspected,
        it is as if the text had expressed the doubt.
        """
        if result.status not in ("accepted", "review", "no_match"):
            return result
        if flagged and result.assertion == "present":
            result = replace(result, assertion="uncertain")
        if result.assertion != "uncertain" or result.status == "no_match":
            return result
        return self._restated(result, suspected, result.reason, result.sure_code)

    def doubt(
        self, diagnosis: Diagnosis, reason: str, rule: str, other: Term | None = None
    ) -> None:
        """Send it to review, with the term that the rule would give as the first alternative."""
        result = diagnosis.result
        offered = [Alternative(other.name, other.choice.code, None)] if other else []
        alternatives = result.alternatives
        if offered:
            alternatives = tuple(dict.fromkeys([*offered, *alternatives]))
        changes: dict[str, Any] = {"alternatives": alternatives, "rule": _with_rule(result, rule)}
        judged = self._judged(result, reason, **changes) if result.code else None
        diagnosis.result = judged or replace(result, **changes)

    def recode(self, diagnosis: Diagnosis, term: Term, rule: str, fault: str | None) -> None:
        """Give it another term. The former one becomes the first alternative."""
        result, code, insurance = diagnosis.result, term.choice.code, self._coder.insurance
        former = [Alternative(result.term, result.code, result.confidence)] if result.term else []
        insurance_code, flag = insurance.look_up(code) if insurance and code else (None, None)
        if result.status == "no_match":
            fault = MAY_CHANGE
        diagnosis.result = self._judged(
            result,
            fault or (NO_TERM if term.choice.fault else None),
            term=term.name,
            code=code,
            alternatives=tuple(a for a in (*former, *result.alternatives) if a.code != code),
            insurance_code=insurance_code,
            insurance_flag=flag,
            rule=_with_rule(result, rule),
        )
        diagnosis.names.append(fold(term.name))

    def cover(self, diagnosis: Diagnosis, rule: str) -> None:
        """Leave an accepted diagnosis to the combination code of another."""
        result = diagnosis.result
        diagnosis.result = replace(
            result,
            status="excluded",
            reason=COMBINED,
            sure_code=None,
            rule=_with_rule(result, rule),
        )

    def _judged(self, result: Result, fault: str | None, **changes: Any) -> Result:
        if result.status == "review" and fault not in (SEX_CONFLICT, AGE_CONFLICT):
            fault = result.reason
        # Only results that count get here, so a suspected one is under the inpatient rule.
        return self._restated(result, "inpatient", fault, None, **changes)

    def _restated(
        self,
        result: Result,
        rule: Suspected,
        fault: str | None,
        sure: str | None,
        /,
        **changes: Any,
    ) -> Result:
        """With its status decided anew. `sure` is what can be counted on if it is for review."""
        code = changes.get("code", result.code)
        status, reason = status_of(result.assertion, code, rule, self._kinds, fault)
        sure_code = {"accepted": code, "review": sure}.get(status)
        return replace(result, status=status, reason=reason, sure_code=sure_code, **changes)


def _with_rule(result: Result, rule: str) -> str:
    return "; ".join(dict.fromkeys([*rules_of(result), rule])) if result.rule else rule

"""What a coder decided about a text, and the results that follow under a bundle."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from rrnorm_core.coding.coder import Coder
from rrnorm_core.results import Alternative, Assertion, Method, Result, Suspected
from rrnorm_core.termbase.hierarchy import role_of
from rrnorm_core.termbase.lookup import Lookup

DECISION = Method.DECISION.value
"""The method of results that a coder chose."""
STALE = "stale_decision"
NO_CODE = "decided_no_code"


@dataclass(frozen=True, slots=True)
class DecidedCode:
    """A code, the term that it meant to the coder, and the part of the text that it is for."""

    code: str
    term: str
    assertion: Assertion
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A row of the `decisions` table. An `undo` row repeats the decision that it takes back."""

    decision_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    action: Literal["decide", "undo"] = "decide"
    batch: int = 0
    """The number of the import or undo that wrote it."""
    text: str
    edition: str
    codes: tuple[DecidedCode, ...]
    """All the codes of the text; none for "no code"."""
    confirmed: bool = False
    """Whether these are the codes that the sheet suggested."""
    audit: bool = False
    note: str | None = None
    sheet_id: str | None = None
    decided_by: str
    decided_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def says_same(self, other: "Decision | None") -> bool:
        """Whether both give the same codes, terms and assertions, in any order."""
        if other is None:
            return False
        mine, theirs = ({(c.code, c.term, c.assertion) for c in d.codes} for d in (self, other))
        return mine == theirs


class Applier:
    """Turns decisions into results, by the rules of one bundle."""

    def __init__(self, coder: Coder, suspected: Suspected = "exclude") -> None:
        self._coder = coder
        self._termbase = coder.termbase
        self._suspected = suspected

    def holds(self, decision: Decision) -> bool:
        """Whether the bundle still has each code under the term that the coder saw."""
        return all(map(self._matches, decision.codes))

    def results(self, decision: Decision) -> list[Result]:
        """At least one result. All are for review unless the decision holds."""
        if not decision.codes:
            nothing = Result(
                edition=self._termbase.edition,
                status="not_diagnosis",
                end=len(decision.text),
                method=DECISION,
                reason=NO_CODE,
            )
            return [nothing]
        settle = self._settled if self.holds(decision) else self._stale
        return [self._insured(settle(decided)) for decided in decision.codes]

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._termbase)

    def _matches(self, decided: DecidedCode) -> bool:
        term = self._termbase.by_name.get(decided.term)
        return term is not None and decided.code in self._termbase.codes[term]

    def _settled(self, decided: DecidedCode) -> Result:
        status, reason = self._coder.status(decided.assertion, decided.code, self._suspected)
        return Result(
            term=decided.term,
            code=decided.code,
            edition=self._termbase.edition,
            role=role_of(decided.code),
            assertion=decided.assertion,
            status=status,
            confidence=1.0,
            start=decided.start,
            end=decided.end,
            method=DECISION,
            reason=reason,
            sure_code=decided.code if status == "accepted" else None,
        )

    def _stale(self, decided: DecidedCode) -> Result:
        settled = self._settled(decided)
        doubted = replace(settled, status="review", reason=STALE, confidence=None, sure_code=None)
        if self._matches(decided):
            return doubted
        # The term carries the coder's meaning. The same code may now be another disease.
        same_term = self._successor(self._lookup.by_name(decided.term), decided)
        same_code = self._successor(self._lookup.by_code(decided.code), decided)
        return replace(
            doubted,
            term=same_term.term if same_term else None,
            code=same_term.code if same_term else None,
            alternatives=(same_code,) if same_code and same_code != same_term else (),
        )

    def _successor(self, term: int | None, decided: DecidedCode) -> Alternative | None:
        if term is None:
            return None
        choices = self._coder.hierarchy.choices(term)
        choice = next((c for c in choices if c.role == role_of(decided.code)), choices[0])
        return Alternative(self._termbase.names[term], choice.code, None)

    def _insured(self, result: Result) -> Result:
        if not (self._coder.insurance and result.code):
            return result
        code, flag = self._coder.insurance.look_up(result.code)
        return replace(result, insurance_code=code, insurance_flag=flag)

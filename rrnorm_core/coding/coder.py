"""The coding rules: from the terms that the levels chose to results."""

from collections.abc import Sequence
from functools import cached_property

from rrnorm_core.coding.status import CodeKinds, status_of
from rrnorm_core.coding.vetoes import Vetoes
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Alternative, Assertion, Match, Method, Result, Status, Suspected
from rrnorm_core.termbase.hierarchy import Choice, Hierarchy
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold


class Coder:
    """Gives each match its codes, and each code its status."""

    def __init__(
        self, termbase: Termbase, knowledge: Knowledge, insurance: Insurance | None = None
    ) -> None:
        self.termbase = termbase
        self.insurance = insurance
        self.hierarchy = Hierarchy(termbase)
        self._knowledge = knowledge
        self.kinds = CodeKinds(knowledge)

    def results(self, matches: Sequence[Match], suspected: Suspected = "exclude") -> list[Result]:
        """The results for one text, in the matches' order. A repeat adds no result."""
        results: dict[tuple[str | None, str, str], Result] = {}
        for match in matches:
            for choice in self._choices(match, matches):
                result = self._result(match, choice, suspected)
                key = (result.term, result.role, result.assertion)
                if key not in results or _strength(result) > _strength(results[key]):
                    results[key] = result
        return list(results.values())

    def status(
        self, assertion: Assertion, code: str | None, suspected: Suspected = "exclude"
    ) -> tuple[Status, str | None]:
        """The status and reason of a code that is beyond doubt, such as a coder's own."""
        return status_of(assertion, code, suspected, self.kinds)

    def veto(self, match: Match) -> str | None:
        """Why the evidence does not bear the term out, if it does not."""
        name = self.termbase.names[match.term]
        reason = self._vetoes.reason(name, match.evidence, guessed=match.method == Method.RANKER)
        if reason and self._aliases.get(fold(match.evidence)) == match.term:
            return None
        return reason

    @cached_property
    def _vetoes(self) -> Vetoes:
        return Vetoes(self._knowledge)

    @cached_property
    def _aliases(self) -> dict[str, int]:
        return {fold(alias): term for alias, term in self.termbase.aliases.items()}

    def _choices(self, match: Match, matches: Sequence[Match]) -> list[Choice]:
        """A name such as 恶性肿瘤 is only the morphology when another term gives the site."""
        choices = self.hierarchy.choices(match.term)
        if len(choices) == 1 or not self.kinds.holds("no_site", choices[0].code):
            return choices
        beside = [
            self.hierarchy.choices(other.term)[0].code
            for other in matches
            if other.start < match.end and match.start < other.end
        ]
        has_site = any(
            self.kinds.holds("tumour", code) and not self.kinds.holds("no_site", code)
            for code in beside
        )
        return choices[1:] if has_site else choices

    def _result(self, match: Match, choice: Choice, suspected: Suspected) -> Result:
        name = self.termbase.names[match.term]
        fault = self.veto(match) or choice.fault
        if not fault and not match.trusted:
            fault = "uncalibrated" if match.confidence is None else "low_confidence"
        status, reason = status_of(match.assertion, choice.code, suspected, self.kinds, fault)
        insurance_code, insurance_flag = (
            self.insurance.look_up(choice.code) if self.insurance and choice.code else (None, None)
        )
        rivals = [Alternative(name, code, match.confidence) for code in choice.rivals]
        rivals += [
            Alternative(self.termbase.names[term], self._code(term, choice), confidence)
            for term, confidence in match.alternatives
            if term != match.term
        ]
        return Result(
            term=name,
            code=choice.code,
            edition=self.termbase.edition,
            role=choice.role,
            assertion=match.assertion,
            status=status,
            confidence=match.confidence,
            start=match.start,
            end=match.end,
            method=str(match.method),
            reason=reason,
            alternatives=tuple(rivals),
            insurance_code=insurance_code,
            insurance_flag=insurance_flag,
        )

    def _code(self, term: int, rival: Choice) -> str | None:
        """A runner-up's code, in its rival's role if it has one."""
        return self.hierarchy.choices(term)[-1 if rival.role == "morphology" else 0].code


def _strength(result: Result) -> tuple[bool, float]:
    return result.status == "accepted", result.confidence or 0.0

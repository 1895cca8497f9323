"""From a term to its codes: one result for each role, with runners-up and insurance codes."""

from collections.abc import Iterator, Sequence

from rrnorm_core.coding.status import STALE, CodeKinds, DecidedBy, status_of
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.proposal import Match, Scored
from rrnorm_core.results import Alternative, Assertion, Method, Result, Role, Status, Suspected
from rrnorm_core.termbase.hierarchy import Choice, Hierarchy, role_of
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.termbase import Termbase


class Coder:
    """Gives a match its codes in one edition."""

    def __init__(
        self, termbase: Termbase, knowledge: Knowledge, insurance: Insurance | None = None
    ) -> None:
        self.termbase, self.edition = termbase, termbase.edition
        self.insurance = insurance
        self.hierarchy = Hierarchy(termbase)
        self.kinds = CodeKinds(knowledge)

    def results(
        self, match: Match, others: Sequence[Match], fault: str | None, suspected: Suspected
    ) -> Iterator[Result]:
        """The results for a match. `fault` is the gate's reason to hold it back, if it has one."""
        name, stance = self.termbase.names[match.term], match.segments[0].stance
        is_decided = match.method == Method.DECISION
        for choice in self._choices(match, others):
            doubt = STALE if is_decided and not match.confident else fault or choice.fault
            if not doubt and not match.confident:
                doubt = "uncalibrated" if match.confidence is None else "low_confidence"
            counted = (
                choice.code if stance.earns_history or stance.assertion == "uncertain" else None
            )
            status, reason = status_of(stance.assertion, counted, suspected, self.kinds, doubt)
            insurance_code, insurance_flag = (
                self.insurance.look_up(choice.code)
                if self.insurance and choice.code
                else (None, None)
            )
            ties = tuple([Alternative(name, code, match.confidence) for code in choice.rivals])
            runners_up = [other for other in match.alternatives if other[0] != match.term]
            yield Result(
                term=name,
                code=choice.code,
                edition=self.edition,
                role=choice.role,
                assertion=stance.assertion,
                status=status,
                confidence=match.confidence,
                start=match.start,
                end=match.end,
                method=str(match.method),
                reason=reason,
                alternatives=ties + self.alternatives(runners_up, choice.role),
                insurance_code=insurance_code,
                insurance_flag=insurance_flag,
                sure_code=_sure_code(status, choice, match.sure_prefix),
                rule=DecidedBy.PHRASE.value if is_decided else None,
            )

    def status(
        self, assertion: Assertion, code: str | None, suspected: Suspected = "exclude"
    ) -> tuple[Status, str | None]:
        """The status and reason of a code that is beyond doubt, such as a coder's own."""
        return status_of(assertion, code, suspected, self.kinds)

    def alternatives(
        self, scored: Sequence[Scored], role: Role = "diagnosis"
    ) -> tuple[Alternative, ...]:
        """Runners-up, each with its code in this role if it has one."""
        names, choices = self.termbase.names, self.hierarchy.choices
        place = -1 if role == "morphology" else 0
        return tuple([Alternative(names[t], choices(t)[place].code, score) for t, score in scored])

    def _choices(self, match: Match, others: Sequence[Match]) -> list[Choice]:
        """A name such as 恶性肿瘤 is only the morphology when another term gives the site."""
        if match.code:
            return [Choice(match.code, role_of(match.code))]
        choices = self.hierarchy.choices(match.term)
        if len(choices) == 1 or not self.kinds.holds("no_site", choices[0].code):
            return choices
        beside = [
            self.hierarchy.choices(other.term)[0].code
            for other in others
            if other.start < match.end and match.start < other.end
        ]
        has_site = any(
            self.kinds.holds("tumour", code) and not self.kinds.holds("no_site", code)
            for code in beside
        )
        return choices[1:] if has_site else choices


def _sure_code(status: Status, choice: Choice, prefix: str | None) -> str | None:
    if status == "accepted":
        return choice.code
    fits = prefix and choice.role == "diagnosis" and (choice.code or "").startswith(prefix)
    return prefix if status == "review" and fits and choice.fault != "lone_asterisk" else None

"""The judge's place in the pipeline: after the choice, before the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from rrnorm_core.coding.gate import Gate
from rrnorm_core.judge.amending import Amendment
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.exam import Grade
from rrnorm_core.judge.verdicts import TermFinder, Verdict
from rrnorm_core.match.proposal import Proposal


class Judge(Protocol):
    """A source of verdicts."""

    @property
    def grade(self) -> Grade:
        """How far they count."""

    def verdicts(self, cases: Sequence[Case]) -> Sequence[Verdict | None]:
        """One for each case, or None where there is none."""


@dataclass(frozen=True)
class StoredJudge:
    """Verdicts that were paid for earlier."""

    grade: Grade
    by_words: Mapping[tuple[str, str], Verdict]
    """By the text and the context of their cases."""

    def verdicts(self, cases: Sequence[Case]) -> list[Verdict | None]:
        """See `Judge`."""
        return [self.by_words.get((case.text, case.context)) for case in cases]


@dataclass(frozen=True)
class JudgeStage:
    """Amends proposals by a judge's verdicts."""

    gate: Gate
    finder: TermFinder

    def judged(
        self, proposals: Sequence[Proposal], cases: Sequence[Case | None], judge: Judge
    ) -> list[Proposal]:
        """The proposals in order. One with no case or no verdict stays as it is."""
        judged = list(proposals)
        asked = {row: case for row, case in enumerate(cases) if case}
        verdicts = judge.verdicts(list(asked.values())) if asked else ()
        for (row, case), verdict in zip(asked.items(), verdicts, strict=True):
            if verdict and judge.grade.standing != "none":
                amendment = Amendment(judged[row], case, judge.grade, self.gate)
                findings = self.finder.findings(case, verdict)
                judged[row] = amendment.amended(findings, verdict.harmless)
        return judged

"""The exam that a model sits before its verdicts count, and the grade that says how far they do."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import expit, log_expit

from rrnorm_core.coding.coder import Coder
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.precedents import source_of
from rrnorm_core.judge.verdicts import Finding
from rrnorm_core.termbase.codes import is_morphology, subcategory
from rrnorm_core.termbase.termbase import Example

EXAM_ROWS, FEWEST_EXAM_ROWS = 200, 50
_ANSWERED = 0.9
_GAIN = 1.28
"""Standard errors by which the judge must beat the ranker: one chance in ten of being luck."""
_FEWEST_SURE = 40
_BELOW_TARGET = 0.04
"""How far the judge's accepted picks may fall below the bundle's target precision."""
_SURE_BELOW_TARGET = 0.12
"""The same for all its sure picks, and for the least likely one that is accepted."""
_ADMITTED, _FLAWLESS = 0.2, 0.98
_RIDGE = 0.1

Standing = Literal["none", "suggests", "accepts"]


class ExamRow(NamedTuple):
    """A case that the ranker had not learnt from, and its right terms."""

    case: Case
    right: tuple[int, ...]
    source: int
    spared: tuple[int, ...] = ()
    """Terms that count neither as right nor as wrong."""

    @classmethod
    def of(cls, case: Case, example: Example) -> Self:
        """The row for a labelled text's case."""
        return cls(case, example.terms, source_of(example.text, example.context), example.doubtful)


def in_exam_order(examples: Iterable[Example]) -> list[Example]:
    """Each text once, in a fixed shuffle, and none that lost a label."""
    whole = {example.text: example for example in examples if not example.lost}
    return sorted(whole.values(), key=lambda example: source_of(example.text, None))


class Exam(NamedTuple):
    """Rows, and how their labels are compared."""

    rows: Sequence[ExamRow]
    by: Literal["term", "subcategory"] = "term"
    """Labels that are not the hospital's own may know another name for the same code."""


class Grade(BaseModel):
    """What an exam showed. Figures are percentages, on doubtful rows and before the gate."""

    model_config = ConfigDict(frozen=True)

    standing: Standing = "none"
    """`suggests`: its picks replace the ranker's, for a coder. `accepts`: sure ones may pass."""
    rows: int = 0
    answered: int = 0
    local_f1: float | None = None
    judge_f1: float | None = None
    sure_precision: float | None = None
    weights: tuple[float, float, float] = (0, 0, 0)
    """Of a constant, being sure, and the ranker's probability."""
    accept: float | None = None
    """The least confidence of a sure pick that may be accepted."""

    @property
    def complete(self) -> bool:
        """Whether enough was answered for the grade to be kept. Otherwise it is sat again."""
        return self.answered >= _ANSWERED * self.rows

    def confidence(self, finding: Finding) -> float:
        """The probability that a pick is right."""
        return round(float(expit(np.dot(self.weights, _features(finding)))), 4)

    def accepts(self, finding: Finding) -> bool:
        """Whether a pick is good enough for the gate to accept."""
        return finding.sure and self.accept is not None and self.confidence(finding) >= self.accept

    def __str__(self) -> str:
        if self.rows < FEWEST_EXAM_ROWS:
            return (
                "The judge was not used: this bundle has too few labelled rows to examine it on. "
                "Build it with labels, or name a file of labelled texts in llm.exam."
            )
        if not self.complete:
            return (
                f"The judge was not used: it gave a usable answer to {self.answered} of its "
                f"{self.rows} exam rows. The next run asks again."
            )
        outcome = {
            "none": "That is no clear gain, so it is not used.",
            "suggests": "It suggests codes to coders, but none is accepted on its word.",
            "accepts": "Its sure picks can be accepted.",
        }
        return (
            f"On {self.rows} doubtful exam rows the judge scored F1 {self.judge_f1} against the "
            f"ranker's {self.local_f1}, and {self.sure_precision}% of its sure picks were right. "
            f"{outcome[self.standing]}"
        )


def grade(
    exam: Exam, answers: Sequence[Sequence[Finding] | None], coder: Coder, target: float
) -> Grade:
    """Grade each row's findings. A row with no answer keeps the ranker's terms, as in a run."""
    sat = Grade(rows=len(exam.rows), answered=sum(answer is not None for answer in answers))
    if sat.rows < FEWEST_EXAM_ROWS or not sat.complete:
        return sat

    def keys(terms: Iterable[int]) -> set[int | str]:
        if exam.by == "term":
            return set(terms)
        codes = (coder.hierarchy.choices(term)[0].code for term in terms)
        return {subcategory(code) for code in codes if code and not is_morphology(code)}

    counts, picks = [], []
    for (case, terms, _, spared), answer in zip(exam.rows, answers, strict=True):
        right, settled = keys(terms), keys(case.settled)
        local = keys(case.chosen) | settled
        judged = local if answer is None else keys(pick.term for pick in answer) | settled
        # Taking the first candidate, always or where the ranker named none, costs no call either.
        first = keys(offer.term for offer in case.offers[:1]) | settled
        filled = local if case.chosen else first
        ignored = keys(spared) - right
        sets = (own - ignored for own in (judged, local, first, filled))
        counts.append([[2 * len(right & own), len(right) + len(own)] for own in sets])
        new = {pick.term: pick for pick in answer or () if pick.term not in case.settled}
        picks += [
            (pick, key in right) for pick in new.values() for key in keys([pick.term]) - ignored
        ]
    (judge_f1, local_f1, *_), gains = _f1s(np.array(counts, float))
    sure = [right for pick, right in picks if pick.sure]
    sat = sat.model_copy(
        update={
            "local_f1": round(100 * local_f1, 1),
            "judge_f1": round(100 * judge_f1, 1),
            "sure_precision": round(100 * sum(sure) / max(len(sure), 1), 1),
        }
    )
    if not gains or not picks:
        return sat
    sat = sat.model_copy(update={"standing": "suggests", "weights": _fit(picks)})
    accept = _threshold(sat, picks, target)
    if accept is None:
        return sat
    return sat.model_copy(update={"standing": "accepts", "accept": accept})


def _f1s(counts: np.ndarray) -> tuple[list[float], bool]:
    """Each column's F1, and whether the first is clearly above the others on the same rows."""
    hits, sizes = counts[:, :, 0], counts[:, :, 1]
    totals = np.maximum(sizes.sum(axis=0), 1)
    f1 = hits.sum(axis=0) / totals
    influence = (hits - f1 * sizes) / totals
    errors = np.linalg.norm(influence[:, 1:] - influence[:, :1], axis=0)
    return f1.tolist(), bool((f1[0] - f1[1:] > _GAIN * errors).all())


def _features(finding: Finding) -> tuple[float, float, float]:
    return 1, finding.sure, finding.probability


def _fit(picks: Sequence[tuple[Finding, bool]]) -> tuple[float, ...]:
    """A logistic regression of being right. Neither being sure nor being likely counts against."""
    from scipy.optimize import minimize  # Slow to import, and coding does not need it.

    signed = np.array([np.multiply(_features(pick), 1 if right else -1) for pick, right in picks])

    def loss(weights: np.ndarray) -> float:
        return float(_RIDGE * weights @ weights - log_expit(signed @ weights).sum())

    best = minimize(loss, np.zeros(3), bounds=[(None, None), (0, None), (0, None)]).x
    return tuple(best.round(3).tolist())


def _threshold(sat: Grade, picks: Sequence[tuple[Finding, bool]], target: float) -> float | None:
    """The confidence that accepts the most sure picks at the wanted precision, if any does."""
    sure = sorted(((sat.confidence(p), right) for p, right in picks if p.sure), reverse=True)
    if len(sure) < _FEWEST_SURE:
        return None
    confidence, right = np.array(sure).T
    # A model that calls its mistakes sure too cannot be believed on texts harder than these.
    wrong = [pick.sure for pick, is_right in picks if not is_right]
    admits = right.mean() >= _FLAWLESS or wrong.count(False) >= _ADMITTED * len(wrong)
    if not admits or right.mean() < target - _SURE_BELOW_TARGET:
        return None
    mean = np.cumsum(confidence) / np.arange(1, len(sure) + 1)
    floor = round(target - _SURE_BELOW_TARGET, 4)
    allowed = (mean >= target - _BELOW_TARGET) & (confidence >= floor)
    if allowed.all():  # The least likely pick of this exam is then no limit.
        return floor
    return float(confidence[allowed][-1]) if allowed.sum() >= _FEWEST_SURE / 2 else None

"""Derives a calibration from candidates that were scored without their own labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from rrnorm_core.evaluation.figures import figures
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.choice import Guess
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import category
from rrnorm_core.training.fitting import FEWEST_ROWS
from rrnorm_core.training.trial import Trial, TrialResult

_FEWEST_ACCEPTED = 60
_LOWEST_THRESHOLD = 0.5
_LOWEST_FROM_STARTER = 0.75
"""The starter set shares its writer with the knowledge. Real texts bear it out only above this."""
_SLACK = 0.003
"""Rows are scored by models that learnt from three quarters of what the bundle's own did."""
_VETTED = 0.01
"""Results that pass the gate are right about this much more often than their confidence says."""

Judged = Sequence[tuple[float, bool]]
"""Each result's score, and whether it is right."""


def calibrate(
    trial: Trial, reported: np.ndarray, target: float, choose: float | None = None
) -> tuple[Calibration, dict[str, Any] | None]:
    """The calibration, and the figures that it gives on the `reported` labelled rows.

    It rests on the hospital's labels. Where those are too few, or carried from another edition,
    the starter set gives the thresholds, and a result is right if its subcategory is: neither kind
    of label vouches for this edition's further digits.
    """
    data, untried, exact = trial.data, trial.chooser.calibration, trial.data.exact
    rows = range(data.labelled if exact else data.labelled + data.starter)
    owners = data.rows()
    ranked = (owners < len(rows)) & ~np.array([mention.settled for mention in data.mentions], bool)
    scored = trial.candidates[ranked[trial.candidates.mention]]
    right, doubtful = data.judge(scored)
    if len(rows) < FEWEST_ROWS or right.sum() < _FEWEST_ACCEPTED:
        return untried, None
    golds = sum(len(data.examples[row].terms) for row in np.unique(owners[ranked]))
    scale = fit_scale(scored.logit[~doubtful], right[~doubtful], len(rows), golds)
    scale = replace(
        scale,
        choose=choose or scale.choose,
        last_resort=untried.last_resort,
        disputed=trial.disputed(),
        by_subcategory=not exact,
        weighs_rivals=exact,
    )
    trusting = trial.run(replace(scale, accept=0, sure_subcategory=0, sure_category=0), rows)
    outcomes = [outcome for found in trusting[0 if exact else data.labelled :] for outcome in found]
    calibration = _with_acceptance(scale, outcomes, target, exact)
    calibration = _with_sure_codes(calibration, outcomes, target)
    if data.labelled < FEWEST_ROWS:
        return calibration, None

    def measure(counts: Callable[[TrialResult], bool]) -> dict[str, float]:
        found = [(data.examples[row].terms, trusting[row]) for row in reported.tolist()]
        return figures([(gold, {o.match.term for o in own if counts(o)}) for gold, own in found])

    accepted = measure(lambda outcome: _is_accepted(outcome, calibration))
    return calibration, {"all": measure(lambda _: True), "accepted": accepted}


def fit_scale(logits: np.ndarray, right: np.ndarray, rows: int, golds: int) -> Calibration:
    """Platt's scaling, and the threshold for choosing a term that gives the best F1."""

    def loss(line: np.ndarray) -> float:
        return -log_expit(np.where(right, 1, -1) * (line[0] * logits + line[1])).mean()

    slope, intercept = minimize(loss, [1.0, 0.0], bounds=[(0.2, 5), (None, None)]).x
    scale = Calibration(rows=rows, slope=float(slope), intercept=float(intercept))
    order = np.argsort(-logits)
    f1 = 2 * np.cumsum(right[order]) / (np.arange(1, len(order) + 1) + golds)
    # For calibrated scores the best threshold is half the best F1, which is far steadier than
    # reading it off the curve.
    return replace(scale, choose=float(np.clip(f1.max() / 2, 0.2, 0.45)))


def fit_threshold(
    judged: Judged, target: float, beside: Sequence[bool] = (), modest: bool = False
) -> float | None:
    """The lowest score at which the results meet the target precision; None if there is none.

    They must meet it by themselves, so that they cannot hide behind the results `beside` them,
    and bring the whole as near to it as they can. If `modest`, their own scores must promise it
    too, since a lucky run of hits is not enough.
    """
    scores, right = np.array(sorted(judged, key=lambda pair: -pair[0])).reshape(-1, 2).T
    hits, count, goal = np.cumsum(right), np.arange(1, len(scores) + 1), target - _SLACK
    allowed = (hits >= goal * count) & (count >= _FEWEST_ACCEPTED) & (scores >= _LOWEST_THRESHOLD)
    if modest:
        allowed &= np.cumsum(scores) >= (target - _VETTED) * count
    if not allowed.any():
        return None
    whole = (hits + sum(beside)) / (count + len(beside))
    allowed &= whole >= min(goal, whole[allowed].max() - _SLACK)
    return float(scores[allowed][-1])


def _with_acceptance(
    scale: Calibration, outcomes: Sequence[TrialResult], target: float, exact: bool
) -> Calibration:
    """With the threshold for accepting and, from exact labels, each sure level's confidence."""
    passed = [outcome for outcome in outcomes if outcome.result.status == "accepted"]
    ranked = [
        (o.result.confidence or 0, o.right if exact else o.right_subcategory)
        for o in passed
        if o.ranked
    ]
    sure = [outcome for outcome in passed if exact and not outcome.ranked]
    accept = fit_threshold(_credible(ranked, scale), target, [o.right for o in sure], modest=exact)
    seen = Counter(o.match.method for o in sure)
    wrong = Counter(o.match.method for o in sure if not o.right)
    confidence = {str(m): round(1 - wrong[m] / (n + 10), 4) for m, n in seen.items()}
    return replace(scale, accept=accept, doubt=accept or target, sure=confidence)


def _with_sure_codes(
    calibration: Calibration, outcomes: Sequence[TrialResult], target: float
) -> Calibration:
    """With the thresholds for a sure subcategory and category, among what the gate lets through."""
    passed = [o for o in outcomes if o.result.sure_code and o.result.role == "diagnosis"]
    guesses = [(o, o.match) for o in passed if isinstance(o.match, Guess)]
    others = [o.right_category for o in passed if not isinstance(o.match, Guess)]
    fine = [
        (g.in_subcategory, o.right_subcategory)
        for o, g in guesses
        if o.result.sure_code != category(o.result.code or "")
    ]
    broad = [(g.in_category, o.right_category) for o, g in guesses]
    return replace(
        calibration,
        sure_subcategory=fit_threshold(_credible(fine, calibration), target),
        sure_category=fit_threshold(_credible(broad, calibration), target, others),
    )


def _credible(judged: Judged, calibration: Calibration) -> Judged:
    lowest = _LOWEST_FROM_STARTER if calibration.by_subcategory else 0
    return [(score, right) for score, right in judged if score >= lowest]


def _is_accepted(outcome: TrialResult, calibration: Calibration) -> bool:
    """Whether a result of the run that trusted everything stays accepted at these thresholds."""
    least = calibration.accept if outcome.match.method == Method.RANKER else calibration.doubt
    enough = least is not None and (outcome.result.confidence or 0) >= least
    return outcome.result.status == "accepted" and (enough or not outcome.ranked)

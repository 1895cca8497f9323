"""Derives a calibration from candidates that were scored without their own labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from rrnorm_core.coding.gate import Gate
from rrnorm_core.evaluation.figures import figures, predicts
from rrnorm_core.match.reading import CHECKED, Reading
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.choice import Chooser
from rrnorm_core.results import Method, Result
from rrnorm_core.training.fitting import TrainingSet

FEWEST_ROWS = 300
"""With fewer held-out rows, a precision of 95% cannot be told from one of 90%."""
_FEWEST_ACCEPTED = 60
_LOWEST_THRESHOLD = 0.5
_DOUBTS = (0.0, 0.6, 0.7, 0.8, 0.85, 0.9)
_SLACK = 0.003
"""Rows are scored by models that learnt from three quarters of what the bundle's own did."""
_VETTED = 0.01
"""Results that pass every veto are right about this much more often than their confidence says."""


def calibrate(
    chooser: Chooser,
    gate: Gate,
    data: TrainingSet,
    readings: Sequence[Sequence[Reading]],
    candidates: Candidates,
    reported: np.ndarray,
    target: float,
    choose: float | None = None,
) -> tuple[Calibration, dict[str, Any] | None]:
    """The calibration from all labelled rows, and the figures that it gives on `reported` ones."""
    if data.labelled < FEWEST_ROWS:
        return chooser.calibration, None
    rows = np.array([mention.row for mention in data.mentions])
    chosen = (rows < data.labelled) & ~np.array([mention.settled for mention in data.mentions])
    mentions = [data.mentions[n] for n in np.flatnonzero(chosen).tolist()]
    candidates = candidates[chosen[candidates.mention]]
    right, doubtful = data.judge(candidates)
    golds = sum(len(data.examples[row].terms) for row in np.unique(rows[chosen]))
    if right.sum() < _FEWEST_ACCEPTED:
        return chooser.calibration, None
    scale = fit_scale(candidates.logit[~doubtful], right[~doubtful], data.labelled, golds)
    scale = replace(
        scale, choose=choose or scale.choose, last_resort=chooser.calibration.last_resort
    )
    candidates = replace(candidates, mention=(np.cumsum(chosen) - 1)[candidates.mention])
    names = gate.coder.termbase.names

    def run(calibration: Calibration) -> list[tuple[set[str], list[Result]]]:
        """Each labelled row's right names, and those of its results that labels can judge."""
        texts = [example.text for example in data.examples[: data.labelled]]
        proposals = replace(chooser, calibration=calibration).proposals(
            readings[: data.labelled], mentions, candidates, texts
        )
        found = [gate.results(proposal) for proposal in proposals]
        judged = []
        for row in range(data.labelled):
            example = data.examples[row]
            doubtful = {names[term] for term in example.doubtful}
            results = [r for r in found[row] if predicts(r) and r.term not in doubtful]
            judged.append(({names[term] for term in example.terms}, results))
        return judged

    trusting = run(replace(scale, accept=0))
    calibration = fit_acceptance(
        scale, [(r, r.term in gold) for gold, results in trusting for r in results], target
    )
    every = run(calibration)
    final = [every[row] for row in reported.tolist()]
    accepted = [(gold, [r for r in found if r.status == "accepted"]) for gold, found in final]
    return calibration, {
        name: figures([(gold, {r.term or "" for r in results}) for gold, results in judged])
        for name, judged in (("all", final), ("accepted", accepted))
    }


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


def fit_acceptance(
    scale: Calibration, judged: Sequence[tuple[Result, bool]], target: float
) -> Calibration:
    """The thresholds that accept the most at the target precision, and the sure levels' confidence.

    `judged` pairs each result with whether it is right, from a run that trusted every result.
    """
    sure = [
        (r.method or "", right)
        for r, right in judged
        if r.method not in (Method.RANKER, *CHECKED) and r.status != "review"
    ]
    seen, wrong = Counter(m for m, _ in sure), Counter(m for m, right in sure if not right)
    confidence = {method: round(1 - wrong[method] / (n + 10), 4) for method, n in seen.items()}

    accepted = [(r.confidence or 0, r.method, ok) for r, ok in judged if r.status == "accepted"]
    ranked = sorted(
        ((c, ok) for c, method, ok in accepted if method == Method.RANKER), reverse=True
    )
    # The first entry stands for accepting none of the ranker's results.
    probabilities = np.array([1.0, *(probability for probability, _ in ranked)])
    hits, count = np.cumsum([0, *(ok for _, ok in ranked)]), np.arange(len(probabilities))
    # The ranker must meet the goal by itself, so that it cannot hide behind the sure levels, and
    # by its own confidence too, since a lucky run of hits is not enough.
    goal = target - _SLACK
    allowed = (hits >= goal * count) & (np.cumsum(probabilities) - 1 >= (target - _VETTED) * count)
    allowed &= (count == 0) | ((count >= _FEWEST_ACCEPTED) & (probabilities >= _LOWEST_THRESHOLD))
    last = np.flatnonzero(allowed)[-1]
    precisions = []
    for doubt in _DOUBTS:
        kept = [
            ok for c, m, ok in accepted if m != Method.RANKER and (m not in CHECKED or c >= doubt)
        ]
        precisions.append((hits[last] + sum(kept)) / max(last + len(kept), 1))
    # Labels often put another name for one that is typed exactly. A higher threshold for the
    # ranker would lose much recall and hardly make up for that, so only the doubt is raised.
    least = min(goal, max(precisions))
    doubt = next(d for d, precision in zip(_DOUBTS, precisions, strict=True) if precision >= least)
    accept = float(probabilities[last]) if last else None
    return replace(scale, accept=accept, doubt=doubt, sure=confidence)

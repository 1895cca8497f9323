"""Accuracy figures over sets of labels."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

from rrnorm_core.results import Result

Pair = tuple[Collection[Hashable], Collection[Hashable]]
"""A row's right labels and its predicted ones."""

_RESAMPLES = 1000


def predicts(result: Result) -> bool:
    """Whether a result is scored. Labels mark suspected diagnoses too, but not denied ones."""
    return result.term is not None and result.assertion != "negated"


def figures(pairs: Sequence[Pair]) -> dict[str, float]:
    """Micro-F1, precision, recall and the share of rows that are wholly right, in percent."""
    counts = _counts(pairs)
    right, gold, predicted = counts.sum(axis=0)
    exact = ((counts[:, 0] == counts[:, 1]) & (counts[:, 0] == counts[:, 2])).sum()
    return {
        "rows": len(pairs),
        "f1": percent(2 * right, gold + predicted),
        "precision": percent(right, predicted),
        "recall": percent(right, gold),
        "exact": percent(exact, len(pairs)),
    }


def f1_interval(pairs: Sequence[Pair]) -> tuple[float, float]:
    """A 95% interval, from resampling the rows."""
    counts, rng = _counts(pairs), np.random.default_rng(0)
    samples = (counts[rng.integers(len(counts), size=len(counts))] for _ in range(_RESAMPLES))
    scores = [percent(2 * s[:, 0].sum(), s[:, 1:].sum()) for s in samples]
    low, high = np.percentile(scores, [2.5, 97.5])
    return round(float(low), 2), round(float(high), 2)


def percent(part: float, whole: float) -> float:
    """A share in percent; zero of nothing is zero."""
    return round(100 * float(part) / max(float(whole), 1), 2)


def _counts(pairs: Sequence[Pair]) -> np.ndarray:
    rows = [(len(set(gold) & set(found)), len(gold), len(found)) for gold, found in pairs]
    return np.array(rows, np.int64).reshape(-1, 3)

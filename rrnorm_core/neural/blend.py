"""Joins the scores of the ranker, the encoder and the selector."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from rrnorm_core.io.arrays import Stored

_RIDGE, _FOLDS = 20.0, 10


@dataclass(frozen=True)
class Blend(Stored):
    """A logistic correction to a logit. With little to learn from, it stays near none."""

    weights: np.ndarray
    """One for each measure, then the intercept; none if there was nothing to learn from."""

    def logits(self, base: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The corrected logits."""
        if not len(self.weights):
            return base
        return base + features @ self.weights[:-1] + self.weights[-1]

    @classmethod
    def fit(cls, base: np.ndarray, features: np.ndarray, right: np.ndarray) -> "Blend":
        """Ridge regression on standardised features."""
        from scipy.optimize import minimize  # Slow to import, and only training needs it.

        if not len(right):
            return cls(np.zeros(0))
        mean, scale = features.mean(axis=0), np.maximum(features.std(axis=0), 0.05)
        inputs = np.column_stack([(features - mean) / scale, np.ones(len(right))])
        sign = np.where(right, 1.0, -1.0)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            margin = sign * (base + inputs @ weights)
            value = _RIDGE / 2 * weights @ weights - log_expit(margin).sum()
            return value, _RIDGE * weights - (sign * expit(-margin)) @ inputs

        found = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
        weights = found[:-1] / scale
        return cls(np.append(weights, found[-1] - mean @ weights))


def cross_fit(
    base: np.ndarray, features: np.ndarray, right: np.ndarray, usable: np.ndarray, row: np.ndarray
) -> tuple[Blend, np.ndarray]:
    """A blend of the usable candidates, and each one's logit from a blend that lacked its row."""

    def fit(chosen: np.ndarray) -> Blend:
        return Blend.fit(base[chosen], features[chosen], right[chosen])

    logits = np.zeros(len(base))
    for fold in range(_FOLDS):
        held = row % _FOLDS == fold
        logits[held] = fit(usable & ~held).logits(base[held], features[held])
    return fit(usable), logits

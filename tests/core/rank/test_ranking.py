from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import expit

from rrnorm_core.rank.features import SPARSE_COLUMNS
from rrnorm_core.rank.network import _LAYERS, Network
from rrnorm_core.training.calibrating import fit_scale, fit_threshold


def details_of(columns):
    rows = np.arange(len(columns))
    return csr_matrix((np.ones(len(rows), "f4"), (rows, columns)), (len(rows), SPARSE_COLUMNS))


@pytest.fixture(scope="module")
def taught():
    rng = np.random.default_rng(0)
    dense, detail = rng.normal(size=(3000, 3)).astype("f4"), rng.integers(5, 7, 3000)
    right = ((dense[:, 0] * dense[:, 1] > 0) & (detail == 5)).astype("f4")
    network = Network.fit(
        dense, details_of(detail), right, np.ones(3000, "f4"), seed=0, dropout=0.6
    )
    return network, dense, detail, right


def test_the_network_learns_from_dense_and_sparse_features_together(taught):
    network, dense, detail, right = taught
    assert ((network.logits(dense, details_of(detail)) > 0) == right).mean() > 0.9


@pytest.mark.parametrize("name", _LAYERS)
def test_the_gradients_match_finite_differences(taught, name):
    network, dense, _, right = taught
    inputs, right, detail = dense[:50].astype("f8"), right[:50], np.full((50, 32), 0.1)
    layer = getattr(network, name).astype("f8")
    direction = np.random.default_rng(1).normal(size=layer.shape)

    def loss(step):
        logit = replace(network, **{name: layer + step * direction})._layers(inputs, detail)[2]
        return np.logaddexp(0, np.where(right, -logit, logit)).sum()

    gradient = network._gradients(inputs, detail, right, np.ones(50))[0][_LAYERS.index(name)]
    assert (gradient * direction).sum() == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, 1e-3)


def test_overconfident_scores_are_scaled_back():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, 20_000)
    right = rng.random(len(true)) < expit(true)
    scale = fit_scale(3 * true + 1, right, rows=5000, golds=right.sum())
    assert np.abs(scale.probabilities(3 * true + 1) - expit(true)).max() < 0.02


@pytest.mark.parametrize("target", [0.8, 0.95])
def test_the_threshold_meets_the_target_on_fresh_results(target):
    rng = np.random.default_rng(0)
    probabilities = rng.beta(2, 1, 5000)
    seen = list(zip(probabilities, rng.random(5000) < probabilities, strict=True))
    accept = fit_threshold(seen, target, modest=True)
    assert target - 0.011 < probabilities[probabilities >= accept].mean() < target + 0.03


def test_sure_results_do_not_excuse_a_poor_ranker():
    ranked = [(score, n % 5 > 0) for n, score in enumerate(np.linspace(0.5, 1, 200))]
    assert fit_threshold(ranked, 0.95, beside=[True] * 5000) is None

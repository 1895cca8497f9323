"""The first ranker: a small network over a pair's dense and sparse features.

It is written on numpy because the fast profile has no torch. Unlike trees, it can learn that one
unexplained character is harmless (症) and another fatal (良), and it is far quicker for each pair.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit

from rrnorm_core.io.arrays import Stored, StoredAs
from rrnorm_core.rank.features import SPARSE_COLUMNS

_WIDE, _NARROW, _EMBEDDING = 96, 32, 32
_BATCH, _RATE, _EMBEDDING_RATE, _DECAY = 512, 3e-3, 0.02, 0.05
_EPOCHS, _FEWEST_STEPS, _FEWEST_USES = 4, 600, 10


@dataclass(frozen=True)
class Network(Stored):
    """Two hidden layers. Each sparse feature adds its embedding to the first."""

    mean: np.ndarray
    scale: np.ndarray
    embedding_rows: Annotated[np.ndarray, StoredAs("detail_rows")]
    """The row of `embeddings` for each column; row zero stays empty, for the rare ones."""
    embeddings: Annotated[np.ndarray, StoredAs("detail")]
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    last: np.ndarray
    last_bias: np.ndarray

    def logits(self, dense: np.ndarray, sparse: csr_matrix) -> np.ndarray:
        """Score pairs."""
        # In double precision, the order of a product's sums, which follows the batch's size,
        # does not show in the result.
        embedded = self._known(sparse) @ self.embeddings
        return self._on_raw._layers(dense.astype(np.float64), embedded)[2].astype(np.float32)

    @cached_property
    def _on_raw(self) -> "Network":
        """The same layers, for features that have not been standardised."""
        first = self.scale[:, None].astype(np.float64) * self.first
        return replace(self, first=first, first_bias=self.first_bias - self.mean @ first)

    def _known(self, sparse: csr_matrix) -> csr_matrix:
        parts = (sparse.data, self.embedding_rows[sparse.indices], sparse.indptr)
        return csr_matrix(parts, (sparse.shape[0], len(self.embeddings)))

    def _layers(self, inputs: np.ndarray, embedded: np.ndarray) -> tuple[np.ndarray, ...]:
        wide = inputs @ self.first
        wide += self.first_bias
        wide[:, :_EMBEDDING] += embedded
        np.maximum(wide, 0, out=wide)
        narrow = wide @ self.second
        narrow += self.second_bias
        np.maximum(narrow, 0, out=narrow)
        return wide, narrow, narrow @ self.last + self.last_bias + embedded[:, 0]

    @classmethod
    def fit(
        cls,
        dense: np.ndarray,
        sparse: csr_matrix,
        right: np.ndarray,
        weight: np.ndarray,
        seed: int,
        dropout: float,
    ) -> "Network":
        """Minimise the weighted log loss: Adam for the layers, Adagrad for the embeddings."""
        rng = np.random.default_rng(seed)
        network = cls._initial(dense, sparse, rng)
        inputs = (dense - network.mean) * network.scale
        known = network._known(sparse)
        layers = [getattr(network, name) for name in _LAYERS]
        means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
        squared = np.full(len(network.embeddings), 1e-2, np.float32)
        epochs = max(_EPOCHS, min(-(-_FEWEST_STEPS * _BATCH // len(right)), 30))
        order = np.concatenate([rng.permutation(len(right)) for _ in range(epochs)])
        batches = np.array_split(order, -(-len(order) // _BATCH))
        for step, rows in enumerate(batches, 1):
            used, seen = _dropped(known[rows], dropout, rng)
            gradients, embedded = network._gradients(
                inputs[rows], seen @ network.embeddings[used], right[rows], weight[rows]
            )
            pace = min(1, 2 * (1 - step / len(batches)) + 0.02)
            rate = np.float32(_RATE * pace * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step))
            for layer, gradient, mean, square in zip(
                layers, gradients, means, squares, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-6) + _DECAY * layer)
            change = seen.T @ embedded
            squared[used] += (change * change).mean(axis=1)
            network.embeddings[used] -= (_EMBEDDING_RATE * pace / np.sqrt(squared[used]))[
                :, None
            ] * change
        return network

    @classmethod
    def _initial(cls, dense: np.ndarray, sparse: csr_matrix, rng: np.random.Generator) -> "Network":
        def layer(inputs: int, *outputs: int) -> np.ndarray:
            return rng.normal(0, inputs**-0.5, (inputs, *outputs)).astype(np.float32)

        common = np.bincount(sparse.indices, minlength=SPARSE_COLUMNS) >= _FEWEST_USES
        deviation = dense.std(axis=0, dtype=np.float64)
        return cls(
            mean=dense.mean(axis=0, dtype=np.float64).astype(np.float32),
            # A feature that never varied in training has taught nothing, and must add nothing.
            scale=((deviation > 1e-6) / np.maximum(deviation, 0.1)).astype(np.float32),
            embedding_rows=(np.cumsum(common) * common).astype(np.int32),
            embeddings=np.zeros((common.sum() + 1, _EMBEDDING), np.float32),
            first=layer(dense.shape[1], _WIDE),
            first_bias=np.zeros(_WIDE, np.float32),
            second=layer(_WIDE, _NARROW),
            second_bias=np.zeros(_NARROW, np.float32),
            last=layer(_NARROW),
            last_bias=np.full(1, -3, np.float32),
        )

    def _gradients(
        self, inputs: np.ndarray, embedded: np.ndarray, right: np.ndarray, weight: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The loss's gradient for each of `_LAYERS`, and for each pair's sum of embeddings."""
        wide, narrow, logit = self._layers(inputs, embedded)
        error = (expit(logit) - right) * weight
        at_narrow = error[:, None] * self.last * (narrow > 0)
        at_wide = at_narrow @ self.second.T * (wide > 0)
        at_embedded = at_wide[:, :_EMBEDDING].copy()
        at_embedded[:, 0] += error
        first = [inputs.T @ at_wide, at_wide.sum(axis=0)]
        second = [wide.T @ at_narrow, at_narrow.sum(axis=0)]
        return [*first, *second, narrow.T @ error, error.sum(keepdims=True)], at_embedded


_LAYERS = ("first", "first_bias", "second", "second_bias", "last", "last_bias")


def _dropped(
    known: csr_matrix, dropout: float, rng: np.random.Generator
) -> tuple[np.ndarray, csr_matrix]:
    """The embeddings that a batch uses, and the batch over those alone, with dropout."""
    used, column = np.unique(known.indices, return_inverse=True)
    kept = (rng.random(len(column), np.float32) >= dropout) & (known.indices > 0)
    values = kept * np.float32(1 / (1 - dropout))
    return used, csr_matrix((values, column, known.indptr), (known.shape[0], len(used)))

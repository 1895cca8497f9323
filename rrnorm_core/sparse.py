"""Operations on sparse rows and grouped arrays, and TF-IDF, for every index."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix


def idf(rows: csr_matrix, extra_rows: int, extra_hits: int = 0) -> np.ndarray:
    """Each column's inverse document frequency, smoothed as if there were some more rows."""
    hits = np.bincount(rows.indices, minlength=rows.shape[1])
    return np.log((rows.shape[0] + extra_rows) / (hits + extra_hits)) + 1


def tf_idf(rows: csr_matrix, weights: np.ndarray, lengths: np.ndarray) -> csr_matrix:
    """Rows of ones, with each column's weight in their place, divided by each row's length."""
    return revalued(rows, weights[rows.indices] / lengths[row_of(rows)])


def power(values: np.ndarray, exponent: float) -> np.ndarray:
    """`values ** exponent` in single precision, the same with every numpy and on every CPU.

    numpy's own differs among them in the last bit, which decides between equally good terms.
    """
    return np.power(values, exponent, dtype=np.float64).astype(np.float32)


def spread(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end: each item's group, and its place in the group."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def row_of(matrix: csr_matrix) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_matrix:
    """A matrix with a one at each place named, however often."""
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def members(groups: Sequence[Collection[int]], columns: int) -> csr_matrix:
    """A row for each group, with a one for each of its members."""
    rows = np.repeat(np.arange(len(groups)), np.fromiter(map(len, groups), np.int64))
    return indicator(rows, np.fromiter(chain(*groups), np.int64), (len(groups), columns))


def revalued(matrix: csr_matrix, values: np.ndarray) -> csr_matrix:
    """The same places with other values."""
    return csr_matrix((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def ranks(group: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Each item's rank in its group, zero for the best. The earlier item wins a tie."""
    rank = np.empty(len(group), np.int64)
    rank[np.lexsort((-score, group))] = spread(np.bincount(group))[1]
    return rank


def strongest(matrix: csr_matrix, keep: int) -> csr_matrix:
    """Only each row's largest values."""
    rows = row_of(matrix)
    kept = ranks(rows, matrix.data) < keep
    return csr_matrix((matrix.data[kept], (rows[kept], matrix.indices[kept])), matrix.shape)


def group_max(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """The largest value of each group, and at least zero."""
    best = np.zeros(groups, values.dtype)
    np.maximum.at(best, group, values)
    return best


def values_at(matrix: csr_matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, as a flat array."""
    if not len(rows):
        return np.zeros(0, np.float32)
    matrix.sort_indices()
    return np.asarray(matrix[rows, columns]).ravel()

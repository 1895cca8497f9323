"""TF-IDF search over character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from rrnorm_core.io.arrays import Stored
from rrnorm_core.retrieve.sparse import CHARACTERS, COLUMNS, Grams, revalued, row_of, strongest

# An n-gram such as 性 is in thousands of names and tells little, so it lists only the shortest.
POSTINGS = 500
PAIR_WEIGHT, LETTERS_WEIGHT = 0.5, 0.2


def gram_weights(grams: csr_matrix, words: bool = False) -> np.ndarray:
    """Squared inverse document frequency, so that summing shared n-grams gives a dot product."""
    frequency = np.bincount(grams.indices, minlength=COLUMNS)
    weight = (np.log((grams.shape[0] + 20) / (frequency + 20)) + 1) ** 2
    weight[CHARACTERS:] *= LETTERS_WEIGHT if words else PAIR_WEIGHT
    return weight.astype(np.float32)


@dataclass(frozen=True)
class LexicalIndex(Stored):
    """Finds the texts most like a query."""

    postings: csr_matrix

    @classmethod
    def build(
        cls, texts: Sequence[str], weight: np.ndarray, power: float = 0.5, words: bool = False
    ) -> "LexicalIndex":
        """Index texts. A `power` of 0.5 ranks by cosine; 1, by how much of a text a query has."""
        grams = Grams.of(texts, words=words).matrix()
        scaled = revalued(grams, weight[grams.indices] / (grams @ weight)[row_of(grams)] ** power)
        return cls(strongest(scaled.T.tocsr(), POSTINGS))

    def search(self, queries: csr_matrix, depth: int, threads: int = 1) -> csr_matrix:
        """Each query's best texts and their scores."""
        return top_products(queries, self.postings, depth, threads)


def top_products(left: csr_matrix, right: csr_matrix, depth: int, threads: int = 1) -> csr_matrix:
    """The largest values in each row of `left @ right`."""
    if not (left.nnz and right.nnz):
        return csr_matrix((left.shape[0], right.shape[1]), dtype=np.float32)
    return sp_matmul_topn(left, right, depth, n_threads=threads)

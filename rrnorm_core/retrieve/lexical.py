"""TF-IDF search over n-grams."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from rrnorm_core.io.arrays import Stored
from rrnorm_core.sparse import idf, power, strongest, tf_idf
from rrnorm_core.text.ngrams import UNIGRAMS

# An n-gram such as 性 is in thousands of names and tells little, so it lists only the shortest.
POSTINGS = 150
_SMOOTHING = 20


def gram_weights(grams: csr_matrix, longer: float) -> np.ndarray:
    """Squared inverse document frequency, so that summing shared n-grams gives a dot product.

    An n-gram of more than one character or word counts `longer` times that.
    """
    weight = idf(grams, _SMOOTHING, _SMOOTHING) ** 2
    weight[UNIGRAMS:] *= longer
    return weight.astype(np.float32)


@dataclass(frozen=True)
class LexicalIndex(Stored):
    """Finds the texts most like a query."""

    postings: csr_matrix

    @classmethod
    def build(cls, grams: csr_matrix, weight: np.ndarray, exponent: float = 0.5) -> "LexicalIndex":
        """Index texts. An `exponent` of 0.5 ranks by cosine; 1, by the share that a query has."""
        scaled = tf_idf(grams, weight, power(grams @ weight, exponent))
        return cls(strongest(scaled.T.tocsr(), POSTINGS))

    def search(self, queries: csr_matrix, depth: int, threads: int = 1) -> csr_matrix:
        """Each query's best texts and their scores."""
        return top_products(queries, self.postings, depth, threads)


def top_products(left: csr_matrix, right: csr_matrix, depth: int, threads: int = 1) -> csr_matrix:
    """The largest values in each row of `left @ right`."""
    if not (left.nnz and right.nnz):
        return csr_matrix((left.shape[0], right.shape[1]), dtype=np.float32)
    return sp_matmul_topn(left, right, depth, n_threads=threads)

"""How labelled texts differ from their terms' names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored
from rrnorm_core.retrieve.sparse import COLUMNS, Grams, indicator, revalued, row_of, strongest
from rrnorm_core.retrieve.terms import TermIndex

_HALLMARKS = 12


@dataclass(frozen=True)
class Habits(Stored):
    """What it costs a term to differ from a text, as the labels have it."""

    dropping: np.ndarray
    """For each n-gram, the surprise when a text has it and the right terms do not."""
    adding: np.ndarray
    """The surprise when a right term has it and the text does not."""
    hallmarks: csr_matrix
    """Term by n-gram: the rare n-grams that most of a term's texts have."""

    @classmethod
    def fit(cls, texts: Sequence[str], terms: csr_matrix, index: TermIndex) -> "Habits":
        """From texts, and a row of right terms for each."""
        typed = Grams.of(texts, words=index.words).matrix()
        forms = np.arange(len(index.term))
        spelt = indicator(index.term, forms, (len(index), len(forms))) @ index.grams
        named = (terms @ index.grams[index.first_form[:-1]]).sign()
        uses = np.bincount(terms.indices, minlength=len(index))
        together = (terms.T @ typed).tocsr()
        share = together.data / (uses[row_of(together)] + 1)
        marks = share**2 * index.weight[together.indices] ** 0.5
        return cls(
            dropping=_surprise(typed, (terms @ spelt).sign()),
            adding=_surprise(named, typed),
            hallmarks=strongest(revalued(together, marks), _HALLMARKS),
        )


def _surprise(given: csr_matrix, other: csr_matrix) -> np.ndarray:
    """For each n-gram, minus the log of the chance that a row has it in the first alone."""
    seen = np.bincount(given.indices, minlength=COLUMNS)
    both = np.bincount(given.multiply(other).tocsr().indices, minlength=COLUMNS)
    return -np.log((seen - both + 0.5) / (seen + 1.5)).astype(np.float32)

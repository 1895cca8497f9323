"""How labelled texts differ from their terms' names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored, StoredAs
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import revalued, row_of, strongest
from rrnorm_core.text.ngrams import COLUMNS

_KEYWORDS = 12


@dataclass(frozen=True)
class EditCosts(Stored):
    """What it costs a term to differ from a text, as minus the log of how often labels do so.

    If 左肺炎 and 左下肺炎 are labelled 肺炎, deleting 左 is cheap and deleting 肺 is dear.
    """

    deletion: Annotated[np.ndarray, StoredAs("dropping")]
    """For each n-gram, the cost when the text has it and the term does not."""
    insertion: Annotated[np.ndarray, StoredAs("adding")]
    """The cost when the term has it and the text does not."""
    keywords: Annotated[csr_matrix, StoredAs("hallmarks")]
    """Term by n-gram: the rare n-grams that most of the term's labelled texts have."""

    @classmethod
    def fit(cls, texts: Sequence[str], terms: csr_matrix, index: TermIndex) -> "EditCosts":
        """From texts, and a row of right terms for each."""
        typed = index.domain.ngrams(texts).matrix()
        named = (terms @ index.grams[index.first_form[:-1]]).sign()
        uses = np.bincount(terms.indices, minlength=len(index))
        together = (terms.T @ typed).tocsr()
        share = together.data / (uses[row_of(together)] + 1)
        marks = share**2 * index.weight[together.indices] ** 0.5
        return cls(
            deletion=_costs(typed, (terms @ index.term_grams).sign()),
            insertion=_costs(named, typed),
            keywords=strongest(revalued(together, marks), _KEYWORDS),
        )


def _costs(given: csr_matrix, other: csr_matrix) -> np.ndarray:
    """For each n-gram, minus the log of the probability that a row has it in the first alone."""
    seen = np.bincount(given.indices, minlength=COLUMNS)
    both = np.bincount(given.multiply(other).tocsr().indices, minlength=COLUMNS)
    return -np.log((seen - both + 0.5) / (seen + 1.5)).astype(np.float32)

"""Which n-grams each recalled form shares with each query of its mention."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import row_of
from rrnorm_core.text.ngrams import COLUMNS, UNIGRAMS


@dataclass(frozen=True)
class QueryGrams:
    """A numbered entry for each n-gram that any query of a mention has.

    For 胃窦腺癌, 恶性 has an entry: the query 胃恶性肿瘤 holds it, though it was typed nowhere.
    Entry zero stands for every n-gram that a mention's queries lack.
    """

    _local: np.ndarray
    _entries: np.ndarray
    holders: np.ndarray
    """A row for each entry and a column for each query of its mention: 1 if that query has it."""
    typed_at: np.ndarray
    """The positions of each entry in the mention as typed."""
    replaced: np.ndarray
    """For each query, the positions in its span whose characters it does not keep."""

    @classmethod
    def of(cls, queries: Queries) -> "QueryGrams":
        """Number the n-grams of a batch."""
        pooled, grams, typed = queries.pooled, queries.grams, queries.typed
        used = np.unique(pooled.indices)
        local = np.zeros(COLUMNS, np.int32)
        local[used] = np.arange(1, len(used) + 1)
        entries = np.zeros((pooled.shape[0], len(used) + 1), np.int32)
        entries[row_of(pooled), local[pooled.indices]] = np.arange(1, pooled.nnz + 1)

        query = row_of(grams)
        entry = entries[queries.mention[query], local[grams.indices]]
        holders = np.zeros((pooled.nnz + 1, queries.slot.max() + 1), np.float32)
        holders[entry, queries.slot[query]] = 1

        at = positions.span(typed.position, typed.position + typed.length)
        typed_at = positions.union(entries[typed.text, local[typed.column]], at, pooled.nnz + 1)
        typed_at[0] = 0  # The longest n-grams, which queries do not have.
        kept = positions.union(query, typed_at[entry], len(queries.texts))
        return cls(local, entries, holders, typed_at, queries.span & ~kept)

    def find(self, mention: np.ndarray, column: np.ndarray) -> np.ndarray:
        """The entry for each mention and n-gram."""
        return self._entries[mention, self._local[column]]

    def cosines(
        self, queries: Queries, mention: np.ndarray, grams: csr_matrix, index: TermIndex
    ) -> np.ndarray:
        """For forms with these n-grams: the cosine with each query of their mention, by slot."""
        entry = self.find(mention[row_of(grams)], grams.indices)
        shape = (len(mention), len(self.holders))
        shared = (
            csr_matrix((index.weight[grams.indices], entry, grams.indptr), shape) @ self.holders
        )
        shared *= queries.by_slot(queries.mass**-0.5)[mention]
        shared *= ((grams @ index.weight) ** -0.5)[:, None]
        return shared


def single(grams: csr_matrix) -> np.ndarray:
    """Which stored n-grams are single characters."""
    return grams.indices < UNIGRAMS

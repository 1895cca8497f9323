"""What a level looks in: modified names or labelled texts, each with its answer."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored
from rrnorm_core.sparse import idf, members, tf_idf


@dataclass(frozen=True)
class LevelDictionary(Stored):
    """Entries, each a key and the row that it came from: a term, or a labelled example."""

    keys: list[str]
    rows: np.ndarray

    @classmethod
    def of(cls, entries: Sequence[tuple[str, int]]) -> "LevelDictionary":
        """From keys and rows, in which repeats count once."""
        distinct = sorted({entry for entry in entries if entry[0]})
        return cls([key for key, _ in distinct], np.array([row for _, row in distinct], np.int64))

    def equal(self, key: str) -> np.ndarray:
        """The entries with this key."""
        return np.arange(bisect_left(self.keys, key), bisect_right(self.keys, key))

    def sharing(self, key: str, every: bool) -> np.ndarray:
        """The entries that have every word of a key, or any."""
        words = set(key.split())
        known = [self.vocabulary[word] for word in words if word in self.vocabulary]
        entries, counts = np.unique(self._postings[known].indices, return_counts=True)
        return entries[counts == len(words)] if every else entries

    def weigh(self, keys: Sequence[str]) -> csr_matrix:
        """TF-IDF rows of unit length, towards which unknown words count as rare ones."""
        words = self._words(keys)
        unknown = np.array([len(set(key.split())) for key in keys]) - np.diff(words.indptr)
        lengths = np.sqrt(words @ self.weights**2 + unknown * self.weights.max(initial=1) ** 2)
        return tf_idf(words, self.weights, lengths)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """The column of each word."""
        return {word: n for n, word in enumerate(sorted(set(" ".join(self.keys).split())))}

    @cached_property
    def weights(self) -> np.ndarray:
        """Each word's inverse document frequency."""
        return idf(self._postings.T.tocsr(), extra_rows=1)

    @cached_property
    def vectors(self) -> csr_matrix:
        """The TF-IDF row of each entry."""
        return self.weigh(self.keys)

    @cached_property
    def _postings(self) -> csr_matrix:
        return self._words(self.keys).T.tocsr()

    def _words(self, keys: Sequence[str]) -> csr_matrix:
        known = self.vocabulary
        return members([[known[w] for w in key.split() if w in known] for key in keys], len(known))

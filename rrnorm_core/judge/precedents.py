"""How this hospital's coders have coded texts like a doubtful one."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.judge.cases import Case
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import tf_idf

_NEAREST, _CANDIDATES, _MOST = 4, 6, 8
_LONGEST = 100
"""A longer text costs many tokens, and its terms cannot be told apart."""


class Precedent(NamedTuple):
    """A text and the terms that a coder gave it."""

    text: str
    terms: tuple[int, ...]
    source: int = 0
    """See `source_of`."""


def source_of(text: str, context: str | None) -> int:
    """Identifies a labelled row's document, or its text: an exam must not quote its own answer."""
    return zlib.crc32((context or text).encode(errors="replace")) + 1


class Precedents:
    """Finds the nearest precedents of a case, and the nearest for each of its best candidates."""

    def __init__(self, rows: Sequence[Precedent], index: TermIndex) -> None:
        self._rows, self._index = [row for row in rows if len(row.text) <= _LONGEST], index
        self._sources = np.array([row.source for row in self._rows], np.int64)
        self._with_term: dict[int, list[int]] = defaultdict(list)
        for number, row in enumerate(self._rows):
            for term in row.terms:
                self._with_term[term].append(number)
        if self._rows:
            grams = self._grams([row.text for row in self._rows])
            self._postings = tf_idf(grams, index.weight, np.sqrt(grams @ index.weight)).T.tocsr()

    def of(self, case: Case, without: int | None = None) -> list[Precedent]:
        """At most eight, none of them from the source `without`."""
        if not self._rows:
            return []
        scores = (self._grams([case.text]) @ self._postings).toarray()[0].round(3)
        scores[self._sources == without] = 0
        found: dict[tuple[str, tuple[int, ...]], Precedent] = {}
        for row in self._best(np.flatnonzero(scores), scores):
            found.setdefault(row[:2], row)
            if len(found) == _NEAREST:
                break
        for term, _ in case.offers[:_CANDIDATES]:
            own = np.array(self._with_term.get(term, ()), np.int64)
            if best := next(self._best(own[scores[own] > 0], scores), None):
                found.setdefault(best[:2], best)
        return list(found.values())[:_MOST]

    def _best(self, rows: np.ndarray, scores: np.ndarray) -> Iterator[Precedent]:
        return (self._rows[row] for row in rows[np.argsort(-scores[rows], kind="stable")])

    def _grams(self, texts: Sequence[str]) -> csr_matrix:
        domain = self._index.domain
        return domain.ngrams([domain.form(text) for text in texts]).matrix()

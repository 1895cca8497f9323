"""Candidate terms for a batch of mentions, held in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntFlag, auto

import numpy as np


class Retriever(IntFlag):
    """The retrievers that proposed a candidate."""

    LEXICAL = auto()
    MEMORY = auto()
    CONTEXT = auto()
    SURE = auto()
    DENSE = auto()


@dataclass(frozen=True)
class Candidates:
    """One row for each mention and term."""

    mention: np.ndarray
    term: np.ndarray
    logit: np.ndarray
    query: np.ndarray
    """Which of the mention's queries the term fits best."""
    evidence: np.ndarray
    """The positions in the mention that the term explains; see `retrieve.positions`."""
    retrievers: np.ndarray
    """The `Retriever` flags of each."""

    def __len__(self) -> int:
        return len(self.term)

    def __getitem__(self, rows: np.ndarray | slice) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Candidates"]) -> "Candidates":
        """The parts' rows, end to end."""
        if not parts:
            kinds = (np.int64, np.int64, np.float32, np.int64, np.uint64, np.uint8)
            return cls(*(np.zeros(0, kind) for kind in kinds))
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def best_first(self) -> "Candidates":
        """Ordered by mention, then by falling score."""
        return self[np.lexsort((self.term, -self.logit, self.mention))]

"""The terms' vectors, in FAISS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np

from rrnorm_core.neural.windows import COARSE, Shapes, pool

VECTORS = "terms.faiss"


@dataclass(frozen=True)
class DenseIndex:
    """An exact index: a termbase is small, and what a text finds is then the same everywhere."""

    index: faiss.Index

    @classmethod
    def of(cls, vectors: np.ndarray) -> "DenseIndex":
        """Index one unit vector for each term."""
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        return cls(index)

    def __len__(self) -> int:
        return self.index.ntotal

    def vectors(self, terms: np.ndarray) -> np.ndarray:
        """The vectors of some terms."""
        return self.index.reconstruct_batch(terms.astype(np.int64))  # FAISS 1.8 refuses longlong.

    def search(self, vectors: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The cosines and places of each vector's nearest, best first."""
        return self.index.search(vectors, min(depth, len(self)))

    def nearest(
        self, states: Sequence[np.ndarray], depth: int, shapes: Shapes = COARSE
    ) -> list[np.ndarray]:
        """For each text's states, the `depth` terms nearest to each window, best first."""
        pooled = [pool(part, shapes) for part in states]
        scores, terms = self.search(np.concatenate(pooled), depth)
        owner = np.repeat(np.arange(len(pooled)), [len(part) * terms.shape[1] for part in pooled])
        order = np.lexsort((-scores.ravel(), owner))
        owner, terms = owner[order], terms.ravel()[order]
        first = np.sort(np.unique(owner * len(self) + terms, return_index=True)[1])
        return np.split(terms[first], np.searchsorted(owner[first], np.arange(1, len(pooled))))

    def save(self, path: Path) -> None:
        """Write in FAISS's format."""
        path.write_bytes(faiss.serialize_index(self.index).tobytes())  # `tofile` seeks

    @classmethod
    def load(cls, path: Path) -> "DenseIndex":
        """Read what `save` wrote."""
        return cls(faiss.deserialize_index(np.fromfile(path, np.uint8)))

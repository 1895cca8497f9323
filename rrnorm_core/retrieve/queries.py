"""The queries of a batch of mentions, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.decompose.query import SOURCES
from rrnorm_core.domains.protocol import Domain
from rrnorm_core.retrieve import positions
from rrnorm_core.sparse import indicator, power, revalued, row_of, spread
from rrnorm_core.text.ngrams import COLUMNS, Grams


@dataclass(frozen=True)
class Queries:
    """One row for each query. A mention's queries lie together, the whole mention first."""

    mentions: Sequence[Mention]
    texts: list[str]
    mention: np.ndarray
    slot: np.ndarray
    """Place among its mention's queries."""
    first: np.ndarray
    """Row of each mention's first query."""
    source: np.ndarray
    """A place in `SOURCES`."""
    span: np.ndarray
    grams: csr_matrix
    mass: np.ndarray
    """Total weight of a query's n-grams."""
    typed: Grams
    """The n-grams of the mentions as typed, up to three characters."""
    pooled: csr_matrix
    """For each mention, the n-grams of all its queries."""

    @classmethod
    def of(cls, mentions: Sequence[Mention], weight: np.ndarray, domain: Domain) -> "Queries":
        """Lay out the mentions' queries."""
        sizes = np.array([len(mention.queries) for mention in mentions])
        texts, starts, ends, sources, _ = zip(
            *(q for m in mentions for q in m.queries), strict=True
        )
        mention, slot = spread(sizes)
        grams = domain.ngrams(texts).matrix()
        return cls(
            mentions=mentions,
            texts=list(texts),
            mention=mention,
            slot=slot,
            first=np.cumsum(sizes) - sizes,
            source=np.array([*map(SOURCES.index, sources)]),
            span=positions.span(np.array(starts), np.array(ends)),
            grams=grams,
            mass=grams @ weight,
            typed=domain.ngrams([mention.text for mention in mentions], 3),
            pooled=indicator(mention[row_of(grams)], grams.indices, (len(mentions), COLUMNS)),
        )

    def unit_rows(self) -> csr_matrix:
        """The n-gram rows, scaled so that a search gives cosines."""
        return revalued(self.grams, power(self.mass, -0.5)[row_of(self.grams)])

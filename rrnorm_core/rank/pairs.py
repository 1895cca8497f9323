"""Recall: the candidate terms of a batch, each through the form that fits best."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.rank.candidates import Retriever
from rrnorm_core.rank.overlap import QueryGrams
from rrnorm_core.retrieve.context import ContextTerms
from rrnorm_core.retrieve.memory import Memory, MemoryScores
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks

_REMEMBERED_FORMS = 4


@dataclass(frozen=True)
class Pairs:
    """One row for each mention and recalled term, ordered by both."""

    queries: Queries
    query_grams: QueryGrams
    remembered: MemoryScores
    context: ContextTerms | None
    proposals: dict[Retriever, np.ndarray]
    """Each retriever's mentions (first row) and terms (second row)."""
    mention: np.ndarray
    term: np.ndarray
    form: np.ndarray
    grams: csr_matrix
    """The form's n-grams."""
    cosines: np.ndarray
    """For each pair, the form's cosine with each query of the mention."""
    slot: np.ndarray
    """The query that fits best."""

    @classmethod
    def recall(
        cls, queries: Queries, index: TermIndex, memory: Memory, threads: int = 1
    ) -> "Pairs":
        """Pool what the indexes, the memory, the contexts and the sure levels propose."""
        remembered = memory.look_up(queries, threads)
        mention, form = index.recall(queries, threads)
        context = ContextTerms.of(queries.mentions, index) if index.domain.reads_context else None
        proposals = {
            Retriever.MEMORY: np.stack(memory.recall(queries, remembered)),
            Retriever.SURE: _sure_terms(queries),
        } | ({Retriever.CONTEXT: context.recall()} if context else {})
        owner, term = np.concatenate([*proposals.values()], 1)
        proposals[Retriever.LEXICAL] = np.stack([mention, index.term[form]])
        proposal, proposed = index.forms_of(term, _REMEMBERED_FORMS)
        mention = np.concatenate([mention, owner[proposal]])
        form = np.concatenate([form, proposed])
        mention, form = np.divmod(np.unique(mention * len(index.forms) + form), len(index.forms))
        # A kept unknown label is a term only because some text had it. Out of fold, that text's
        # own label would otherwise be a candidate that is always right.
        exists = index.coded[index.term[form]] | (memory.term_counts[index.term[form]] > 0)
        mention, form = mention[exists], form[exists]

        query_grams = QueryGrams.of(queries)
        grams = index.grams[form]
        cosines = query_grams.cosines(queries, mention, grams, index)
        slot = cosines.argmax(axis=1)
        pair = np.unique(mention * len(index) + index.term[form], return_inverse=True)[1]
        best = np.flatnonzero(ranks(pair, cosines[np.arange(len(slot)), slot]) == 0)
        return cls(
            queries=queries,
            query_grams=query_grams,
            remembered=remembered,
            context=context,
            proposals=proposals,
            mention=mention[best],
            term=index.term[form[best]],
            form=form[best],
            grams=grams[best],
            cosines=cosines[best],
            slot=slot[best],
        )

    def __len__(self) -> int:
        return len(self.term)

    @property
    def query(self) -> np.ndarray:
        """The row of each pair's best query."""
        return self.queries.first[self.mention] + self.slot

    @cached_property
    def retrievers(self) -> np.ndarray:
        """The `Retriever` flags of each pair."""
        flags = np.zeros(len(self), np.uint8)
        for retriever, proposed in self.proposals.items():
            flags[self.locate(*proposed)[1]] |= retriever.value
        return flags

    def locate(self, mention: np.ndarray, term: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these mentions and terms are pairs, and the rows of those."""
        keys, wanted = (self.mention << 32) + self.term, (mention << 32) + term
        rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        found = keys[rows] == wanted
        return found, rows[found]


def _sure_terms(queries: Queries) -> np.ndarray:
    """Mentions (first row) and the terms that the sure levels found in them (second row)."""
    found = [
        (owner, term)
        for owner, mention in enumerate(queries.mentions)
        for reading in mention.readings
        for equivalents in reading.terms
        for term in equivalents
    ]
    return np.array(found, np.int64).reshape(-1, 2).T

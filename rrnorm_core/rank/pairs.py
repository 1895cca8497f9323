"""Pools what the retrievers propose, and pairs each term with the query that it fits best."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.rank.candidates import Retriever
from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.context import ContextTerms
from rrnorm_core.retrieve.memory import Memory, MemoryScores
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import power, ranks, row_of
from rrnorm_core.text.ngrams import COLUMNS, UNIGRAMS

_REMEMBERED_FORMS = 4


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
        weights = csr_matrix((index.weight[grams.indices], entry, grams.indptr), shape)
        scale = np.zeros((len(queries.mentions), self.holders.shape[1]), np.float32)
        scale[queries.mention, queries.slot] = power(queries.mass, -0.5)
        shared = weights @ self.holders
        shared *= scale[mention]
        shared *= power(grams @ index.weight, -0.5)[:, None]
        return shared


def single(grams: csr_matrix) -> np.ndarray:
    """Which stored n-grams are single characters."""
    return grams.indices < UNIGRAMS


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
            Retriever.MEMORY: memory.recall(queries, remembered),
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
        found = (mention, index.term[form], form, grams, cosines, slot)
        return cls(queries, query_grams, remembered, context, proposals, *(c[best] for c in found))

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

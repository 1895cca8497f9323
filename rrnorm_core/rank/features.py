"""What the rankers see of each mention and term, computed for a whole batch at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import contains

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy.sparse import csr_matrix, vstack

from rrnorm_core.decompose.query import RULES, SOURCES
from rrnorm_core.rank.candidates import Candidates, Retriever
from rrnorm_core.rank.pairs import Pairs, single
from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.memory import SHARPNESS, EditCosts, Memory
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import group_max, power, row_of, values_at
from rrnorm_core.text.ngrams import COLUMNS
from rrnorm_core.text.spans import Positions

Named = Iterator[tuple[str, np.ndarray]]
"""Features by name. Trained rankers know them by their order, so a new one needs a new format."""

_ENDS = ("first_unigram", "last_unigram", "first_ngram", "last_ngram")
_KINDS = ("disease", "site", "operation", "modifier")
_TERM_COLUMNS, _CATEGORY_COLUMNS = 1 << 18, 1 << 13
SPARSE_COLUMNS = 2 * COLUMNS + _TERM_COLUMNS + _CATEGORY_COLUMNS


@dataclass(frozen=True)
class Features:
    """Candidates, with a row of features for each."""

    candidates: Candidates
    names: tuple[str, ...]
    """Of the columns of `dense`."""
    dense: np.ndarray
    sparse: csr_matrix
    """The n-grams that only the term has, those that only its query has, the term, its category."""

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.candidates[rows], self.names, self.dense[rows], self.sparse[rows])

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> "Features":
        """The parts' rows, end to end."""
        found = Candidates.join([part.candidates for part in parts])
        sparse = vstack([part.sparse for part in parts], format="csr")
        return cls(found, parts[0].names, np.concatenate([part.dense for part in parts]), sparse)

    def renumbered(self, numbers: np.ndarray) -> "Features":
        """With `numbers[n]` in place of mention `n`, as in the batch that these are a part of."""
        found = replace(self.candidates, mention=numbers[self.candidates.mention])
        return replace(self, candidates=found)

    def column(self, name: str) -> np.ndarray:
        """One dense feature, such as `cosine`."""
        return self.dense[:, self.names.index(name)]


def describe(pairs: Pairs, index: TermIndex, memory: Memory, labelled: bool) -> Features:
    """The features of retrieved pairs. `labelled` tells a hospital's texts from all others."""
    shared = _Shared(pairs, index)
    evidence = shared.evidence()
    names, columns = zip(
        *_similarities(pairs, index),
        *shared.coverage(),
        *shared.edit_costs(memory.edits),
        *_placement(pairs, evidence),
        *_remembered(pairs, index, memory),
        *index.features(pairs.form),
        *(pairs.context.features(pairs.mention, pairs.term, index) if pairs.context else ()),
        ("labelled", np.full(len(pairs), labelled)),
        strict=True,
    )
    logit = np.zeros(len(pairs), np.float32)
    found = Candidates(pairs.mention, pairs.term, logit, pairs.slot, evidence, pairs.retrievers)
    return Features(found, names, np.array(columns, np.float32).T, shared.sparse())


def _similarities(pairs: Pairs, index: TermIndex) -> Named:
    """How like each kind of query the form is, and how it compares with the query's other forms."""
    queries, cosines, slot = pairs.queries, pairs.cosines, pairs.slot
    best = cosines[np.arange(len(pairs)), slot]
    yield "cosine", best
    yield "is_query", best > 0.999
    rows, slots = np.nonzero(cosines)
    values, query = cosines[rows, slots], queries.first[pairs.mention[rows]] + slots
    cell = queries.source[query] * len(pairs) + rows
    by_source = group_max(cell, values, len(SOURCES) * len(pairs)).reshape(len(SOURCES), -1)
    yield from zip((f"cosine_by_{source}" for source in SOURCES), by_source, strict=True)
    leader = group_max(query, values, len(queries.texts))
    yield "best_cosine_of_query", leader[pairs.query]
    yield "share_of_best_of_query", best / np.maximum(leader[pairs.query], 1e-6)
    yield "best_share_of_any_query", group_max(rows, values / leader[query], len(pairs))
    yield "queries_led", np.log1p(np.bincount(rows, values >= leader[query] - 1e-6, len(pairs)))
    of_mention = group_max(pairs.mention, best, len(queries.mentions))
    yield "best_cosine_of_mention", of_mention[pairs.mention]
    source = queries.source[pairs.query]
    yield "query_is_atom", source == SOURCES.index("atom")
    yield "query_is_rewrite", source >= SOURCES.index(RULES[0])
    forms = [index.forms[form] for form in pairs.form.tolist()]
    phrases = [queries.texts[row] for row in pairs.query.tolist()]
    yield "edit_similarity", cpdist(forms, phrases, scorer=Indel.normalized_similarity)
    yield "form_in_query", np.fromiter(map(contains, phrases, forms), bool, len(forms))
    yield "query_in_form", np.fromiter(map(contains, forms, phrases), bool, len(forms))
    yield "query_length", np.log([len(text) for text in queries.texts])[pairs.query]
    yield "found_by_sure_level", pairs.retrievers & Retriever.SURE.value > 0


class _Shared:
    """Each n-gram of each pair's form, and where the mention has it."""

    def __init__(self, pairs: Pairs, index: TermIndex) -> None:
        self._pairs, self._index = pairs, index
        self._row = row_of(pairs.grams)
        self._entry = pairs.query_grams.find(pairs.mention[self._row], pairs.grams.indices)
        self._typed_at = pairs.query_grams.typed_at[self._entry]
        self._in_query = pairs.query_grams.holders[self._entry, pairs.slot[self._row]] > 0
        self._single = single(pairs.grams)
        # Both have sorted columns, so this is a merge.
        self._leftover = pairs.queries.grams[pairs.query] > pairs.grams

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._pairs.grams.indptr[:-1], dtype=np.float32)

    def _max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self._pairs.grams.indptr[:-1])

    def evidence(self) -> np.ndarray:
        """The positions that each term explains, within its best query's span."""
        pairs = self._pairs
        span = pairs.queries.span[pairs.query]
        typed = np.bitwise_or.reduceat(self._typed_at, pairs.grams.indptr[:-1]) & span
        through_rewrite = self._max(self._in_query & self._single & (self._typed_at == 0))
        return np.where(through_rewrite, typed | pairs.query_grams.replaced[pairs.query], typed)

    def coverage(self) -> Named:
        """How much of the form the mention has, and how much of the query is left over."""
        pairs, index = self._pairs, self._index
        weight = index.weight[pairs.grams.indices]
        characters, couples = weight * self._single, weight * ~self._single
        typed, anywhere = self._typed_at > 0, self._entry > 0
        holders = {"query": self._in_query, "typed": typed, "any_query": anywhere}
        for size, kind in (("unigram", characters), ("ngram", couples)):
            total = np.maximum(self._sum(kind), 1e-6)
            for where, has in holders.items():
                yield f"{size}_share_in_{where}", self._sum(kind * has) / total
        for where, has in (("query", self._in_query), ("any_query", anywhere)):
            yield f"unigrams_not_in_{where}", np.log1p(self._sum(self._single & ~has))
            yield f"rarest_not_in_{where}", np.sqrt(self._max(characters * ~has))
        yield "rarest_shared", np.sqrt(self._max(characters * self._in_query))
        yield "shared_weight", np.log1p(self._sum(weight * self._in_query), dtype=np.float64)
        yield "share_of_query", self._sum(weight * self._in_query) / pairs.queries.mass[pairs.query]

        left = self._leftover
        left_weight = index.weight[left.indices] * single(left)
        yield "leftover_weight", np.log1p(np.bincount(row_of(left), left_weight, len(pairs)))
        yield "rarest_leftover", np.sqrt(group_max(row_of(left), left_weight, len(pairs)))

        ends = pairs.query_grams.find(pairs.mention[:, None], index.ends[pairs.form])
        held = pairs.query_grams.holders[ends, pairs.slot[:, None]].T
        yield from zip((f"query_has_{end}" for end in _ENDS), held, strict=True)
        yield from zip((f"mention_has_{e}" for e in _ENDS[1::2]), ends.T[1::2] > 0, strict=True)

        absent = np.flatnonzero(self._single & ~anywhere)
        row = self._row[absent]
        supplied = pairs.remembered.characters
        earned = values_at(supplied, pairs.mention[row], pairs.grams.indices[absent])
        earned = np.minimum(power(earned, 1 / SHARPNESS), 1)
        unearned = weight[absent] * (1 - earned)
        yield "unexpected_share", np.bincount(row, unearned, len(pairs)) / self._sum(characters)
        yield "rarest_unexpected", np.sqrt(group_max(row, unearned, len(pairs)))
        yield "least_expected", 1 - group_max(row, 1 - earned, len(pairs))

    def edit_costs(self, edits: EditCosts) -> Named:
        """How unusual the differences between the form and the query are, in the labels."""
        pairs, left = self._pairs, self._leftover
        added = edits.insertion[pairs.grams.indices] * (self._entry == 0)
        dropped, row, alone = edits.deletion[left.indices], row_of(left), single(left)
        for size, own, other in (
            ("unigram", self._single, alone),
            ("ngram", ~self._single, ~alone),
        ):
            yield f"{size}_insertion_sum", np.log1p(self._sum(added * own), dtype=np.float64)
            yield f"{size}_insertion_max", self._max(added * own)
            yield f"{size}_deletion_sum", np.log1p(np.bincount(row, dropped * other, len(pairs)))
            yield f"{size}_deletion_max", group_max(row, dropped * other, len(pairs))
        marks = edits.keywords[pairs.term]
        row = row_of(marks)
        lacking = marks.data * (pairs.query_grams.find(pairs.mention[row], marks.indices) == 0)
        yield "top_missing_keyword", group_max(row, lacking, len(pairs))
        total = np.bincount(row, marks.data, len(pairs)) + 1
        yield "missing_keyword_share", np.bincount(row, lacking, len(pairs)) / total
        yield "top_present_keyword", group_max(row, marks.data - lacking, len(pairs))

    def sparse(self) -> csr_matrix:
        """See `Features.sparse`."""
        pairs, left = self._pairs, self._leftover
        rows, missing = np.arange(len(pairs)), ~self._in_query
        category = self._index.category[pairs.term] % _CATEGORY_COLUMNS
        row = np.concatenate([self._row[missing], row_of(left), rows, rows])
        term = 2 * COLUMNS + pairs.term % _TERM_COLUMNS
        grams = (pairs.grams.indices[missing], COLUMNS + left.indices)
        column = np.concatenate([*grams, term, 2 * COLUMNS + _TERM_COLUMNS + category])
        ones = np.ones(len(row), np.float32)
        return csr_matrix((ones, (row, column)), (len(pairs), SPARSE_COLUMNS))


def _placement(pairs: Pairs, evidence: np.ndarray) -> Named:
    """How the evidence lies on the mention's components and segments."""
    mentions = pairs.queries.mentions
    layouts = []
    for mention in mentions:
        kinds, edges = dict.fromkeys(_KINDS, 0), 0
        for part in mention.components:
            edges |= 1 << part.start | 1 << part.end
            if part.kind in kinds:
                kinds[part.kind] |= Positions.span(part.start, part.end)
        spans = zip(mention.readings, mention.spans, strict=True)
        settled = Positions.of(span for reading, span in spans if reading.terms)
        layouts.append((edges, int(settled), *kinds.values()))
    edge, settled_at, *kind_at = np.array(layouts, np.uint64)[pairs.mention].T
    span = pairs.queries.span[pairs.query]
    size = positions.count(evidence)
    start, end = positions.bounds(evidence)
    length = np.array([len(mention.text) for mention in mentions])[pairs.mention]
    yield "evidence_size", np.log1p(size)
    yield "evidence_share", size / length
    yield "evidence_density", size / np.maximum(end - start, 1)
    yield "at_start", start == 0
    yield "at_end", end == length
    yield "starts_component", (edge >> start.astype(np.uint64)) & np.uint64(1)
    yield "ends_component", (edge >> end.astype(np.uint64)) & np.uint64(1)
    yield "settled_share", positions.count(evidence & settled_at) / np.maximum(size, 1)
    for kind, at in zip(_KINDS, kind_at, strict=True):
        yield f"{kind}_explained", np.log1p(positions.count(at & evidence))
        yield f"{kind}_unexplained", np.log1p(positions.count(at & span & ~evidence))
    yield "mention_length", np.log(length)
    yield "segments", np.log([len(mention.spans) for mention in mentions])[pairs.mention]
    yield "queries", np.log([len(mention.queries) for mention in mentions])[pairs.mention]


def _remembered(pairs: Pairs, index: TermIndex, memory: Memory) -> Named:
    """What the labels say."""
    queries, found = pairs.queries, pairs.remembered
    category = index.category[pairs.term]
    yield "term_labels", np.log1p(memory.term_counts[pairs.term])
    yield "category_labels", np.log1p(memory.category_counts[category]) * (category > 0)
    yield (
        "term_association",
        power(values_at(found.terms, pairs.mention, pairs.term), 1 / SHARPNESS),
    )
    association = power(values_at(found.categories, pairs.mention, category), 1 / SHARPNESS)
    yield "category_association", association * (category > 0)

    near = found.neighbours
    query, cosine = row_of(near), near.data
    nearest = group_max(query, cosine, len(queries.texts))
    sharp = power(cosine, 6)
    votes = sharp / np.bincount(query, sharp + 1e-3, len(queries.texts))[query]
    labels = memory.example_terms[near.indices]
    link = row_of(labels)
    known, rows = pairs.locate(queries.mention[query[link]], labels.indices)
    link, share = link[known], labels.data[known]
    whole, own = queries.slot[query[link]] == 0, query[link] == pairs.query[rows]
    yield "neighbour_cosine", group_max(rows, cosine[link], len(pairs))
    yield "neighbour_cosine_by_share", group_max(rows, cosine[link] * share, len(pairs))
    yield "own_neighbour_cosine", group_max(rows, cosine[link] * own, len(pairs))
    for name, counted in (("mention", whole), ("query", own), ("parts", ~whole)):
        total = np.bincount(rows, votes[link] * share * counted, len(pairs))
        yield f"votes_of_{name}", np.minimum(total, 2)
    yield "nearest_to_query", nearest[pairs.query]
    yield "nearest_to_mention", nearest[queries.first[pairs.mention]]

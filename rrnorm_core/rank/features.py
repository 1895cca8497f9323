"""What the rankers see of each mention and term, computed for a whole batch at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy.sparse import csr_matrix

from rrnorm_core.decompose.mentions import ATOM, FIRST_RULE, SOURCES
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.overlap import single
from rrnorm_core.rank.pairs import Pairs, sure_terms
from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.habits import Habits
from rrnorm_core.retrieve.memory import SHARPNESS, Memory
from rrnorm_core.retrieve.sparse import COLUMNS, group_max, row_of, values_at
from rrnorm_core.retrieve.terms import TermIndex

Columns = Iterator[np.ndarray]

_TERM_COLUMNS, _CATEGORY_COLUMNS = 1 << 18, 1 << 13
DETAIL_COLUMNS = 2 * COLUMNS + _TERM_COLUMNS + _CATEGORY_COLUMNS


@dataclass(frozen=True)
class Features:
    """Candidates, with measures and details for each."""

    candidates: Candidates
    measures: np.ndarray
    details: csr_matrix
    """The n-grams that only the term has, those that only its query has, the term, its category."""

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.candidates[rows], self.measures[rows], self.details[rows])


def describe(pairs: Pairs, index: TermIndex, memory: Memory) -> Features:
    """The features of recalled pairs."""
    shared = _Shared(pairs, index)
    evidence = shared.evidence()
    columns = [
        *_similarities(pairs, index),
        *shared.coverage(),
        *shared.surprises(memory.habits),
        *_placement(pairs, evidence),
        *_remembered(pairs, index, memory),
        *index.form_traits[pairs.form].T,
        *index.term_traits[pairs.term].T,
    ]
    if pairs.surroundings:
        columns += pairs.surroundings.measures(pairs.mention, pairs.term, index)
    logit = np.zeros(len(pairs), np.float32)
    candidates = Candidates(pairs.mention, pairs.term, logit, pairs.slot, evidence)
    return Features(candidates, np.array(columns, np.float32).T, shared.details())


def _similarities(pairs: Pairs, index: TermIndex) -> Columns:
    """How like each kind of query the form is, and how it compares with the query's other forms."""
    queries, cosines, slot = pairs.queries, pairs.cosines, pairs.slot
    best = cosines[np.arange(len(pairs)), slot]
    yield best
    yield best > 0.999
    rows, slots = np.nonzero(cosines)
    values, query = cosines[rows, slots], queries.first[pairs.mention[rows]] + slots
    by_source = group_max(
        queries.source[query] * len(pairs) + rows, values, len(SOURCES) * len(pairs)
    )
    yield from by_source.reshape(len(SOURCES), -1)
    leader = group_max(query, values, len(queries.texts))
    yield leader[pairs.query]
    yield best / np.maximum(leader[pairs.query], 1e-6)
    yield group_max(rows, values / leader[query], len(pairs))
    yield np.log1p(np.bincount(rows, values >= leader[query] - 1e-6, len(pairs)))
    yield group_max(pairs.mention, best, len(queries.mentions))[pairs.mention]
    source = queries.source[pairs.query]
    yield source == ATOM
    yield source >= FIRST_RULE
    forms = [index.forms[form] for form in pairs.form.tolist()]
    phrases = [queries.texts[row] for row in pairs.query.tolist()]
    yield cpdist(forms, phrases, scorer=Indel.normalized_similarity)
    yield np.array([f in p for f, p in zip(forms, phrases, strict=True)])
    yield np.array([p in f for f, p in zip(forms, phrases, strict=True)])
    yield np.log([len(text) for text in queries.texts])[pairs.query]
    sure = np.zeros(len(pairs))
    sure[pairs.locate(*sure_terms(queries))[1]] = 1
    yield sure


class _Shared:
    """Each n-gram of each pair's form, and where the mention has it."""

    def __init__(self, pairs: Pairs, index: TermIndex) -> None:
        self._pairs, self._index = pairs, index
        self._row = row_of(pairs.grams)
        self._entry = pairs.stock.find(pairs.mention[self._row], pairs.grams.indices)
        self._typed_at = pairs.stock.typed_at[self._entry]
        self._in_query = pairs.stock.holders[self._entry, pairs.slot[self._row]] > 0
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
        return np.where(through_rewrite, typed | pairs.stock.replaced[pairs.query], typed)

    def coverage(self) -> Columns:
        """How much of the form the mention has, and how much of the query is left over."""
        pairs, index = self._pairs, self._index
        weight = index.weight[pairs.grams.indices]
        characters, couples = weight * self._single, weight * ~self._single
        typed, anywhere = self._typed_at > 0, self._entry > 0
        for kind in (characters, couples):
            total = np.maximum(self._sum(kind), 1e-6)
            for has in (self._in_query, typed, anywhere):
                yield self._sum(kind * has) / total
        for has in (self._in_query, anywhere):
            yield np.log1p(self._sum(self._single & ~has))
            yield np.sqrt(self._max(characters * ~has))
        yield np.sqrt(self._max(characters * self._in_query))
        yield np.log1p(self._sum(weight * self._in_query))
        yield self._sum(weight * self._in_query) / pairs.queries.mass[pairs.query]

        left = self._leftover
        left_weight = index.weight[left.indices] * single(left)
        yield np.log1p(np.bincount(row_of(left), left_weight, len(pairs)))
        yield np.sqrt(group_max(row_of(left), left_weight, len(pairs)))

        ends = pairs.stock.find(pairs.mention[:, None], index.ends[pairs.form])
        yield from pairs.stock.holders[ends, pairs.slot[:, None]].T
        yield from (ends[:, 1::2] > 0).T

        absent = np.flatnonzero(self._single & ~anywhere)
        row = self._row[absent]
        supplied = pairs.recollection.characters
        earned = values_at(supplied, pairs.mention[row], pairs.grams.indices[absent])
        earned = np.minimum(earned ** (1 / SHARPNESS), 1)
        unearned = weight[absent] * (1 - earned)
        yield np.bincount(row, unearned, len(pairs)) / self._sum(characters)
        yield np.sqrt(group_max(row, unearned, len(pairs)))
        yield 1 - group_max(row, 1 - earned, len(pairs))

    def surprises(self, habits: Habits) -> Columns:
        """How unusual the differences between the form and the query are, in the labels."""
        pairs, left = self._pairs, self._leftover
        added = habits.adding[pairs.grams.indices] * (self._entry == 0)
        dropped, row, alone = habits.dropping[left.indices], row_of(left), single(left)
        for own, other in ((self._single, alone), (~self._single, ~alone)):
            yield np.log1p(self._sum(added * own))
            yield self._max(added * own)
            yield np.log1p(np.bincount(row, dropped * other, len(pairs)))
            yield group_max(row, dropped * other, len(pairs))
        marks = habits.hallmarks[pairs.term]
        row = row_of(marks)
        lacking = marks.data * (pairs.stock.find(pairs.mention[row], marks.indices) == 0)
        yield group_max(row, lacking, len(pairs))
        yield np.bincount(row, lacking, len(pairs)) / (np.bincount(row, marks.data, len(pairs)) + 1)
        yield group_max(row, marks.data - lacking, len(pairs))

    def details(self) -> csr_matrix:
        """See `Features.details`."""
        pairs, left = self._pairs, self._leftover
        rows, missing = np.arange(len(pairs)), ~self._in_query
        category = self._index.category[pairs.term] % _CATEGORY_COLUMNS
        row = np.concatenate([self._row[missing], row_of(left), rows, rows])
        column = np.concatenate(
            [
                pairs.grams.indices[missing],
                COLUMNS + left.indices,
                2 * COLUMNS + pairs.term % _TERM_COLUMNS,
                2 * COLUMNS + _TERM_COLUMNS + category,
            ]
        )
        ones = np.ones(len(row), np.float32)
        return csr_matrix((ones, (row, column)), (len(pairs), DETAIL_COLUMNS))


def _placement(pairs: Pairs, evidence: np.ndarray) -> Columns:
    """How the evidence lies on the mention's components and segments."""
    mentions = pairs.queries.mentions
    layouts = []
    for mention in mentions:
        kinds = dict.fromkeys(("disease", "site", "operation", "modifier"), 0)
        edges = settled = 0
        for part in mention.components:
            edges |= 1 << part.start | 1 << part.end
            if part.kind in kinds:
                kinds[part.kind] |= (1 << part.end) - (1 << part.start)
        for reading, (first, last) in zip(mention.readings, mention.spans, strict=True):
            settled |= (1 << last) - (1 << first) if reading.terms else 0
        layouts.append((edges, settled, *kinds.values()))
    edge, settled_at, *kind_at = np.array(layouts, np.uint64)[pairs.mention].T
    span = pairs.queries.span[pairs.query]
    size = positions.count(evidence)
    start, end = positions.bounds(evidence)
    length = np.array([len(mention.text) for mention in mentions])[pairs.mention]
    yield np.log1p(size)
    yield size / length
    yield size / np.maximum(end - start, 1)
    yield start == 0
    yield end == length
    yield (edge >> start.astype(np.uint64)) & np.uint64(1)
    yield (edge >> end.astype(np.uint64)) & np.uint64(1)
    yield positions.count(evidence & settled_at) / np.maximum(size, 1)
    for at in kind_at:
        yield np.log1p(positions.count(at & evidence))
        yield np.log1p(positions.count(at & span & ~evidence))
    yield np.log(length)
    yield np.log([len(mention.spans) for mention in mentions])[pairs.mention]
    yield np.log([len(mention.queries) for mention in mentions])[pairs.mention]


def _remembered(pairs: Pairs, index: TermIndex, memory: Memory) -> Columns:
    """What the labels say."""
    queries, found = pairs.queries, pairs.recollection
    category = index.category[pairs.term]
    yield np.log1p(memory.term_counts[pairs.term])
    yield np.log1p(memory.category_counts[category]) * (category > 0)
    yield values_at(found.terms, pairs.mention, pairs.term) ** (1 / SHARPNESS)
    yield values_at(found.categories, pairs.mention, category) ** (1 / SHARPNESS) * (category > 0)

    near = found.neighbours
    query, cosine = row_of(near), near.data
    nearest = group_max(query, cosine, len(queries.texts))
    votes = cosine**6 / np.bincount(query, cosine**6 + 1e-3, len(queries.texts))[query]
    taught = memory.lesson_terms[near.indices]
    link = row_of(taught)
    known, rows = pairs.locate(queries.mention[query[link]], taught.indices)
    link, share = link[known], taught.data[known]
    whole, own = queries.slot[query[link]] == 0, query[link] == pairs.query[rows]
    yield group_max(rows, cosine[link], len(pairs))
    yield group_max(rows, cosine[link] * share, len(pairs))
    yield group_max(rows, cosine[link] * own, len(pairs))
    for counted in (whole, own, ~whole):
        yield np.minimum(np.bincount(rows, votes[link] * share * counted, len(pairs)), 2)
    yield nearest[pairs.query]
    yield nearest[queries.first[pairs.mention]]

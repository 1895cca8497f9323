"""What labelled texts remember: their neighbours' terms, and which n-grams go with which terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored
from rrnorm_core.retrieve.habits import Habits
from rrnorm_core.retrieve.lexical import LexicalIndex, top_products
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.sparse import (
    Grams,
    indicator,
    revalued,
    row_of,
    strongest,
)
from rrnorm_core.retrieve.terms import TermIndex

NEIGHBOURS, ASSOCIATES = 6, 14
SHARPNESS = 3
"""Shares are summed at this power, so that one telling n-gram outweighs many vague ones."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A labelled mention, or a piece of one, and the terms that are right for it."""

    text: str
    terms: tuple[int, ...]


@dataclass(frozen=True)
class Recollection:
    """What the memory says about a batch."""

    neighbours: csr_matrix
    """Query by lesson: cosine."""
    terms: csr_matrix
    """Mention by term: association."""
    categories: csr_matrix
    characters: csr_matrix
    """Mention by character: how likely a right term is to have it although the text does not."""


@dataclass(frozen=True)
class Memory(Stored):
    """Statistics of the labelled texts. The ranker must learn from them out of fold."""

    lessons: LexicalIndex
    lesson_terms: csr_matrix
    """Share of a lesson's occurrences that had each term."""
    gram_terms: csr_matrix
    gram_categories: csr_matrix
    gram_characters: csr_matrix
    habits: Habits
    term_counts: np.ndarray
    category_counts: np.ndarray

    @classmethod
    def fit(cls, wholes: Sequence[Lesson], pieces: Sequence[Lesson], index: TermIndex) -> "Memory":
        """Learn from whole mentions, and from their pieces with the terms assigned to each."""
        lessons = [*wholes, *pieces]
        texts = {text: n for n, text in enumerate(dict.fromkeys(item.text for item in lessons))}
        rows = np.array([texts[lesson.text] for lesson in lessons], np.int64)
        occurs = indicator(np.arange(len(rows)), rows, (len(rows), max(len(texts), 1)))
        terms = _terms(wholes, len(index))
        grams = Grams.of([lesson.text for lesson in wholes], 3, index.words).matrix()
        to_category = indicator(
            np.arange(len(index)), index.category, (len(index), index.category.max() + 1)
        )
        categories = (terms @ to_category).sign()
        characters = (terms @ index.characters).sign()
        supplied = characters - characters.multiply(grams)
        return cls(
            lessons=LexicalIndex.build(list(texts) or [""], index.weight, words=index.words),
            lesson_terms=_shares(occurs, _terms(lessons, len(index)), doubt=0.25, keep=8),
            gram_terms=_shares(grams, terms, doubt=1, keep=12).power(SHARPNESS),
            gram_categories=_shares(grams, categories, doubt=1, keep=12).power(SHARPNESS),
            gram_characters=_shares(grams, supplied, doubt=2, keep=16).power(SHARPNESS),
            habits=Habits.fit([lesson.text for lesson in wholes], terms, index),
            term_counts=np.bincount(terms.indices, minlength=len(index)),
            category_counts=np.bincount(categories.indices, minlength=to_category.shape[1]),
        )

    def recollect(self, queries: Queries, threads: int = 1) -> Recollection:
        """Look a batch up."""
        typed = queries.typed.matrix()
        return Recollection(
            neighbours=self.lessons.search(queries.unit_rows(), NEIGHBOURS, threads),
            terms=top_products(typed, self.gram_terms, ASSOCIATES),
            categories=top_products(typed, self.gram_categories, 40),
            characters=top_products(typed, self.gram_characters, 80),
        )

    def recall(self, queries: Queries, found: Recollection) -> tuple[np.ndarray, np.ndarray]:
        """Mentions and the terms that the labels suggest for them."""
        near = found.neighbours
        votes = top_products(revalued(near, near.data**4), self.lesson_terms, 4)
        mention = np.concatenate([queries.mention[row_of(votes)], row_of(found.terms)])
        return mention, np.concatenate([votes.indices, found.terms.indices])


def _terms(lessons: Sequence[Lesson], count: int) -> csr_matrix:
    rows = np.array([n for n, lesson in enumerate(lessons) for _ in lesson.terms], np.int64)
    terms = np.array([term for lesson in lessons for term in lesson.terms], np.int64)
    return indicator(rows, terms, (len(lessons), count))


def _shares(causes: csr_matrix, effects: csr_matrix, doubt: float, keep: int) -> csr_matrix:
    """For each cause, the share of its rows that have each effect; `doubt` discounts rare ones."""
    together = (causes.T @ effects).tocsr()
    seen = np.bincount(causes.indices, minlength=causes.shape[1])
    return strongest(revalued(together, together.data / (seen[row_of(together)] + doubt)), keep)

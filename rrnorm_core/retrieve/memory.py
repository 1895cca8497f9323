"""Retrieval from the labels: the terms of similar labelled texts, and those of a text's n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored, StoredAs
from rrnorm_core.retrieve.edits import EditCosts
from rrnorm_core.retrieve.lexical import LexicalIndex, top_products
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import indicator, revalued, row_of, strongest
from rrnorm_core.termbase.termbase import Example

NEIGHBOURS, ASSOCIATES = 6, 14
SHARPNESS = 3
"""Shares are summed at this power, so that one telling n-gram outweighs many vague ones."""


@dataclass(frozen=True)
class MemoryScores:
    """What the memory says about a batch."""

    neighbours: csr_matrix
    """For each query, its cosine with the nearest labelled texts."""
    terms: csr_matrix
    """For each mention, how strongly its n-grams go with each term in the labels."""
    categories: csr_matrix
    characters: csr_matrix
    """Mention by character: how likely a right term is to have it although the text does not."""


@dataclass(frozen=True)
class Memory(Stored):
    """Statistics of the labelled texts. The ranker must learn from them out of fold.

    Once 起鬼饭疙瘩 is labelled 荨麻疹, 鬼饭疙瘩 retrieves that term, with no character in common.
    """

    examples: Annotated[LexicalIndex, StoredAs("lessons")]
    example_terms: Annotated[csr_matrix, StoredAs("lesson_terms")]
    """Share of an example's occurrences that had each term."""
    gram_terms: csr_matrix
    gram_categories: csr_matrix
    gram_characters: csr_matrix
    edits: Annotated[EditCosts, StoredAs("habits")]
    term_counts: np.ndarray
    category_counts: np.ndarray

    @classmethod
    def fit(
        cls, wholes: Sequence[Example], pieces: Sequence[Example], index: TermIndex
    ) -> "Memory":
        """Learn from whole mentions, and from their pieces with the terms assigned to each."""
        examples = [*wholes, *pieces]
        texts = {text: n for n, text in enumerate(dict.fromkeys(item.text for item in examples))}
        rows = np.array([texts[example.text] for example in examples], np.int64)
        occurs = indicator(np.arange(len(rows)), rows, (len(rows), max(len(texts), 1)))
        terms = _terms(wholes, len(index))
        grams = index.domain.ngrams([example.text for example in wholes], 3).matrix()
        to_category = indicator(
            np.arange(len(index)), index.category, (len(index), index.category.max() + 1)
        )
        categories = (terms @ to_category).sign()
        characters = (terms @ index.characters).sign()
        supplied = characters - characters.multiply(grams)
        return cls(
            examples=LexicalIndex.build(
                index.domain.ngrams([*texts] or [""]).matrix(), index.weight
            ),
            example_terms=_shares(occurs, _terms(examples, len(index)), prior=0.25, keep=8),
            gram_terms=_shares(grams, terms, prior=1, keep=12).power(SHARPNESS),
            gram_categories=_shares(grams, categories, prior=1, keep=12).power(SHARPNESS),
            gram_characters=_shares(grams, supplied, prior=2, keep=16).power(SHARPNESS),
            edits=EditCosts.fit([example.text for example in wholes], terms, index),
            term_counts=np.bincount(terms.indices, minlength=len(index)),
            category_counts=np.bincount(categories.indices, minlength=to_category.shape[1]),
        )

    def look_up(self, queries: Queries, threads: int = 1) -> MemoryScores:
        """Look a batch up."""
        typed = queries.typed.matrix()
        return MemoryScores(
            neighbours=self.examples.search(queries.unit_rows(), NEIGHBOURS, threads),
            terms=top_products(typed, self.gram_terms, ASSOCIATES),
            categories=top_products(typed, self.gram_categories, 40),
            characters=top_products(typed, self.gram_characters, 80),
        )

    def recall(self, queries: Queries, found: MemoryScores) -> tuple[np.ndarray, np.ndarray]:
        """Mentions and the terms that the labels suggest for them."""
        near = found.neighbours
        votes = top_products(revalued(near, near.data**4), self.example_terms, 4)
        mention = np.concatenate([queries.mention[row_of(votes)], row_of(found.terms)])
        return mention, np.concatenate([votes.indices, found.terms.indices])


def _terms(examples: Sequence[Example], count: int) -> csr_matrix:
    rows = np.array([n for n, example in enumerate(examples) for _ in example.terms], np.int64)
    terms = np.array([term for example in examples for term in example.terms], np.int64)
    return indicator(rows, terms, (len(examples), count))


def _shares(causes: csr_matrix, effects: csr_matrix, prior: float, keep: int) -> csr_matrix:
    """For each cause, the share of its rows that have each effect; `prior` discounts rare ones."""
    together = (causes.T @ effects).tocsr()
    seen = np.bincount(causes.indices, minlength=causes.shape[1])
    return strongest(revalued(together, together.data / (seen[row_of(together)] + prior)), keep)

"""Retrieval from the labels: the terms of similar labelled texts, and those of a text's n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored, StoredAs
from rrnorm_core.retrieve.lexical import LexicalIndex, top_products
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import members, power, revalued, row_of, strongest
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.text.ngrams import COLUMNS

NEIGHBOURS, ASSOCIATES = 6, 10
SHARPNESS = 3
"""Shares are summed at this power, so that one telling n-gram outweighs many vague ones."""
_KEYWORDS = 12


@dataclass(frozen=True)
class EditCosts(Stored):
    """What it costs a term to differ from a text, as minus the log of how often labels do so.

    If 左肺炎 and 左下肺炎 are labelled 肺炎, deleting 左 is cheap and deleting 肺 is dear.
    """

    deletion: Annotated[np.ndarray, StoredAs("dropping")]
    """For each n-gram, the cost when the text has it and the term does not."""
    insertion: Annotated[np.ndarray, StoredAs("adding")]
    """The cost when the term has it and the text does not."""
    keywords: Annotated[csr_matrix, StoredAs("hallmarks")]
    """Term by n-gram: the rare n-grams that most of the term's labelled texts have."""

    @classmethod
    def fit(cls, texts: Sequence[str], terms: csr_matrix, index: TermIndex) -> "EditCosts":
        """From texts, and a row of right terms for each."""
        typed = index.domain.ngrams(texts).matrix()
        named = (terms @ index.grams[index.first_form[:-1]]).sign()
        uses = np.bincount(terms.indices, minlength=len(index))
        together = (terms.T @ typed).tocsr()
        share = together.data / (uses[row_of(together)] + 1)
        marks = share**2 * index.weight[together.indices] ** 0.5
        return cls(
            deletion=_costs(typed, (terms @ index.term_grams).sign()),
            insertion=_costs(named, typed),
            keywords=strongest(revalued(together, marks), _KEYWORDS),
        )


def _costs(given: csr_matrix, other: csr_matrix) -> np.ndarray:
    """For each n-gram, minus the log of the probability that a row has it in the first alone."""
    seen = np.bincount(given.indices, minlength=COLUMNS)
    both = np.bincount(given.multiply(other).tocsr().indices, minlength=COLUMNS)
    return -np.log((seen - both + 0.5) / (seen + 1.5)).astype(np.float32)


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
        occurs = members([[texts[example.text]] for example in examples], max(len(texts), 1))
        labels = members([example.terms for example in examples], len(index))
        terms = members([example.terms for example in wholes], len(index))
        grams = index.domain.ngrams([example.text for example in wholes], 3).matrix()
        to_category = members(index.category[:, None].tolist(), index.category.max() + 1)
        categories = (terms @ to_category).sign()
        characters = (terms @ index.characters).sign()
        supplied = characters - characters.multiply(grams)
        return cls(
            examples=LexicalIndex.build(
                index.domain.ngrams([*texts] or [""]).matrix(), index.weight
            ),
            example_terms=_shares(occurs, labels, prior=0.25, keep=8),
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

    def recall(self, queries: Queries, found: MemoryScores) -> np.ndarray:
        """Mentions (first row) and the terms that the labels suggest for them (second row)."""
        near = found.neighbours
        votes = top_products(revalued(near, power(near.data, 4)), self.example_terms, 4)
        mention = np.concatenate([queries.mention[row_of(votes)], row_of(found.terms)])
        return np.stack([mention, np.concatenate([votes.indices, found.terms.indices])])


def _shares(causes: csr_matrix, effects: csr_matrix, prior: float, keep: int) -> csr_matrix:
    """For each cause, the share of its rows that have each effect; `prior` discounts rare ones."""
    together = (causes.T @ effects).tocsr()
    seen = np.bincount(causes.indices, minlength=causes.shape[1])
    return strongest(revalued(together, together.data / (seen[row_of(together)] + prior)), keep)

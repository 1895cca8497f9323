"""What the selector reads: a mention and its candidates, as one sequence of marked tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
from tokenizers import Tokenizer

from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.io.arrays import Stored, StoredAs
from rrnorm_core.neural.tokens import Tokens, tokenize
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve.terms import TermIndex

BRANCHES = ("disease", "site", "operation")
MARKS = 11
TERM_TOKENS = 32
OPENING = 4
"""A token's role in a branch is twice its side, plus one if the other side has it; or this."""
_LETTERS = {kind: kind[0] for kind in BRANCHES}


def kind_letters(length: int, components: Sequence[Component]) -> str:
    """For each character of a text, the first letter of its branch, or a space."""
    letters = [" "] * length
    for part in components:
        letters[part.start : part.end] = _LETTERS.get(part.kind, " ") * (part.end - part.start)
    return "".join(letters)


@dataclass(frozen=True)
class TermInfo(Stored):
    """What the neural stage knows of each term, beside its vector."""

    kinds: list[str]
    """The `kind_letters` of its folded name."""
    uses: Annotated[np.ndarray, StoredAs("lessons")]
    """How many training examples had it."""


@dataclass(frozen=True)
class Listing:
    """The mention, then each candidate. Each of these parts begins with the opening token."""

    ids: np.ndarray
    marks: np.ndarray
    """For each token, flags such as "the other side has it too", which the model need not learn."""
    sizes: list[int]
    by_kind: list[list[list[int]]]
    """For each branch and part, the ids of the tokens of that kind."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def in_candidates(self) -> np.ndarray:
        """Which tokens are not the mention's."""
        return np.arange(len(self)) >= self.sizes[0]


@dataclass(frozen=True)
class Lister:
    """Makes listings."""

    tokenizer: Tokenizer
    index: TermIndex
    info: TermInfo

    def listing(self, mention: Mention, terms: Sequence[int]) -> Listing:
        """The mention with these candidates, in this order."""
        index = self.index
        queries = tokenize(self.tokenizer, [query.text for query in mention.queries])
        names = tokenize(self.tokenizer, [index.names[term] for term in terms])
        text, *phrases = (tokens.ids.tolist() for tokens in queries)
        parts = [tokens.ids[:TERM_TOKENS].tolist() for tokens in names]
        typed, implied = _grams([text]), _grams([text, *phrases])
        marks: list[tuple[int, ...]]
        marks = [(*found, *[False] * (MARKS - 3)) for found in _matched(text, _grams(parts))]
        for place, (term, part) in enumerate(zip(terms, parts, strict=True)):
            group = index.subcategory[term]
            sibling = place > 0 and group > 0 and group == index.subcategory[terms[place - 1]]
            flags = (True, place % 2, index.morphology[term], not index.coded[term], sibling)
            both = zip(_matched(part, typed), _matched(part, implied), strict=True)
            marks += [(*literal, *loose, *flags) for literal, loose in both]
        letters = [kind_letters(len(mention.text), mention.components)]
        letters += [self.info.kinds[term] for term in terms]
        wholes = list(zip([queries[0], *names], letters, strict=True))
        return Listing(
            ids=np.concatenate([text, *parts]),
            marks=np.array(marks, np.float32),
            sizes=[len(part) for part in (text, *parts)],
            by_kind=[[_of_kind(*whole, _LETTERS[kind]) for whole in wholes] for kind in BRANCHES],
        )


def branch_pairs(listings: Sequence[Listing], number: int) -> list[tuple[list[int], list[int]]]:
    """For each candidate, its mention's tokens of one branch's kind, and its own."""
    kinds = (listing.by_kind[number] for listing in listings)
    return [(kind[0], term) for kind in kinds for term in kind[1:]]


def pair_tokens(text: list[int], term: list[int]) -> np.ndarray:
    """What a branch reads of a pair: a row of id, role and place for each token."""
    rows = [(0, OPENING, 0)]
    rows += [(token, int(token in term), at) for at, token in enumerate(text)]
    rows += [(token, 2 + (token in text), at) for at, token in enumerate(term)]
    return np.array(rows, np.int64)


def by_mention(candidates: Candidates, rows: np.ndarray) -> list[np.ndarray]:
    """These rows, as one list for each mention, in the table's order: siblings lie together."""
    rows = rows[np.lexsort((candidates.term[rows], candidates.mention[rows]))]
    return np.split(rows, np.unique(candidates.mention[rows], return_index=True)[1])[1:]


def _grams(parts: Sequence[list[int]]) -> set[object]:
    return {gram for part in parts for gram in (*part[1:], *pairwise(part[1:]))}


def _matched(ids: list[int], known: set[object]) -> list[tuple[bool, bool, bool]]:
    """Whether each token is known: alone, with the one before it, and with the one after it."""
    pairs = [False, *(pair in known for pair in pairwise(ids)), False]
    return [(token in known, pairs[at], pairs[at + 1]) for at, token in enumerate(ids)]


def _of_kind(tokens: Tokens, letters: str, letter: str) -> list[int]:
    ends = zip(tokens.ids[1:].tolist(), tokens.spans[1:, 1].tolist(), strict=True)
    return [token for token, end in ends if letters[end - 1] == letter]

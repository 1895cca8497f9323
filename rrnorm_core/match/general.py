"""The general system's parts: a look-up that forgives spelling, and a choice by context."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from rapidfuzz.distance import DamerauLevenshtein
from rapidfuzz.process import extractOne
from scipy.sparse import csr_matrix

from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.words import SHORTEST_NAME, Words
from rrnorm_core.sparse import members, revalued, row_of

_SENTENCE = re.compile(r"[.?!] |[。；\n]")
_LETTERS_PER_EDIT, _MOST_EDITS = 5, 2
_DAMPING = 0.85


class FuzzyMatcher:
    """Mends the words that a dictionary lacks, and scores its entries by TF-IDF cosine."""

    def __init__(self, dictionary: LevelDictionary) -> None:
        self._dictionary = dictionary
        words = np.array(list(dictionary.vocabulary), object)
        # Of two equally near words the first is taken, so the commonest come first.
        self._words = words[np.argsort(dictionary.weights, kind="stable")].tolist()
        self._mended = lru_cache(maxsize=1 << 14)(self._mend)

    def respell(self, key: str) -> str:
        """The key, with each unknown word changed for the nearest known one."""
        return " ".join(map(self._mended, key.split()))

    def score(self, keys: Sequence[str], entries: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each key, the scores of its entries."""
        rows, vectors = self._dictionary.weigh(keys), self._dictionary.vectors
        return [vectors[own] @ rows[n].toarray()[0] for n, own in enumerate(entries)]

    def _mend(self, word: str) -> str:
        edits = min(len(word) // _LETTERS_PER_EDIT, _MOST_EDITS)
        if word in self._dictionary.vocabulary or not edits or not word.isalpha():
            return word
        near = extractOne(word, self._words, scorer=DamerauLevenshtein.distance, score_cutoff=edits)
        return near[0] if near else word


class ContextChooser:
    """Scores the terms that a name may mean by the text around it.

    `names` has the termbase's names under the plain modifications.
    """

    def __init__(self, names: LevelDictionary, words: Words, together: csr_matrix) -> None:
        self._names, self._words, self._together = names, words, together

    @classmethod
    def learn(
        cls, names: LevelDictionary, words: Words, contexts: Iterable[str], terms: int
    ) -> csr_matrix:
        """For each two terms, how many of these contexts name both unambiguously."""
        chooser = cls(names, words, csr_matrix((terms, terms)))
        named = [[s[0] for s in chooser._named(text) if len(s) == 1] for text in contexts]
        return _co_occurrences(named, terms)

    def scores(self, terms: Sequence[int], context: str) -> np.ndarray:
        """Each term's share of the vector similarity, plus its share of the PageRank."""
        vector = self._names.weigh([self._words.key(context)]).toarray()[0]
        profiles = self._profiles[list(terms)]
        similarity = profiles @ vector / np.sqrt(profiles.power(2) @ np.ones(len(vector)) + 1e-9)
        parts = (similarity, self._rank(terms, context))
        return np.sum([part / max(part.sum(), 1e-9) for part in parts], axis=0)

    @cached_property
    def _profiles(self) -> csr_matrix:
        """For each term, the sum of its names' vectors."""
        owners = members(self._names.rows[:, None].tolist(), self._together.shape[0])
        return owners.T.tocsr() @ self._names.vectors

    def _rank(self, terms: Sequence[int], context: str) -> np.ndarray:
        """PageRank that restarts at the terms which the context names unambiguously."""
        sentences = [list(self._named(sentence)) for sentence in _SENTENCE.split(context)]
        certain = [senses[0] for named in sentences for senses in named if len(senses) == 1]
        local = [[term for senses in named for term in senses] for named in sentences]
        nodes = np.unique([*terms, *(term for named in local for term in named)])
        numbered = [np.searchsorted(nodes, named).tolist() for named in local]
        edges = self._together[nodes][:, nodes] + _co_occurrences(numbered, len(nodes))
        steps = revalued(edges, edges.data / (edges @ np.ones(len(nodes)))[row_of(edges)])
        restart = np.bincount(np.searchsorted(nodes, certain), minlength=len(nodes))
        rank = np.linalg.solve(np.eye(len(nodes)) - _DAMPING * steps.T.toarray(), restart)
        return rank[np.searchsorted(nodes, terms)]

    def _named(self, text: str) -> Iterator[list[int]]:
        """The senses of each name in a text, taking the longest name at each place."""
        words, keys, at = self._words.key(text).split(), self._names.keys, 0
        while at < len(words):
            senses, reached = [], at + 1
            for end in range(at + 1, len(words) + 1):
                key = " ".join(words[at:end])
                place = bisect_left(keys, key)
                if place == len(keys) or not keys[place].startswith(key):
                    break
                if keys[place] == key and (len(key) >= SHORTEST_NAME or not key.isascii()):
                    senses, reached = self._names.rows[self._names.equal(key)].tolist(), end
            if senses:
                yield senses
            at = reached


def _co_occurrences(groups: Sequence[Sequence[int]], size: int) -> csr_matrix:
    has = members(groups, size)
    pairs = (has.T @ has).tocsr()
    pairs.data[pairs.indices == row_of(pairs)] = 0
    pairs.eliminate_zeros()
    return pairs

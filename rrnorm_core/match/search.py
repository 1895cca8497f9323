"""One level's work: modify a phrase, query the dictionary, match, and disambiguate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rrnorm_core.match.config import Level
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.general import FuzzyMatcher
from rrnorm_core.match.store import LevelStore

Answer = tuple[int, ...]
"""The terms for a phrase; none where a label says that there is no concept."""

_TIE = 1e-5
_AGREED = 0.8
"""A text is not ambiguous if this share of its labels agree."""
_BEST_ENTRIES, _RUNNERS_UP = 200, 4


class Phrase(NamedTuple):
    """What a level looks up."""

    text: str
    context: str | None


class Hit(NamedTuple):
    """What a level found."""

    answer: Answer
    score: float
    ambiguous: bool
    runners_up: tuple[int, ...]


class Scorer(Protocol):
    """Compares phrases with the entries of one dictionary."""

    def score(self, keys: Sequence[str], entries: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each key, the scores of its entries, up to 1."""


@dataclass(frozen=True)
class Search:
    """A level, ready to run. With no matcher it matches exactly."""

    level: Level
    store: LevelStore
    dictionary: LevelDictionary
    matcher: Scorer | None

    def find(
        self, phrases: Sequence[Phrase], visible: np.ndarray | None = None
    ) -> list[Hit | None]:
        """A hit for each phrase that the level settles. It sees the `visible` labelled rows."""
        level, store = self.level, self.store
        keys = [self._key(phrase) for phrase in phrases]
        uses = store.labels.uses(visible)
        allowed = {"labelled": visible, "seen": uses > 0, "termbase": None}[level.dictionary]
        distinct = list(dict.fromkeys(keys))
        scored = dict(zip(distinct, self._scored(distinct, allowed), strict=True))
        return [
            self._hit(phrase, *scored[key], uses) for phrase, key in zip(phrases, keys, strict=True)
        ]

    def _key(self, phrase: Phrase) -> str:
        """The phrase's key or, if no entry has that, its words in any order.

        The latter finds "adenovirus pneumonia" for "pneumonia due to adenovirus", and every key
        of a format 2 bundle. The gate holds back a term that says the words the other way round.
        """
        words, modify = self.store.words, self.level.modify
        key = words.key(phrase.text, modify, phrase.context)
        if self.matcher or "word_order" not in modify or len(self.dictionary.equal(key)):
            return key
        ordered = words.key(phrase.text, set(modify) - {"word_order"}, phrase.context)
        return " ".join(sorted(ordered.split()))

    def _scored(
        self, keys: list[str], allowed: np.ndarray | None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each key, the rows of its best entries and their scores, best first."""
        dictionary, every = self.dictionary, self.level.query == "all_words"
        if isinstance(self.matcher, FuzzyMatcher):
            keys = [self.matcher.respell(key) for key in keys]
        entries = [
            dictionary.sharing(k, every) if self.matcher else dictionary.equal(k) for k in keys
        ]
        if allowed is not None:
            entries = [own[allowed[dictionary.rows[own]]] for own in entries]
        if not self.matcher or not keys:
            return [(dictionary.rows[own], np.ones(len(own))) for own in entries]
        scored = []
        for own, scores in zip(entries, self.matcher.score(keys, entries), strict=True):
            best = np.argsort(-scores, kind="stable")[:_BEST_ENTRIES]
            best = best[scores[best] > 0]
            scored.append((dictionary.rows[own[best]], scores[best]))
        return scored

    def _hit(
        self, phrase: Phrase, rows: np.ndarray, scores: np.ndarray, uses: np.ndarray
    ) -> Hit | None:
        level, labels = self.level, self.store.labels
        if not len(rows) or scores[0] < level.min_score:
            return None
        labelled = level.dictionary == "labelled"
        answers = [tuple(labels.answers[row]) if labelled else (row,) for row in rows.tolist()]
        best = int(np.count_nonzero(scores >= scores[0] - _TIE))
        votes = Counter(answers[:best] if labelled else dict.fromkeys(answers[:best], 1))
        answer, most = votes.most_common(1)[0]
        ambiguous = most < _AGREED * votes.total()
        if ambiguous and not level.disambiguation:
            return None
        if ambiguous:
            answer = list(votes)[np.argmax(self._preferences(phrase, votes, uses))]
        others = dict.fromkeys(term for other in answers for term in other if term not in answer)
        return Hit(answer, float(scores[0]), ambiguous, tuple(others)[:_RUNNERS_UP])

    def _preferences(self, phrase: Phrase, votes: Counter[Answer], uses: np.ndarray) -> list[float]:
        """How strongly the level's disambiguation favours each tied answer."""
        terms, store = sorted({term for answer in votes for term in answer}), self.store
        if self.level.disambiguation == "context":
            scores = store.context_chooser.scores(terms, phrase.context or phrase.text)
        elif self.level.disambiguation == "similarity":
            scores = self._other_names(terms, store.words.key(phrase.text, context=phrase.context))
        elif self.level.dictionary == "labelled":
            return list(votes.values())
        else:
            scores = uses[terms]
        return [scores[np.searchsorted(terms, own)].mean() if own else 0.0 for own in votes]

    def _other_names(self, terms: list[int], key: str) -> np.ndarray:
        """Each term's mean similarity to a key, over all its names but the nearest."""
        names = self.store.names
        vector = names.weigh([key]).toarray()[0]
        others = [np.sort(names.vectors[names.rows == term] @ vector)[:-1] for term in terms]
        return np.array([cosines.sum() / max(len(cosines), 1) for cosines in others])

"""Phrase similarity from WordNet and corpus statistics (Li, McLean, Bandar and others, 2006)."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.arrays import Stored

_BY_PATH, _BY_DEPTH = 0.2, 0.45
_RELATED, _SAME_PLACE = 0.2, 0.4
_MEANING = 0.85
"""The share of a score that comes from meaning; the rest comes from word order."""
# A hypernym, an instance's class, and the noun that an adjective pertains to.
_UPWARD = ("@", "@i", "\\")


@dataclass(frozen=True)
class WordNet(Stored):
    """The nouns and adjectives."""

    senses: dict[str, list[str]]
    parents: dict[str, list[str]]

    @classmethod
    def read(cls, folder: Path) -> "WordNet":
        """Read a WordNet 3 database, such as Debian's `/usr/share/wordnet`."""
        senses: dict[str, list[str]] = {}
        parents = {}
        for part, name in (("n", "data.noun"), ("a", "data.adj")):
            if not (folder / name).is_file():
                raise RrnormError(f"{folder} is not a WordNet database: it has no {name}.")
            for line in (folder / name).read_text(encoding="latin-1").splitlines():
                if line[:1].isdigit():
                    offset, _, _, count, *rest = line.partition("|")[0].split()
                    words, links = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
                    for word in words:
                        senses.setdefault(word.lower().partition("(")[0], []).append(part + offset)
                    upward = [at for at in range(0, len(links), 4) if links[at] in _UPWARD]
                    parents[part + offset] = [links[at + 2] + links[at + 1] for at in upward]
        return cls({word: own for word, own in senses.items() if word.isalpha()}, parents)

    def similarity(
        self, left: Sequence[str], right: Sequence[str], rarity: Mapping[str, float]
    ) -> float:
        """From 0 to 1. `rarity` weighs each word; one that it lacks counts as ordinary."""
        joint = list(dict.fromkeys([*left, *right]))
        meanings, orders = [], []
        for words in (left, right):
            meaning, order = [], []
            for word in joint:
                likeness = [self.likeness(word, other) for other in words]
                best = max(likeness)
                place = likeness.index(best)
                weight = rarity.get(word, 5.0) * rarity.get(words[place], 5.0)
                meaning.append(best * weight if best > _RELATED else 0.0)
                order.append(place + 1 if best > _SAME_PLACE else 0)
            meanings.append(meaning)
            orders.append(order)
        product = sum(a * b for a, b in zip(*meanings, strict=True))
        cosine = product / (math.hypot(*meanings[0]) * math.hypot(*meanings[1]))
        disorder = math.dist(*orders) / math.hypot(*map(sum, zip(*orders, strict=True)))
        return _MEANING * cosine + (1 - _MEANING) * (1 - disorder)

    @cached_property
    def likeness(self) -> Callable[[str, str], float]:
        """Two words are alike if a short path joins them at a deep synset."""

        @lru_cache(maxsize=1 << 16)
        def above(word: str) -> dict[str, int]:
            return self._distances(self.senses.get(word, []))

        @lru_cache(maxsize=1 << 16)
        def depth(synset: str) -> float:
            return math.tanh(_BY_DEPTH * max(self._distances([synset]).values()))

        @lru_cache(maxsize=1 << 18)
        def likeness(word: str, other: str) -> float:
            own, others = above(word), above(other)
            joins = own.keys() & others.keys()
            paths = [math.exp(-_BY_PATH * (own[s] + others[s])) * depth(s) for s in joins]
            return 1.0 if word == other else max(paths, default=0.0)

        return likeness

    def _distances(self, synsets: Sequence[str]) -> dict[str, int]:
        """How many steps up each ancestor is."""
        distances, queue = dict.fromkeys(synsets, 0), list(synsets)
        for synset in queue:
            for parent in self.parents.get(synset, ()):
                if parent not in distances:
                    distances[parent] = distances[synset] + 1
                    queue.append(parent)
        return distances

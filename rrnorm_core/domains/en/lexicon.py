"""Other wordings of an English phrase."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rrnorm_core.decompose.query import Query
from rrnorm_core.domains.protocol import Nearest
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.words import Words
from rrnorm_core.text.spans import Span

_MOST_VARIANTS = 12
_PART = "site"
"""The rule that joins each item of a list to the words that the items share."""
_MOST_KEPT = {_PART: 10, "synonym": 3, "broader": 2}
_NAMED = 0.8
"""A part of a list must be this like some name."""
_SEGMENT = re.compile(r"[^;]+")
_WORD = re.compile(r"\S+")


class PhraseLexicon:
    """Rewrites by synonyms, without qualifiers, and by items: "lung and ovarian cancer" has two."""

    def __init__(self, knowledge: Knowledge, nearest: Nearest) -> None:
        words = Words(knowledge)
        self._nearest = nearest
        self._best = lru_cache(maxsize=4096)(self._select)
        self._conjunctions = set(knowledge.words("conjunctions"))
        self._qualifiers = {words.key(word) for word in knowledge.words("qualifiers")}
        self._wordings: dict[str, list[str]] = {}
        for row in knowledge.rows("word_synonyms"):
            group = [words.key(phrase) for phrase in row]
            for phrase in group:
                self._wordings.setdefault(phrase, []).extend(p for p in group if p != phrase)

    def rewrite(self, folded: str) -> list[Query]:
        """Of each rule's phrases, those most like some name."""
        return [
            query._replace(start=query.start + part.start(), end=query.end + part.start())
            for part in _SEGMENT.finditer(folded)
            for query in self._best(part[0])
        ]

    def _select(self, text: str) -> list[Query]:
        offers = list(dict.fromkeys(self._offers(text)))
        likeness = self._nearest([offer.text for offer in offers]) if offers else ()
        best = sorted(zip(likeness, offers, strict=True), key=lambda pair: -pair[0])
        fit = [offer for like, offer in best if offer.source != _PART or like >= _NAMED]
        return [
            offer
            for rule, most in _MOST_KEPT.items()
            for offer in [offer for offer in fit if offer.source == rule][:most]
        ]

    def _offers(self, text: str) -> Iterator[Query]:
        for variant in self._variants(text):
            yield Query(variant, 0, len(text), "synonym")
        core = " ".join(word for word in text.split() if word not in self._qualifiers)
        if core and core != text:
            for variant in (core, *self._variants(core)):
                yield Query(variant, 0, len(text), "broader")
        for part, (start, end) in self._parts(text):
            for variant in (part, *self._variants(part)):
                yield Query(variant, start, end, _PART)

    def _variants(self, text: str) -> list[str]:
        """The phrase with one of its words changed for a synonym, then with two."""
        once = list(self._changed(text))[:_MOST_VARIANTS]
        twice = [again for phrase in once for again in self._changed(phrase) if again != text]
        return list(dict.fromkeys(once + twice))[: 3 * _MOST_VARIANTS]

    def _changed(self, text: str) -> Iterator[str]:
        words = text.split()
        for size in (3, 2, 1):
            for at in range(len(words) - size + 1):
                for synonym in self._wordings.get(" ".join(words[at : at + size]), ()):
                    yield " ".join([*words[:at], synonym, *words[at + size :]])

    def _parts(self, text: str) -> Iterator[tuple[str, Span]]:
        """Each item of a list with the words that it may share, and the span of the item."""
        found = list(_WORD.finditer(text))
        words = [match[0] for match in found]
        joints = [at for at, word in enumerate(words) if word in self._conjunctions]
        if not joints or joints[0] == 0 or joints[-1] == len(words) - 1:
            return
        left, right = words[: joints[0]], words[joints[-1] + 1 :]
        first, last = (0, found[len(left) - 1].end()), (found[joints[-1] + 1].start(), len(text))
        for cut in range(1, len(right) + 1):
            yield " ".join(left + right[cut:]), first
            for match in found[: len(left)] if len(left) > 1 and right[cut:] else ():
                yield " ".join([match[0], *right[cut:]]), match.span()
        for cut in range(len(left)):
            yield " ".join(left[:cut] + right), last

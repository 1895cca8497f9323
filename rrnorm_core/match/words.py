"""Term modifications: from a text to the words under which it is looked up."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Literal, get_args

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.abbreviations import definitions, expand
from rrnorm_core.text.canonical import canonical
from rrnorm_core.text.patterns import any_pattern

Modification = Literal[
    "abbreviations", "lower_case", "lemmas", "generic_names", "stop_words", "word_order"
]
EVERY: tuple[Modification, ...] = get_args(Modification)
PLAIN = tuple(name for name in EVERY if name != "word_order")
"""The modifications that leave a readable phrase."""

SHORTEST_NAME = 4
"""In a context, shorter keys such as "as" and "all" are mostly not the abbreviations they spell."""

# Each Chinese character counts as a word. Signs stay, since they may be all that differs.
_WORD = re.compile(r"[A-Za-z]+|\d+(?:\.\d+)?|[^\W_]|[+<>≤≥]|(?<=\()-(?=\))")
_POSSESSIVE = re.compile(r"(?:['’]|&apos;) ?[sS]\b")
_ACCENT = re.compile(r"[\u0300-\u036f]")


def split_words(text: str, lower: bool = True) -> list[str]:
    """The words of a text, without accents or punctuation."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", canonical(text).text if lower else text)
        text = _ACCENT.sub("", text)
    return _WORD.findall(_POSSESSIVE.sub("", text.lower() if lower else text))


class Replacements:
    """A table whose rows are a standard phrase, then the phrases that it replaces."""

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        self._standard = {
            tuple(split_words(other)): split_words(row[0]) for row in rows for other in row[1:]
        }
        self._first = {phrase[0] for phrase in self._standard if phrase}
        self._longest = max(map(len, self._standard), default=0)

    def __call__(self, words: list[str]) -> list[str]:
        """The words, with the longest phrase at each place replaced."""
        if self._first.isdisjoint(words):
            return words
        replaced: list[str] = []
        at = 0
        while at < len(words):
            phrases = (tuple(words[at : at + size]) for size in range(self._longest, 0, -1))
            phrase = next((p for p in phrases if p in self._standard), (words[at],))
            replaced += self._standard.get(phrase, phrase)
            at += len(phrase)
        return replaced


class Words:
    """The modifications, from a domain's tables."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._abbreviations = Replacements(knowledge.rows("abbreviations"))
        self._lemmas = Replacements(knowledge.rows("lemmas"))
        self._generic_names = Replacements(knowledge.rows("generic_names"))
        self._stop_words = Replacements(["", *row] for row in knowledge.rows("stop_words"))
        self._inflections = [
            (any_pattern(patterns), standard.strip("-"))
            for standard, *patterns in knowledge.rows("inflections")
        ]
        self._trailing = frozenset(knowledge.words("definition_endings"))
        self._uninflected = lru_cache(maxsize=1 << 16)(self._uninflect)
        self._defined = lru_cache(maxsize=64)(definitions)

    def key(
        self, text: str, modify: Collection[Modification] = PLAIN, context: str | None = None
    ) -> str:
        """The modified words, joined by spaces. Modifications apply in the order of `EVERY`."""
        if context and "abbreviations" in modify:
            text = expand(text, self._defined(context, self._trailing))
        words = split_words(text, lower="lower_case" in modify)
        if "abbreviations" in modify:
            words = self._abbreviations(words)
        if "lemmas" in modify:
            words = self._lemmas([self._uninflected(word) for word in words])
        if "generic_names" in modify:
            words = self._generic_names(words)
        if "stop_words" in modify:
            words = self._stop_words(words) or words
        return " ".join(sorted(words) if "word_order" in modify else words)

    def _uninflect(self, word: str) -> str:
        for pattern, standard in self._inflections:
            word = pattern.sub(standard, word)
        return word

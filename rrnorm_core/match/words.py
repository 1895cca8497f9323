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
        pivots = knowledge.rows("pivots")
        self._pivots, self._pivot_names = Replacements(pivots), {row[0] for row in pivots}
        self._pivot_words = {split_words(cell)[0] for row in pivots for cell in row}
        self._trailing = frozenset(knowledge.words("definition_endings"))
        self._uninflected = lru_cache(maxsize=1 << 16)(self._uninflect)
        self._defined = lru_cache(maxsize=64)(definitions)

    def key(
        self, text: str, modify: Collection[Modification] = PLAIN, context: str | None = None
    ) -> str:
        """The modified words, joined by spaces. Modifications apply in the order of `EVERY`.

        `word_order` sorts the words, but none moves across a pivot such as "without".
        """
        words = self._modified(text, modify, context)
        drops = "stop_words" in modify
        if "word_order" in modify and not self._pivot_words.isdisjoint(words):
            parts = self._parts(words, drops)
            return " ".join(
                word for pivot, part in parts for word in (pivot, *sorted(part)) if word
            )
        words = (drops and self._stop_words(words)) or words
        return " ".join(sorted(words) if "word_order" in modify else words)

    def parts(self, text: str) -> list[tuple[str, list[str]]]:
        """The plain words between pivots, each stretch with the pivot before it.

        "Anemia caused by bleeding" is `[("", ["anemia"]), ("due", ["bleeding"])]`.
        """
        return self._parts(self._modified(text, PLAIN, None), drops=True)

    def expand(self, text: str, context: str | None) -> str:
        """The text with the long forms of the abbreviations that its context defines."""
        return expand(text, self._defined(context, self._trailing)) if context else text

    def _parts(self, words: list[str], drops: bool) -> list[tuple[str, list[str]]]:
        parts: list[tuple[str, list[str]]] = [("", [])]
        for word in self._pivots(words):
            if word in self._pivot_names:
                parts.append((word, []))
            else:
                parts[-1][1].append(word)
        return [(pivot, self._stop_words(part) if drops else part) for pivot, part in parts]

    def _modified(
        self, text: str, modify: Collection[Modification], context: str | None
    ) -> list[str]:
        if "abbreviations" in modify:
            text = self.expand(text, context)
        words = split_words(text, lower="lower_case" in modify)
        if "abbreviations" in modify:
            words = self._abbreviations(words)
        if "lemmas" in modify:
            words = self._lemmas([self._uninflected(word) for word in words])
        if "generic_names" in modify:
            words = self._generic_names(words)
        return words

    def _uninflect(self, word: str) -> str:
        for pattern, standard in self._inflections:
            word = pattern.sub(standard, word)
        return word

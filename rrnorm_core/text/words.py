"""Finds the words of a list in a text, in time linear in the text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ahocorasick import Automaton

_IN_WORD = re.compile(r"[A-Za-z](?=[A-Za-z])")
_IN_WORD_OR_NUMBER = re.compile(r"[A-Za-z](?=[A-Za-z])|[0-9](?=[0-9])")
_TWO_IN_A_ROW = re.compile(r"[A-Za-z0-9][A-Za-z0-9]")


class Token(NamedTuple):
    """A listed word, and where it stands in a text."""

    start: int
    end: int
    word: str


class WordFinder:
    """A word never matches inside a Latin word or, unless `in_numbers`, inside a number.

    >>> WordFinder(["胃", "胃窦", "ca"]).longest("胃窦ca,cad")
    [Token(start=0, end=2, word='胃窦'), Token(start=2, end=4, word='ca')]
    """

    def __init__(self, words: Iterable[str], *, in_numbers: bool = False) -> None:
        self._unbroken = _IN_WORD if in_numbers else _IN_WORD_OR_NUMBER
        self._automaton = Automaton()
        for word in words:
            self._automaton.add_word(word, word)
        self._automaton.make_automaton()
        self._is_empty = not len(self._automaton)

    def occurrences(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and word of each, by their ends. They may overlap."""
        if self._is_empty:
            return []
        if not _TWO_IN_A_ROW.search(text):
            return [(at + 1 - len(word), at + 1, word) for at, word in self._automaton.iter(text)]
        inside = {match.end() for match in self._unbroken.finditer(text)}
        return [
            (start, last + 1, word)
            for last, word in self._automaton.iter(text)
            if (start := last + 1 - len(word)) not in inside and last + 1 not in inside
        ]

    def longest(self, text: str) -> list[Token]:
        """Occurrences that do not overlap: the leftmost wins, then the longest."""
        if len(every := self.occurrences(text)) < 2:
            return [Token(*found) for found in every]
        # They come in order of their ends, so the last one from each start is its longest.
        tokens, reached = [], 0
        for found in sorted({found[0]: found for found in every}.values()):
            if found[0] >= reached:
                tokens.append(Token(*found))
                reached = found[1]
        return tokens

    def outermost(self, text: str) -> list[tuple[int, int, str]]:
        """Occurrences that lie inside no other, from the right. They may overlap."""
        kept: list[tuple[int, int, str]] = []
        for found in reversed(self.occurrences(text)):
            if kept and found[1] == kept[-1][1] and found[0] < kept[-1][0]:
                kept[-1] = found
            elif not kept or found[0] < kept[-1][0]:
                kept.append(found)
        return kept

"""Finds the words of a list in a text, in time linear in the text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ahocorasick import Automaton

from rrnorm_core.records import maker

_IN_WORD = re.compile(r"[A-Za-z](?=[A-Za-z])")
_IN_WORD_OR_NUMBER = re.compile(r"[A-Za-z](?=[A-Za-z])|[0-9](?=[0-9])")
_TWO_IN_A_ROW = re.compile(r"[A-Za-z0-9][A-Za-z0-9]")


class Token(NamedTuple):
    """A listed word, and where it stands in a text."""

    start: int
    end: int
    word: str


_token = maker(Token)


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

    def may_occur(self, text: str) -> bool:
        """Whether the text holds a word, if only inside a Latin word or a number."""
        return not self._is_empty and any(self._automaton.iter(text))

    def occurrences(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and word of each, by their ends. They may overlap."""
        if self._is_empty:
            return []
        found = [(at + 1 - len(word), at + 1, word) for at, word in self._automaton.iter(text)]
        if not (found and _TWO_IN_A_ROW.search(text)):
            return found
        inside = {match.end() for match in self._unbroken.finditer(text)}
        return [each for each in found if each[0] not in inside and each[1] not in inside]

    def longest(self, text: str) -> list[Token]:
        """Occurrences that do not overlap: the leftmost wins, then the longest."""
        if len(every := self.occurrences(text)) < 2:
            return [_token(every[0])] if every else []
        tokens: list[Token] = []
        start, reached = -1, 0
        for found in sorted(every):
            if found[0] == start:
                tokens[-1], reached = _token(found), found[1]
            elif found[0] >= reached:
                tokens.append(_token(found))
                start, reached, _ = found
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

"""Rules out most of many regular expressions by the characters that a match must have."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ahocorasick import Automaton

from rrnorm_core.text.canonical import SPACES

_WIDEST_RANGE = 64
_ANY, _EMPTY = "any", ""
"""Among an edge's characters: it may be any character, and the match may have none."""
_parser: Any = re._parser  # type: ignore[attr-defined]


class Traits(NamedTuple):
    """What each match of an expression has. `{""}` stands for anything."""

    first: frozenset[str]
    """The character where it begins, even if it only looks ahead at it."""
    last: frozenset[str]
    needed: frozenset[str]
    """The text holds one of these words."""


_UNKNOWN = frozenset([_EMPTY])


class Sieve:
    r"""Tells which of some expressions may match. Bit n of an answer stands for expression n.

    >>> sieve = Sieve(["[左右]侧?", r"\d期", "复发"])
    >>> bin(sieve.within("左乳癌2期")), bin(sieve.ending("期"))
    ('0b11', '0b10')
    """

    def __init__(self, expressions: Iterable[str]) -> None:
        tables: list[dict[str, int]] = [{_EMPTY: 0} for _ in Traits._fields]
        for number, expression in enumerate(expressions):
            for table, words in zip(tables, traits(expression), strict=True):
                for word in words:
                    table[word] = table.get(word, 0) | 1 << number
        self._first, self._last, needed = tables
        self._always = needed.pop(_EMPTY)
        self._automaton = Automaton()
        for word, bits in (needed or {"\0": 0}).items():
            self._automaton.add_word(word, bits)
        self._automaton.make_automaton()

    def within(self, text: str) -> int:
        """Those that may have a match somewhere in a text."""
        found = self._always
        for _, bits in self._automaton.iter(text):
            found |= bits
        return found

    def starting(self, char: str) -> int:
        """Those whose match may begin with a character."""
        return self._first.get(char, 0) | self._first[_EMPTY]

    def ending(self, char: str) -> int:
        """Those whose match may end with a character."""
        return self._last.get(char, 0) | self._last[_EMPTY]


def numbers(bits: int) -> Iterator[int]:
    """The numbers of the expressions in an answer, in order."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def traits(expression: str) -> Traits:
    """What an expression's own text tells of its matches."""
    if expression.isalnum():
        return Traits(*(frozenset([own]) for own in (expression[0], expression[-1], expression)))
    try:
        parsed = _parser.parse(expression)
    except re.error:  # Whoever compiles it says what is wrong.
        return Traits(_UNKNOWN, _UNKNOWN, _UNKNOWN)
    edges = (_edge(parsed, last) for last in (False, True))
    first, last = (_UNKNOWN if edge & {_ANY, _EMPTY} else frozenset(edge) for edge in edges)
    return Traits(first, last, frozenset(_needed(parsed)))


def _edge(nodes: Any, last: bool) -> set[str]:
    found: set[str] = set()
    for kind, value in reversed(nodes.data) if last else nodes.data:
        own = _edge_of_node(kind.name, value, last)
        found |= own - {_EMPTY}
        if _EMPTY not in own:
            return found
    return found | {_EMPTY}


def _edge_of_node(kind: str, value: Any, last: bool) -> set[str]:
    match kind, value:
        case "LITERAL", _:
            return {chr(value)}
        case "RANGE", (low, high) if high - low < _WIDEST_RANGE:
            return {*map(chr, range(low, high + 1))}
        case "CATEGORY", _parser.CATEGORY_DIGIT:
            return {*"0123456789"}
        case "CATEGORY", _parser.CATEGORY_SPACE:
            return {*SPACES}
        case "IN", _:
            return {char for own, part in value for char in _edge_of_node(own.name, part, last)}
        case "BRANCH", (_, branches):
            return {char for branch in branches for char in _edge(branch, last)}
        case "SUBPATTERN", (_, 0, 0, inner):
            return _edge(inner, last)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, _, inner):
            return _edge(inner, last) | (set() if least else {_EMPTY})
        case "ASSERT", (1, ahead) if not last and _ANY not in (edge := _edge(ahead, last)):
            return edge
        case "AT" | "ASSERT" | "ASSERT_NOT", _:
            return {_EMPTY}
    return {_ANY}


def _needed(nodes: Any) -> set[str]:
    """Of the parts that a match cannot lack, the words of the one that texts hold least often."""
    parts = [{_EMPTY}]
    for kind, run in groupby(nodes.data, lambda node: node[0].name):
        if kind == "LITERAL":
            parts.append({"".join(chr(value) for _, value in run)})
        else:
            parts += (_needed_by_node(kind, value) for _, value in run)
    return min(parts, key=lambda words: sum(0.01 ** len(word) for word in words))


def _needed_by_node(kind: str, value: Any) -> set[str]:
    match kind, value:
        case "IN", _ if _ANY not in (chars := _edge_of_node(kind, value, False)):
            return chars
        case "BRANCH", (_, branches):
            return {word for branch in branches for word in _needed(branch)}
        case ("SUBPATTERN", (_, 0, 0, inner)) | ("ASSERT", (_, inner)):
            return _needed(inner)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, _, inner) if least:
            return _needed(inner)
    return {_EMPTY}

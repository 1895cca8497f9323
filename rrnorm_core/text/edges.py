"""Rules out most of many regular expressions by the character that a match begins or ends with."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_WIDEST_RANGE = 64
_ANY, _EMPTY = "any", ""
"""Among an edge's characters: it may be any character, and the match may have none."""
_parser: Any = re._parser  # type: ignore[attr-defined]


class ByEdge(Generic[T]):
    r"""Items that each have some expressions, by the first character of a match or by the `last`.

    >>> ByEdge({"side": ["[左右]侧?"], "stage": [r"\d期"]}.items(), last=True).at("期")
    ['stage']
    """

    def __init__(self, items: Iterable[tuple[T, Iterable[str]]], *, last: bool = False) -> None:
        edges = {item: _edge("|".join(own), last) for item, own in items}
        self._always = [item for item, edge in edges.items() if edge & {_ANY, _EMPTY}]
        self._by_char: dict[str, list[T]] = {char: [] for edge in edges.values() for char in edge}
        for item, edge in edges.items():
            for char in self._by_char if edge & {_ANY, _EMPTY} else edge:
                self._by_char[char].append(item)

    def at(self, char: str) -> list[T]:
        """The items, in order, that may have a match with this character at its edge."""
        return self._by_char.get(char, self._always)

    def anywhere(self, text: str) -> set[T]:
        """The items that may have a match somewhere in a text."""
        return set(self._always).union(*filter(None, map(self._by_char.get, text)))


@lru_cache(maxsize=1 << 12)
def _edge(expression: str, last: bool) -> frozenset[str]:
    try:
        return frozenset(_of_sequence(_parser.parse(expression), last))
    except re.error:  # Whoever compiles it says what is wrong.
        return frozenset([_ANY])


def _of_sequence(nodes: Any, last: bool) -> set[str]:
    found: set[str] = set()
    for kind, value in reversed(nodes) if last else nodes:
        own = _of_node(kind.name, value, last)
        found |= own - {_EMPTY}
        if _EMPTY not in own:
            return found
    return found | {_EMPTY}


def _of_node(kind: str, value: Any, last: bool) -> set[str]:
    match kind, value:
        case "LITERAL", _:
            return {chr(value)}
        case "RANGE", (low, high) if high - low < _WIDEST_RANGE:
            return {*map(chr, range(low, high + 1))}
        case "CATEGORY", _parser.CATEGORY_DIGIT:
            return {*"0123456789"}
        case "IN", _:
            return {char for own, part in value for char in _of_node(own.name, part, last)}
        case "BRANCH", (_, branches):
            return {char for branch in branches for char in _of_sequence(branch, last)}
        case "SUBPATTERN", (_, 0, 0, inner):
            return _of_sequence(inner, last)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, _, inner):
            return _of_sequence(inner, last) | (set() if least else {_EMPTY})
        case "AT" | "ASSERT" | "ASSERT_NOT", _:
            return {_EMPTY}
    return {_ANY}

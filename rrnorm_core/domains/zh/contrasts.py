"""What a name or a text says on the axes where one word changes the code."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.patterns import scanning
from rrnorm_core.text.words import WordFinder

Values = dict[str, set[str]]
"""The values stated on each axis."""


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of some words; it matches nothing if there are none."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


class Contrasts:
    """The tables `contrasts` and `contrast_rules`, ready to apply to folded text."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._rules: dict[str, list[list[str]]] = defaultdict(list)
        for kind, *cells in knowledge.rows("contrast_rules"):
            self._rules[kind].append(cells)
        self.meanings = _meanings(knowledge.rows("contrasts"))
        self.words = WordFinder(self.meanings, in_numbers=True)
        self._numbers = {word: row[0] for row in self.rows("numeral") for word in row}
        self._scales = {unit: axis for axis, unit in self.rows("scale")}
        number = rf"\d+|{any_of(self._numbers)}"
        self._number = re.compile(rf"(?:(?<![a-z\d])|(?<=[a-z]{{3}})(?=\d))({number})[abc]?(?!\w)")
        scale = rf"(?<!\d)(?:({number})[-~/至])?({number})(?:[abc]\d?)?({any_of(self._scales)})"
        self._scale = scanning(re.compile(scale))
        plain, negator = any_of(self.listed("plain")), any_of(self.listed("negator"))
        self._denial = scanning(re.compile(rf"(?!{plain})(?:{negator})(?=(\w\w))"))

    def rows(self, kind: str) -> list[list[str]]:
        """The rules of one kind."""
        return self._rules.get(kind, [])

    def listed(self, kind: str) -> list[str]:
        """Every cell of the rules of one kind."""
        return [cell for row in self.rows(kind) for cell in row]

    def values(self, text: str) -> Values:
        """The values that a text states."""
        values: Values = {}
        for _, _, word in self.words.outermost(text):
            for axis, value in self.meanings[word]:
                values.setdefault(axis, set()).add(value)
        for *numbers, unit in self._scale.findall(text):
            stated = (self._numbers.get(number, number) for number in numbers if number)
            values.setdefault(self._scales[unit], set()).update(stated)
        return values

    def numbers(self, text: str) -> set[str]:
        """The numbers that end a phrase, since doctors drop the unit: CKD5, 心功能III."""
        return {self._numbers.get(number, number) for number in self._number.findall(text)}

    def denied(self, text: str) -> list[str]:
        """The two characters after each negator."""
        return self._denial.findall(text)

    def opposites(self, name: str) -> list[tuple[str, str, str]]:
        """Axis, phrase and opposite phrase, as 高钾 and 低钾, for each such phrase in a name."""
        return [
            (axis, word + after, other + after)
            for axis, *pair in self.rows("opposite")
            for word, other in (pair, pair[::-1])
            if word in name
            for after in re.findall(rf"{re.escape(word)}(\w)", name)
            if other + after not in name
        ]


def _meanings(rows: list[list[str]]) -> dict[str, set[tuple[str, str]]]:
    """Each word's axes and values. It keeps those of words inside it: 胃窦 is also 胃."""
    own: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for axis, *words in rows:
        for word in filter(None, map(fold, words)):
            own[word].add((axis, words[0]))
    finder = WordFinder(own, in_numbers=True)
    meanings = {}
    for word, stated in own.items():
        axes = {axis for axis, _ in stated}
        inner = [] if "-" in axes else [*finder.outermost(word[1:]), *finder.outermost(word[:-1])]
        inherited = {pair for _, _, part in inner for pair in own[part] if pair[0] not in axes}
        meanings[word] = {pair for pair in stated | inherited if pair[0] != "-"}
    return meanings

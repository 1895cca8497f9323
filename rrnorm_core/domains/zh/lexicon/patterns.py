"""Rewrites by regular expression: grades, weeks of pregnancy, courses of treatment."""

import re
from collections.abc import Iterator

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.sieve import Sieve, numbers

_ROMAN = ("0", "i", "ii", "iii", "iv", "v")
_VALUES = {word: value for words in (_ROMAN, "零一二三四五") for value, word in enumerate(words)}
_NUMERAL = r"(?P<n>(?<![a-z])(?:iv|v|i{1,3})|iv|i{1,3}|\d{1,2}|[一二三四五])"


class Patterns:
    """The rows of `patterns` or `suggestions`, each tried only on a text that holds a cue."""

    def __init__(self, knowledge: Knowledge, table: str = "patterns") -> None:
        rows = (_compile(row, table) for row in knowledge.rows(table))
        self._rows = [(cue, pattern, own) for cues, pattern, own in rows for cue in cues.split("|")]
        self._sieve = Sieve(re.escape(cue) for cue, _, _ in self._rows)

    def find(self, text: str) -> Iterator[tuple[list[str], int, int]]:
        """The spellings and the span of each match."""
        for row in numbers(self._sieve.within(text)):
            _, pattern, templates = self._rows[row]
            for match in pattern.finditer(text):
                if match.end() > match.start():
                    numeral = match.groupdict().get("n") or ""
                    span = match.span(pattern.groupindex.get("span", 0))
                    yield [_fill(t, numeral) for t in templates], *span


def _compile(row: list[str], table: str) -> tuple[str, re.Pattern[str], list[str]]:
    try:
        cue, pattern, *templates = row
        return fold(cue), re.compile(pattern.replace("<n>", _NUMERAL)), [*map(fold, templates)]
    except (ValueError, re.error) as error:
        raise RrnormError(
            f"{table}.tsv: the row for {row[0]} needs a cue, a regular expression and "
            f"spellings ({error})."
        ) from None


def _fill(template: str, numeral: str) -> str:
    if not numeral:
        return template
    value = _VALUES[numeral] if numeral in _VALUES else int(numeral)
    roman = _ROMAN[value] if value < len(_ROMAN) else numeral
    return template.replace("{n}", str(value)).replace("{r}", roman)

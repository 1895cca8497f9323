"""Regular expressions, as the knowledge tables spell them."""

import re
from collections.abc import Iterable

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.sieve import traits

Pattern = re.Pattern[str]
_NOTHING = "(?!)"


def any_pattern(patterns: Iterable[str], template: str = "{}") -> Pattern:
    """One expression for several, set in a template such as `{}$`."""
    joined = "|".join(patterns) or _NOTHING
    try:
        return re.compile(template.format(f"(?:{joined})"))
    except re.error as error:
        near = str(error.pattern)[max((error.pos or 0) - 10, 0) :][:30]
        raise RrnormError(
            f"A knowledge table has a faulty regular expression near '{near}': {error.msg}."
        ) from None


def any_word(words: Iterable[str]) -> Pattern:
    """An expression that matches the longest of some plain words."""
    endings: dict[str, list[str]] = {}
    for word in sorted(words, key=len, reverse=True):
        endings.setdefault(word[:1], []).append(re.escape(word[1:]))
    return any_pattern(f"{re.escape(first)}(?:{'|'.join(own)})" for first, own in endings.items())


def scanning(pattern: Pattern) -> Pattern:
    """The same expression, made to pass quickly over characters that begin no match."""
    first = "".join(sorted(traits(pattern.pattern).first))
    return re.compile(f"(?=[{re.escape(first)}])(?:{pattern.pattern})") if first else pattern


def cells_by_kind(knowledge: Knowledge, table: str) -> dict[str, list[str]]:
    """The cells of a table whose first column is a kind."""
    cells: dict[str, list[str]] = {}
    for kind, *row in knowledge.rows(table):
        cells.setdefault(kind, []).extend(filter(None, row))
    return cells

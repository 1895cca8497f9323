"""The spellings that a table's name stands for."""

import re
from functools import lru_cache

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.patterns import Pattern, any_pattern, cells_by_kind, scanning

_SQUARE = re.compile(r"\[([^\[\]]+)\]")
_SQUARE_TO_FIRST_CLOSE = re.compile(r"\[[^\]]*\]")
_ROUND = re.compile(r"\(([^()]+)\)")


@lru_cache(maxsize=4)
def _patterns(knowledge: Knowledge) -> tuple[Pattern, Pattern, Pattern]:
    cells = cells_by_kind(knowledge, "name_fillers")
    return (
        scanning(any_pattern(cells.get("filler", ()), ",?{}")),
        any_pattern(cells.get("optional", ()), r"\({}\)|\([^()]+\)(?=[^(,])"),
        any_pattern(cells.get("synonym", ()), "{}$"),
    )


def name_forms(name: str, knowledge: Knowledge) -> list[str]:
    """Folded spellings of one term, `fold(name)` first.

    ICD puts words that may be left out in round brackets, and synonyms in square ones.
    """
    filler, optional, synonym = _patterns(knowledge)
    folded = fold(name)
    plain = filler.sub("", folded).strip(",")
    forms = [plain]
    if "(" in plain or "[" in plain:
        for form in _synonyms(plain, synonym):
            forms += [form, _ROUND.sub(r"\1", form), optional.sub("", form)]
    return list(dict.fromkeys([folded, *(form for form in forms if len(form) > 1)]))


def plain_name(name: str, knowledge: Knowledge) -> str:
    """The folded name without fillers and square brackets: the words to build other names from."""
    filler, _, _ = _patterns(knowledge)
    return _SQUARE.sub("", filler.sub("", fold(name))).strip(",")


def without_synonyms(name: str) -> str:
    """The name without what its square brackets hold: 脑卒中[中风] gives 脑卒中."""
    return _SQUARE_TO_FIRST_CLOSE.sub("", name)


def _synonyms(name: str, synonym: Pattern) -> list[str]:
    """The name without its square brackets, and with each in place of the words before it."""
    forms = [_SQUARE.sub("", name)]
    for match in _SQUARE.finditer(name):
        before, after = _SQUARE.sub("", name[: match.start()]), _SQUARE.sub("", name[match.end() :])
        word = match[1]
        if not after:
            forms += [word] if synonym.search(word) else []
        elif len(word) in (1, len(before)):
            forms.append(before[: -len(word)] + word + after)
    return forms

"""The spellings that a table's name stands for."""

import re
from functools import lru_cache

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold

_SQUARE = re.compile(r"\[([^\[\]]+)\]")
_ROUND = re.compile(r"\(([^()]+)\)")


@lru_cache(maxsize=4)
def _fillers(knowledge: Knowledge) -> re.Pattern[str]:
    words = sorted(map(fold, knowledge.words("name_fillers")), key=len, reverse=True)
    return re.compile(f",?(?:{'|'.join(map(re.escape, words))})" if words else "(?!)")


def name_forms(name: str, knowledge: Knowledge) -> list[str]:
    """Folded spellings of one term, `fold(name)` first.

    ICD puts words that may be left out in round brackets, and synonyms in square ones.
    """
    folded = fold(name)
    plain = _fillers(knowledge).sub("", folded).strip(",")
    forms = [folded, plain]
    if "(" in plain or "[" in plain:
        for form in _synonyms(plain):
            forms += [form, _ROUND.sub(r"\1", form), _ROUND.sub("", form)]
    return list(dict.fromkeys([folded, *(form for form in forms if len(form) > 1)]))


def _synonyms(name: str) -> list[str]:
    """The name without its square brackets, and with each in place of the words before it."""
    forms = [_SQUARE.sub("", name)]
    for match in _SQUARE.finditer(name):
        before, after = _SQUARE.sub("", name[: match.start()]), _SQUARE.sub("", name[match.end() :])
        if not after:
            forms.append(match[1])
    return forms

"""Abbreviations that a context defines, as in "Wilson disease (WD)".

Letters are aligned as Schwartz and Hearst (2003) describe, from the end of the long form.
"""

import re
from collections.abc import Container

_DEFINITION = re.compile(
    r"[(\[](?:[^();]{1,60};(?= [A-Z][A-Z\d-]{2,9}\)))? ?"  # (Krabbe disease; GLD)
    r"([^\W_][\w/-]{1,11}(?: [A-Z\d]{1,3})?(?= ?[)\];,])|[A-Z]{3,9}(?= (?:type|\()))"
)
_GLOSS = re.compile(r"\b([A-Z][A-Z\d-]{1,9}) \( ?([^(),;]{6,100}?) ?[),;]")
_STOP = re.compile(r"[.;:,(\[] |[(\[。；：，]")
_WORD = re.compile(r"[^\s/-]+")
_REACH = 160
_NESTING = 2


def definitions(context: str, trailing: Container[str] = ()) -> dict[str, str]:
    """The long form of each abbreviation, by its first definition.

    Either may be in brackets.
    A `trailing` word is dropped from the end of a long form, as in "choroideremia gene (CHM)".
    """
    found: dict[str, str] = {}
    for match in _DEFINITION.finditer(context):
        short = match[1]
        if short.lower() == short or short in found:
            continue
        before = _STOP.split(context[max(match.start() - _REACH, 0) : match.start()])[-1]
        before = before.rstrip(" \"'")
        head, _, last = before.rpartition(" ")
        ends = [head, before] if last.lower() in trailing else [before]
        if long := next(filter(None, (_long_form(short, end) for end in ends)), None):
            found[short] = long
            if short[-1] == "s":
                found.setdefault(short[:-1], long)
    for short, inside in _GLOSS.findall(context):
        if short not in found and _long_form(short, inside) == inside:
            found[short] = inside
    return found


def expand(text: str, defined: dict[str, str]) -> str:
    """The text with long forms in place of abbreviations; one that only repeats is dropped."""
    for _ in range(_NESTING):
        used = sorted((short for short in defined if short in text), key=len, reverse=True)
        if not used:
            break
        shorts = "|".join(map(re.escape, used))
        text = re.sub(rf"(?<=\S) ?\( ?(?:{shorts}) ?(?:\)|$)", "", text)
        text = re.sub(
            rf"(?<![A-Za-z\d])({shorts})s?(?![A-Za-z\d])", lambda found: defined[found[1]], text
        )
    return text


def _long_form(short: str, before: str) -> str | None:
    letters = [letter for letter in short.removesuffix("s").lower() if letter.isalnum()]
    starts = [word.start() for word in _WORD.finditer(before)]
    starts = starts[-min(len(letters) + 5, 2 * len(letters) + 1) :]
    if len(letters) < 2 or not starts:
        return None
    # Initials may be in any order, since some come from Latin: myotonic dystrophy (DM).
    initials = starts[-len(letters) :]
    if sorted(before[at].lower() for at in initials) == sorted(letters):
        return before[initials[0] :]
    at = len(before)
    for place in reversed(range(len(letters))):
        places = range(starts[0], at) if place else [start for start in starts if start < at]
        at = next((n for n in reversed(places) if before[n].lower() == letters[place]), -1)
        if at < 0:
            return None
    return None if short in before[at:].split() else before[at:]

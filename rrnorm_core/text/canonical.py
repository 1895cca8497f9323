"""One spelling for each character, with a map back to the original text."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from rrnorm_core.records import record

SPACES = "".join(filter(str.isspace, map(chr, range(ord("\u3000") + 1))))
"""What Python strips, and what `\\s` matches. The last is the ideographic space."""
_SPECIAL = {
    **dict.fromkeys("\n\r\v\f\x01\x02\x03\x04\x1c\x1d\x1e\x1f\x85\u2028\u2029", "\n"),
    "\t": " ",
    **dict.fromkeys('\\＼"＂“”„「」『』\ufffd', ""),
    **dict.fromkeys("‘’`´′", "'"),
    **dict.fromkeys("‐‑‒–—―−─", "-"),
    **dict.fromkeys("º˚", "°"),
    **dict.fromkeys("【〔〖", "["),
    **dict.fromkeys("】〕〗", "]"),
    "〜": "~",
    "痺": "痹",
}
_LOOSE_SPACE = re.compile(r"(?<![a-z0-9])[ \n]|[ \n](?![ \n]*[a-z0-9])")


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def _respell(char: str) -> str:
    if char in _SPECIAL:
        return _SPECIAL[char]
    category = unicodedata.category(char)
    if category in ("Cc", "Cf", "Cs") or "\ufe00" <= char <= "\ufe0f":
        return ""
    # A circled number is a list marker: as a digit it would turn ②2型 into 22型.
    if category == "No" and "CIRCLED" in unicodedata.name(char, ""):
        return chr(ord("①") + min(max(int(unicodedata.numeric(char)), 1), 20) - 1)
    plain = unicodedata.normalize("NFKC", char).lower()
    if unicodedata.name(plain[0], "").startswith("CJK UNIFIED"):
        for _ in range(2):  # A few variants simplify to a character that simplifies again.
            plain = _simplifier().convert(plain)
    return "".join(_SPECIAL.get(part, part) for part in plain)


class _Spellings(dict[int, str]):
    """A table for `str.translate` that learns each character when it first meets it."""

    def __init__(self) -> None:
        self.dropped: set[str] = set()
        """The characters met so far that are spelt as nothing."""

    def __missing__(self, point: int) -> str:
        if not (spelling := _respell(chr(point))):
            self.dropped.add(chr(point))
        self[point] = spelling
        return spelling


_SPELLINGS = _Spellings()


@record
class Canonical:
    """A respelt text."""

    text: str
    offsets: Sequence[int]
    """The original index of each character."""

    def __getitem__(self, part: slice) -> "Canonical":
        return Canonical(self.text[part], self.offsets[part])

    def __add__(self, other: "Canonical") -> "Canonical":
        return Canonical(self.text + other.text, (*self.offsets, *other.offsets))

    def without(self, pattern: re.Pattern[str]) -> "Canonical":
        """The text with every match of a pattern removed."""
        kept: list[int] = []
        position = 0
        for match in pattern.finditer(self.text):
            kept += range(position, match.start())
            position = match.end()
        if not position:
            return self
        kept += range(position, len(self.text))
        return Canonical("".join(self.text[i] for i in kept), tuple(self.offsets[i] for i in kept))

    def folded(self) -> "Canonical":
        """The comparison form: see `fold`."""
        if " " not in self.text and "\n" not in self.text:
            return self
        tight = self.without(_LOOSE_SPACE)
        return Canonical(tight.text.replace("\n", " "), tight.offsets)


def canonical(text: str) -> Canonical:
    """Simplified, half-width and lower case, with spaces, line breaks and list markers kept."""
    spelt = text.translate(_SPELLINGS)
    if spelt == text or (len(spelt) == len(text) and _SPELLINGS.dropped.isdisjoint(text)):
        return Canonical(spelt, tuple(range(len(text))))
    offsets = tuple(i for i, char in enumerate(text) for _ in _SPELLINGS[ord(char)])
    return Canonical(spelt, offsets)


def fold(text: str) -> str:
    """The form in which texts and names are compared: spaces stay only between Latin words."""
    spelt = text.translate(_SPELLINGS)
    if " " in spelt or "\n" in spelt:
        return _LOOSE_SPACE.sub("", spelt).replace("\n", " ")
    return text if spelt == text else spelt  # A table that is folded already is then held once.

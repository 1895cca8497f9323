"""Mends one character that a pinyin keyboard got wrong."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.results import Method

_FILE = "homophones.json"
_SHORTEST, _LONGEST = 2, 20
# Much of China types zh, ch, sh and -ng as z, c, s and -n.
_BLURRED = re.compile(r"(?<=[zcs])h|(?<=[ie]n)g")


def _pairs(text: str) -> list[str]:
    return [text[i : i + 2] for i in range(len(text) - 1)]


def _groups(used: set[str]) -> list[list[str]]:
    """For each syllable, the characters that sound so, and those of them that names use."""
    from pypinyin.contrib.tone_convert import to_normal
    from pypinyin.pinyin_dict import pinyin_dict

    by_reading: dict[str, list[str]] = {}
    for point in range(ord("一"), ord("龥") + 1):
        if point in pinyin_dict:
            by_reading.setdefault(pinyin_dict[point].split(",")[0], []).append(chr(point))
    by_sound: dict[str, list[str]] = {}
    for reading, chars in by_reading.items():
        by_sound.setdefault(_BLURRED.sub("", to_normal(reading)), []).extend(chars)
    return [
        ["".join(chars), "".join(char for char in chars if char in used)]
        for chars in by_sound.values()
        if used.intersection(chars)
    ]


class Homophones:
    """Finds the name that a text would be, but for one character of the same sound.

    A slip shows as a pair of neighbouring characters that no name has.
    """

    def __init__(
        self, groups: list[list[str]], pairs: list[str], index: NameIndex, sites: set[str]
    ) -> None:
        self._groups = groups
        self._alike = {char: used for chars, used in groups for char in chars}
        self._pairs = set(pairs)
        self._index = index
        self._sites = sites

    @classmethod
    def build(cls, words: Iterable[str], index: NameIndex, sites: set[str]) -> "Homophones":
        """Learn from the words that are spelt rightly."""
        pairs = list({pair for word in words for pair in _pairs(word)})
        return cls(_groups(set("".join(pairs))), pairs, index, sites)

    def save(self, folder: Path) -> None:
        """Write what was learnt, so that loading needs no pinyin dictionary."""
        values = {"groups": self._groups, "pairs": sorted(self._pairs)}
        (folder / _FILE).write_text(json.dumps(values, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, index: NameIndex, sites: set[str]) -> "Homophones":
        """Read what `save` wrote."""
        return cls(**json.loads((folder / _FILE).read_bytes()), index=index, sites=sites)

    def find(self, text: str) -> Found | None:
        """The one name that fits. It is trusted only if the slip made no medical word."""
        if not _SHORTEST <= len(text) <= _LONGEST:
            return None
        odd = [i for i, pair in enumerate(_pairs(text)) if pair not in self._pairs]
        if not odd or odd[-1] - odd[0] > 1:
            return None
        mended = [
            (place, other, found)
            for place in range(odd[-1], odd[0] + 2)
            for other in self._alike.get(text[place], "")
            if self._fits(text, place, other)
            and (found := self._index.find(text[:place] + other + text[place + 1 :]))
        ]
        if len({found.terms[0][0] for _, _, found in mended}) != 1:
            return None
        place, other, found = mended[0]
        if {text[place], other} <= self._sites:
            return None
        makes_no_word = len(odd) == 2 or place in (0, len(text) - 1)
        # One right character is too little to be sure of.
        return Found(
            found.terms, Method.HOMOPHONE, found.trusted and makes_no_word and len(text) > 2
        )

    def _fits(self, text: str, place: int, char: str) -> bool:
        return (place == 0 or text[place - 1] + char in self._pairs) and (
            place == len(text) - 1 or char + text[place + 1] in self._pairs
        )

"""Mends one character that a pinyin keyboard got wrong."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from rrnorm_core.levels.index import Found, NameIndex

_FILE = "homophones.txt"
_SHORTEST, _LONGEST = 3, 20


def _groups(keys: Iterable[str]) -> list[tuple[str, str]]:
    """For each syllable, the characters that sound so, and those of them that names use."""
    from pypinyin.contrib.tone_convert import to_normal
    from pypinyin.pinyin_dict import pinyin_dict

    used = set("".join(keys))
    by_reading: dict[str, list[str]] = {}
    for point in range(ord("一"), ord("龥") + 1):
        for reading in pinyin_dict.get(point, "").split(",")[:1]:
            by_reading.setdefault(reading, []).append(chr(point))
    by_sound: dict[str, list[str]] = {}
    for reading, chars in by_reading.items():
        by_sound.setdefault(to_normal(reading), []).extend(chars)
    return [
        ("".join(chars), "".join(char for char in chars if char in used))
        for sound, chars in by_sound.items()
        if sound and used.intersection(chars)
    ]


class Homophones:
    """Finds the name that a text would be, but for one character of the same sound."""

    def __init__(self, groups: list[tuple[str, str]], index: NameIndex, sites: set[str]) -> None:
        self._groups = groups
        self._alike = {char: used for chars, used in groups for char in chars}
        self._index = index
        self._sites = sites

    @classmethod
    def build(cls, index: NameIndex, sites: set[str]) -> "Homophones":
        """Group the characters by sound."""
        return cls(_groups(index.keys), index, sites)

    def save(self, folder: Path) -> None:
        """Write the groups, so that loading needs no pinyin dictionary."""
        lines = "".join(f"{chars} {used}\n" for chars, used in self._groups)
        (folder / _FILE).write_text(lines, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, index: NameIndex, sites: set[str]) -> "Homophones":
        """Read what `save` wrote."""
        words = (folder / _FILE).read_text(encoding="utf-8").split()
        return cls(list(zip(words[::2], words[1::2], strict=True)), index, sites)

    def find(self, text: str) -> Found | None:
        """The one name that fits. It is trusted only if the slip made no medical word."""
        key = self._index.key(text)
        if not _SHORTEST <= len(key) <= _LONGEST:
            return None
        has_key = self._index.has_key
        mended = [
            (place, candidate)
            for place, char in enumerate(key)
            for other in self._alike.get(char, "")
            if has_key(candidate := key[:place] + other + key[place + 1 :])
        ]
        found = [self._index.find(candidate) for _, candidate in mended]
        if len({each.terms[0][0] for each in found if each}) != 1 or not found[0]:
            return None
        place, candidate = mended[0]
        if key[place] in self._sites and candidate[place] in self._sites:
            return None
        pairs = [
            key[start : start + 2] for start in (place - 1, place) if 0 <= start < len(key) - 1
        ]
        real = [pair in self._names for pair in pairs]
        if all(real) or (any(real) and len(key) == _SHORTEST):
            return None
        return Found(found[0].terms, "homophone", found[0].trusted and not any(real))

    @cached_property
    def _names(self) -> str:
        return "\n".join(self._index.keys)

"""Mends one slip in a name: a homophone, a look-alike, two characters swapped or one left out."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.results import Method
from rrnorm_core.text.substrings import code_points

_FILE = "homophones.json"
_SHORTEST, _LONGEST = 2, 20
_LONG = 4
"""A shorter text is one slip away from too many names for anything but sound to tell."""
# Much of China types zh, ch, sh and -ng as z, c, s and -n.
_BLURRED = re.compile(r"(?<=[zcs])h|(?<=[ie]n)g")


def _neighbours(pairs: str, step: int) -> dict[str, str]:
    """For each character of some joined pairs, those that follow it, or with -1 precede it."""
    points = code_points([pairs[::step]])[:-1]
    order = np.argsort(points[::2], kind="stable")
    own, starts = np.unique(points[::2][order], return_index=True)
    others = points[1::2][order].astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    spans = pairwise([*starts.tolist(), len(others)])
    return {chr(char): others[a:b] for char, (a, b) in zip(own.tolist(), spans, strict=True)}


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
    """Finds the name that a text would be, but for one slip: 克罗恩病 for 克罗思病.

    A slip shows as a pair of neighbouring characters that no name has.
    """

    def __init__(
        self,
        groups: list[list[str]],
        pairs: list[str],
        index: NameIndex,
        sites: set[str],
        looks: Iterable[str] = (),
    ) -> None:
        self._groups, self._looks = groups, list(looks)
        self._alike = {char: used for chars, used in groups for char in chars}
        self._pairs = "".join(pairs)
        self._index = index
        self._sites = sites

    @classmethod
    def build(
        cls, words: Iterable[str], index: NameIndex, sites: set[str], looks: Iterable[str]
    ) -> "Homophones":
        """Learn from the words that are spelt rightly. Each of `looks` is some look-alikes."""
        pairs = sorted({word[at : at + 2] for word in words for at in range(len(word) - 1)})
        return cls(_groups(set("".join(pairs))), pairs, index, sites, looks)

    def save(self, folder: Path) -> None:
        """Write what was learnt, so that loading needs no pinyin dictionary."""
        pairs = [self._pairs[at : at + 2] for at in range(0, len(self._pairs), 2)]
        values = {"groups": self._groups, "pairs": pairs, "looks": self._looks}
        (folder / _FILE).write_text(json.dumps(values, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, index: NameIndex, sites: set[str]) -> "Homophones":
        """Read what `save` wrote."""
        return cls(**json.loads((folder / _FILE).read_bytes()), index=index, sites=sites)

    def find(self, text: str) -> Found | None:
        """The one name that fits. It is trusted only if the slip made no medical word."""
        if not _SHORTEST <= len(text) <= _LONGEST:
            return None
        odd, after = list[int](), self._after
        for at, char in enumerate(text[1:]):
            if char not in after.get(text[at], ""):
                if odd and at - odd[0] > 2:
                    return None
                odd.append(at)
        if not odd or not self._index.begins(text[: max(odd[0] - 1, 0)]):
            return None
        mended = [
            (place, other, found)
            for place in range(odd[-1], odd[0] + 2)
            for other in self._fitting(text, place)
            if (found := self._index.find(text[:place] + other + text[place + 1 :]))
        ]
        if not mended and len(text) >= _LONG and not text.isascii():
            return self._misplaced(text, odd)
        if len({found.terms[0][0] for _, _, found in mended}) != 1:
            return None
        place, other, found = mended[0]
        if all(not self._sites.isdisjoint((char, char + "部")) for char in (text[place], other)):
            return None
        misread = other in self._look_alike.get(text[place], "") and len(text) >= _LONG
        makes_no_word = len(odd) == 2 or place in (0, len(text) - 1) or misread
        # One right character is too little to be sure of.
        return Found(
            found.terms, Method.HOMOPHONE, found.trusted and makes_no_word and len(text) > 2
        )

    def _meant(self, text: str, place: int) -> str:
        """The characters that sound like one and, in a long text, those that look like it."""
        char = text[place]
        looks = self._look_alike.get(char, "") if len(text) >= _LONG else ""
        return self._alike.get(char, "") + looks

    def _misplaced(self, text: str, odd: list[int]) -> Found | None:
        """The one name with two characters swapped back, or one more. A coder must confirm it.

        Order and omission can carry meaning, as a wrong key seldom does. A missing 伴 or 性 cannot.
        """
        names = [(n, found) for n in self._rearranged(text, odd) if (found := self._index.find(n))]
        if len({found.terms[0][0] for _, found in names}) != 1:
            return None
        joined = {text[: odd[0] + 1] + joint + text[odd[0] + 1 :] for joint in "伴性"}
        trusted = any(found.trusted and name in joined for name, found in names)
        return Found(names[0][1].terms, Method.HOMOPHONE, trusted)

    def _rearranged(self, text: str, odd: list[int]) -> Iterator[str]:
        for at in range(max(odd[-1] - 1, 0), min(odd[0] + 2, len(text) - 1)):
            if text[at] in self._after.get(text[at + 1], ""):
                yield text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        if len(odd) == 1 and self._index.begins(text[: odd[0] + 1]):
            head, tail = text[: odd[0] + 1], text[odd[0] + 1 :]
            few, many = sorted(
                (self._after.get(head[-1], ""), self._before.get(tail[0], "")), key=len
            )
            between = filter(many.__contains__, few)
            yield from (head + char + tail for char in between)

    @cached_property
    def _look_alike(self) -> dict[str, str]:
        alike: dict[str, str] = {}
        for chars in self._looks:
            alike |= {char: alike.get(char, "") + chars.replace(char, "") for char in chars}
        return alike

    @cached_property
    def _after(self) -> dict[str, str]:
        """For each character, those that follow it in some name."""
        return _neighbours(self._pairs, 1)

    @cached_property
    def _before(self) -> dict[str, str]:
        return _neighbours(self._pairs, -1)

    def _fitting(self, text: str, place: int) -> Iterable[str]:
        """The characters that may be meant there, and that names have beside its neighbours."""
        chars: Iterable[str] = self._meant(text, place)
        if place:
            chars = filter(self._after.get(text[place - 1], "").__contains__, chars)
        if place + 1 < len(text):
            chars = filter(self._before.get(text[place + 1], "").__contains__, chars)
        return chars

"""Looks up the names of a termbase, their forms and their aliases."""

import json
import re
from bisect import bisect_left
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.records import record
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import category, is_morphology
from rrnorm_core.termbase.equivalents import is_heading
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import name_forms, plain_name
from rrnorm_core.text.patterns import any_word
from rrnorm_core.text.substrings import code_points
from rrnorm_core.text.tables import alias_groups
from rrnorm_core.text.words import WordFinder

_FORMAT = 1
_FILE = "names.json"
_NAME, _LOCAL_ALIAS, _FORM, _ALIAS = range(4)
_METHODS = (Method.EXACT, Method.ALIAS, Method.EXACT, Method.ALIAS)
_NUMBERS = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"} | dict(
    zip("一二三四五", "12345", strict=True)
)
_GRADE = re.compile(r"(?<![a-z])(?:i{1,3}|iv|v)(?=[型级期度°])|[一二三四五](?=[型级期度])")
_SILENT = re.compile(r"[()\[\]'·的 ]|(?<=[^\W\d])-(?=[^\W\d])|(?<!\d),(?=伴|不伴)")
_MARKED = re.compile(r"[()\[\]'·的 ,\-型级期度°]")
"""Neither `_GRADE` nor `_SILENT` matches a text that has none of these."""
_LAST_CHARACTER = "\U0010ffff"


def arabic(numeral: str) -> str:
    """`3` for `iii` and for 三. Any other word stays as it is."""
    return _NUMBERS.get(numeral, numeral)


@record
class Found:
    """What a sure level found: for each thing, its equivalent terms, best first."""

    terms: tuple[tuple[int, ...], ...]
    method: Method
    trusted: bool = True


def _spellings(knowledge: Knowledge) -> dict[str, str]:
    """Each spelling to change, and each word to shield because such a spelling lies inside it."""
    rows = [[fold(word) for word in row if word] for row in knowledge.rows("spellings")]
    changes = {word: row[0] for row in rows for word in row[1:]}
    return changes | {row[0]: row[0] for row in rows if any(word in row[0] for word in changes)}


class NameIndex:
    """Terms by key: a folded text in which spellings that mean the same are made one."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self.termbase = termbase
        self._knowledge = knowledge
        self._spellings = _spellings(knowledge)
        self._spelling = any_word(self._spellings)
        self._may_respell = WordFinder(self._spellings).may_occur
        self._plain_name = lru_cache(maxsize=1 << 12)(plain_name)
        self._entries: dict[str, list[int]] = {}
        """For each key, in order, the level that gave it and then its terms."""

    @classmethod
    def build(cls, termbase: Termbase, knowledge: Knowledge, aliases: bool = True) -> "NameIndex":
        """Index every name. A key belongs to the first level that gives it."""
        index = cls(termbase, knowledge)
        forms = [name_forms(name, knowledge) for name in termbase.names]
        for term, spellings in enumerate(forms):
            index._add(spellings[0], _NAME, term)
        for alias, term in termbase.aliases.items():
            index._add(fold(alias), _LOCAL_ALIAS, term)
        for term, spellings in enumerate(forms):
            for form in spellings[1:]:
                index._add(form, _FORM, term)
        for entry in index._entries.values():
            entry[1:] = sorted(entry[1:], key=index._vagueness)
        groups = alias_groups(knowledge) if aliases else []
        meant = [index._add_group([*map(index.key, group.names)]) for group in groups]
        for group, terms in zip(groups, meant, strict=True):
            for alias in group.one_way if terms else ():
                index._entries.setdefault(index.key(alias), [_ALIAS, *terms])
        index._entries = dict(sorted(index._entries.items()))
        return index

    def save(self, folder: Path) -> None:
        """Write the keys."""
        values = {"format": _FORMAT, "entries": self._entries}
        text = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
        (folder / _FILE).write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, termbase: Termbase, knowledge: Knowledge) -> "NameIndex":
        """Read what `save` wrote."""
        values = json.loads((folder / _FILE).read_bytes())
        if values.get("format") != _FORMAT:
            raise RrnormError(f"{folder / _FILE} is in another format. Build the bundle again.")
        index = cls(termbase, knowledge)
        index._entries = values["entries"]
        return index

    def key(self, text: str) -> str:
        """The key of a folded text."""
        if _MARKED.search(text):
            text = _GRADE.sub(lambda match: _NUMBERS[match[0]], _SILENT.sub("", text))
            text = text.replace("°", "度")
        if not self._may_respell(text):
            return text
        once = self._spelling.sub(self._respell, text)
        # One change can open the way to another: t2dm伴肾病, 2型糖尿病伴肾病, 2型糖尿病肾病.
        return once if once == text else self._spelling.sub(self._respell, once)

    def find(self, text: str) -> Found | None:
        """The terms for a folded text. One spelt just so stands alone, unless it is a heading."""
        entry = self._entries.get(self.key(text))
        if entry is None:
            return None
        terms = entry[1:]
        if len(terms) == 1:
            return Found((tuple(terms),), _METHODS[entry[0]])
        same = [t for t in terms if fold(self.termbase.names[t]) == text]
        if same and (entry[0] != _ALIAS or self._vagueness(same[0]) <= self._vagueness(terms[0])):
            return Found((tuple(same),), Method.EXACT)
        rivals = [t for t in terms[1:] if self._vagueness(t) == self._vagueness(terms[0])]
        agreed = entry[0] == _ALIAS or not rivals or self.agree([terms[0], *rivals])
        return Found((tuple(terms),), _METHODS[entry[0]], agreed)

    def codes(self, found: Found) -> list[str]:
        """The codes of the best term of the first thing found."""
        return self.termbase.codes[found.terms[0][0]]

    def name(self, found: Found) -> str:
        """The plain name of that term."""
        return self._plain_name(self.termbase.names[found.terms[0][0]], self._knowledge)

    def is_morphology(self, found: Found) -> bool:
        """Whether that term is a tumour's histology, with no site."""
        codes = self.codes(found)
        return bool(codes) and all(map(is_morphology, codes))

    def agree(self, terms: list[int]) -> bool:
        """Whether each term that has a code shares a category with the first."""
        categories = [set(map(category, self.termbase.codes[term])) for term in terms]
        return all(not other or other & categories[0] for other in categories)

    def endings(self, text: str) -> list[str]:
        """What follows this text in the keys that begin with it."""
        key = self.key(text)
        first = bisect_left(self.keys, key)
        last = bisect_left(self.keys, key + _LAST_CHARACTER, first)
        return [other[len(key) :] for other in self.keys[first:last]]

    def reach(self, text: str) -> int:
        """A length that no name at the start of the text exceeds."""
        key = self.key(text)
        at = bisect_left(self.keys, key)
        shared = 0
        for other in self.keys[max(at - 1, 0) : at + 1]:
            while shared < len(key) and other.startswith(key[: shared + 1]):
                shared += 1
        return shared if key[: shared + 1] == text[: shared + 1] else len(text)

    def begins(self, text: str) -> bool:
        """Whether some key begins with the text, as it is spelt or as its key is."""
        return self._begins(text) or self._begins(self.key(text))

    def _begins(self, key: str) -> bool:
        first = bisect_left(self.keys, key)
        return first < len(self.keys) and self.keys[first].startswith(key)

    def anagrams(self, text: str) -> list[str]:
        """The keys that have just the characters of this text's key."""
        key = self.key(text)
        total, (totals, numbers) = sum(map(ord, key)), self._by_total
        first = bisect_left(totals, total)
        alike = []
        while first < len(totals) and totals[first] == total:
            alike.append(self.keys[numbers[first]])
            first += 1
        return [other for other in alike if key[:1] in other and sorted(other) == sorted(key)]

    @cached_property
    def _by_total(self) -> tuple[memoryview, memoryview]:
        """The sums of the keys' code points, in order, and the number of each one's key."""
        points = code_points(self.keys)
        totals = np.diff(np.cumsum(points)[points == 0], prepend=0)
        order = np.argsort(totals, kind="stable")
        return totals[order].data, order.data

    @cached_property
    def keys(self) -> list[str]:
        """Every key, in order."""
        return list(self._entries)

    def _respell(self, match: re.Match[str]) -> str:
        return self._spellings[match[0]]

    def _add(self, text: str, level: int, term: int) -> None:
        entry = self._entries.setdefault(self.key(text), [level])
        # A name that is only a heading leaves room for a form that has a full code.
        open_to_others = entry[0] == level or all(self._vagueness(t) for t in entry[1:])
        if open_to_others and term not in entry[1:]:
            entry.append(term)

    def _add_group(self, keys: list[str]) -> list[int]:
        known = [term for key in keys for term in self._entries.get(key, [0])[1:]]
        terms = sorted(dict.fromkeys(known), key=self._vagueness)
        for key in keys if terms else ():
            entry = self._entries.get(key)
            if entry is None or self._vagueness(entry[1]) > self._vagueness(terms[0]):
                self._entries[key] = [_ALIAS, *terms]
        return terms

    def _vagueness(self, term: int) -> int:
        """0 for a term with a full code, 1 for a category or subcategory, 2 for no code."""
        codes = self.termbase.codes[term]
        if not codes:
            return 2
        return int(is_heading(codes))

"""Finds terms for a coder: by name, alias, code prefix or pinyin initials."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import code_key
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import name_forms
from rrnorm_core.text.tables import alias_groups

_MOST_READINGS = 4
_BY_CODE = 2


class Entry(NamedTuple):
    """A code and its term, with the other ways to find them."""

    code: str
    term: str
    aliases: tuple[str, ...]
    keys: tuple[str, ...]
    """The folded forms of the name, then the aliases."""
    initials: tuple[str, ...]
    """Of the name and of each alias: `gxy` for 高血压."""


class TermSearch:
    """Searches one edition.

    >>> [entry.term for entry in TermSearch(termbase, knowledge).find("gxy")[:1]]
    ['高血压']
    """

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._knowledge = termbase, knowledge

    @cached_property
    def entries(self) -> list[Entry]:
        """One for each code of each term, in the order of the codes."""
        return self._entries(_Initials().of)

    @cached_property
    def _without_initials(self) -> list[Entry]:
        return self._entries(lambda _: ())

    def _entries(self, initials: Callable[[str], Iterable[str]]) -> list[Entry]:
        termbase = self._termbase
        forms = [name_forms(name, self._knowledge) for name in termbase.names]
        aliases, entries = self._aliases(forms), []
        for term, (name, codes) in enumerate(zip(termbase.names, termbase.codes, strict=True)):
            others = aliases.get(term, {})
            keys = tuple(dict.fromkeys([*forms[term], *others]))
            spelt = tuple(dict.fromkeys(each for key in keys for each in initials(key)))
            shown = tuple(others[key] for key in keys[len(forms[term]) :])
            entries += [Entry(code, name, shown, keys, spelt) for code in codes]
        return sorted(entries)

    def find(self, query: str) -> list[Entry]:
        """The entries that have every word of the query, the best first."""
        words = [word for word in map(fold, query.split()) if word]
        if not words:
            return []
        whole, codes = fold(query), [code_key(word).replace(".", "") for word in words]
        may_be_initials = any(word.isascii() and word.isalnum() for word in words)
        entries, ranked = self.entries if may_be_initials else self._without_initials, []
        for place, entry in enumerate(entries):
            code = entry.code.upper().replace(".", "")
            fits = (_fit(entry, word, code, c) for word, c in zip(words, codes, strict=True))
            if all(ranks := list(fits)):
                rank = 0 if whole in entry.keys else max(ranks)
                ranked.append((rank, 0 if rank == _BY_CODE else len(entry.term), place))
        return [entries[place] for *_, place in sorted(ranked)]

    def _aliases(self, forms: list[list[str]]) -> dict[int, dict[str, str]]:
        """For each term, its other names by their folded form."""
        named: dict[str, list[int]] = defaultdict(list)
        for term, own in enumerate(forms):
            for form in own:
                named[form].append(term)
        found: dict[int, dict[str, str]] = defaultdict(dict)
        for name, term in islice(self._termbase.synonyms(), len(forms), None):
            found[term][fold(name)] = name
        for group in alias_groups(self._knowledge):
            for term in (term for name in group.names for term in named.get(name, ())):
                found[term] = {name: name.upper() for name in group.every} | found[term]
        return found


def _fit(entry: Entry, word: str, code: str, as_code: str) -> int:
    """How well one word finds an entry, from 1 for the best; 0 if it does not."""
    if word in entry.initials:
        return 1
    if as_code and any(half.startswith(as_code) for half in (code, code.partition("+")[2])):
        return _BY_CODE
    if word in entry.keys[0]:
        return 3
    if any(word in key for key in entry.keys):
        return 4
    if any(spelt.startswith(word) for spelt in entry.initials):
        return 5
    return 6 if any(word in spelt for spelt in entry.initials) else 0


class _Initials(dict[str, str]):
    """The letters that a character's pinyin may start with. Punctuation has none."""

    def __init__(self) -> None:
        rows = Knowledge.shipped("search").rows("initials")
        super().__init__((char, "".join(letters)) for char, *letters in rows)

    def __missing__(self, char: str) -> str:
        from pypinyin.pinyin_dict import pinyin_dict

        reading = pinyin_dict.get(ord(char), char if char.isalnum() else "")
        letter = self[char] = unicodedata.normalize("NFD", reading)[:1]
        return letter

    def of(self, name: str) -> Iterator[str]:
        letters = filter(None, map(self.__getitem__, name))
        return map("".join, islice(product(*letters), _MOST_READINGS))

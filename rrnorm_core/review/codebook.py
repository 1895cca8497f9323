"""The codes that a coder may give."""

import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple, TypeGuard

from rrnorm_core.coding.coder import Coder
from rrnorm_core.termbase.codes import code_key, is_lone_asterisk, is_morphology
from rrnorm_core.termbase.lookup import Lookup

_MOST_LISTED = 8


class Pair(NamedTuple):
    """A code and its term, as the termbase spells them."""

    code: str
    term: str


def plain(typed: str) -> str:
    """Typing without full-width forms, or the invisible characters that pasting brings."""
    narrow = unicodedata.normalize("NFKC", typed)
    return "".join(char for char in narrow if unicodedata.category(char) != "Cf")


def listed(pairs: Sequence[Pair]) -> str:
    """Codes with their terms, for a message."""
    more = [f"and {len(pairs) - _MOST_LISTED} more"] * (len(pairs) > _MOST_LISTED)
    return "; ".join([*map(" ".join, pairs[:_MOST_LISTED]), *more])


class Codebook:
    """One edition's pairs of code and term."""

    def __init__(self, coder: Coder) -> None:
        self.edition = coder.termbase.edition
        self._termbase = coder.termbase
        self._hierarchy = coder.hierarchy
        self._lookup = Lookup(coder.termbase)

    def by_code(self, typed: str) -> list[Pair]:
        """The pairs with this code, or failing that, with this as their dagger half."""
        key = code_key(typed).rstrip("*+")
        return self._whole.get(key) or self._daggers.get(key, [])

    def by_name(self, typed: str) -> list[Pair]:
        """The pairs that a name may mean in its first role: several if its codes tie."""
        if (term := self._lookup.by_name(typed)) is None:
            return []
        choice, name = self._hierarchy.choices(term)[0], self._termbase.names[term]
        return [Pair(code, name) for code in (choice.code, *choice.rivals) if code]

    def is_heading(self, code: str | None) -> TypeGuard[str]:
        """Whether the edition divides this code further."""
        return bool(code and self._hierarchy.is_heading(code))

    def under(self, prefix: str) -> list[Pair]:
        """The reportable codes that start so: I10.x00 and its fellows for I10."""
        key = code_key(prefix).rstrip("+*")
        start, end = (bisect_left(self._keys, key + last) for last in ("", "~"))
        below = (pair for each in self._keys[start:end] for pair in self._whole[each])
        return [pair for pair in below if not self._hierarchy.is_heading(pair.code)]

    def examples(self) -> list[str]:
        """Two codes that would import, for the help page."""
        familiar = (pair for prefix in ("I10", "E11.9") for pair in self.under(prefix)[:1])
        sound = (
            pair.code
            for pair in chain(familiar, self._pairs)
            if len(self.by_code(pair.code)) == 1 and not self.fault([pair])
        )
        return [*islice(sound, 2), "…", "…"][:2]

    def fault(self, pairs: Collection[Pair]) -> str | None:
        """Why these cannot be the codes of a text, if they cannot."""
        for code, term in pairs:
            if (code, term) not in self.by_code(code):
                return f"{self.edition} does not have {code} as {term}"
            if self._hierarchy.is_heading(code):
                hint = listed(self.under(code))
                return f"{code} is a heading; give a code under it" + (hint and f" ({hint})")
        diagnoses = [code for code, _ in pairs if not is_morphology(code)]
        if diagnoses and all(map(is_lone_asterisk, diagnoses)):
            return f"{diagnoses[0]} is an asterisk code; give the code of its cause too"
        return None

    @cached_property
    def _pairs(self) -> list[Pair]:
        entries = zip(self._termbase.names, self._termbase.codes, strict=True)
        return [Pair(code, name) for name, codes in entries for code in codes]

    @cached_property
    def _whole(self) -> dict[str, list[Pair]]:
        return _grouped((code_key(pair.code).rstrip("*+"), pair) for pair in self._pairs)

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self._whole)

    @cached_property
    def _daggers(self) -> dict[str, list[Pair]]:
        return _grouped(
            (key.split("+")[0], pair)
            for key, pairs in self._whole.items()
            for pair in pairs
            if "+" in key
        )


def _grouped(keyed: Iterable[tuple[str, Pair]]) -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = {}
    for key, pair in keyed:
        groups.setdefault(key, []).append(pair)
    return groups

"""The codes that a coder may give."""

import unicodedata
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from rrnorm_core.coding.coder import Coder
from rrnorm_core.termbase.codes import code_key, is_lone_asterisk, is_morphology
from rrnorm_core.termbase.lookup import Lookup


class Pair(NamedTuple):
    """A code and its term, as the termbase spells them."""

    code: str
    term: str


def plain(typed: str) -> str:
    """Typing without full-width forms, or the invisible characters that pasting brings."""
    narrow = unicodedata.normalize("NFKC", typed)
    return "".join(char for char in narrow if unicodedata.category(char) != "Cf")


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

    def subdivisions(self, code: str) -> list[Pair]:
        """The reportable codes under a heading."""
        if not self._hierarchy.is_heading(code):
            return []
        below = (pair for pair in self._pairs if pair.code.startswith(code.rstrip("+*")))
        return [pair for pair in below if not self._hierarchy.is_heading(pair.code)]

    def fault(self, pairs: Collection[Pair]) -> str | None:
        """Why these cannot be the codes of a text, if they cannot."""
        for code, term in pairs:
            if (code, term) not in self.by_code(code):
                return f"{self.edition} does not have {code} as {term}"
            if self._hierarchy.is_heading(code):
                hint = ", ".join(pair.code for pair in self.subdivisions(code)[:5])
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

"""Finds an edition's term for a WHO subcategory that a rule names."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from rrnorm_core.coding.visit.conditions import REMEMBERED
from rrnorm_core.termbase.hierarchy import Choice, Hierarchy
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import without_synonyms
from rrnorm_core.text.patterns import Pattern

_LOOSE_END = re.compile("(?<=..)[症的]$|(?<=.病)[变性]$")


class Term(NamedTuple):
    """A term, and how much of the diagnoses its name repeats."""

    name: str
    choice: Choice
    named: int
    """How many of them it names."""


class Terms:
    """A termbase by subcategory."""

    def __init__(self, termbase: Termbase, hierarchy: Hierarchy, joint: Pattern) -> None:
        self._termbase = termbase
        self._hierarchy = hierarchy
        self._joint = joint.pattern
        self._find = lru_cache(maxsize=REMEMBERED)(self._best)
        self._pieces = lru_cache(maxsize=None)(self._divided)

    def find(
        self, target: str, diagnoses: Sequence[Sequence[str]], says: Sequence[str], implied: str
    ) -> Term | None:
        """The most specific term of a subcategory whose name claims nothing new.

        Each piece of its name must be in the names of the `diagnoses`, in what the rule `says`, or
        be `implied`, as 妊娠合并 is by a pregnancy. Failing that, it is the subcategory's own term.

        >>> terms.find("K80.1", [["胆囊结石"], ["慢性胆囊炎"]], [], "").name
        '胆囊结石伴慢性胆囊炎'
        """
        sources = tuple(";".join(names) for names in diagnoses)
        return self._find(target, sources, ";".join([*sources, *says]), implied)

    def _best(self, target: str, sources: Sequence[str], known: str, implied: str) -> Term | None:
        best, general = None, None
        for code, term, pieces in self._pieces(target, implied):
            if general is None and re.fullmatch(r"(?:\.x)?(?:00)?", code[len(target) :]):
                general = term
            if pieces and all(piece in known for piece in pieces):
                own = [[piece for piece in pieces if piece in source] for source in sources]
                repeated = len("".join({piece for some in own for piece in some}))
                score = (sum(map(bool, own)), repeated, len("".join(pieces)))
                fault = self._hierarchy.choices(term)[0].fault
                if not fault and (best is None or score > best[0]):
                    best = (score, term)
        if best:
            return self._term(best[1], target, best[0][0])
        return None if general is None else self._term(general, target, 0)

    def _term(self, term: int, target: str, named: int) -> Term | None:
        choice = self._hierarchy.choices(term)[0]
        in_target = (choice.code or "").startswith(target)
        return Term(self._termbase.names[term], choice, named) if in_target else None

    def _divided(self, target: str, implied: str) -> list[tuple[str, int, list[str]]]:
        """The terms of a subcategory, with the pieces of each name: 急性, 化脓性, 胆管炎."""
        cut = re.compile("|".join(filter(None, [implied, self._joint, r"[,()]|(?<=[性型侧])"])))
        start, end = (bisect_left(self._codes, (target + last, 0)) for last in ("", "~"))
        found = []
        for code, term in self._codes[start:end]:
            name = without_synonyms(fold(self._termbase.names[term]))
            pieces = [_LOOSE_END.sub("", piece) for piece in cut.split(name) if piece]
            found.append((code, term, pieces))
        return found

    @cached_property
    def _codes(self) -> list[tuple[str, int]]:
        return sorted((code, t) for t, codes in enumerate(self._termbase.codes) for code in codes)

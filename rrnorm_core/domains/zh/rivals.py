"""Asks the code table whether a word would change a term's code."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from rrnorm_core.match.accounts import Doubt
from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.substrings import SubstringIndex

_MOST_ADDED = 2
"""A name of another category is a rival only if it adds no more characters than this."""
_FILLERS = frozenset("的性症病伴有和型，,（）()[]")


class Rivals:
    """Finds names that say a term and one word more, under another subcategory.

    For 急性心肌梗死 (I21.9) and 前壁, the table has 急性前壁心肌梗死 (I21.0).
    """

    def __init__(self, termbase: Termbase) -> None:
        self._termbase = termbase
        self._terms_with = lru_cache(maxsize=1 << 12)(self._search)
        self._kin = lru_cache(maxsize=1 << 13)(self._find_kin)
        self._rival = lru_cache(maxsize=1 << 15)(self._find)
        self.is_clinical = lru_cache(maxsize=1 << 15)(self._is_clinical)

    def doubt(self, term: int, spellings: Sequence[str], loosely: bool = True) -> Doubt | None:
        """How far a word that the term lacks would move its code. Its finest form is first.

        `loosely` also counts names of the term's category that share only half of its characters.
        """
        names = self._kin(term)[0]
        for word in spellings:
            if word in names:
                doubt, at_home = self._rival(term, word, loosely)
                if doubt or at_home:
                    return doubt
        return None

    def _is_clinical(self, word: str) -> bool:
        """Whether some name of a disease or an operation holds the word."""
        return any(self._codes[term] < "U" for term in self._index.holders(word))

    def _find(self, term: int, word: str, loosely: bool) -> tuple[Doubt | None, bool]:
        """The doubt, and whether the term's own subcategory has the word, which settles it."""
        own, chars = self._codes[term], set(self._names[term]) - _FILLERS
        near = far = False
        for other in self._kin(term)[1]:
            name, code = self._names[other], self._codes[other]
            if word not in name or 2 * (shared := len(chars.intersection(name))) < len(chars):
                continue
            whole = shared == len(chars)
            close = whole and len(set(name) - chars - set(word) - _FILLERS) <= _MOST_ADDED
            if subcategory(code) == subcategory(own):
                if close or not whole:
                    return None, True
            elif category(code) == category(own):
                near |= loosely or whole
            else:
                # Grades are often categories side by side, as E43 to E46 are for malnutrition.
                far |= close or (code[:2] == own[:2] and name.startswith(word))
        return Doubt.UNEXPLAINED if far else Doubt.QUALIFIER if near else None, False

    def _find_kin(self, term: int) -> tuple[str, list[int]]:
        """The terms of its category and those with all its characters, and their names joined."""
        own, chars = self._codes[term], set(self._names[term]) - _FILLERS
        if own == "~" or not chars:
            return "", []
        rarest, *others = sorted(map(self._terms_with, chars), key=len)
        kin = rarest.intersection(*others).union(self._by_category[category(own)])
        coded = [other for other in kin if self._codes[other] != "~"]
        return "\n".join(self._names[other] for other in coded), coded

    def _search(self, char: str) -> frozenset[int]:
        return frozenset(self._index.holders(char))

    @cached_property
    def _names(self) -> list[str]:
        return [name.lower() for name in self._termbase.names]

    @cached_property
    def _codes(self) -> list[str]:
        """Each term's finest code; `~`, which sorts last, if it has none but a morphology."""
        return [
            max((c for c in codes if "/" not in c or not is_morphology(c)), key=len, default="~")
            for codes in self._termbase.codes
        ]

    @cached_property
    def _by_category(self) -> dict[str, list[int]]:
        terms: dict[str, list[int]] = {}
        for term, code in enumerate(self._codes):
            terms.setdefault(category(code), []).append(term)
        return terms

    @cached_property
    def _index(self) -> SubstringIndex:
        return SubstringIndex(self._names)

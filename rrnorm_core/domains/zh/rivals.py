"""Asks the code table whether a word would change a term's code."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, filterfalse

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
        self._category = cache(self._find_category)
        self._kin = lru_cache(maxsize=1 << 12)(self._find_kin)
        self._rival = lru_cache(maxsize=1 << 13)(self._find)
        self.is_clinical = lru_cache(maxsize=1 << 15)(self._is_clinical)

    def doubt(self, term: int, spellings: Sequence[str], loosely: bool = True) -> Doubt | None:
        """How far a word that the term lacks would move its code. Its finest form is first.

        `loosely` also counts names of the term's category that share only half of its characters.
        """
        if not (kin := self._kin(term))[0]:
            return None
        mates = self._category(category(self._codes[term]))[0]
        for word in spellings:
            if word in mates or word in kin[0]:
                doubt, at_home = self._rival(term, word, loosely)
                if doubt or at_home:
                    return doubt
        return None

    def _is_clinical(self, word: str) -> bool:
        """Whether some name of a disease or an operation holds the word."""
        return any(self._codes[term] < "U" for term in self._index.holders(word))

    def _find(self, term: int, word: str, loosely: bool) -> tuple[Doubt | None, bool]:
        """The doubt, and whether the term's own subcategory has the word, which settles it."""
        names, own = self._names, self._codes[term]
        chars = set(names[term]) - _FILLERS
        near = far = False
        others = chain(self._category(category(own))[1], self._kin(term)[1])
        for other in [other for other in others if word in names[other]]:
            name, code = names[other], self._codes[other]
            if 2 * (shared := len(chars.intersection(name))) < len(chars):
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
        """The terms with all its characters, as `_joined` gives them."""
        own, chars = self._codes[term], set(self._names[term]) - _FILLERS
        kin = self._index.holders_of_all(chars) if own != "~" and chars else ()
        return self._joined([other for other in kin if self._codes[other] != "~"])

    def _find_category(self, start: str) -> tuple[str, list[int]]:
        codes, terms = self._codes, self._by_code
        first, last = (bisect_left(terms, start + end, key=codes.__getitem__) for end in ("", "~"))
        return self._joined([term for term in terms[first:last] if category(codes[term]) == start])

    def _joined(self, terms: list[int]) -> tuple[str, list[int]]:
        """Some terms' names in one string, and the terms."""
        return "\n".join([self._names[term] for term in terms]), terms

    @cached_property
    def _names(self) -> list[str]:
        return [name if (low := name.lower()) == name else low for name in self._termbase.names]

    @cached_property
    def _codes(self) -> list[str]:
        """Each term's finest code; `~`, which sorts last, if it has none but a morphology."""
        return [
            codes[0]
            if len(codes) == 1 and "/" not in codes[0]
            else max(filterfalse(is_morphology, codes), key=len, default="~")
            for codes in self._termbase.codes
        ]

    @cached_property
    def _by_code(self) -> list[int]:
        return sorted(range(len(self._codes)), key=self._codes.__getitem__)

    @cached_property
    def _index(self) -> SubstringIndex:
        return SubstringIndex(self._names)

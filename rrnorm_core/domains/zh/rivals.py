"""Asks the code table whether a word would change a term's code."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from rrnorm_core.match.accounts import Doubt
from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.termbase import Termbase

_MOST_ADDED = 2
"""A name of another category is a rival only if it adds no more characters than this."""
_FILLERS = frozenset("的性症病伴有和型，,（）()[]")


class Rivals:
    """Finds names that say a term and one word more, under another subcategory.

    For 急性心肌梗死 (I21.9) and 前壁, the table has 急性前壁心肌梗死 (I21.0).
    """

    def __init__(self, termbase: Termbase) -> None:
        self._termbase = termbase
        self._terms_with = lru_cache(maxsize=1 << 14)(self._search)
        self._rival = lru_cache(maxsize=1 << 16)(self._find)

    def doubt(self, term: int, spellings: Sequence[str], loosely: bool = True) -> Doubt | None:
        """How far a word that the term lacks would move its code. Its finest form is first.

        `loosely` also counts names of the term's category that share only half of its characters.
        """
        for word in spellings:
            doubt, at_home = self._rival(term, word, loosely)
            if doubt or at_home:
                return doubt
        return None

    def is_clinical(self, word: str) -> bool:
        """Whether some name of a disease or an operation holds the word."""
        codes = self._termbase.codes
        return any(codes[term] and codes[term][0] < "U" for term in self._terms_with(word))

    def _find(self, term: int, word: str, loosely: bool) -> tuple[Doubt | None, bool]:
        """The doubt, and whether the term's own subcategory has the word, which settles it."""
        names, codes = self._termbase.names, self._termbase.codes
        own = [code for code in codes[term] if not is_morphology(code)]
        if not own:
            return None, False
        chars, home = set(names[term]) - _FILLERS, set(map(subcategory, own))
        near = far = False
        for other in self._terms_with(word):
            name = names[other]
            shared = len(chars.intersection(name))
            if 2 * shared < len(chars) or not codes[other] or is_morphology(codes[other][0]):
                continue
            alike = shared == len(chars) and len(set(name) - chars - set(word) - _FILLERS)
            close = shared == len(chars) and alike <= _MOST_ADDED
            if home.intersection(map(subcategory, codes[other])):
                if close or not alike:
                    return None, True
            elif category(codes[other][0]) == category(own[0]):
                near |= loosely or shared == len(chars)
            else:
                # Grades are often categories side by side, as E43 to E46 are for malnutrition.
                far |= close or (
                    shared == len(chars)
                    and codes[other][0][:2] == own[0][:2]
                    and name.startswith(word)
                )
        return Doubt.UNEXPLAINED if far else Doubt.QUALIFIER if near else None, False

    def _search(self, word: str) -> list[int]:
        """The terms whose names hold the word. One scan is quicker than building an index."""
        joined, ends = self._joined
        terms, at = [], joined.find(word)
        while at >= 0:
            terms.append(bisect_right(ends, at))
            at = joined.find(word, ends[terms[-1]])
        return terms

    @cached_property
    def _joined(self) -> tuple[str, list[int]]:
        names = [name.lower() for name in self._termbase.names]
        return "\n".join(names), list(accumulate(len(name) + 1 for name in names))

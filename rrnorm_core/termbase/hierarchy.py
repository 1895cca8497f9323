"""Which of a term's codes to report."""

import re
from bisect import bisect_left
from functools import cached_property, lru_cache
from itertools import chain, filterfalse

from rrnorm_core.records import record
from rrnorm_core.results import Role
from rrnorm_core.termbase.codes import category, is_lone_asterisk, is_morphology, subcategory
from rrnorm_core.termbase.termbase import Termbase

# The levels of ICD itself. An edition's own extensions are all reportable, although they begin
# alike: J18.900 stands beside J18.900x001, and L90.505 beside L90.505E.
_ICD_LEVEL = re.compile(r"[A-Z]\d\d(X|\d{0,2})|\d{2,4}")
_ADDED = re.compile(r"\d\dx\d{3}")
"""国临 adds such codes to the national six digits, a few for a name that already has one."""
_SIGN = re.compile(r"[+*†]")
_RANGE = re.compile(r"[A-Z]?\d\d(\.\d)?[-~–][A-Z]?\d\d(\.\d)?")


@record
class Choice:
    """A term's code for one role."""

    code: str | None
    role: Role
    fault: str | None = None
    """Why a coder must look: `no_code`, `heading`, `lone_asterisk` or `tie`."""
    rivals: tuple[str, ...] = ()


def role_of(code: str | None) -> Role:
    """A site joined to its morphology, as in `C22.101M81600/3`, is a diagnosis."""
    return "morphology" if code and is_morphology(code) else "diagnosis"


class Hierarchy:
    """The codes of a termbase as a tree."""

    def __init__(self, termbase: Termbase) -> None:
        self._termbase = termbase
        self._marked = frozenset(termbase.headings)
        self._choices: list[list[Choice] | None] = [None] * len(termbase)

    def choices(self, term: int) -> list[Choice]:
        """The most specific code for each role, the diagnosis first."""
        if (chosen := self._choices[term]) is None:
            codes = self._termbase.codes[term]
            groups = [[*filterfalse(is_morphology, codes)], [*filter(is_morphology, codes)]]
            chosen = [*map(self._choose, filter(None, groups))]
            self._choices[term] = chosen = chosen or [Choice(None, "diagnosis", "no_code")]
        return chosen

    def is_heading(self, code: str) -> bool:
        """Whether the table says so, or divides this category or subcategory further."""
        if code in self._marked:
            return True
        stem = _stem(code)
        if not _ICD_LEVEL.fullmatch(stem):
            return bool(_RANGE.fullmatch(code))
        start, end = (bisect_left(self._codes, category(code) + last) for last in ("", "~"))
        return any(_is_under(_stem(other), stem) for other in self._codes[start:end])

    @cached_property
    def _codes(self) -> list[str]:
        return sorted(chain.from_iterable(self._termbase.codes))

    def _choose(self, codes: list[str]) -> Choice:
        if len(codes) == 1:
            return Choice(codes[0], role_of(codes[0]), self._fault(codes[0]))
        leaves = [c for c in codes if not any(_is_under(_stem(o), _stem(c)) for o in codes)]
        faults = {code: self._fault(code) for code in leaves}
        sound = [code for code in leaves if not faults[code]]
        extended = [code for code in sound if not _ICD_LEVEL.fullmatch(_stem(code))]
        national = [code for code in extended if not _ADDED.search(code)]
        if len(national) == 1 and len({*map(subcategory, extended)}) == 1:
            extended = national
        best, *rivals = sorted(extended or sound or leaves, key=lambda code: -len(_stem(code)))
        fault = faults[best] or ("tie" if rivals else None)
        return Choice(best, role_of(best), fault, tuple(rivals))

    def _fault(self, code: str) -> str | None:
        if is_lone_asterisk(code):
            return "lone_asterisk"
        return "heading" if self.is_heading(code) else None


@lru_cache(maxsize=1 << 12)
def _stem(code: str) -> str:
    return _SIGN.split(code, 1)[0].replace(".", "").upper()


def _is_under(stem: str, parent: str) -> bool:
    return stem != parent and stem.startswith(parent) and not (stem.isdecimal() and len(parent) > 4)

"""The conditions of the visit rules, and the diagnoses that they are tested on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from rrnorm_core.coding.status import DecidedBy
from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Result
from rrnorm_core.termbase.codes import ByCode, CodeRanges
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.patterns import Pattern, any_pattern

REMEMBERED = 50_000
"""Entries in each cache. The same rows meet in many visits."""
_Rule = TypeVar("_Rule")
_CONDITION = re.compile(r"([A-Z][A-Z\d.,-]*)?(?:/([^~]+))?(?:~(.+))?")
_folded = lru_cache(maxsize=REMEMBERED)(fold)


class Support(IntEnum):
    """How well a visit bears a condition out."""

    HINTED = 1
    """By a code that is itself in doubt, or by the department: a reason to doubt and no more."""
    STATED = 2
    """By the doctor's words, among others that are not understood: enough to propose a code."""
    SURE = 3


@dataclass(slots=True, eq=False)
class Diagnosis:
    """A result while the visit stage works on it."""

    row: int
    result: Result
    words: str
    """The doctor's words, folded."""
    names: list[str] = field(init=False)
    """All that may be said of it in a new term's name, with what it has been combined with."""
    given: Result = field(init=False)
    """The result as it came."""

    def __post_init__(self) -> None:
        self.given = self.result
        self.names = [self.words, _folded(self.result.term or "")]

    @property
    def is_sure(self) -> bool:
        """Whether it is accepted."""
        return self.result.status == "accepted"

    @property
    def is_open(self) -> bool:
        """Whether it counts, or will if a coder confirms it."""
        result = self.result
        return result.status in ("accepted", "review") or (
            result.status == "no_match" and result.assertion == "present"
        )

    @property
    def is_present(self) -> bool:
        """Whether it can bear on others. A denied, suspected or past diagnosis cannot."""
        return self.is_open and self.result.assertion == "present"

    @property
    def is_fixed(self) -> bool:
        """Whether a coder gave it with this visit in view, so that no rule may recode it."""
        return (self.given.rule or "").startswith(DecidedBy.ROW)

    def support(self, condition: "Condition") -> Support:
        """How far it can be trusted to meet a condition that its code meets."""
        if self.is_sure or condition.is_met_by(self.result.sure_code):
            return Support.SURE
        return Support.STATED if self.given.status == "accepted" else Support.HINTED

    @property
    def wording(self) -> str:
        """What conditions search: the words, and the term unless that is only a guess."""
        return f"{self.words};{_folded(self.result.term or '')}" if self.is_sure else self.words


@dataclass(frozen=True)
class Condition:
    """Codes, words that must be there, and words that must not: `K31.8/穿孔~溃疡`.

    Without codes it is about words alone, and fits only a diagnosis whose code is not sure.
    """

    codes: CodeRanges | None
    needs: str | None
    forbids: str | None

    @classmethod
    def parse(cls, cell: str) -> Iterator["Condition"]:
        """The conditions in a table's cell, which are separated by spaces."""
        for part in cell.split():
            found = _CONDITION.fullmatch(part)
            if not found or not (found[1] or found[2]):
                raise RrnormError(f"A visit rule has a faulty condition: '{part}'.")
            yield cls(CodeRanges.parse(found[1]) if found[1] else None, found[2], found[3])

    def is_met_by(self, prefix: str | None) -> bool:
        """Whether every code that begins so meets it, whatever the words."""
        if not prefix or not self.codes or self.needs or self.forbids:
            return False
        return self.codes.cover([prefix]) and self.codes.cover([prefix + "~"])

    def fits(self, wording: str) -> bool:
        """Whether the words allow it."""
        if self.needs and not _compiled(self.needs).search(wording):
            return False
        return not (self.forbids and _compiled(self.forbids).search(wording))


@lru_cache(maxsize=2048)
def _compiled(pattern: str) -> Pattern:
    return any_pattern([pattern])


class Finder(Generic[_Rule]):
    """Finds the rules whose conditions a diagnosis meets."""

    def __init__(self, cells: Iterable[tuple[str, _Rule]], *, by_words: bool = True) -> None:
        pairs = [(each, rule) for cell, rule in cells for each in Condition.parse(cell)]
        self._coded = [(each, rule) for each, rule in pairs if each.codes]
        self._worded = [(each, rule) for each, rule in pairs if not each.codes and by_words]
        self._for_code = ByCode((pair, pair[0].codes) for pair in self._coded).covering
        self._found: dict[tuple[str | None, ...], dict[_Rule, Support]] = {}

    def find(self, diagnosis: Diagnosis) -> dict[_Rule, Support]:
        """Each such rule, with its support. Callers share it: change nothing."""
        result, given = diagnosis.result, diagnosis.given.status
        key = (diagnosis.words, result.code, result.term, result.status, result.sure_code, given)
        if (found := self._found.get(key)) is None:
            if len(self._found) >= REMEMBERED:
                self._found.clear()
            found = self._found[key] = self._find(diagnosis)
        return found

    def _find(self, diagnosis: Diagnosis) -> dict[_Rule, Support]:
        code = diagnosis.result.code
        found: dict[_Rule, Support] = {}
        for condition, rule in self._for_code(code) if code else ():
            if condition.fits(diagnosis.wording):
                support = diagnosis.support(condition)
                found[rule] = max(support, found.get(rule, support))
        if not diagnosis.is_sure and self._any_words.search(diagnosis.words):
            for rule in (rule for c, rule in self._worded if c.fits(diagnosis.words)):
                found[rule] = max(Support.STATED, found.get(rule, Support.STATED))
        return found

    def by_code(self, code: str) -> list[_Rule]:
        """The rules that a diagnosis with this code may meet, whatever its words."""
        return [rule for _, rule in self._for_code(code)]

    def check(self) -> None:
        """Refuse a faulty regular expression."""
        for condition, _ in (*self._coded, *self._worded):
            any_pattern(filter(None, [condition.needs, condition.forbids]))

    @cached_property
    def _any_words(self) -> Pattern:
        return any_pattern(dict.fromkeys(c.needs or "" for c, _ in self._worded))

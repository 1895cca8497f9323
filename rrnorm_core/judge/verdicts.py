"""The judge's answer, and the terms that its names stand for."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq

from rrnorm_core.judge.cases import Case
from rrnorm_core.match.reading import TextReader
from rrnorm_core.results import TEXT_LIMIT
from rrnorm_core.termbase.codes import category, code_key, looks_like_code, subcategory
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold

_MOST_PICKS, _LONGEST_NAME = 60, 300
_ALIKE, _ALIKE_WITHIN_CODE = 75, 50
_KEPT = 0.85
"""Of the judge's name and the nearest term, the longer must hold this much of the shorter: 喉术后
is not 皮肤术后."""


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_max_length=TEXT_LIMIT)


class Pick(_Answer):
    """A term that the judge names for some words of the text."""

    words: str = ""
    term: str = Field(max_length=_LONGEST_NAME)
    code: str | None = None
    """Only a hint at where to look for a name that the table lacks."""
    sure: bool = False


class Verdict(_Answer):
    """The judge's answer for one text."""

    picks: tuple[Pick, ...] = Field(max_length=_MOST_PICKS)
    harmless: tuple[str, ...] = Field(default=(), max_length=_MOST_PICKS)
    """Words of the text that are no diagnosis and change none."""

    @classmethod
    def read(cls, answer: Any) -> Self | None:
        """The verdict in an answer's JSON, or None if it has another shape."""
        try:
            return cls.model_validate(answer)
        except ValidationError:
            return None


class Finding(NamedTuple):
    """A pick that is a term of the table."""

    term: int
    words: str
    sure: bool
    probability: float
    """What the ranker thought of it; 0 if it was not offered."""


class TermFinder:
    """Looks the judge's names up. A name that fits no term is dropped, whatever its code."""

    def __init__(self, termbase: Termbase, reader: TextReader) -> None:
        self._termbase, self._reader, self._lookup = termbase, reader, Lookup(termbase)

    def findings(self, case: Case, verdict: Verdict) -> list[Finding]:
        """The picks as terms, without repeats. A settled term may come again, for other words."""
        offered = dict.fromkeys(case.settled, 1.0) | dict(case.offers)
        found: dict[tuple[int, str], Finding] = {}
        for pick in verdict.picks:
            name, code = self._name_and_code(pick)
            term = self._named(name)
            sure = pick.sure and term is not None
            term = self._nearest(name, code) if term is None else term
            if term is not None:
                finding = Finding(term, pick.words, sure, offered.get(term, 0.0))
                found.setdefault((term, pick.words), finding)
        return list(found.values())

    def _name_and_code(self, pick: Pick) -> tuple[str, str]:
        """A model may copy a candidate's code with its name."""
        first, _, rest = pick.term.strip().partition(" ")
        if rest and looks_like_code(first) and pick.term not in self._termbase.by_name:
            return rest, first
        return pick.term.strip(), pick.code or ""

    def _named(self, name: str) -> int | None:
        """The term that has this name, or that a sure level reads in it."""
        if (term := self._lookup.by_name(name)) is not None:
            return term
        first, *others = self._reader.read(name)
        is_sure = first.trusted and not first.guessed and first.segment.assertion == "present"
        return first.terms[0][0] if is_sure and len(first.terms) == 1 and not others else None

    def _nearest(self, name: str, code: str) -> int | None:
        """The term most like the name: under the code if there is one, else in the whole table."""
        names, key = self._lookup.folded, code_key(code)
        under = self._members.get(subcategory(key)) or self._members.get(category(key))
        best = process.extractOne(
            fold(name),
            {term: names[term] for term in under} if under else names,
            scorer=fuzz.ratio,
            score_cutoff=_ALIKE_WITHIN_CODE if under else _ALIKE,
        )
        if not (best and name):
            return None
        pair = fold(name), best[0]
        return int(best[2]) if LCSseq.similarity(*pair) >= _KEPT * min(map(len, pair)) else None

    @cached_property
    def _members(self) -> dict[str, list[int]]:
        members = defaultdict(list)
        for term, codes in enumerate(self._termbase.codes):
            for group in {level(code) for code in codes for level in (category, subcategory)}:
                members[group].append(term)
        return dict(members)

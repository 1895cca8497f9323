"""What coders have decided, and the results that follow under a bundle."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.status import NO_CODE, STALE, DecidedBy
from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Alternative, Assertion, Method, Result, Suspected
from rrnorm_core.termbase.hierarchy import role_of
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.text.words import WordFinder

Kind = Literal["phrase", "text", "row"]
"""How far a decision reaches: a phrase wherever it stands, one exact text, or one source row."""

_FILE, _FORMAT = "decisions.json", 1


@dataclass(frozen=True, slots=True)
class DecidedCode:
    """A code, the term that it meant to the coder, and the part of the text that it is for."""

    code: str
    term: str
    assertion: Assertion
    start: int
    end: int


Codes = tuple[DecidedCode, ...]


def is_inner(phrase: str, codes: Codes | None) -> bool:
    """Words that are no diagnosis, or that deny one, may mean something else among other words."""
    return len(phrase) > 1 and {code.assertion for code in codes or ()} == {"present"}


@dataclass(frozen=True)
class Decided:
    """The codes of phrases and of whole texts. None takes back a bundle's own decision."""

    phrases: Mapping[str, Codes | None] = field(default_factory=dict)
    texts: Mapping[str, Codes | None] = field(default_factory=dict)

    def __or__(self, later: "Decided") -> "Decided":
        return Decided({**self.phrases, **later.phrases}, {**self.texts, **later.texts})

    @cached_property
    def inner(self) -> WordFinder:
        """Finds the phrases that hold inside a longer segment too."""
        return WordFinder(words for words, codes in self.phrases.items() if is_inner(words, codes))

    def by_kind(self) -> list[tuple[Kind, Mapping[str, Codes | None]]]:
        """Both sets."""
        return [("phrase", self.phrases), ("text", self.texts)]

    @classmethod
    def of(cls, lines: Iterable[str]) -> Self:
        """From what `line` wrote."""
        found: dict[str, dict[str, Codes | None]] = {"phrase": {}, "text": {}}
        for kind, words, codes in map(json.loads, lines):
            found[kind][words] = None if codes is None else tuple(DecidedCode(*c) for c in codes)
        return cls(found["phrase"], found["text"])

    @staticmethod
    def line(kind: Kind, words: str, codes: Codes | None) -> str:
        """One decision as JSON."""
        return json.dumps([kind, words, None if codes is None else list(map(astuple, codes))])

    @classmethod
    def load(cls, bundle: Path) -> Self:
        """The decisions that a bundle was built from, if any."""
        if not (bundle / _FILE).exists():
            return cls()
        stored = json.loads((bundle / _FILE).read_bytes())
        if stored["format"] != _FORMAT:
            raise RrnormError(f"The decisions in {bundle} are from another version of rrnorm.")
        return cls.of(stored["decisions"])

    def holding(self, applier: "Applier") -> "Decided":
        """Those whose codes an edition still has under the same terms."""
        phrases, texts = (
            {words: codes for words, codes in own.items() if applier.holds(codes or ())}
            for own in (self.phrases, self.texts)
        )
        return Decided(phrases, texts)

    def save(self, bundle: Path) -> None:
        """Write them into a bundle, unless there are none."""
        lines = [self.line(kind, *each) for kind, own in self.by_kind() for each in own.items()]
        if lines:
            (bundle / _FILE).write_text(json.dumps({"format": _FORMAT, "decisions": lines}))


class Applier:
    """Turns decided codes into results, by the rules of one bundle."""

    def __init__(self, coder: Coder, suspected: Suspected = "exclude") -> None:
        self._coder = coder
        self._termbase = coder.termbase
        self._suspected = suspected

    def holds(self, codes: Codes) -> bool:
        """Whether the bundle still has each code under the term that the coder saw."""
        return all(map(self._matches, codes))

    def results(self, text: str, codes: Codes, rule: DecidedBy = DecidedBy.TEXT) -> list[Result]:
        """At least one result for a whole text. All are for review unless the codes hold."""
        if not codes:
            nothing = Result(
                edition=self._termbase.edition,
                status="not_diagnosis",
                end=len(text),
                method=Method.DECISION.value,
                reason=NO_CODE,
                rule=rule.value,
            )
            return [nothing]
        settle = self._settled if self.holds(codes) else self._stale
        return [self._insured(replace(settle(each), rule=rule.value)) for each in codes]

    def term(self, decided: DecidedCode) -> tuple[int | None, str | None]:
        """The decided term in this edition, and the code if the term still has it."""
        return self._lookup.by_name(decided.term), decided.code if self._matches(decided) else None

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._termbase)

    def _matches(self, decided: DecidedCode) -> bool:
        term = self._termbase.by_name.get(decided.term)
        return term is not None and decided.code in self._termbase.codes[term]

    def _settled(self, decided: DecidedCode) -> Result:
        status, reason = self._coder.status(decided.assertion, decided.code, self._suspected)
        return Result(
            term=decided.term,
            code=decided.code,
            edition=self._termbase.edition,
            role=role_of(decided.code),
            assertion=decided.assertion,
            status=status,
            confidence=1.0,
            start=decided.start,
            end=decided.end,
            method=Method.DECISION.value,
            reason=reason,
            sure_code=decided.code if status == "accepted" else None,
        )

    def _stale(self, decided: DecidedCode) -> Result:
        settled = self._settled(decided)
        doubted = replace(settled, status="review", reason=STALE, confidence=None, sure_code=None)
        if self._matches(decided):
            return doubted
        # The term carries the coder's meaning. The same code may now be another disease.
        same_term = self._successor(self._lookup.by_name(decided.term), decided)
        same_code = self._successor(self._lookup.by_code(decided.code), decided)
        return replace(
            doubted,
            term=same_term.term if same_term else None,
            code=same_term.code if same_term else None,
            alternatives=(same_code,) if same_code and same_code != same_term else (),
        )

    def _successor(self, term: int | None, decided: DecidedCode) -> Alternative | None:
        if term is None:
            return None
        choices = self._coder.hierarchy.choices(term)
        choice = next((c for c in choices if c.role == role_of(decided.code)), choices[0])
        return Alternative(self._termbase.names[term], choice.code, None)

    def _insured(self, result: Result) -> Result:
        if not (self._coder.insurance and result.code):
            return result
        code, flag = self._coder.insurance.look_up(result.code)
        return replace(result, insurance_code=code, insurance_flag=flag)

"""Reads an English text: a phrase, or a few clauses, each with its stance."""

import re
from functools import cached_property
from pathlib import Path

from rrnorm_core.domains.en.cues import Clause, Cues
from rrnorm_core.domains.en.defaults import DefaultNames, is_icd
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.match.words import Words
from rrnorm_core.records import record
from rrnorm_core.results import Method
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.patterns import any_pattern, cells_by_kind
from rrnorm_core.text.segments import Kind, Segment, Stance
from rrnorm_core.text.spans import Span

_TOKEN = re.compile(r"[^\s,;:()\[\]]+")
_CODE = re.compile(r"(?:[A-Za-z]+:)?[A-Za-z]\d[\dA-Za-z.]+")
_HISTORIES = {"family": "family history of", "history": "personal history of"}


@record
class PhraseSegment(Segment):
    """A segment whose `text` is modified words, which have lost their case and "due to"."""

    typed: str = ""
    """The words as they were written, but for a side: "right knee" for "R knee"."""


class PhraseReader:
    """Makes a segment of each clause, with its context's abbreviations spelt out.

    Its sure level reads a typed code and, in an ICD table, a bare name.
    """

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._words = termbase, Words(knowledge)
        self._placeholder = any_pattern(knowledge.words("placeholders"), r"(?i){}\W*")
        self._cues = Cues(knowledge, lambda text: text.lower() in self._names)
        self._defaults = DefaultNames(termbase, knowledge) if is_icd(termbase) else None
        sides = cells_by_kind(knowledge, "sides")
        site = any_pattern(sides.pop("site", ())).pattern
        self._sides = {
            side: any_pattern(cells, rf"(?i)(?<![\w/-])\(?{{}}[.)]?(?=(?:[ -]sided)? {site})")
            for side, cells in sides.items()
        }

    def save(self, folder: Path) -> None:
        """Write the index of bare names, if the table has one."""
        if self._defaults:
            self._defaults.save(folder)

    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""
        if self._defaults:
            self._defaults.load(folder)

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """The readings of a text, in order. There is always at least one."""
        readings = []
        for clause in self._cues.clauses(text):
            reading = self._reading(text, clause, context)
            readings += [reading, *self._history(text, reading)]
        return readings or [Reading(Segment("", (), 0, len(text), kind="junk"))]

    def phrase(self, text: str, segment: Segment) -> str:
        """The segment as it was typed, since each level modifies words in its own way."""
        return typed(segment)

    def _reading(self, text: str, clause: Clause, context: str | None) -> Reading:
        phrase = text[slice(*clause.span)]
        kind: Kind = "diagnosis"
        if not (named := phrase.lower() in self._names):
            if self._placeholder.fullmatch(phrase) or not any(map(str.isalpha, phrase)):
                kind = "junk"
            for side, pattern in self._sides.items():
                phrase = pattern.sub(side, phrase)
        segment = self._segment(text, clause.span, phrase, clause.stance, kind, context)
        term, method, trusted = None, Method.MODIFIER, not clause.doubted
        if segment.kind == "diagnosis" and not named and _CODE.fullmatch(phrase):
            # A code alone may be from another edition, so a coder must confirm it.
            term, method, trusted = self._by_code.get(_plain(phrase)), Method.CODE, False
        if term is None and segment.kind == "diagnosis":
            expanded = self._words.expand(phrase, context)
            term, method, trusted = self._default(expanded), Method.MODIFIER, not clause.doubted
        if term is None:
            return Reading(segment, doubted=clause.doubted)
        if self._termbase.names[term].lower() == phrase.lower():
            method = Method.EXACT
        return Reading(segment, ((term,),), method, trusted, clause.doubted)

    def _default(self, phrase: str) -> int | None:
        """The term for a bare name, which may be followed by what it is without."""
        if not self._defaults or (term := self._defaults.find(phrase)) is not None:
            return term if self._defaults else None
        parts = self._words.parts(phrase)
        if [pivot for pivot, _ in parts] != ["", "without"]:
            return None
        (_, head), (_, absent) = parts
        if (term := self._defaults.find(" ".join(head))) is None:
            return None
        spelt = self._words.key(self._termbase.names[term]).split()
        named = set(absent).issubset(spelt) or self._defaults.find(" ".join(absent)) is not None
        return term if named else None

    def _history(self, text: str, reading: Reading) -> list[Reading]:
        """The table's term for a relative's or a past disease. That history is present."""
        segment = reading.segment
        before = _HISTORIES.get(segment.assertion)
        if not (self._defaults and before and segment.stance.earns_history):
            return []
        if (term := self._defaults.find(typed(segment), before)) is None:
            return []
        span, name = (segment.start, segment.end), self._termbase.names[term]
        own = self._segment(text, span, name, Stance(), "diagnosis", None)
        return [Reading(own, ((term,),), Method.HISTORY, not reading.doubted, reading.doubted)]

    def _segment(
        self, text: str, span: Span, phrase: str, stance: Stance, kind: Kind, context: str | None
    ) -> PhraseSegment:
        key = self._words.key(phrase, context=context)
        offsets = self._offsets(text, span, key, context)
        if not key:
            key, offsets, kind = text[slice(*span)], tuple(range(*span)), "junk"
        return PhraseSegment(key, offsets, *span, stance, kind, context or "", typed=phrase)

    def _offsets(self, text: str, span: Span, key: str, context: str | None) -> tuple[int, ...]:
        """Each modified word is spread over the typed word that gave it, else over the next."""
        tokens = [
            (self._words.key(token[0], context=context).split(), token.span())
            for token in _TOKEN.finditer(text, *span)
        ] or [([], span)]
        offsets: list[int] = []
        at = -1
        for word in key.split():
            ahead = range(max(at, 0), min(at + 6, len(tokens)))
            at = next((n for n in ahead if word in tokens[n][0]), min(at + 1, len(tokens) - 1))
            start, end = tokens[at][1]
            steps = max(len(word) - 1, 1)
            offsets += [
                *(start + n * (end - start - 1) // steps for n in range(len(word))),
                end - 1,
            ]
        return tuple(offsets[:-1])

    @cached_property
    def _names(self) -> set[str]:
        """A name is read whole, although it may begin "Family history of"."""
        return {name.lower() for name, _ in self._termbase.synonyms()}

    @cached_property
    def _by_code(self) -> dict[str, int]:
        codes = self._termbase.codes
        return {_plain(code): term for term, own in enumerate(codes) for code in own}


def typed(segment: Segment) -> str:
    """The words of a segment as they were written."""
    return segment.typed if isinstance(segment, PhraseSegment) else segment.text


def _plain(code: str) -> str:
    return code.rpartition(":")[2].replace(".", "").upper()

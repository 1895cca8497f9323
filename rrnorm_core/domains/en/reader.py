"""Reads an English text as one phrase."""

from functools import cached_property
from typing import cast

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.match.words import Words
from rrnorm_core.results import Assertion
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.patterns import any_pattern, cells_by_kind
from rrnorm_core.text.segments import Kind, Segment, Stance

_EDGE = " \t\r\n\xa0\u3000,:;."
_STANCES = {
    "present": Stance(),
    "negated": Stance(whether="denied"),
    "uncertain": Stance(whether="doubted"),
    "history": Stance(when="past"),
    "family": Stance(whose="relative"),
}


class PhraseReader:
    """Makes one segment of a text, with its context's abbreviations spelt out."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._words = termbase, Words(knowledge)
        self._placeholder = any_pattern(knowledge.words("placeholders"), r"(?i){}\W*")
        self._cues = [
            (cast(Assertion, assertion), any_pattern(cells, "(?i){}"))
            for assertion, cells in cells_by_kind(knowledge, "phrase_cues").items()
        ]

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """The text's one reading."""
        start, end = _trimmed(text, 0, len(text))
        assertion: Assertion = "present"
        phrase = text[start:end]
        if phrase.lower() not in self._names:
            if self._placeholder.fullmatch(phrase) or not any(map(str.isalpha, phrase)):
                return [Reading(Segment("", (), 0, len(text), kind="junk"))]
            assertion, start, end = self._without_cues(text, start, end)
        key = self._words.key(text[start:end], context=context)
        # Modified words have no places of their own, so they are spread over the phrase.
        last = max(len(key) - 1, 1)
        offsets = tuple(start + n * (end - start - 1) // last for n in range(len(key)))
        kind: Kind = "diagnosis" if key else "junk"
        return [
            Reading(Segment(key, offsets, start, end, _STANCES[assertion], kind, context or ""))
        ]

    def phrase(self, text: str, segment: Segment) -> str:
        """The segment as it was typed, since each level modifies words in its own way."""
        return text[segment.start : segment.end]

    @cached_property
    def _names(self) -> set[str]:
        """A name is read whole, although it may begin "Family history of"."""
        return {name.lower() for name, _ in self._termbase.synonyms()}

    def _without_cues(self, text: str, start: int, end: int) -> tuple[Assertion, int, int]:
        assertions: list[Assertion] = []
        for assertion, cue in self._cues:
            if found := cue.search(text[start:end]):
                assertions.append(assertion)
                before = _trimmed(text, start, start + found.start())
                after = _trimmed(text, start + found.end(), end)
                rest = [span for span in (before, after) if span[0] < span[1]]
                start, end = rest[0] if len(rest) == 1 else (start, end)
        return assertions[0] if assertions else "present", start, end


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end].rstrip(_EDGE)
    return start + len(part) - len(part.lstrip(_EDGE)), start + len(part)

"""Cuts an English text into clauses, and reads whose each is, whether it holds, and when."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.patterns import any_pattern
from rrnorm_core.text.segments import Stance
from rrnorm_core.text.spans import Span

_MEANINGS = ("negated", "uncertain", "family", "other", "history", "present")
_EDGE = " \t\r\n\xa0\u3000,:;."
_DASH = re.compile(r"^[-–—*•] +|^\d{1,2}[.)] +| +[-–—]$")
_LONGEST = 2000
"""Cues are not sought in a longer clause, whose words the gate then finds unexplained."""


@dataclass(slots=True)
class Clause:
    """A stretch of a text without its cues."""

    span: Span
    meanings: list[str] = field(default_factory=list)
    doubted: bool = False
    """A cue in another clause may be meant for this one too."""

    @property
    def stance(self) -> Stance:
        """What its cues say together. "Possibly no pneumonia" only doubts."""
        has = self.meanings.__contains__
        denied = self.meanings.count("negated") == 1 and not has("uncertain")
        return Stance(
            "other" if has("other") else "relative" if has("family") else "patient",
            "denied" if denied else "doubted" if has("uncertain") or has("negated") else "affirmed",
            "past" if has("history") else "now",
        )


class Cues:
    """The tables `phrase_cues.tsv` and `separators.tsv`.

    >>> cues = Cues(Knowledge.shipped("en"), lambda text: False)
    >>> [(c.span, c.stance.assertion) for c in cues.clauses("cough but no fever")]
    [((0, 5), 'present'), ((13, 18), 'negated')]
    """

    def __init__(self, knowledge: Knowledge, is_name: Callable[[str], bool]) -> None:
        self._is_name = is_name
        self._separator = any_pattern(knowledge.words("separators"), "(?i){}")
        self._cues = []
        for meaning, *cells in knowledge.rows("phrase_cues"):
            if meaning not in _MEANINGS:
                raise RrnormError(
                    f"phrase_cues.tsv: '{meaning}' is not one of: {' '.join(_MEANINGS)}."
                )
            self._cues.append((meaning, any_pattern(filter(None, cells), "(?i){}")))

    def clauses(self, text: str) -> list[Clause]:
        """The clauses that name something, in order."""
        clauses: list[Clause] = []
        heading: list[str] = []
        reaching = False
        for start, end in self._cut(text):
            clause, leading = self._without_cues(text, _trimmed(text, start, end))
            labels = ":" in text[start : clause.span[0]] or text[start:end].rstrip().endswith(":")
            if clause.span[0] < clause.span[1]:
                own = clause.meanings
                # "FHx diabetes; hypertension" may go on about the relative.
                clause.doubted = reaching and not own
                clause.meanings = own if labels else [*(m for m in heading if m not in own), *own]
                heading = leading if labels else heading
                reaching |= not labels and bool({"family", "other", "uncertain"} & set(leading))
                clauses.append(clause)
            elif labels or not clauses:
                heading, reaching = clause.meanings, False
            elif clause.meanings:  # A cue alone is for the clause before, and perhaps for all.
                clauses[-1].meanings += clause.meanings
                for earlier in clauses[:-1]:
                    earlier.doubted = True
        return clauses

    def _cut(self, text: str) -> Iterator[Span]:
        start = 0
        if not self._is_name(text.strip(_EDGE)):
            for separator in self._separator.finditer(text):
                yield start, separator.start()
                start = separator.end()
        yield start, len(text)

    def _without_cues(self, text: str, span: Span) -> tuple[Clause, list[str]]:
        """The clause less the cues at its ends, and the meanings of those that stood before it."""
        clause, leading = Clause(span), list[str]()
        while 0 < len(words := text[slice(*clause.span)]) < _LONGEST and not self._is_name(words):
            found = ((meaning, cue.search(words)) for meaning, cue in self._cues)
            meaning, cue = next((pair for pair in found if pair[1] and pair[1][0]), ("", None))
            if not cue:
                break
            clause.meanings.append(meaning)
            start, end = clause.span
            if not cue.start():
                leading.append(meaning)
                clause.span = _trimmed(text, start + cue.end(), end)
            elif cue.end() == len(words):
                clause.span = _trimmed(text, start, start + cue.start())
            else:
                break
        return clause, leading


def _trimmed(text: str, start: int, end: int) -> Span:
    part = text[start:end].rstrip(_EDGE)
    start, end = start + len(part) - len(part.lstrip(_EDGE)), start + len(part)
    if dash := _DASH.search(text[start:end]):
        return (start, start + dash.start()) if dash.start() else (start + dash.end(), end)
    return start, end

"""Phrases: the parts of a text that a coder can decide once for every text that holds them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from rrnorm_core.coding.decided import Applier, Codes
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading, TextReader
from rrnorm_core.results import Assertion, Method
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.segments import Segment, Stance

MOST_SEGMENTS = 4


class Phrases:
    """Finds a text's phrases. One is a segment, or a few neighbours with the same stance.

    Its canonical form has no list marker, cue, case, spacing or brackets: `1.AECOPD。` and
    `否认aecopd` both hold `aecopd`, and `冠心病 PCI术后` holds `冠心病pci术后`.
    """

    def __init__(self, reader: TextReader, applier: Applier, knowledge: Knowledge) -> None:
        self._reader, self._applier = reader, applier
        self._cue_characters = set("".join(knowledge.words("cue_characters")))

    def form(self, text: str, run: Sequence[Reading]) -> str | None:
        """The canonical form of some neighbouring readings; None if they are no phrase."""
        first = run[0].segment
        if len(run) > MOST_SEGMENTS or not all(_belongs(reading, first) for reading in run):
            return None
        words = fold(self._reader.phrase(text, first))
        for before, after in pairwise(reading.segment for reading in run):
            between = text[before.end : after.start].strip(" \u3000()（）")
            spaced = before.end <= after.start and not between
            words += ("" if spaced else ",") + fold(self._reader.phrase(text, after))
        words = without_brackets(words)
        # Traditional medicine's 眩晕 is not the symptom of that name.
        return f"tcm:{words}" if first.kind == "tcm" else words

    def held_by(self, text: str) -> list[str]:
        """Every phrase in a text, and each segment as it is searched for phrases inside it.

        The `pci` of `cad(pci)` is a word of its own only while the brackets stand.
        """
        readings = self._reader.read(text)
        found = (
            phrase for at in range(len(readings)) for _, phrase in self._at(text, readings, at)
        )
        bracketed = (r.segment.text for r in readings if {"(", ")"} & set(r.segment.text))
        return list(dict.fromkeys([*found, *bracketed]))

    def whole(self, text: str) -> str | None:
        """The phrase that a text is, if it is one affirmed phrase and nothing else."""
        readings = self._reader.read(text)
        plain = all(r.segment.stance == Stance() and not r.doubted for r in readings)
        phrase = self.form(text, readings) if plain else None
        return phrase if phrase and _letters(phrase) in _letters(fold(text)) else None

    def decide(
        self, text: str, readings: list[Reading], decided: Mapping[str, Codes | None]
    ) -> list[Reading]:
        """The readings, with the coders' in place of those of each decided phrase."""
        kept: list[Reading] = []
        cued: set[int] = set()
        at = 0
        while at < len(readings):
            runs = ((end, decided.get(phrase)) for end, phrase in self._at(text, readings, at))
            end, codes = next((run for run in runs if run[1] is not None), (at + 1, None))
            run, at = readings[at:end], end
            kept += run if codes is None else self._readings(text, run, codes)
            if codes is not None and self._is_cue(run, codes):
                cued.add(run[0].segment.item)
        return [
            replace(reading, doubted=True)
            if cued & {0, reading.segment.item} and reading.segment.assertion == "present"
            else reading
            for reading in kept
        ]

    def _is_cue(self, run: Sequence[Reading], codes: Codes) -> bool:
        """Whether it may deny or doubt its neighbours, as 肺炎均已排 may, or 已排 with no code."""
        if codes:
            return any(code.assertion != "present" for code in codes)
        words = "".join(reading.segment.text for reading in run)
        return sum(char in self._cue_characters for char in words) > len(words) / 2

    def _at(self, text: str, readings: Sequence[Reading], at: int) -> Iterator[tuple[int, str]]:
        """The phrases that start at a reading, the longest first, each after its end."""
        for end in range(min(at + MOST_SEGMENTS, len(readings)), at, -1):
            if phrase := self.form(text, readings[at:end]):
                yield end, phrase

    def _readings(self, text: str, run: Sequence[Reading], codes: Codes) -> Iterator[Reading]:
        segment, doubted = _joined(run), any(reading.doubted for reading in run)
        method, holds = Method.DECISION.value, self._applier.holds(codes)
        if not codes:
            yield Reading(replace(segment, kind="junk"), method=method)
            return
        stance = self._stance(text, segment, codes[0].term)
        for decided in codes:
            own = replace(segment, stance=_with_assertion(stance, decided.assertion))
            term, code = self._applier.term(decided)
            if term is None:
                yield Reading(replace(own, kind="unmatched"), method=method)
            else:
                yield Reading(own, ((term,),), method, holds, doubted, code=code)

    def _stance(self, text: str, segment: Segment, term: str) -> Stance:
        """待查 doubts a disease but not a symptom, and only the decision tells which this is."""
        before, after = text[: segment.start], text[segment.end :]
        if segment.stance.whether != "affirmed" or not _letters(before + after):
            return segment.stance
        for reading in self._reader.read(before + term + after):
            if reading.segment.start == segment.start and reading.segment.assertion == "uncertain":
                return segment.stance._replace(whether="doubted")
        return segment.stance


def without_brackets(words: str) -> str:
    """Folded words as a phrase spells them."""
    return words.replace("(", "").replace(")", "")


def _belongs(reading: Reading, first: Segment) -> bool:
    """The reading of 肺癌病史 as a personal history has the words of the cancer, but is not it."""
    segment = reading.segment
    return (
        bool(segment.text)
        and segment.kind != "junk"
        and reading.method != Method.HISTORY
        and (segment.stance, segment.item) == (first.stance, first.item)
        and (segment.kind == "tcm") == (first.kind == "tcm")
    )


def _joined(run: Sequence[Reading]) -> Segment:
    segments = [reading.segment for reading in run]
    return replace(
        segments[0],
        text="".join(segment.text for segment in segments),
        offsets=tuple(at for segment in segments for at in segment.offsets),
        start=min(segment.start for segment in segments),
        end=max(segment.end for segment in segments),
        kind="diagnosis",
    )


def _with_assertion(stance: Stance, assertion: Assertion) -> Stance:
    """The text's own stance, with whatever the coder found in the phrase's words."""
    if assertion == "negated":
        return stance._replace(whether="denied")
    if assertion == "uncertain" and stance.whether == "affirmed":
        return stance._replace(whether="doubted")
    if assertion == "family" and stance.whose == "patient":
        return stance._replace(whose="relative")
    return stance._replace(when="past") if assertion == "history" else stance


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))

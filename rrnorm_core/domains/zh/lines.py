"""A segment's words, each with the terms that say it, and how they lie beside each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rrnorm_core.domains.zh.meanings import Word
from rrnorm_core.text.spans import Span

HEADS = ("disease", "tumour", "operation")
"""The kinds of word that end a name."""


@dataclass(slots=True, eq=False)
class Line:
    """One word of a segment, and what explains it."""

    word: Word
    clause: int
    """Counts the joining words before it."""
    said: list[bool]
    """For each match, whether its term says the word, or something broader."""
    exact: list[bool]
    """For each match, whether its term says the word itself."""
    listed: bool
    """Its clause follows 、 or 及, not 伴."""
    open: bool
    """Nothing explains it."""
    harmless: bool = False


def near(lines: list[Line], own: list[int]) -> Iterator[int]:
    """The words that may bear on a term: its own, and those up to the next diagnosis."""
    heads = {line.clause for line in lines if line.word.kind in HEADS or any(line.said)}
    seen = set(own)
    yield from own
    for start in own:
        for step in (-1, 1):
            at = start + step
            while 0 <= at < len(lines) and at not in seen:
                line = lines[at]
                apart = line.clause != lines[start].clause and line.clause in heads
                if apart and (step < 0 or line.listed):
                    break
                seen.add(at)
                if not apart or line.word.kind in HEADS:
                    yield at
                if any(line.said) and (not apart or line.word.kind in HEADS):
                    break
                at += step


def open_runs(lines: list[Line]) -> list[list[Line]]:
    """Each run of open words within one clause."""
    runs: list[list[Line]] = []
    last = None
    for line in lines:
        if line.open and last and last.open and last.clause == line.clause:
            runs[-1].append(line)
        elif line.open:
            runs.append([line])
        last = line
    return runs


def is_led_by_unlisted(lines: list[Line]) -> bool:
    """Whether the first words that are not harmless are open, and in no table."""
    first = list(islice((line for line in lines if not line.harmless), 2))
    return len(first) == 2 and all(line.open and line.word.kind == "character" for line in first)


def span_of(run: list[Line]) -> Span:
    """From the first word of a run to its last."""
    return run[0].word.start, run[-1].word.end


def borrowers(place: int, lines: list[Line]) -> list[Line]:
    """A listed diagnosis whose term has taken the site of the one before: 结核 in 肝炎、结核."""
    said = [line for line in lines if line.said[place]]
    sites = {line.clause for line in said if line.word.kind == "site"}
    heads = [line for line in lines if line.word.kind == "disease" and line.clause in sites]
    if not heads or any(line.said[place] for line in heads):
        return []
    return [line for line in said if line.listed and line.clause > max(sites)]


def glosses(place: int, rivals: list[int], lines: list[Line], text: str) -> list[Line]:
    """A rival's words in a closing bracket, which may name the same lesion better: 占位(脊膜瘤)."""
    opening = text.rfind("(")
    if opening < 1 or not text.endswith(")"):
        return []
    inside = [line for line in lines if line.word.start > opening]
    if all(line in inside for line in lines if line.said[place]):
        return []
    return [line for line in inside if not line.said[place] and any(line.said[n] for n in rivals)]


def contested(place: int, rivals: list[int], lines: list[Line]) -> list[Line]:
    """The words of a term that are really another's: PD in PD相关性腹膜炎, as Parkinson's disease.

    Two terms may share a site (肾结石伴积水), or a disease if each has its own site (胫腓骨骨折).
    """
    own = [line for line in lines if line.said[place]]
    for rival in rivals:
        shared = [line for line in own if line.said[rival]]
        alone = {line.word.kind for line in own if not line.said[rival]}
        theirs = any(line.said[rival] and not line.said[place] for line in lines)
        heads = any(line.word.kind in HEADS for line in shared)
        fused = any(line.word.kind == "site" for line in shared) and not theirs
        if shared and not alone and not fused:
            return shared
        if heads and theirs and alone.isdisjoint(("site", "tissue", "position")):
            return shared
    return []

"""The one cascade, which takes each segment through a bundle's levels in their order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import expit

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.arrays import Stored
from rrnorm_core.match.config import Level, Matching
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.general import FuzzyMatcher
from rrnorm_core.match.reading import Reading, TextReader
from rrnorm_core.match.search import Hit, Phrase, Scorer, Search
from rrnorm_core.match.store import LevelStore

Contexts = Sequence[str | None]


class MatcherModels(Protocol):
    """The trained models behind `matcher: ensemble` and `matcher: attention`."""

    def scorer(self, matcher: str, dictionary: LevelDictionary) -> Scorer:
        """A model, ready to score one dictionary's entries."""

    def token_weights(self, phrase: str) -> list[tuple[str, float]]:
        """Each token of a phrase, with its share of the attention."""


@dataclass(frozen=True)
class Confidences(Stored):
    """How often each level was right on held-out rows."""

    accept: float = 1.0
    """A guess this confident is accepted."""
    weights: dict[str, list[float]] = field(default_factory=dict)
    """For each level with enough such rows: a logit's weights for score, ambiguity and 1."""

    def of(self, level: Level, hit: Hit) -> float | None:
        """The probability that a hit is right, if it is known."""
        if level.name not in self.weights:
            return None
        logit = np.dot(self.weights[level.name], [hit.score, hit.ambiguous, 1])
        return round(float(expit(logit)), 4)


@dataclass(slots=True)
class Pending:
    """A diagnosis segment on its way through the levels."""

    row: int
    place: int
    phrase: Phrase
    sure: Reading
    """What the built-in sure levels make of it."""
    reading: Reading


class Cascade:
    """Each level sees the segments that those before it left open.

    With `levels: [labelled, sure, ranker]`, 糖尿病 gets the term that coders gave it before. If
    they never saw it, the domain's sure levels try, and what they leave goes on to the ranker.
    """

    def __init__(
        self, settings: Matching, reader: TextReader, store: LevelStore, models: MatcherModels
    ) -> None:
        self.settings, self.store = settings, store
        self._reader, self._models = reader, models
        self._searches: dict[str, Search] = {}

    @cached_property
    def confidences(self) -> Confidences:
        """Set by the build, and read from the bundle afterwards."""
        return Confidences.load(self.store.folder / "confidences")

    def read(
        self,
        texts: Sequence[str],
        contexts: Contexts | None = None,
        find: Callable[[Level, list[Pending]], list[Hit | None]] | None = None,
    ) -> list[list[Reading]]:
        """Each text's readings. Those with no terms are left to the ranker, if it is a level.

        Training gives `find`, to search the configured levels out of fold.
        """
        readings, segments = self.cut(texts, contexts)
        steps = self.settings.steps
        for step in steps:
            due = [pending for pending in segments if _is_due(pending.reading, step)]
            if step == "sure":
                for pending in due:
                    pending.reading = pending.sure
            elif isinstance(step, Level) and due:
                hits = find(step, due) if find else self.search(step).find([p.phrase for p in due])
                for pending, hit in zip(due, hits, strict=True):
                    if hit:
                        pending.reading = self._reading(step, pending.sure, hit)
        for pending in segments:
            if "ranker" not in steps and _is_open(pending.reading):
                pending.reading = Reading(replace(pending.reading.segment, kind="unmatched"))
            readings[pending.row][pending.place] = pending.reading
        return readings

    def cut(
        self, texts: Sequence[str], contexts: Contexts | None
    ) -> tuple[list[list[Reading]], list[Pending]]:
        """The domain's readings of each text, and the diagnosis segments among them."""
        reader, readings, segments = self._reader, [], []
        pairs = zip(texts, contexts or [None] * len(texts), strict=True)
        for row, (text, context) in enumerate(pairs):
            readings.append(reader.read(text, context) if text else [])
            for place, sure in enumerate(readings[row]):
                if sure.segment.kind == "diagnosis":
                    phrase = Phrase(reader.phrase(text, sure.segment), context)
                    unread = Reading(sure.segment, doubted=sure.doubted)
                    segments.append(Pending(row, place, phrase, sure, unread))
        return readings, segments

    def search(self, level: Level) -> Search:
        """A level, with its dictionary and its matcher."""
        if level.name not in self._searches:
            dictionary = self.store.dictionary(level)
            matcher: Scorer | None = FuzzyMatcher(dictionary) if level.matcher == "fuzzy" else None
            if level.trained:
                matcher = self._models.scorer(level.matcher, dictionary)
            self._searches[level.name] = Search(level, self.store, dictionary, matcher)
        return self._searches[level.name]

    def explain(self, text: str, context: str | None = None) -> list[tuple[str, float]]:
        """The weight that the attention matcher gives each token of a text."""
        if not any(level.matcher == "attention" for level in self.settings.own_levels):
            raise RrnormError("This bundle has no level with `matcher: attention`.")
        return self._models.token_weights(self.store.words.key(text, context=context))

    def _reading(self, level: Level, reading: Reading, hit: Hit) -> Reading:
        confidence = self.confidences.of(level, hit)
        certain = level.matcher == "exact" and not hit.ambiguous
        return Reading(
            segment=reading.segment if hit.answer else replace(reading.segment, kind="unmatched"),
            terms=tuple((term,) for term in hit.answer),
            method=level.name,
            trusted=certain or (confidence or 0) >= self.confidences.accept,
            doubted=reading.doubted,
            configured=True,
            guessed=level.matcher != "exact",
            confidence=1.0 if certain and confidence is None else confidence,
            ambiguous=hit.ambiguous,
            runners_up=hit.runners_up,
        )


def _is_open(reading: Reading) -> bool:
    return reading.segment.kind == "diagnosis" and not reading.terms


def _is_due(reading: Reading, level: Level | str) -> bool:
    if isinstance(level, str) or level.takes_over is None or not reading.configured:
        return _is_open(reading)
    return reading.ambiguous or (reading.confidence or 0) < level.takes_over

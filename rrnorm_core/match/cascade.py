"""Reads texts through a bundle's levels, in their configured order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from rrnorm_core.bundle import Manifest
from rrnorm_core.domains.en.reader import PhraseReader
from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.errors import RrnormError, require_extra
from rrnorm_core.io.arrays import Stored
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.config import Level, Matching
from rrnorm_core.match.general import FuzzyMatcher
from rrnorm_core.match.reading import Reading
from rrnorm_core.match.search import Hit, Matcher, Phrase, Search
from rrnorm_core.match.store import Shelf
from rrnorm_core.match.words import Words

if TYPE_CHECKING:
    from rrnorm_core.baselines.ranking import Similarity

Contexts = Sequence[str | None]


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
class Slot:
    """A diagnosis segment on its way through the levels."""

    row: int
    place: int
    phrase: Phrase
    sure: Reading
    """What the built-in sure levels make of it."""
    reading: Reading


class Cascade:
    """Each level sees the segments that those before it left open."""

    def __init__(
        self,
        settings: Matching,
        knowledge: Knowledge,
        reader: Reader | PhraseReader,
        folder: Path,
        device: str | None = None,
    ) -> None:
        self.settings, self.words = settings, Words(knowledge)
        self.shelf = Shelf(folder, self.words)
        self._reader = reader
        self._device = device
        self._searches: dict[str, Search] = {}
        self._models: dict[str, Similarity] = {}

    @classmethod
    def of(
        cls,
        manifest: Manifest,
        knowledge: Knowledge,
        reader: Reader | PhraseReader,
        bundle: Path,
        device: str | None,
    ) -> "Cascade":
        """The levels of a built bundle."""
        settings = Matching.parse({name: manifest.settings[name] for name in Matching.model_fields})
        if any(level.trained for level in settings.own_levels):
            require_extra("neural")
        return cls(settings, knowledge, reader, bundle / "cascade", device)

    @cached_property
    def confidences(self) -> Confidences:
        """Set by the build, and read from the bundle afterwards."""
        return Confidences.load(self.shelf.folder / "confidences")

    @property
    def uses_context(self) -> bool:
        """Whether a text's result may depend on its context."""
        return self.settings.unit == "word" or any(
            "abbreviations" in level.modify or level.disambiguation == "context"
            for level in self.settings.own_levels
        )

    def read(self, texts: Sequence[str], contexts: Contexts | None = None) -> list[list[Reading]]:
        """Each text's readings. Those with no terms are left to the ranker, if it is a level."""
        return self.settle(
            texts, contexts, lambda level, slots: self.search(level).find([s.phrase for s in slots])
        )

    def settle(
        self,
        texts: Sequence[str],
        contexts: Contexts | None,
        find: Callable[[Level, list[Slot]], list[Hit | None]],
    ) -> list[list[Reading]]:
        """`read`, with `find` doing each configured level's search."""
        readings, slots = self.cut(texts, contexts)
        for step in self.settings.steps:
            if step == "sure":
                for slot in slots:
                    slot.reading = slot.sure if _is_open(slot.reading) else slot.reading
            elif isinstance(step, Level) and (
                due := [s for s in slots if _is_due(s.reading, step)]
            ):
                for slot, hit in zip(due, find(step, due), strict=True):
                    slot.reading = self._reading(step, slot.sure, hit) if hit else slot.reading
        for slot in slots:
            if _is_open(slot.reading) and "ranker" not in self.settings.steps:
                slot.reading = Reading(replace(slot.reading.segment, kind="unmatched"))
            readings[slot.row][slot.place] = slot.reading
        return readings

    def cut(
        self, texts: Sequence[str], contexts: Contexts | None
    ) -> tuple[list[list[Reading]], list[Slot]]:
        """The readings before any configured level, and a slot for each diagnosis segment."""
        reader, readings, slots = self._reader, [], []
        for row, (text, context) in enumerate(
            zip(texts, contexts or [None] * len(texts), strict=True)
        ):
            found = reader.read(text) if isinstance(reader, Reader) else reader.read(text, context)
            readings.append(found if text else [])
            for place, reading in enumerate(readings[-1]):
                segment = reading.segment
                if segment.kind == "diagnosis":
                    typed = (
                        segment.text
                        if isinstance(reader, Reader)
                        else text[segment.start : segment.end]
                    )
                    slots.append(
                        Slot(row, place, Phrase(typed, context), reading, Reading(segment))
                    )
        return readings, slots

    def search(self, level: Level) -> Search:
        """A level, with its dictionary and its matcher."""
        if level.name not in self._searches:
            dictionary = self.shelf.dictionary(level)
            matcher: Matcher | None = FuzzyMatcher(dictionary) if level.matcher == "fuzzy" else None
            if level.trained:
                model = self._model(level.matcher)
                from rrnorm_core.baselines.ranking import Ranking

                matcher = Ranking(model, dictionary)
            self._searches[level.name] = Search(level, self.shelf, dictionary, matcher)
        return self._searches[level.name]

    def explain(self, text: str, context: str | None = None) -> list[tuple[str, float]]:
        """The weight that the attention matcher gives each token of a text."""
        if not any(level.matcher == "attention" for level in self.settings.own_levels):
            raise RrnormError("This bundle has no level with `matcher: attention`.")
        from rrnorm_core.baselines.attention import token_weights

        return token_weights(
            self._model("attention").encoder, self.words.key(text, context=context)
        )

    def _model(self, matcher: str) -> "Similarity":
        if matcher not in self._models:
            from rrnorm_core.baselines.attention import Attention
            from rrnorm_core.baselines.ensemble import Ensemble

            kind = Attention if matcher == "attention" else Ensemble
            self._models[matcher] = kind.load(
                self.shelf.folder / matcher, self.shelf.names, self._device
            )
        return self._models[matcher]

    def _reading(self, level: Level, reading: Reading, hit: Hit) -> Reading:
        confidence = self.confidences.of(level, hit)
        certain = level.matcher == "exact" and not hit.ambiguous
        return Reading(
            segment=reading.segment if hit.answer else replace(reading.segment, kind="unmatched"),
            terms=tuple((term,) for term in hit.answer),
            method=level.name,
            trusted=certain or (confidence or 0) >= self.confidences.accept,
            configured=True,
            confidence=1.0 if certain and confidence is None else confidence,
            ambiguous=hit.ambiguous,
            runners_up=hit.runners_up,
        )


def _is_open(reading: Reading) -> bool:
    return reading.segment.kind == "diagnosis" and not reading.terms


def _is_due(reading: Reading, level: Level) -> bool:
    if level.takes_over is None or not reading.configured:
        return _is_open(reading)
    return reading.ambiguous or (reading.confidence or 0) < level.takes_over

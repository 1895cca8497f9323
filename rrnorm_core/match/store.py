"""The folder of a bundle in which its own levels keep their dictionaries and models."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.config import Level
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.general import ContextChooser
from rrnorm_core.match.words import PLAIN, Words

NAMES = Level(name="names", modify=PLAIN)
"""Stands for the dictionary that disambiguation and the trained matchers read."""


@dataclass(frozen=True)
class Labels(Stored):
    """What the levels keep of the labelled examples."""

    answers: list[list[int]]
    terms: csr_matrix
    """Example by term."""

    def uses(self, visible: np.ndarray | None) -> np.ndarray:
        """How many of some examples have each term; of all, with no mask."""
        terms = self.terms if visible is None else self.terms[visible]
        return np.bincount(terms.indices, minlength=terms.shape[1])


@dataclass(frozen=True)
class Cooccurrence(Stored):
    """For each two terms, how many of the build's contexts name both."""

    together: csr_matrix


class LevelStore:
    """The configured levels' files. Each is read when a level first needs it."""

    def __init__(self, folder: Path, knowledge: Knowledge) -> None:
        self.folder, self.words = folder, Words(knowledge)
        self._dictionaries: dict[Path, LevelDictionary] = {}

    def place(self, level: Level) -> Path:
        """Where a level's dictionary is. Levels share one if they modify the same entries alike."""
        entries = "labelled" if level.dictionary == "labelled" else "names"
        return self.folder / f"{entries}-{zlib.crc32(' '.join(sorted(level.modify)).encode()):x}"

    def dictionary(self, level: Level) -> LevelDictionary:
        """A level's dictionary."""
        place = self.place(level)
        if place not in self._dictionaries:
            self._dictionaries[place] = LevelDictionary.load(place)
        return self._dictionaries[place]

    @property
    def names(self) -> LevelDictionary:
        """The termbase's names, under the plain modifications."""
        return self.dictionary(NAMES)

    @cached_property
    def labels(self) -> Labels:
        """The labelled examples' answers."""
        return Labels.load(self.folder / "labels")

    @cached_property
    def context_chooser(self) -> ContextChooser:
        """The disambiguation by context."""
        return ContextChooser(
            self.names, self.words, Cooccurrence.load(self.folder / "graph").together
        )

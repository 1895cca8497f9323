"""Reads a text: its segments, and the terms that the sure levels find for them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import canonical, fold
from rrnorm_core.text.segments import Segment

_PIECE = re.compile(r"[^,;。?\n]+")


@dataclass(frozen=True, slots=True)
class Reading:
    """A segment, and what the sure levels found for it."""

    segment: Segment
    terms: tuple[tuple[int, ...], ...] = ()
    method: str | None = None
    trusted: bool = False


class Reader:
    """The sure levels over one termbase."""

    def __init__(self, names: dict[str, list[int]]) -> None:
        self._names = names

    @classmethod
    def build(cls, termbase: Termbase, knowledge: Knowledge) -> "Reader":
        """Index the termbase."""
        names: dict[str, list[int]] = {}
        for term, name in enumerate(termbase.names):
            names.setdefault(fold(name), []).append(term)
        return cls(names)

    def save(self, folder: Path) -> None:
        """Write the index."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "names.json").write_text(json.dumps(self._names), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, termbase: Termbase, knowledge: Knowledge) -> "Reader":
        """Read what `save` wrote."""
        return cls(json.loads((folder / "names.json").read_bytes()))

    def read(self, text: str) -> list[Reading]:
        """The readings of a text, in order; at least one."""
        whole = canonical(text)
        pieces = [whole]
        if whole.folded().text not in self._names:
            pieces = [whole[slice(*match.span())] for match in _PIECE.finditer(whole.text)]
        readings = []
        for piece in (piece.folded() for piece in pieces):
            if piece.text:
                offsets = tuple(piece.offsets)
                segment = Segment(piece.text, offsets, offsets[0], offsets[-1] + 1)
                terms = self._names.get(piece.text)
                found = Reading(segment, (tuple(terms),), "exact", True) if terms else None
                readings.append(found or Reading(segment))
        return readings or [Reading(Segment("", (), 0, len(text), kind="junk"))]

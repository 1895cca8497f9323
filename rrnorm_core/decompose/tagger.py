"""A linear character tagger that learns components from an LLM's answers."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from rrnorm_core.decompose.components import Component, Kind
from rrnorm_core.errors import RrnormError

_FORMAT = 1
_KINDS: tuple[Kind, ...] = get_args(Kind)
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_BITS = 18
_MARGIN = 2
# Each feature joins the characters at some offsets with the dictionary's tags at others.
_TEMPLATES = (
    *(((offset,), ()) for offset in range(-2, 3)),
    *(((offset, offset + 1), ()) for offset in range(-2, 2)),
    ((-1, 0, 1), ()),
    ((), (0,)),
    ((), (-1, 0, 1)),
    ((), (-2, -1, 0, 1, 2)),
    ((0,), (0, 1)),
    ((-1,), (0,)),
)
_EPOCHS = 5
_BATCH = 256
_RATE = 0.15

_Analyses = Sequence[Sequence[Component]]


class Tagger:
    """Scores each character's kind, and whether a component starts there, from a hashed window.

    `hints` are the dictionary's components, which carry words that training never showed.
    """

    def __init__(self, weights: np.ndarray) -> None:
        self._weights = weights

    @classmethod
    def train(
        cls, texts: Sequence[str], hints: _Analyses, wanted: _Analyses, seed: int
    ) -> "Tagger":
        """Fit by Adagrad. The wanted components must cover their texts."""
        features = _features(texts, _tags(hints))
        tags = _tags(wanted)
        tags = tags[tags > 0] - 1
        targets = np.column_stack([np.eye(len(_KINDS))[tags // 2], tags % 2])
        weights = np.zeros((1 << _BITS, len(_KINDS) + 1), np.float32)
        squares = np.full_like(weights, 0.1)
        random = np.random.default_rng(seed)
        for _ in range(_EPOCHS):
            order = random.permutation(len(tags))
            for start in range(0, len(order), _BATCH):
                batch = order[start : start + _BATCH]
                odds = np.exp(weights[features[:, batch]].sum(axis=0).clip(-30, 30))
                kinds, starts = odds[:, :-1], odds[:, -1:]
                probabilities = np.hstack(
                    [kinds / kinds.sum(axis=1)[:, None], starts / (1 + starts)]
                )
                rows, places = np.unique(features[:, batch].ravel(), return_inverse=True)
                errors = np.tile(probabilities - targets[batch], (len(_TEMPLATES), 1))
                gradient = np.column_stack([np.bincount(places, column) for column in errors.T])
                squares[rows] += gradient**2
                weights[rows] -= _RATE * gradient / np.sqrt(squares[rows])
        return cls(weights)

    def tag(self, texts: Sequence[str], hints: _Analyses) -> list[list[Component]]:
        """Components that cover each text. The dictionary's separators stay as they are."""
        found: list[list[Component]] = [[] for _ in texts]
        if not any(texts):
            return found
        tags = _tags(hints)
        scores = np.zeros((np.count_nonzero(tags), len(_KINDS) + 1), np.float32)
        for rows in _features(texts, tags):
            scores += self._weights.take(rows, axis=0)
        lengths = np.array([len(text) for text in texts])
        owners = np.repeat(np.arange(len(texts)), lengths)
        positions = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
        separator = _NUMBERS["separator"]
        linking = (tags[tags > 0] - 1) // 2 == separator
        scores[:, separator] = np.where(linking, 1e6, -1e6)
        edges = linking != np.roll(linking, 1)
        starts = np.flatnonzero((scores[:, -1] > 0) & ~linking | edges | (positions == 0))
        kinds = np.add.reduceat(scores[:, :-1], starts).argmax(axis=1)
        ends = positions[starts] + np.diff(starts, append=len(owners))
        for owner, start, end, kind in np.column_stack(
            [owners[starts], positions[starts], ends, kinds]
        ).tolist():
            found[owner].append(Component(start, end, _KINDS[kind]))
        return found

    def save(self, path: Path) -> None:
        """Write as `.npz`, leaving out the rows that training never touched."""
        rows = np.flatnonzero(self._weights.any(axis=1))
        content = io.BytesIO()  # A Databricks volume refuses the seeks that writing a zip takes.
        np.savez(content, format=_FORMAT, rows=rows.astype(np.int32), weights=self._weights[rows])
        path.write_bytes(content.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Tagger":
        """Read what `save` wrote."""
        with np.load(path) as stored:
            if stored["format"] != _FORMAT:
                raise RrnormError(f"{path} is from another version of rrnorm. Build it again.")
            weights = np.zeros((1 << _BITS, len(_KINDS) + 1), np.float32)
            weights[stored["rows"]] = stored["weights"]
        return cls(weights)


def _tags(analyses: _Analyses) -> np.ndarray:
    """Along the texts joined by margins: 0 outside, else a number for the kind and the start."""
    tags = bytearray(_MARGIN)
    for components in analyses:
        for component in components:
            inner = 2 * _NUMBERS[component.kind] + 1
            tags.append(inner + 1)
            tags += bytes([inner]) * (component.end - component.start - 1)
        tags += bytes(_MARGIN)
    return np.frombuffer(tags, np.uint8)


def _features(texts: Sequence[str], hints: np.ndarray) -> np.ndarray:
    """For each template and character, its row of weights."""
    margin = "\0" * _MARGIN
    joined = (margin + margin.join(texts) + margin).encode("utf-32-le", "surrogatepass")
    chars = np.frombuffer(joined, "<u4")
    places = np.flatnonzero(hints)
    windows = [
        {
            offset: source[places + offset].astype(np.uint64)
            for offset in range(-_MARGIN, _MARGIN + 1)
        }
        for source in (chars, hints)
    ]
    features = np.empty((len(_TEMPLATES), len(places)), np.int32)
    for number, template in enumerate(_TEMPLATES):
        hashed = np.full(len(places), (number + 1) << 32, np.uint64)
        for window, offsets in zip(windows, template, strict=True):
            for offset in offsets:
                hashed = (hashed + window[offset]) * np.uint64(0x9E3779B97F4A7C15)
        features[number] = hashed >> np.uint64(64 - _BITS)
    return features

"""What the two trained matchers share: the shortlist, the triplets and their loss."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor, nn

from rrnorm_core.errors import RrnormError
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.neural.backbone import Backbone
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.sparse import ranks

CONCEPTS, NAMES_EACH = 30, 2
MARGIN = 0.1

LabelledKeys = Mapping[str, Sequence[int]]
"""Labelled keys, each with its terms."""


class Similarity(Protocol):
    """A trained measure of how alike two phrases are."""

    encoder: Encoder

    def similarities(self, phrases: Sequence[str], pairs: np.ndarray) -> np.ndarray:
        """For each row of `pairs`, which holds two places in `phrases`, a score up to 1."""


def token_ids(backbone: Backbone, phrases: Sequence[str]) -> list[np.ndarray]:
    """Each phrase's tokens, without the opening one unless there is no other."""
    return [t.ids[1:] if len(t) > 1 else t.ids for t in backbone.tokenize(phrases)]


def mean_vectors(backbone: Backbone, phrases: Sequence[str]) -> np.ndarray:
    """The average of each phrase's word vectors, at unit length."""
    ids, table = token_ids(backbone, phrases), backbone.word_vectors()
    starts = np.cumsum([0, *map(len, ids)])
    counts = (np.ones(starts[-1], np.float32), np.concatenate(ids), starts)
    return unit(csr_matrix(counts, (len(ids), len(table))) @ table)


def unit(vectors: np.ndarray) -> np.ndarray:
    """The rows, scaled to unit length."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True)
class Shortlist:
    """Picks the concepts whose names are nearest by average word vector."""

    backbone: Backbone
    dictionary: LevelDictionary

    @cached_property
    def _vectors(self) -> np.ndarray:
        return mean_vectors(self.backbone, self.dictionary.keys)

    def pick(self, key: str, entries: np.ndarray) -> np.ndarray:
        """The places in `entries` of the nearest names of the nearest concepts."""
        if not len(entries):
            return entries
        cosines = self._vectors[entries] @ mean_vectors(self.backbone, [key])[0]
        concept = np.unique(self.dictionary.rows[entries], return_inverse=True)[1]
        rank = ranks(concept, cosines)
        leaders = np.flatnonzero(rank == 0)
        nearest = concept[leaders[np.argsort(-cosines[leaders], kind="stable")[:CONCEPTS]]]
        return np.flatnonzero(np.isin(concept, nearest) & (rank < NAMES_EACH))


class Ranking:
    """A matcher: a trained similarity over the shortlist. Other entries score zero."""

    def __init__(self, model: Similarity, dictionary: LevelDictionary) -> None:
        self._model, self._keys = model, dictionary.keys
        self._shortlist = Shortlist(model.encoder.backbone, dictionary)

    def score(self, keys: Sequence[str], entries: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each key, the scores of its entries."""
        picked = [self._shortlist.pick(key, own) for key, own in zip(keys, entries, strict=True)]
        pairs = [
            (key, self._keys[entry])
            for key, own, places in zip(keys, entries, picked, strict=True)
            for entry in own[places]
        ]
        found = iter(self._model.similarities(*numbered(pairs)) if pairs else ())
        scores = [np.zeros(len(own)) for own in entries]
        for own, places in zip(scores, picked, strict=True):
            own[places] = [next(found) for _ in places]
        return scores


def numbered(pairs: Sequence[tuple[str, str]]) -> tuple[list[str], np.ndarray]:
    """The distinct phrases of some pairs, and each pair as two places among them."""
    phrases, places = np.unique(np.array(pairs, object), return_inverse=True)
    return phrases.tolist(), places.reshape(-1, 2)


@dataclass(frozen=True)
class Triplets:
    """Labelled phrases as anchors, their terms' names as positives, and rivals' as negatives."""

    phrases: list[str]
    pairs: np.ndarray
    """An anchor and a name, as places in `phrases`."""
    groups: list[tuple[np.ndarray, np.ndarray]]
    """For each anchor, its positive pairs and its negative ones."""

    @classmethod
    def of(cls, labelled: LabelledKeys, names: LevelDictionary, backbone: Backbone) -> "Triplets":
        """A phrase that is one of its term's names teaches nothing, and is left out."""
        shortlist = Shortlist(backbone, names)
        pairs: list[tuple[str, str]] = []
        groups = []
        for key, terms in labelled.items():
            is_right, near = np.isin(names.rows, terms), names.sharing(key, every=False)
            sides = [np.flatnonzero(is_right), near[~is_right[near]]]
            if is_right[names.equal(key)].any() or not all(map(len, sides)):
                continue
            right, wrong = (side[shortlist.pick(key, side)] for side in sides)
            places = len(pairs) + np.arange(len(right) + len(wrong))
            groups.append((places[: len(right)], places[len(right) :]))
            pairs += [(key, names.keys[entry]) for entry in (*right, *wrong)]
        if not groups:
            raise RrnormError("A trained matcher needs labelled texts that differ from the names.")
        return cls(*numbered(pairs), groups)

    def fit(
        self,
        parameters: Iterable[Tensor],
        similarities: Callable[[np.ndarray], Tensor],
        rate: float,
        epochs: int,
        seed: int,
    ) -> None:
        """Minimise the triplet loss. `similarities` scores the pairs at some places."""
        optimizer, rng = torch.optim.Adam(parameters, rate), np.random.default_rng(seed)
        for _ in range(epochs):
            order = rng.permutation(len(self.groups))
            for batch in np.array_split(order, -(-len(order) // 16)):
                sides = [side for number in batch for side in self.groups[number]]
                scores = similarities(np.concatenate(sides)).split([len(side) for side in sides])
                losses = [
                    nn.functional.relu(wrong - right.unsqueeze(1) + MARGIN).mean()
                    for right, wrong in zip(scores[::2], scores[1::2], strict=True)
                ]
                optimizer.zero_grad()
                torch.stack(losses).mean().backward()
                optimizer.step()

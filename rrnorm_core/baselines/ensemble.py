"""Hybrid 1's matcher: one dense layer over the similarities of several fixed representations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rrnorm_core.baselines.ranking import LabelledKeys, Triplets, mean_vectors, token_ids, unit
from rrnorm_core.baselines.wordnet import WordNet
from rrnorm_core.config import BundleSettings
from rrnorm_core.io.arrays import save_array
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.neural.backbone import Backbone
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.runtime import Runtime

_ALL_LAYERS, _RATE, _EPOCHS = 48, 2e-2, 4
_PAIRS_AT_ONCE = 4096


@dataclass
class Ensemble:
    """Cosine and Manhattan similarities of pooled word vectors, BERT and TF-IDF; and WordNet's."""

    encoder: Encoder
    runtime: Runtime
    names: LevelDictionary
    wordnet: WordNet | None
    weights: np.ndarray
    """Positive and summing to 1, so that a score is itself a similarity."""

    @classmethod
    def train(
        cls, labelled: LabelledKeys, names: LevelDictionary, config: BundleSettings, folder: Path
    ) -> None:
        """Learn the layer, and write it. WordNet counts if the folder already holds it."""
        backbone = Backbone.pretrained(config.neural.encoder.backbone, _ALL_LAYERS)
        encoder = Encoder(backbone, backbone.width)
        nn.init.eye_(encoder.projection.weight)
        nn.init.zeros_(encoder.projection.bias)
        encoder.save(folder)
        save_array(folder / "layer.npy", np.zeros(0))
        model = cls.load(folder, names, config.neural.device)
        triplets = Triplets.of(labelled, names, backbone)
        features = torch.as_tensor(model.features(triplets.phrases, triplets.pairs))
        layer = nn.Parameter(features.new_zeros(features.shape[1]))
        triplets.fit(
            [layer], lambda at: features[at] @ layer.softmax(0), _RATE, _EPOCHS, config.seed
        )
        save_array(folder / "layer.npy", layer.softmax(0).detach().numpy())

    @classmethod
    def load(cls, folder: Path, names: LevelDictionary, device: str | None) -> "Ensemble":
        """Read what `train` wrote."""
        encoder, runtime = Encoder.load(folder), Runtime.choose(device)
        runtime.serve(encoder)
        wordnet = WordNet.load(folder / "wordnet") if (folder / "wordnet").exists() else None
        return cls(encoder, runtime, names, wordnet, np.load(folder / "layer.npy"))

    def similarities(self, phrases: Sequence[str], pairs: np.ndarray) -> np.ndarray:
        """See `Similarity`."""
        return self.features(phrases, pairs) @ self.weights

    def features(self, phrases: Sequence[str], pairs: np.ndarray) -> np.ndarray:
        """One row for each pair."""
        parts = np.array_split(pairs, -(-len(pairs) // _PAIRS_AT_ONCE))
        columns = [
            np.concatenate([_compare(vectors, part) for part in parts])
            for vectors in self._representations(phrases)
        ]
        if wordnet := self.wordnet:
            words = [phrase.split() for phrase in phrases]
            rarity = dict(zip(self.names.vocabulary, self.names.weights.tolist(), strict=True))
            found = [wordnet.similarity(words[a], words[b], rarity) for a, b in pairs.tolist()]
            columns.append(np.array(found))
        return np.column_stack(columns)

    def _representations(self, phrases: Sequence[str]) -> Iterator[np.ndarray]:
        backbone = self.encoder.backbone
        table = backbone.word_vectors()
        yield mean_vectors(backbone, phrases)
        yield unit(np.stack([table[ids].max(axis=0) for ids in token_ids(backbone, phrases)]))
        yield self.encoder.vectors(backbone.tokenize(phrases), self.runtime)
        yield self.names.weigh(phrases)


def _compare(vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The cosine and the Manhattan similarity of pairs of unit vectors, dense or sparse."""
    left, right = vectors[pairs[:, 0]], vectors[pairs[:, 1]]
    ones = np.ones(vectors.shape[1], np.float32)
    products = left * right if isinstance(left, np.ndarray) else left.multiply(right)
    furthest = np.maximum((abs(left) + abs(right)) @ ones, 1e-9)
    return np.column_stack([products @ ones, 1 - abs(left - right) @ ones / furthest])

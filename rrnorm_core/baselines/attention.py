"""Hybrid 2's matcher: a Siamese encoder that pools word vectors by attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.baselines.ranking import LabelledKeys, Triplets
from rrnorm_core.config import BundleSettings
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.neural.backbone import Backbone
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.tokens import Tokens
from rrnorm_core.sparse import spread

_HIDDEN, _RATE, _EPOCHS = 64, 5e-3, 3


class AttentionEncoder(Encoder):
    """An `Encoder` whose states are fixed word vectors, each times its attention weight."""

    def __init__(self, backbone: Backbone, dimensions: int) -> None:
        super().__init__(backbone, dimensions)
        self.requires_grad_(False)
        self.attention = nn.Sequential(
            nn.Linear(backbone.width, _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 1, bias=False)
        )

    def weigh(self, texts: Sequence[Tokens]) -> tuple[Tensor, Tensor, Tensor]:
        """For the texts' tokens, end to end: the vectors, their texts, and their weights."""
        ids, token = np.unique(np.concatenate([text.ids for text in texts]), return_inverse=True)
        owner, place = map(self.backbone.tensor, spread(np.array([len(text) for text in texts])))
        vectors = self.backbone.embed(ids)
        # The opening token is no word of the text.
        scores = self.attention(vectors)[token, 0].exp() * (place > 0)
        totals = scores.new_zeros(len(texts)).index_add(0, owner, scores)
        return self.projection(vectors)[token], owner, scores / totals[owner].clamp(min=1e-9)

    def forward(self, texts: Sequence[Tokens]) -> list[Tensor]:
        """The weighted word vectors of each text."""
        vectors, _, weights = self.weigh(texts)
        return list((vectors * weights.unsqueeze(1)).split([len(text) for text in texts]))

    def pooled(self, texts: Sequence[Tokens]) -> Tensor:
        """One unit vector for each text, as `vectors` gives, but with gradients."""
        vectors, owner, weights = self.weigh(texts)
        sums = vectors.new_zeros(len(texts), vectors.shape[1])
        return nn.functional.normalize(sums.index_add(0, owner, vectors * weights.unsqueeze(1)))


@dataclass
class Attention:
    """The cosine of two phrases' attention-pooled vectors."""

    encoder: Encoder
    runtime: Runtime

    @classmethod
    def train(
        cls, labelled: LabelledKeys, names: LevelDictionary, config: BundleSettings, folder: Path
    ) -> None:
        """Learn the attention layer, and write the encoder."""
        torch.manual_seed(config.seed)
        backbone = Backbone.pretrained(config.neural.encoder.backbone, layers=0)
        encoder = AttentionEncoder(backbone, backbone.width)
        triplets = Triplets.of(labelled, names, backbone)
        tokens = backbone.tokenize(triplets.phrases)

        def similarities(places: np.ndarray) -> Tensor:
            phrases, pairs = np.unique(triplets.pairs[places], return_inverse=True)
            vectors = encoder.pooled([tokens[phrase] for phrase in phrases])
            return vectors[pairs.reshape(-1, 2)].prod(1).sum(1)

        triplets.fit(encoder.attention.parameters(), similarities, _RATE, _EPOCHS, config.seed)
        encoder.save(folder)

    @classmethod
    def load(cls, folder: Path, names: LevelDictionary, device: str | None) -> "Attention":
        """Read what `train` wrote."""
        model = cls(AttentionEncoder.load(folder), Runtime.choose(device))
        model.runtime.serve(model.encoder)
        return model

    def similarities(self, phrases: Sequence[str], pairs: np.ndarray) -> np.ndarray:
        """See `Similarity`."""
        vectors = self.encoder.vectors(self.encoder.backbone.tokenize(phrases), self.runtime)
        return vectors[pairs].prod(axis=1).sum(axis=1)

"""The recall encoder: a vector for each term, and one for each window of a text."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.neural.backbone import Backbone, BackboneModel
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.tokens import Tokens


class Encoder(BackboneModel):
    """A backbone, and a projection to the size that the index stores."""

    shape_file = "encoder.json"

    def __init__(self, backbone: Backbone, dimensions: int) -> None:
        super().__init__(backbone, dimensions=dimensions)
        self.projection = nn.Linear(backbone.width, dimensions)
        nn.init.orthogonal_(self.projection.weight)

    def forward(self, texts: Sequence[Tokens]) -> list[Tensor]:
        """The projected token states of each text."""
        order = np.argsort([len(text) for text in texts], kind="stable")
        lengths = [len(texts[n]) for n in order]
        inputs = self.backbone.embed(np.concatenate([texts[n].ids for n in order]))
        states = self.backbone(inputs, lengths)
        parts = self.projection(states).split(lengths)
        return [parts[n] for n in np.argsort(order)]

    def states(self, texts: Sequence[Tokens], runtime: Runtime) -> list[np.ndarray]:
        """`forward` for any number of texts, on the CPU and without gradients."""

        def run(batch: list[Tokens]) -> Sequence[np.ndarray]:
            cuts = np.cumsum([len(text) for text in batch])[:-1]
            return np.split(torch.cat(self(batch)).cpu().numpy(), cuts)

        return runtime.map(run, texts, [len(text) for text in texts])

    def vectors(self, texts: Sequence[Tokens], runtime: Runtime) -> np.ndarray:
        """One unit vector for each whole text."""

        def run(batch: list[Tokens]) -> Sequence[np.ndarray]:
            return list(wholes(self(batch)).cpu().numpy())

        return np.stack(runtime.map(run, texts, [len(text) for text in texts]))


def wholes(states: Sequence[Tensor]) -> Tensor:
    """The mean of each sequence's states, as a unit vector."""
    return nn.functional.normalize(torch.stack([part.sum(0) for part in states]))

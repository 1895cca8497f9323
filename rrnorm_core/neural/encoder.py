"""The recall encoder: a vector for each term, and one for each window of a text.

A term scores by its best window, so one pass serves a text that holds several diagnoses.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.neural.backbone import Backbone, BackboneModel, Tokens
from rrnorm_core.neural.runtime import Runtime

FINE = ((2, 1), (3, 1), (4, 1), (6, 1), (8, 2), (11, 2), (15, 3), (20, 4))
"""Width and stride, in tokens, of the windows that score a candidate."""
COARSE = ((4, 3), (8, 4), (15, 8))
"""The same for the windows that search the whole termbase."""
SCALE, BAR = 20.0, 0.6
"""A cosine's logit is the scale times its lead over the bar."""
Shapes = tuple[tuple[int, int], ...]


@cache
def windows(length: int, shapes: Shapes) -> np.ndarray:
    """Start and end of a sequence's windows: the whole first, then those of each shape."""
    found = [(0, length)]
    for width, stride in shapes:
        if width < length - 1:
            starts = [*range(1, length - width, stride), length - width]
            found += [(start, start + width) for start in starts]
    return np.array(found)


def pool(states: Tensor, shapes: Shapes = ()) -> Tensor:
    """The mean of each window of one sequence's states, as a unit vector."""
    start, end = torch.as_tensor(windows(len(states), shapes), device=states.device).T
    sums = nn.functional.pad(states.cumsum(0), (0, 0, 1, 0))
    return nn.functional.normalize(sums[end] - sums[start])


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

    def states(self, texts: Sequence[Tokens], runtime: Runtime) -> list[Tensor]:
        """`forward` for any number of texts, on the CPU and without gradients."""

        def run(batch: list[Tokens]) -> Sequence[Tensor]:
            return torch.cat(self(batch)).cpu().split([len(text) for text in batch])

        return runtime.map(run, texts, [len(text) for text in texts])

    def vectors(self, texts: Sequence[Tokens], runtime: Runtime) -> np.ndarray:
        """One unit vector for each whole text."""

        def run(batch: list[Tokens]) -> Sequence[np.ndarray]:
            return list(wholes(self(batch)).cpu().numpy())

        return np.stack(runtime.map(run, texts, [len(text) for text in texts]))


def wholes(states: Sequence[Tensor]) -> Tensor:
    """The mean of each sequence's states, as a unit vector."""
    return nn.functional.normalize(torch.stack([part.sum(0) for part in states]))

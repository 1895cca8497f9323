"""The trained networks as torch runs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from rrnorm_core.neural.dense import VECTORS, DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.listing import Listing
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.selector import Selector
from rrnorm_core.neural.tokens import Tokens

_SEARCHES_AT_ONCE = 2048


@dataclass(frozen=True)
class DeviceIndex(DenseIndex):
    """The exact index, searched on a device. FAISS's search would keep a GPU waiting."""

    terms: torch.Tensor

    @classmethod
    def on(cls, runtime: Runtime, exact: DenseIndex) -> "DeviceIndex":
        """With a copy of the vectors on the runtime's device."""
        vectors = exact.vectors(np.arange(len(exact)))
        return cls(exact.index, torch.as_tensor(vectors, device=runtime.device))

    def search(self, vectors: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The cosines and places of each vector's nearest, best first."""
        parts = torch.as_tensor(vectors).to(self.terms).split(_SEARCHES_AT_ONCE)
        found = [(part @ self.terms.T).topk(min(depth, len(self))) for part in parts]
        cosines, places = (torch.cat(each).cpu().numpy() for each in zip(*found, strict=True))
        return cosines, places


class TorchNetworks:
    """`Networks` on a runtime's device."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._runtime, self.on_gpu = runtime, runtime.device.type != "cpu"
        self._encoder = Encoder.load(folder / "encoder")
        runtime.serve(self._encoder)
        self.tokenizer = self._encoder.backbone.tokenizer
        exact = DenseIndex.load(folder / "encoder" / VECTORS)
        self.dense: DenseIndex = DeviceIndex.on(runtime, exact)
        if (folder / "selector").exists():
            self._selector = Selector.load(folder / "selector")
            runtime.serve(self._selector)

    def states(self, texts: Sequence[Tokens]) -> list[np.ndarray]:
        """See `Networks`."""
        return self._encoder.states(texts, self._runtime)

    def scores(self, listings: Sequence[Listing]) -> list[np.ndarray]:
        """See `Networks`."""
        return self._selector.scores(listings, self._runtime)

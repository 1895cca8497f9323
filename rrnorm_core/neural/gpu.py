"""The trained networks as torch runs them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rrnorm_core.neural.dense import VECTORS, DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.listing import Listing
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.selector import Selector
from rrnorm_core.neural.tokens import Tokens


class TorchNetworks:
    """`Networks` on a runtime's device."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._runtime, self.on_gpu = runtime, runtime.device.type != "cpu"
        self._encoder = Encoder.load(folder / "encoder")
        runtime.serve(self._encoder)
        self.tokenizer = self._encoder.backbone.tokenizer
        self.dense = DenseIndex.load(folder / "encoder" / VECTORS)
        if (folder / "selector").exists():
            self._selector = Selector.load(folder / "selector")
            runtime.serve(self._selector)

    def states(self, texts: Sequence[Tokens]) -> list[np.ndarray]:
        """See `Networks`."""
        return self._encoder.states(texts, self._runtime)

    def scores(self, listings: Sequence[Listing]) -> list[np.ndarray]:
        """See `Networks`."""
        return self._selector.scores(listings, self._runtime)

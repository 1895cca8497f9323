"""What the neural stage asks of its trained networks, wherever they run."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.listing import Listing
from rrnorm_core.neural.tokens import Tokens

_GPU_DRIVERS = ("libcuda.so.1", "nvcuda.dll", "libdxcore.so")
_AMD_DRIVER = Path("/dev/kfd")


class Networks(Protocol):
    """The encoder, its index of the terms and, if the bundle has one, the selector."""

    tokenizer: Tokenizer
    dense: DenseIndex
    on_gpu: bool

    def states(self, texts: Sequence[Tokens]) -> list[np.ndarray]:
        """The encoder's projected token states of each text."""

    def scores(self, listings: Sequence[Listing]) -> list[np.ndarray]:
        """The selector's logit for each candidate of each listing."""


def open_networks(folder: Path, device: str | None) -> Networks:
    """The networks of a bundle's `neural` folder: on the device named, else on a GPU if any.

    A GPU runs them with torch, and a CPU in 8 bits with ONNX Runtime.
    """
    if device != "cpu" and (device or _has_gpu_driver()):
        from rrnorm_core.neural.gpu import TorchNetworks
        from rrnorm_core.neural.runtime import Runtime

        runtime = Runtime.choose(device)
        if runtime.device.type != "cpu":
            return TorchNetworks(folder, runtime)
    from rrnorm_core.neural.cpu import Int8Networks

    return Int8Networks(folder)


def _has_gpu_driver() -> bool:
    """Whether to ask torch for a GPU. Importing it takes longer than coding a text."""
    for name in _GPU_DRIVERS:
        try:
            ctypes.CDLL(name)
        except OSError:
            continue
        return True
    return _AMD_DRIVER.exists()

"""Trained models in a build's work folder, each under a key made from what it learnt from."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

FORMAT = 1


def key(*values: object) -> str:
    """A digest of JSON values."""
    return hashlib.sha256(json.dumps([FORMAT, *values], sort_keys=True).encode()).hexdigest()[:16]


def trained(folder: Path, train: Callable[[Path, Path], None]) -> Path:
    """The folder of a finished model. If there is none, `train(checkpoint, output)` makes it."""
    if not folder.exists():
        unfinished = folder.with_suffix(".training")
        (unfinished / "model").mkdir(parents=True, exist_ok=True)
        train(unfinished / "checkpoint.safetensors", unfinished / "model")
        (unfinished / "model").rename(folder)
        shutil.rmtree(unfinished)
    return folder

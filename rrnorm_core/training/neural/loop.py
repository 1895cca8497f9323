"""The training loop that both models share, with a checkpoint after each epoch."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from rrnorm_core.neural.config import Schedule
from rrnorm_core.neural.runtime import Runtime

Batch = TypeVar("Batch")
Plan = TypeVar("Plan", bound=Schedule)

WARM_UP = 0.06
NEW_RATE = 4
"""Layers outside the backbone start from nothing, so they learn this many times as fast."""
FORMAT = 1


@dataclass(frozen=True)
class TrainingRun(Generic[Plan]):
    """One model's training."""

    schedule: Plan
    seed: int
    runtime: Runtime
    checkpoint: Path
    report: Callable[[str], None]


def fit(
    model: nn.Module,
    batches: Callable[[int, np.random.Generator], Sequence[Batch]],
    loss: Callable[[Batch], Tensor],
    run: TrainingRun,
) -> None:
    """Train on each epoch's batches, going on from the checkpoint if there is one."""
    schedule, runtime, checkpoint = run.schedule, run.runtime, run.checkpoint
    runtime.place(model)
    optimizer = _optimizer(model)
    scaler = torch.amp.GradScaler(runtime.device.type, enabled=runtime.dtype == torch.float16)
    done = _restore(model, optimizer, checkpoint) if checkpoint.exists() else 0
    for epoch in range(done, schedule.epochs):
        name = type(model).__name__.lower()
        run.report(f"Training the {name}, epoch {epoch + 1} of {schedule.epochs}")
        planned = batches(epoch, np.random.default_rng([run.seed, epoch]))
        for step, batch in enumerate(planned):
            progress = (epoch + (step + 0.5) / len(planned)) / schedule.epochs
            rate = schedule.learning_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
            for group in optimizer.param_groups:
                group["lr"] = rate * group["pace"]
            scaler.scale(loss(batch)).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
        _store(model, optimizer, epoch + 1, checkpoint)


def _optimizer(model: nn.Module) -> torch.optim.Optimizer:
    named = [(name.startswith("backbone."), value) for name, value in model.named_parameters()]
    groups = [
        {"params": [value for own, value in named if own == pretrained], "pace": pace}
        for pretrained, pace in ((True, 1), (False, NEW_RATE))
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def _store(model: nn.Module, optimizer: torch.optim.Optimizer, epochs: int, path: Path) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for number, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in state.items()}
    partial = path.with_suffix(".partial")
    save_file({**tensors, "progress/epochs": torch.tensor(epochs)}, partial)
    partial.replace(path)


def _restore(model: nn.Module, optimizer: torch.optim.Optimizer, path: Path) -> int:
    parts: dict[str, dict[str, Tensor]] = {}
    for key, value in load_file(path).items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = value.clone()
    model.load_state_dict(parts.pop("model"))
    epochs = int(parts.pop("progress")["epochs"])
    state = {int(number): values for number, values in parts.items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return epochs


def model_key(*values: object) -> str:
    """Names a model in a build's work folder by what it learnt from, given as JSON values."""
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

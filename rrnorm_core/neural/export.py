"""Exports the trained torch modules as ONNX graphs, with 8-bit matrix products, for `cpu.py`."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.neural.backbone import Attention, Backbone, attend_alike
from rrnorm_core.neural.cpu import GRAPHS
from rrnorm_core.neural.dense import VECTORS, DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.listing import BRANCHES, MARKS
from rrnorm_core.neural.selector import Branch, Selector

LARGEST_WEIGHT = 64
"""A CPU without VNNI adds two products in 16 bits, which larger weights would overflow."""
_OPSET = 17
_GROUP, _FEWEST_GROUPS = 32, 64
"""A search takes the best groups of terms, and then the best terms of those."""


class _Product(torch.autograd.Function):
    """Rows, each rounded by its own step, times 8-bit weights; in units of that step."""

    @staticmethod
    def forward(_: Any, rows: Tensor, steps: Tensor, weights: Tensor, scales: Tensor) -> Tensor:
        return (rows / steps[:, None]).round() @ weights.float() * scales

    @staticmethod
    def symbolic(graph: Any, rows: Any, steps: Any, weights: Any, scales: Any) -> Any:
        zero = torch.tensor(128, dtype=torch.uint8)
        zeros = graph.op("ConstantOfShape", graph.op("Shape", steps), value_t=zero[None])
        rounded = graph.op("QuantizeLinear", rows, steps, zeros, axis_i=0)
        one, offset = (graph.op("Constant", value_t=each) for each in (torch.tensor(1.0), zero))
        found = graph.op(
            "com.microsoft::MatMulIntegerToFloat", rounded, weights, one, scales, offset
        )
        return found.setType(rows.type().with_sizes([None, weights.type().sizes()[1]]))


class Int8Linear(nn.Module):
    """A linear layer with a scale for each output's weights, and one for each row of its input."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        scales = weight.abs().amax(1).clamp(min=1e-12) / LARGEST_WEIGHT
        rounded = (weight / scales[:, None]).round_().to(torch.int8)
        self.register_buffer("weights", rounded.T.contiguous())
        self.register_buffer("scales", scales)
        self.bias = bias

    def product(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Two factors of the product. The first alone orders each row's outputs."""
        steps = torch.maximum(rows.amax(1), -rows.amin(1)).clamp(min=1e-12) / 127
        return _Product.apply(rows, steps, self.weights, self.scales), steps[:, None]

    def forward(self, rows: Tensor) -> Tensor:
        """As `nn.Linear`."""
        return torch.mul(*self.product(rows)) + self.bias


def save_graphs(folder: Path) -> None:
    """Add the graphs to a bundle's `neural` folder."""
    (folder / GRAPHS).mkdir()
    for name, graph in exported(folder):
        (folder / GRAPHS / f"{name}.onnx").write_bytes(graph)


def exported(folder: Path) -> Iterator[tuple[str, bytes]]:
    """The name and graph of each network in a bundle's `neural` folder."""
    yield "search", search_graph(DenseIndex.load(folder / "encoder" / VECTORS))
    yield "encoder", _encoder(Encoder.load(folder / "encoder").requires_grad_(False))
    if (folder / "selector").exists():
        selector = Selector.load(folder / "selector").requires_grad_(False)
        yield "selector", _selector(selector)
        for kind, branch in zip(BRANCHES, selector.branches, strict=False):
            yield kind, _branch(branch, selector.backbone)
        views = torch.zeros(2, selector.head[0].in_features)
        yield "head", _graph(selector.head, selector.head.forward, views=(views, 1))


def search_graph(dense: DenseIndex) -> bytes:
    """A graph from vectors and a depth to the cosines and places of their nearest terms."""
    count = len(dense)
    size = max(1, min(_GROUP, count // _FEWEST_GROUPS))
    groups = -(-count // size)
    vectors = torch.as_tensor(dense.vectors(np.arange(count)))
    terms = Int8Linear(nn.functional.pad(vectors, (0, 0, 0, size * groups - count)))

    def search(queries: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        scores, steps = terms.product(queries)
        best = scores.reshape(-1, size, groups).amax(1).topk(depth[0])[1]
        places = (best[:, :, None] + groups * torch.arange(size)).flatten(1)
        scores, order = scores.gather(1, places).topk(depth[0])
        return scores * steps, places.gather(1, order).clamp(max=count - 1)

    return _graph(terms, search, queries=(vectors[[0, 0]], 1), depth=(torch.tensor([1]), 0))


def _encoder(encoder: Encoder) -> bytes:
    def states(words: Tensor, ids: Tensor) -> Tensor:
        inputs, positions, attention = _laid_out(words, ids)
        return encoder.projection(encoder.backbone.states(inputs, positions, attention))

    _quantize(encoder.backbone)
    encoder.projection = Int8Linear(encoder.projection.weight, encoder.projection.bias)
    return _graph(encoder, states, **_sample(encoder.backbone))


def _selector(selector: Selector) -> bytes:
    def states(words: Tensor, ids: Tensor, marks: Tensor, kept: Tensor) -> Tensor:
        inputs, positions, attention = _laid_out(words, ids)
        inputs = inputs + selector.marks(marks.flatten(0, 1))
        return selector.backbone.states(
            inputs, positions, attention, kept.flatten().nonzero()[:, 0]
        )

    _quantize(selector.backbone)
    marks, kept = torch.zeros(2, 3, MARKS), torch.ones(2, 3, dtype=torch.bool)
    return _graph(selector, states, **_sample(selector.backbone), marks=(marks, 2), kept=(kept, 2))


def _branch(branch: Branch, backbone: Backbone) -> bytes:
    narrowed = branch.narrow(torch.as_tensor(backbone.word_vectors())).half()

    def states(tokens: Tensor) -> Tensor:
        ids, roles, places = tokens.flatten(0, 1).unbind(1)
        attention = partial(attend_alike, count=tokens.shape[0])
        return branch.states(narrowed[ids].float(), roles, places, attention)

    return _graph(branch, states, tokens=(torch.zeros(2, 4, 3, dtype=torch.long), 2))


def _quantize(backbone: Backbone) -> None:
    for module in list(backbone.model.encoder.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child.weight, child.bias))


def _laid_out(words: Tensor, ids: Tensor) -> tuple[Tensor, Tensor, Attention]:
    """The input vectors, positions and attention for rows of token ids."""
    positions = torch.ones_like(ids).cumsum(1).flatten() - 1
    return words[ids.flatten()].float(), positions, partial(attend_alike, count=ids.shape[0])


def _sample(backbone: Backbone) -> dict[str, tuple[Tensor, int]]:
    words = torch.zeros(2, backbone.width, dtype=torch.half)
    return {"words": (words, 1), "ids": (torch.zeros(2, 3, dtype=torch.long), 2)}


def _graph(model: nn.Module, run: Callable[..., Any], **inputs: tuple[Tensor, int]) -> bytes:
    """Trace a function over a model. Each input is a sample, and how many first axes may vary."""
    traced, file = nn.ModuleList([model]).eval(), io.BytesIO()
    traced.forward = run
    axes = {name: {n: f"{name}{n}" for n in range(free)} for name, (_, free) in inputs.items()}
    # The newer exporter needs more packages, and ten times as long.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            traced,
            tuple(sample for sample, _ in inputs.values()),
            file,
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    return file.getvalue()

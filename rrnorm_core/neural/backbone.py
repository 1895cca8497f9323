"""A pretrained transformer and its tokenizer, run on sequences laid end to end.

Diagnoses are short and uneven, so padding them would waste about half of the arithmetic. Only
attention needs to know where a sequence ends.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from rrnorm_core.errors import RrnormError
from rrnorm_core.neural.tokens import LONGEST, TOKENIZER, WEIGHTS, Tokens, tokenize
from rrnorm_core.sparse import spread

BLOCK = 64
"""A batch is filled to a multiple of this: the CPU compiles a kernel for each new shape."""
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""All but cuDNN's, which torch prefers on newer cards, and which plans anew for each shape."""
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From queries, keys and values, each a tensor of token by head by channel."""


def attend_alike(query: Tensor, key: Tensor, value: Tensor, count: int) -> Tensor:
    """`Attention` within each of `count` sequences of one length."""
    shape = [int(size) for size in query.shape[1:]]
    three = (part.reshape(count, -1, *shape).transpose(1, 2) for part in (query, key, value))
    return nn.functional.scaled_dot_product_attention(*three).transpose(1, 2).reshape(-1, *shape)


def attend_by_length(query: Tensor, key: Tensor, value: Tensor, lengths: Sequence[int]) -> Tensor:
    """`Attention` within each sequence, with no wasted arithmetic."""
    runs = [(len(list(same)), length) for length, same in groupby(lengths)]
    sizes = [count * length for count, length in runs]
    parts = zip(runs, query.split(sizes), key.split(sizes), value.split(sizes), strict=True)
    return torch.cat([attend_alike(q, k, v, count) for (count, _), q, k, v in parts])


def padded_attention(lengths: Sequence[int], device: torch.device) -> Attention:
    """`Attention` within each sequence, in one kernel: a GPU waits for each that is launched."""
    count, longest = len(lengths), max(lengths)
    filled = np.arange(longest) < np.array(lengths)[:, None]
    mask = torch.as_tensor(filled[:, None, None], device=device)
    places = torch.as_tensor(np.flatnonzero(filled), device=device)

    def pad(part: Tensor) -> Tensor:
        rows = part.new_zeros(count * longest, *part.shape[1:]).index_copy(0, places, part)
        return rows.unflatten(0, (count, longest)).transpose(1, 2)

    def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        with sdpa_kernel(_KERNELS):
            states = nn.functional.scaled_dot_product_attention(
                *map(pad, (query, key, value)), mask
            )
        return states.transpose(1, 2).flatten(0, 1).index_select(0, places)

    return attention


def attention_within(lengths: Sequence[int], device: torch.device) -> Attention:
    """The device's quicker way to attend within sequences of these lengths."""
    if device.type == "cpu":
        return partial(attend_by_length, lengths=lengths)
    return padded_attention(lengths, device)


def _through(layer: nn.Module, states: Tensor, attention: Attention, kept: Tensor | None) -> Tensor:
    """One layer of BERT. Its parts have kept their names in every release of transformers."""
    own = layer.attention.self
    shape = (-1, own.num_attention_heads, own.attention_head_size)
    three = (project(states).reshape(shape) for project in (own.query, own.key, own.value))
    attended = attention(*three).flatten(1)
    if kept is not None:
        attended, states = attended[kept], states[kept]
    states = layer.attention.output(attended, states)
    return layer.output(layer.intermediate(states), states)


class Backbone(nn.Module):
    """Turns tokens into one state each."""

    def __init__(self, model: nn.Module, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.precision = torch.float32
        self.width: int = model.config.hidden_size
        # RoBERTa and its kin number positions from after the padding token.
        self._first_position = getattr(model.embeddings, "padding_idx", -1) + 1
        self._positions = model.config.max_position_embeddings - self._first_position
        tokenizer.no_padding()
        tokenizer.enable_truncation(LONGEST)

    @classmethod
    def pretrained(cls, name: str, layers: int) -> "Backbone":
        """The first layers of a Hugging Face model, by name or folder."""
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            config = AutoConfig.from_pretrained(name)
            config.num_hidden_layers = min(layers, config.num_hidden_layers)
            # Drawing dropout masks costs a CPU as much as the matrix products do.
            config.hidden_dropout_prob = 0.0
            model = AutoModel.from_pretrained(
                name, config=config, use_safetensors=True, add_pooling_layer=False
            )
            backbone = cls(model.float(), AutoTokenizer.from_pretrained(name).backend_tokenizer)
            backbone(backbone.embed(np.zeros(2, np.int64)), [2])
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise RrnormError(
                f"Cannot use the backbone '{name}': {str(error).splitlines()[0]} Set "
                "neural.encoder.backbone to a BERT or RoBERTa model with safetensors weights: a "
                "Hugging Face name or, with no network, a folder."
            ) from None
        return backbone

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        """Tokens of each text."""
        return tokenize(self.tokenizer, texts)

    def tensor(self, values: np.ndarray) -> Tensor:
        """An array, on this model's device."""
        return torch.as_tensor(values, device=self.model.device)

    def word_vectors(self) -> np.ndarray:
        """The input vector of every token of the vocabulary."""
        return self.model.get_input_embeddings().weight.detach().float().cpu().numpy()

    def embed(self, ids: np.ndarray) -> Tensor:
        """The input vector of each token."""
        return self.model.get_input_embeddings()(self.tensor(ids))

    def forward(self, inputs: Tensor, lengths: Sequence[int]) -> Tensor:
        """States for sequences laid end to end; fastest when sorted by length."""
        spare = -len(inputs) % BLOCK
        lengths = [*lengths, *[1] * spare]
        inputs = nn.functional.pad(inputs, (0, 0, 0, spare))
        positions = self.tensor(spread(np.array(lengths))[1])
        half = self.precision != torch.float32
        with torch.autocast(inputs.device.type, self.precision, enabled=half):
            states = self.states(inputs, positions, attention_within(lengths, inputs.device))
        return states[: len(inputs) - spare].float()

    def states(
        self, inputs: Tensor, positions: Tensor, attention: Attention, kept: Tensor | None = None
    ) -> Tensor:
        """The arithmetic of `forward`. With `kept`, the last layer works on those tokens alone."""
        places = (positions.clamp(max=self._positions - 1) + self._first_position).unsqueeze(0)
        states = self.model.embeddings(
            inputs_embeds=inputs.unsqueeze(0),
            position_ids=places,
            token_type_ids=torch.zeros_like(places),
        )[0]
        layers = self.model.encoder.layer
        for number, layer in enumerate(layers, 1):
            states = _through(layer, states, attention, kept if number == len(layers) else None)
        return states


class BackboneModel(nn.Module):
    """A model over a backbone, made by `cls(backbone, **shape)`."""

    shape_file: ClassVar[str]

    def __init__(self, backbone: Backbone, **shape: Any) -> None:
        super().__init__()
        self.backbone, self._shape = backbone, shape

    def save(self, folder: Path) -> None:
        """Write into an existing folder, with the weights in half precision."""
        self.backbone.model.config.to_json_file(folder / "config.json")
        self.backbone.tokenizer.save(str(folder / TOKENIZER), pretty=False)
        (folder / self.shape_file).write_text(json.dumps(self._shape), encoding="utf-8")
        weights = {name: value.half().contiguous() for name, value in self.state_dict().items()}
        # The library's own writer makes a file that a cluster's workers may not read.
        (folder / WEIGHTS).write_bytes(save(weights))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        bert = AutoModel.from_config(AutoConfig.from_pretrained(folder), add_pooling_layer=False)
        backbone = Backbone(bert.float(), Tokenizer.from_file(str(folder / TOKENIZER)))
        model = cls(backbone, **json.loads((folder / cls.shape_file).read_bytes()))
        model.load_state_dict(load_file(folder / WEIGHTS))
        return model

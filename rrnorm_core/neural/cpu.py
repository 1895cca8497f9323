"""The trained networks as ONNX Runtime runs them on a CPU: in 8 bits, and without torch.

Rounding to 8 bits turns the smallest difference into a visible one. So each token is rounded by
its own scale, and only sequences of one length run together, with no padding. A text's scores then
do not depend on its batch.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors import safe_open
from tokenizers import Tokenizer

from rrnorm_core.neural.dense import VECTORS, DenseIndex
from rrnorm_core.neural.listing import BRANCHES, Listing, branch_pairs, pair_tokens
from rrnorm_core.neural.tokens import TOKENIZER, WEIGHTS, Tokens

GRAPHS = "int8-v1"
"""The folder of exported graphs in `neural`. Its version changes with what they take or give."""
_WORDS = "backbone.model.embeddings.word_embeddings.weight"
_TOKENS_AT_ONCE, _SEARCHES_AT_ONCE = 256, 64
"""More would fall out of the processor's cache."""


class Graph:
    """An exported module. It runs on the caller's thread alone, so a fork does it no harm."""

    def __init__(self, model: Path | bytes, *fixed: np.ndarray) -> None:
        """`fixed` are its first inputs, the same in each run."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each shape.
        options.log_severity_level = 3
        options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._names, self._fixed = [each.name for each in self._session.get_inputs()], fixed

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Its outputs."""
        return self._session.run(None, dict(zip(self._names, self._fixed + inputs, strict=True)))

    def map(
        self, sequences: Sequence[tuple[np.ndarray, ...]], sizes: Sequence[int]
    ) -> list[np.ndarray]:
        """Each sequence's rows of output, `sizes` of them. Equal sequences run once."""
        first: dict[bytes, int] = {}
        keys = (b"".join(array.tobytes() for array in arrays) for arrays in sequences)
        origins = [first.setdefault(key, number) for number, key in enumerate(keys)]
        by_length = defaultdict(list)
        for number in first.values():
            by_length[len(sequences[number][0])].append(number)
        outputs: dict[int, np.ndarray] = {}
        for length, numbers in by_length.items():
            runs = min(len(numbers), -(-len(numbers) * length // _TOKENS_AT_ONCE))
            for batch in (numbers[start::runs] for start in range(runs)):
                (rows,) = self.run(*map(np.stack, zip(*(sequences[n] for n in batch), strict=True)))
                cuts = np.cumsum([sizes[n] for n in batch[:-1]], dtype=int)
                outputs.update(zip(batch, np.split(rows, cuts), strict=True))
        return [outputs[number] for number in origins]


@dataclass(frozen=True)
class Int8Index(DenseIndex):
    """Compares a vector with every term's, as the exact index does, but in 8 bits."""

    graph: Graph

    def search(self, vectors: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The cosines and places of each vector's nearest, best first."""
        wanted = np.array([min(depth, len(self))], np.int64)
        starts = range(0, len(vectors), _SEARCHES_AT_ONCE)
        found = (self.graph.run(vectors[at : at + _SEARCHES_AT_ONCE], wanted) for at in starts)
        cosines, places = map(np.concatenate, zip(*found, strict=True))
        return cosines, places


class Int8Networks:
    """`Networks` from a bundle's graphs. If it has none, they are exported first, in memory."""

    on_gpu = False

    def __init__(self, folder: Path) -> None:
        models: dict[str, Path | bytes] = {p.stem: p for p in (folder / GRAPHS).glob("*.onnx")}
        if not models:
            from rrnorm_core.neural.export import exported

            models.update(exported(folder))
        self.tokenizer = Tokenizer.from_file(str(folder / "encoder" / TOKENIZER))
        exact = DenseIndex.load(folder / "encoder" / VECTORS)
        self.dense: DenseIndex = Int8Index(exact.index, Graph(models.pop("search")))
        self._encoder = Graph(models.pop("encoder"), _word_vectors(folder / "encoder"))
        if "selector" in models:
            self._selector = Graph(models.pop("selector"), _word_vectors(folder / "selector"))
            self._head = Graph(models.pop("head"))
            self._branches = [Graph(models.pop(kind)) for kind in BRANCHES if kind in models]

    def states(self, texts: Sequence[Tokens]) -> list[np.ndarray]:
        """See `Networks`."""
        return self._encoder.map([(text.ids,) for text in texts], [len(text) for text in texts])

    def scores(self, listings: Sequence[Listing]) -> list[np.ndarray]:
        """See `Networks`."""
        if not listings:
            return []
        sizes = [listing.sizes[1:] for listing in listings]
        sequences = [(each.ids, each.marks, each.in_candidates) for each in listings]
        states = self._selector.map(sequences, list(map(sum, sizes)))
        views = [np.concatenate(list(map(_means, states, sizes)))]
        for number, branch in enumerate(self._branches):
            pairs = [pair_tokens(*pair) for pair in branch_pairs(listings, number)]
            lengths = [len(pair) for pair in pairs]
            states = branch.map([(pair,) for pair in pairs], lengths)
            views.append(_means(np.concatenate(states), lengths))
        (logits,) = self._head.run(np.hstack(views))
        return np.split(logits[:, 0], np.cumsum([len(each) for each in sizes])[:-1])


def _word_vectors(folder: Path) -> np.ndarray:
    """A graph takes these as an input, so that the bundle holds them once."""
    with safe_open(folder / WEIGHTS, "np") as weights:
        return weights.get_tensor(_WORDS)


def _means(states: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    counts = np.array(sizes)
    return np.add.reduceat(states, counts.cumsum() - counts) / counts[:, None].astype(np.float32)

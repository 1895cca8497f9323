"""Contrastive training of the recall encoder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.neural.backbone import Backbone
from rrnorm_core.neural.config import EncoderConfig
from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.encoder import Encoder, wholes
from rrnorm_core.neural.gpu import DeviceIndex
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.windows import BAR, FINE, SCALE, members
from rrnorm_core.retrieve.lexical import LexicalIndex, gram_weights
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.text.ngrams import Grams
from rrnorm_core.training.neural.loop import TrainingRun, fit

POOL = 20
"""Negatives are drawn from this many nearest wrong terms, the nearer the likelier."""
KIN = 4
"""Texts join a batch in groups whose terms are neighbours, so each is a hard case for the rest."""
_Drawn = tuple[int, np.ndarray]
"""An example's place, and the wrong terms drawn for it in this epoch."""


def softmax_loss(cosines: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
    """Each right term must beat the batch's wrong ones and a bar that they must stay under.

    The bar makes cosines comparable between texts, which the choice of a set needs.
    """
    logits = SCALE * (cosines - BAR)
    rivals = nn.functional.pad(logits.masked_fill(~wrong, -torch.inf), (0, 1)).logsumexp(1)
    missed = nn.functional.softplus(rivals.unsqueeze(1) - logits)[right]
    return (missed.sum() + 0.5 * rivals.sum()) / len(cosines)


def triplet_loss(cosines: Tensor, right: Tensor, wrong: Tensor, margin: float) -> Tensor:
    """RR-Norm's loss: each right term is nearer than each wrong one by a margin."""
    distances = (2 - 2 * cosines).clamp(min=1e-6).sqrt()
    text, term = right.nonzero(as_tuple=True)
    excess = (distances[text, term].unsqueeze(1) - distances[text] + margin).relu()[wrong[text]]
    return excess.sum() / max(len(excess), 1)


class EncoderTrainer:
    """Trains on folded examples against the folded names of a termbase."""

    def __init__(
        self,
        names: Sequence[str],
        examples: Sequence[Example],
        config: EncoderConfig,
        runtime: Runtime,
        seed: int,
    ) -> None:
        torch.manual_seed(seed)
        backbone = Backbone.pretrained(config.backbone, config.layers)
        self.encoder = Encoder(backbone, config.dimensions)
        self._names, self._config, self._runtime, self._seed = names, config, runtime, seed
        self._examples = [example for example in examples if example.terms]
        self._terms = backbone.tokenize(names)
        self._texts = backbone.tokenize([example.text for example in self._examples])

    def train(self, checkpoint: Path, report: Callable[[str], None]) -> None:
        """Run the epochs that the checkpoint lacks."""
        run = TrainingRun(self._config, self._seed, self._runtime, checkpoint, report)
        fit(self.encoder, self._batches, self._loss, run)

    def index(self) -> DenseIndex:
        """The termbase as the encoder now sees it."""
        exact = DenseIndex.of(self.encoder.vectors(self._terms, self._runtime))
        return DeviceIndex.on(self._runtime, exact)

    def negatives(self, epoch: int) -> list[np.ndarray]:
        """Each example's nearest wrong terms: by spelling at first, then by the model."""
        if epoch and self._config.online_negatives:
            near = self.index().nearest(self.encoder.states(self._texts, self._runtime), POOL)
        else:
            names = Grams.of_characters(self._names).matrix()
            queries = Grams.of_characters([example.text for example in self._examples]).matrix()
            index = LexicalIndex.build(names, gram_weights(names, longer=0.5))
            found = index.search(queries, 2 * POOL)
            near = [row.indices[np.argsort(-row.data, kind="stable")] for row in found]
        return [
            terms[~np.isin(terms, example.terms + example.doubtful)][:POOL]
            for terms, example in zip(near, self._examples, strict=True)
        ]

    def _batches(self, epoch: int, rng: np.random.Generator) -> list[list[_Drawn]]:
        if not self._examples:
            return []
        drawn = []
        for number, terms in enumerate(self.negatives(epoch)):
            luck = rng.exponential(size=len(terms)) * (np.arange(len(terms)) + 1.5)
            drawn.append((number, terms[np.argsort(luck)[: self._config.negatives]]))
        # A table lists its terms by code, so near positions are related diagnoses.
        order = np.argsort([rng.choice(e.terms) + 8 * rng.random() for e in self._examples])
        groups = np.array_split(order, -(-len(order) // KIN))
        order = np.concatenate([groups[n] for n in rng.permutation(len(groups))])
        steps = -(-len(order) // self._config.batch_size)
        return [[drawn[n] for n in batch] for batch in np.array_split(order, steps)]

    def _loss(self, batch: list[_Drawn]) -> Tensor:
        places, negatives = zip(*batch, strict=True)
        examples = [self._examples[place] for place in places]
        terms = np.unique(np.concatenate([*(e.terms for e in examples), *negatives]))
        states = self.encoder([self._texts[n] for n in places] + [self._terms[t] for t in terms])

        def among(sets: Sequence) -> Tensor:
            return self.encoder.backbone.tensor(np.stack([np.isin(terms, one) for one in sets]))

        vectors, tensor = wholes(states[len(batch) :]).T, self.encoder.backbone.tensor
        sums = (tensor(members(len(text), FINE)) @ text for text in states[: len(batch)])
        cosines = torch.stack([(nn.functional.normalize(s) @ vectors).amax(0) for s in sums])
        right = among([example.terms for example in examples])
        if self._config.loss == "triplet":
            return triplet_loss(cosines, right, among(negatives), self._config.margin)
        return softmax_loss(cosines, right, ~among([e.terms + e.doubtful for e in examples]))

"""Trains the selector on the ranker's out-of-fold candidates."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.neural.config import SelectorConfig
from rrnorm_core.neural.listing import Lister, by_mention
from rrnorm_core.neural.selector import Selector
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.sparse import ranks
from rrnorm_core.training.neural.loop import TrainingRun, fit

PRIOR = 0.5
"""The loss adds this share of the ranker's logit, so the selector learns what the ranker lacks.

The selector never sees that logit, and so can judge terms that only the encoder recalled.
"""
_FLOOR, _FEWEST = -4.0, 2


def train_selector(
    selector: Selector,
    lister: Lister,
    mentions: Sequence[Mention],
    candidates: Candidates,
    right: np.ndarray,
    run: TrainingRun[SelectorConfig],
) -> None:
    """Run the epochs that the checkpoint lacks."""

    def batches(epoch: int, rng: np.random.Generator) -> list[list[np.ndarray]]:
        # Noise in the choice shows each mention with other rivals in each epoch.
        noisy = candidates.logit + rng.normal(size=len(candidates))
        rank = ranks(candidates.mention, noisy)
        rows = np.flatnonzero(
            (rank < run.schedule.candidates) & ((noisy > _FLOOR) | (rank < _FEWEST))
        )
        lists = by_mention(candidates, rows)
        order = rng.permutation(len(lists))
        starts = range(0, len(order), run.schedule.batch_size)
        return [[lists[n] for n in order[at : at + run.schedule.batch_size]] for at in starts]

    def loss(batch: list[np.ndarray]) -> Tensor:
        listings = [
            lister.listing(mentions[candidates.mention[rows[0]]], candidates.term[rows].tolist())
            for rows in batch
        ]
        order = np.argsort([len(listing) for listing in listings], kind="stable")
        rows, tensor = np.concatenate([batch[n] for n in order]), selector.backbone.tensor
        logits = selector([listings[n] for n in order]) + PRIOR * tensor(candidates.logit[rows])
        return nn.functional.binary_cross_entropy_with_logits(logits, tensor(right[rows]).float())

    fit(selector, batches, loss, run)

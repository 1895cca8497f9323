"""Recall and both rankers of the fast profile."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.imports import import_without
from rrnorm_core.io.arrays import Stored
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.features import Features, describe
from rrnorm_core.rank.network import Network
from rrnorm_core.rank.pairs import Pairs
from rrnorm_core.rank.rivals import finalists, rival_features
from rrnorm_core.retrieve.memory import Memory
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex

if TYPE_CHECKING:
    from lightgbm import Booster

_CHUNK, _MOST_SEARCHERS = 192, 4


def featurise(
    mentions: Sequence[Mention], index: TermIndex, memory: Memory, labelled: bool, threads: int = 1
) -> Iterator[Features]:
    """Recall candidates and describe them, in chunks of mentions with about as many queries."""
    order = np.argsort([len(mention.queries) for mention in mentions], kind="stable")
    for at in range(0, len(order), _CHUNK):
        chunk = order[at : at + _CHUNK]
        queries = Queries.of([mentions[n] for n in chunk], index.weight, index.domain)
        pairs = Pairs.recall(queries, index, memory, threads)
        if len(pairs):
            yield describe(pairs, index, memory, labelled).renumbered(chunk)


def finalist_features(
    features: Features, logits: np.ndarray, index: TermIndex
) -> tuple[np.ndarray, Candidates, np.ndarray]:
    """After the first ranker: the finalists' rows, the finalists, and what the trees see."""
    scored = replace(features.candidates, logit=logits)
    rows = finalists(scored)
    kept = scored[rows]
    rivals = np.array([*rival_features(kept, index).values()], np.float32).T
    return rows, kept, np.hstack([features.dense[rows], rivals])


@dataclass(frozen=True)
class Ranker(Stored):
    """A network scores every candidate; boosted trees correct the best, seeing their rivals."""

    index: TermIndex
    memory: Memory
    network: Network
    trees: str
    labelled: bool

    @cached_property
    def _booster(self) -> "Booster":
        # Imported late, since the sure levels often suffice.
        return import_without("lightgbm", "pandas", "sklearn").Booster(model_str=self.trees)

    def recalled(self, mentions: Sequence[Mention]) -> Candidates:
        """Every candidate, best first by the first ranker alone."""
        parts = featurise(mentions, self.index, self.memory, self.labelled)
        found = [replace(p.candidates, logit=self.network.logits(p.dense, p.sparse)) for p in parts]
        return Candidates.join(found).best_first()

    def rank(self, mentions: Sequence[Mention], threads: int = 0) -> Candidates:
        """The best candidates of each mention, best first."""
        parts, inputs = [], []
        many = len(mentions) >= _CHUNK
        searchers = min(threads or os.cpu_count() or 1, _MOST_SEARCHERS) if many else 1
        # The network's products are small, and their idle threads would spin on the search's cores.
        with threadpool_limits(1, "blas") if many else nullcontext():
            for features in featurise(mentions, self.index, self.memory, self.labelled, searchers):
                logits = self.network.logits(features.dense, features.sparse)
                _, kept, seen = finalist_features(features, logits, self.index)
                parts.append(kept)
                inputs.append(seen)
        candidates = Candidates.join(parts)
        if not parts:
            return candidates
        change = self._booster.predict(np.concatenate(inputs), raw_score=True, num_threads=threads)
        logits = (candidates.logit + change).astype(np.float32)
        return replace(candidates, logit=logits).best_first()

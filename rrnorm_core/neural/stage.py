"""The `full` profile's last stage: dense recall, the selector, and the blend of all scores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import ThreadpoolController

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.errors import RrnormError
from rrnorm_core.io.arrays import Stored
from rrnorm_core.neural.blend import Blend
from rrnorm_core.neural.listing import Lister, TermInfo, by_mention
from rrnorm_core.neural.networks import open_networks
from rrnorm_core.neural.recall import DenseRecall
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks

_LISTED, _DOUBTFUL = -2.0, (-1.5, 1.0)
"""The selector reads candidates above the first logit, if one is between the other two.

Further from the threshold of choice, it would seldom change what is chosen.
"""
_MOST_THREADS, _FEWEST_MENTIONS = 8, 16
"""More threads, or fewer mentions for each, would spend their time waiting for Python."""

Blender = Callable[[int, Candidates, np.ndarray], np.ndarray]
"""Gives new logits for candidates and their features, in the first or second round."""


@dataclass(frozen=True)
class Blends(Stored):
    """The blend before the selector and the one after, and how many candidates it reads."""

    first: Blend
    second: Blend
    listed: int

    def logits(self, number: int, candidates: Candidates, features: np.ndarray) -> np.ndarray:
        """A `Blender`."""
        return (self.first, self.second)[number].logits(candidates.logit, features)


@dataclass(frozen=True)
class NeuralStage:
    """Adds the candidates that lexical recall missed, and scores them all again."""

    recall: DenseRecall
    selector: bool
    """Whether the bundle has one."""
    folder: Path
    threads: int | None

    @classmethod
    def load(
        cls, folder: Path, index: TermIndex, device: str | None, threads: int | None = None
    ) -> "NeuralStage":
        """Read a bundle's `neural` folder. `index` is the ranker's view of the termbase."""
        networks = open_networks(folder, device)
        dense = networks.dense
        if len(dense) != (names := len(index.forms if index.domain.one_phrase else index)):
            raise RrnormError(
                f"The bundle has {names:,} names but {len(dense):,} vectors. Build it again."
            )
        recall = DenseRecall(networks, index, TermInfo.load(folder / "notes"))
        return cls(recall, (folder / "selector").exists(), folder, threads)

    @cached_property
    def blends(self) -> Blends:
        """Read on first use, since training fits them with the models already loaded."""
        return Blends.load(self.folder / "blends")

    @property
    def on_gpu(self) -> bool:
        """Whether the CPU is free while the models run."""
        return self.recall.networks.on_gpu

    def rescore(self, mentions: Sequence[Mention], candidates: Candidates) -> Candidates:
        """From the ranker's candidates for one or more mentions; both lists are best first."""

        def part(first: int, last: int) -> Candidates:
            own = candidates[slice(*np.searchsorted(candidates.mention, [first, last]))]
            own, blends = replace(own, mention=own.mention - first), self.blends
            scored = self.score(mentions[first:last], own, blends.listed, blends.logits)
            return replace(scored, mention=scored.mention + first)

        # OpenMP's count follows the process's cores, OMP_NUM_THREADS and threadpoolctl.
        threads = self.threads or faiss.omp_get_max_threads()
        if self.on_gpu:
            return part(0, len(mentions))
        threads = max(1, min(threads, _MOST_THREADS, len(mentions) // _FEWEST_MENTIONS))
        cuts = [len(mentions) * number // threads for number in range(threads + 1)]
        # Threads that each have their own texts wait less than those that share each product.
        with self._pools.limit(limits=1):
            if threads == 1:
                return part(*cuts)
            with ThreadPoolExecutor(threads, "rrnorm") as pool:
                return Candidates.join(list(pool.map(part, cuts[:-1], cuts[1:])))

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def score(
        self, mentions: Sequence[Mention], candidates: Candidates, listed: int, blend: Blender
    ) -> Candidates:
        """The encoder's round decides which candidates are worth the selector's time."""
        candidates, features = self.recall.widen(mentions, candidates)
        candidates = replace(candidates, logit=blend(0, candidates, features))
        if self.selector:
            features = self._selected(mentions, candidates, listed)
            candidates = replace(candidates, logit=blend(1, candidates, features))
        return candidates.best_first()

    def _selected(
        self, mentions: Sequence[Mention], candidates: Candidates, most: int
    ) -> np.ndarray:
        """Features from the selector; zeros for the candidates that it does not read."""
        owner, logit = candidates.mention, candidates.logit
        in_doubt = np.isin(owner, owner[(_DOUBTFUL[0] < logit) & (logit < _DOUBTFUL[1])])
        listed = in_doubt & (logit > _LISTED) & (ranks(owner, logit) < most)
        lists = by_mention(candidates, np.flatnonzero(listed))
        networks = self.recall.networks
        lister = Lister(networks.tokenizer, self.recall.index, self.recall.info)
        listings = [
            lister.listing(mentions[owner[rows[0]]], candidates.term[rows].tolist())
            for rows in lists
        ]
        scores = np.zeros(len(candidates))
        for rows, found in zip(lists, networks.scores(listings), strict=True):
            scores[rows] = found
        return np.column_stack([listed, listed * logit, scores])

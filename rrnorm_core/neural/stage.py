"""The `full` profile's last stage: dense recall, the selector, and the blend of all scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.errors import RrnormError
from rrnorm_core.io.arrays import Stored
from rrnorm_core.neural.blend import Blend
from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.listing import Lister, TermInfo, by_mention
from rrnorm_core.neural.recall import DenseRecall
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.selector import Selector
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks

VECTORS = "terms.faiss"
_LISTED, _DOUBTFUL = -3.0, (-2.0, 2.2)
"""The selector reads candidates above the first logit, if one is between the other two."""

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
    selector: Selector | None
    folder: Path

    @classmethod
    def load(
        cls, folder: Path, index: TermIndex, device: str | None, threads: int | None = None
    ) -> "NeuralStage":
        """Read a bundle's `neural` folder. `index` is the ranker's view of the termbase."""
        runtime = Runtime.choose(device, threads)
        encoder = Encoder.load(folder / "encoder")
        dense = DenseIndex.load(folder / "encoder" / VECTORS)
        if len(dense) != (names := len(index.forms if index.domain.one_phrase else index)):
            raise RrnormError(
                f"The bundle has {names:,} names but {len(dense):,} vectors. Build it again."
            )
        runtime.serve(encoder)
        selector = Selector.load(folder / "selector") if (folder / "selector").exists() else None
        if selector:
            runtime.serve(selector)
        info = TermInfo.load(folder / "notes")
        return cls(DenseRecall(encoder, dense, index, info, runtime), selector, folder)

    @cached_property
    def blends(self) -> Blends:
        """Read on first use, since training fits them with the models already loaded."""
        return Blends.load(self.folder / "blends")

    @property
    def on_gpu(self) -> bool:
        """Whether the CPU is free while the models run."""
        return self.recall.runtime.device.type != "cpu"

    def rescore(self, mentions: Sequence[Mention], candidates: Candidates) -> Candidates:
        """From the ranker's candidates for one or more mentions; both lists are best first."""

        def part(first: int, last: int) -> Candidates:
            own = candidates[slice(*np.searchsorted(candidates.mention, [first, last]))]
            own, blends = replace(own, mention=own.mention - first), self.blends
            scored = self.score(mentions[first:last], own, blends.listed, blends.logits)
            return replace(scored, mention=scored.mention + first)

        return Candidates.join(self.recall.runtime.shared_out(part, len(mentions)))

    def score(
        self, mentions: Sequence[Mention], candidates: Candidates, listed: int, blend: Blender
    ) -> Candidates:
        """The encoder's round decides which candidates are worth the selector's time."""
        candidates, features = self.recall.widen(mentions, candidates)
        candidates = replace(candidates, logit=blend(0, candidates, features))
        if self.selector:
            features = self._selected(self.selector, mentions, candidates, listed)
            candidates = replace(candidates, logit=blend(1, candidates, features))
        return candidates.best_first()

    def _selected(
        self, selector: Selector, mentions: Sequence[Mention], candidates: Candidates, most: int
    ) -> np.ndarray:
        """Features from the selector; zeros for the candidates that it does not read."""
        owner, logit = candidates.mention, candidates.logit
        in_doubt = np.isin(owner, owner[(_DOUBTFUL[0] < logit) & (logit < _DOUBTFUL[1])])
        listed = in_doubt & (logit > _LISTED) & (ranks(owner, logit) < most)
        lists = by_mention(candidates, np.flatnonzero(listed))
        lister = Lister(selector.backbone, self.recall.index, self.recall.info)
        listings = [
            lister.listing(mentions[owner[rows[0]]], candidates.term[rows].tolist())
            for rows in lists
        ]
        scores = np.zeros(len(candidates))
        for rows, found in zip(lists, selector.scores(listings, self.recall.runtime), strict=True):
            scores[rows] = found
        return np.column_stack([listed, listed * logit, scores])

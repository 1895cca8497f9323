"""Fits the ranker. Every model is scored, and every statistic is read, out of fold."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import lightgbm
import numpy as np
from threadpoolctl import threadpool_limits

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.features import Features
from rrnorm_core.rank.network import Network
from rrnorm_core.rank.ranker import Ranker, featurise, finalist_features
from rrnorm_core.retrieve.memory import Memory
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks
from rrnorm_core.termbase.termbase import Example

MEMORY_FOLDS, MODEL_FOLDS = 8, 4
FEWEST_ROWS = 300
"""With fewer held-out rows, a precision of 95% cannot be told from one of 90%."""
SYNTHETIC_WEIGHT = 0.5
"""Of synthetic and starter texts, beside the hospital's own."""
_CLOSE, _FAR_SHARE = 16, 0.3
_TREES = 120
_TREE_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.06,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def fold_of(text: str) -> int:
    """The memory fold of a text or a document."""
    return zlib.crc32(text.encode(errors="replace")) % MEMORY_FOLDS


@dataclass(frozen=True)
class TrainingSet:
    """Labelled, starter, judged and then synthetic examples, and their mentions in that order."""

    examples: Sequence[Example]
    labelled: int
    """How many of the examples are the hospital's own."""
    mentions: Sequence[Mention]
    pieces: Sequence[Sequence[Example]]
    """For each mention that is not synthetic, its atoms with the terms of each."""
    starter: int = 0
    """How many of the examples are from the starter set."""
    judged: int = 0
    """How many of them have a judge's terms."""
    carried: bool = False
    """The labels were written in another edition."""

    @property
    def exact(self) -> bool:
        """Whether the hospital's labels alone can say which of this edition's terms is right."""
        return not self.starter or (self.labelled >= FEWEST_ROWS and not self.carried)

    def weights(self) -> np.ndarray:
        """Each example's. The hospital's labels count most, and without any, its judged texts."""
        own = (
            slice(self.labelled)
            if self.labelled
            else slice(self.starter, self.starter + self.judged)
        )
        weights = np.full(len(self.examples), SYNTHETIC_WEIGHT, np.float32)
        weights[own] = 1
        if self.carried:  # They are no surer of this edition's terms than the starter set is.
            weights[: self.labelled + self.starter] = 1
        return weights / weights.max()

    def rows(self) -> np.ndarray:
        """Each mention's example."""
        return np.array([mention.row for mention in self.mentions], np.int64)

    def folds(self) -> np.ndarray:
        """Each mention's memory fold. Those of one document share one, as do repeats of a text."""
        owners = [self.examples[m.row].context or m.text for m in self.mentions]
        return np.array([fold_of(owner) for owner in owners], np.int64)

    def repeats(self) -> np.ndarray:
        """How many mentions have each one's text. Together they teach no more than one would."""
        counts = Counter(mention.text for mention in self.mentions)
        return np.array([counts[mention.text] for mention in self.mentions], np.float32)

    def judge(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """Which candidates are right, and which are too doubtful to learn from."""
        keys = (self.rows()[candidates.mention] << 32) + candidates.term
        examples = list(enumerate(self.examples))
        right = [(row << 32) + term for row, example in examples for term in example.terms]
        doubtful = [(row << 32) + term for row, example in examples for term in example.doubtful]
        return np.isin(keys, right), np.isin(keys, doubtful)


def fit_ranker(
    data: TrainingSet, index: TermIndex, seed: int, report: Callable[[str], None]
) -> tuple[Ranker, Candidates]:
    """The ranker, and its out-of-fold candidates for the training mentions."""
    report("Recalling candidates")
    memory, features = _features(data, index)
    right, doubtful = data.judge(features.candidates)
    real = features.candidates.mention < len(data.pieces)
    weight = data.weights()[data.rows()[features.candidates.mention]] * ~doubtful
    weight /= data.repeats()[features.candidates.mention]
    fold = data.folds()[features.candidates.mention] % MODEL_FOLDS

    report("Training the first ranker")
    # Its products are too small to gain from threads, which would only wait for each other.
    with threadpool_limits(1):
        network, logits = _network(features, right, weight, fold, seed, index.domain.dropout)

    report("Training the second ranker")
    rows, kept, seen = finalist_features(features, logits, index)
    settings = {**_TREE_SETTINGS, "seed": seed, "num_leaves": index.domain.leaves}
    data_set = lightgbm.Dataset(
        seen, right[rows], weight=weight[rows], init_score=kept.logit, params=settings
    )
    logits = kept.logit.copy()
    for number in np.unique(fold[rows][real[rows]]):
        held = fold[rows] == number
        booster = lightgbm.train(settings, data_set.subset(np.flatnonzero(~held).tolist()), _TREES)
        logits[held] += booster.predict(seen[held], raw_score=True, num_threads=1)
    trees = lightgbm.train(settings, data_set, _TREES).model_to_string()
    ranker = Ranker(index, memory, network, trees, labelled=bool(data.labelled))
    return ranker, replace(kept, logit=logits).best_first()


def _features(data: TrainingSet, index: TermIndex) -> tuple[Memory, Features]:
    real, folds = len(data.pieces), data.folds()
    # The texts that calibrate a bundle must be scored as it will score new ones.
    pooled = data.starter if data.labelled and not data.exact else 0
    own = data.rows()[:real] < data.labelled + pooled

    def remember(chosen: np.ndarray) -> Memory:
        mentions = [data.mentions[n] for n in chosen]
        wholes = [Example(mention.text, data.examples[mention.row].terms) for mention in mentions]
        return Memory.fit(wholes, [piece for n in chosen for piece in data.pieces[n]], index)

    def described(chosen: np.ndarray, memory: Memory, labelled: bool) -> list[Features]:
        parts = featurise([data.mentions[n] for n in chosen], index, memory, labelled)
        return [part.renumbered(chosen) for part in parts]

    memory = remember(np.arange(real))
    parts = described(np.arange(real, len(folds)), memory, labelled=False)
    for fold in np.unique(folds[:real]):
        inside = folds[:real] == fold
        others = remember(np.flatnonzero(~inside))
        parts += described(np.flatnonzero(inside & own), others, labelled=True)
        parts += described(np.flatnonzero(inside & ~own), others, labelled=False)
    return memory, Features.join(parts)


def _network(
    features: Features,
    right: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    seed: int,
    dropout: float,
) -> tuple[Network, np.ndarray]:
    # Most candidates are plainly wrong: a share of those, weighted up, teaches as much as all.
    close = right | (ranks(features.candidates.mention, features.column("cosine")) < _CLOSE)
    sampled = (close | (np.random.default_rng(seed).random(len(right)) < _FAR_SHARE)) & (weight > 0)
    weight = np.where(close, weight, weight / _FAR_SHARE)

    def fit(rows: np.ndarray) -> Network:
        part = features[np.flatnonzero(rows)]
        targets = right[rows].astype("f4")
        return Network.fit(part.dense, part.sparse, targets, weight[rows], seed, dropout)

    logits = np.zeros(len(right), np.float32)
    for number in range(MODEL_FOLDS):
        rows = np.flatnonzero(fold == number)
        held = features[rows]
        logits[rows] = fit(sampled & (fold != number)).logits(held.dense, held.sparse)
    return fit(sampled), logits

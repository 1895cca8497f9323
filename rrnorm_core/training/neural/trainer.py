"""Trains the `full` profile's models and their blend."""

import shutil
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.neural.backbone import Backbone
from rrnorm_core.neural.blend import Blend, cross_fit
from rrnorm_core.neural.config import NeuralConfig, SelectorConfig
from rrnorm_core.neural.dense import VECTORS, DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.export import save_graphs
from rrnorm_core.neural.listing import Lister, TermInfo, kind_letters
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.selector import Selector
from rrnorm_core.neural.stage import Blends, NeuralStage
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.text.canonical import fold
from rrnorm_core.training.fitting import TrainingSet
from rrnorm_core.training.neural.encoder import EncoderTrainer
from rrnorm_core.training.neural.loop import TrainingRun, model_key, trained
from rrnorm_core.training.neural.selector import train_selector

HOLD_OUT = 7
"""One text in this many is kept from the models, to fit the blend and the calibration on."""
_BLEND_ROWS = 300
"""Held-out synthetic examples fill the held-out labelled ones up to this number."""


def check_neural(config: NeuralConfig) -> None:
    """Find a missing device or backbone before any time is spent on training."""
    Runtime.choose(config.device)
    Backbone.pretrained(config.encoder.backbone, layers=1)


def is_held_out(example: Example) -> bool:
    """Decided by the text alone, so that a model from an earlier build never saw it either."""
    return zlib.crc32(example.text.encode(errors="replace")) % HOLD_OUT == 0


@dataclass(frozen=True)
class NeuralTrainer:
    """Trains on the ranker's out-of-fold `candidates`. Models in `work` are reused."""

    data: TrainingSet
    candidates: Candidates
    index: TermIndex
    recogniser: Recogniser
    config: NeuralConfig
    seed: int
    work: Path
    report: Callable[[str], None]

    def train(self, folder: Path) -> tuple[Candidates, np.ndarray]:
        """Write a bundle's `neural` folder.

        Returns candidates to calibrate on, and the held-out labelled rows. Those rows' candidates
        have the blend's out-of-fold logits. They are too few for a steady threshold, so the other
        rows keep the ranker's, which are on the same scale.
        """
        shutil.copytree(self.encoder(), folder / "encoder")
        if self.config.selector:
            shutil.copytree(self.selector(self.config.selector), folder / "selector")
        self._info.save(folder / "notes")
        save_graphs(folder)
        self.report("Blending the scores")
        unseen = [is_held_out(e) or not self.config.learns for e in self.data.examples]
        held = np.flatnonzero(unseen)
        labelled = held[held < self.data.labelled]
        stage = NeuralStage.load(folder, self.index, self.config.device)
        blends, scored = self._blend(stage, held[: max(len(labelled), _BLEND_ROWS)])
        blends.save(folder / "blends")
        others = self.candidates[~np.isin(self.candidates.mention, scored.mention)]
        return Candidates.join([scored, others]).best_first(), labelled

    def encoder(self) -> Path:
        """The folder of the trained encoder and its index."""
        synonyms = [self.index.forms] if self.index.domain.one_phrase else []
        indexed = synonyms[0] if synonyms else self.index.names

        def train(checkpoint: Path, output: Path) -> None:
            config, runtime = self.config.encoder, self._runtime
            trainer = EncoderTrainer(self.index.names, self._examples(), config, runtime, self.seed)
            trainer.train(checkpoint, self.report)
            trainer.encoder.save(output)
            self.report("Encoding the terms")
            # The saved weights are rounded, and the index must agree with those.
            saved = Encoder.load(output)
            runtime.serve(saved)
            vectors = saved.vectors(saved.backbone.tokenize(indexed), runtime)
            DenseIndex.of(vectors).save(output / VECTORS)

        key = model_key(self._key, self.config.encoder.model_dump(), *synonyms)
        return trained(self.work / f"encoder-{key}", train)

    def selector(self, config: SelectorConfig) -> Path:
        """The folder of the trained selector."""

        def train(checkpoint: Path, output: Path) -> None:
            torch.manual_seed(self.seed)
            backbone = Backbone.pretrained(self.config.encoder.backbone, config.layers)
            selector = Selector(backbone, config.branches)
            run = TrainingRun(config, self.seed, self._runtime, checkpoint, self.report)
            right, doubtful = self.data.judge(self.candidates)
            usable = self._open(self._taught)[self.candidates.mention] & ~doubtful
            lister, mentions = (
                Lister(backbone.tokenizer, self.index, self._info),
                self.data.mentions,
            )
            train_selector(selector, lister, mentions, self.candidates[usable], right[usable], run)
            selector.save(output)

        key = model_key(self._key, self.config.encoder.backbone, config.model_dump())
        return trained(self.work / f"selector-{key}", train)

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime.choose(self.config.device)

    @cached_property
    def _taught(self) -> list[int]:
        """The rows that the models learn from."""
        rows = [row for row, example in enumerate(self.data.examples) if not is_held_out(example)]
        return rows[: max(sum(row < self.data.labelled for row in rows), self.config.min_examples)]

    @cached_property
    def _key(self) -> str:
        """Changes with the names and the labels, but not with the lexicon or the ranker."""
        labels = [self.data.examples[row] for row in self._taught if row < self.data.labelled]
        rows = [(example.text, example.terms, example.doubtful) for example in labels]
        return model_key(self.index.names, rows, [self.seed, self.config.min_examples])

    @cached_property
    def _info(self) -> TermInfo:
        found = zip(self.index.names, self.recogniser.recognise(self.index.names), strict=True)
        terms = [term for row in self._taught for term in self.data.examples[row].terms]
        kinds = [kind_letters(len(name), components) for name, components in found]
        return TermInfo(kinds, np.bincount(terms, minlength=len(kinds)))

    def _examples(self) -> list[Example]:
        """What the encoder learns from: whole texts and, with atomic sampling, their atoms."""
        examples, taught = self.data.examples, set(self._taught)
        folded = [replace(examples[row], text=fold(examples[row].text)) for row in self._taught]
        if self.config.encoder.atomic_sampling:
            for mention, pieces in zip(self.data.mentions, self.data.pieces, strict=False):
                whole = examples[mention.row]
                # The other atoms' terms are not taught as wrong, since the assignment may be.
                spared = whole.terms + whole.doubtful
                if mention.row in taught:
                    folded += [replace(piece, doubtful=spared) for piece in pieces]
        return folded

    def _open(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Which mentions are in these rows and are left open by the sure levels."""
        mentions = self.data.mentions
        return np.isin([m.row for m in mentions], rows) & ~np.array([m.settled for m in mentions])

    def _blend(self, stage: NeuralStage, rows: np.ndarray) -> tuple[Blends, Candidates]:
        chosen = self._open(rows)
        numbers = np.flatnonzero(chosen)
        mentions = [self.data.mentions[number] for number in numbers.tolist()]
        owners = np.array([mention.row for mention in mentions])
        fitted = [Blend(np.zeros(0))] * 2

        def blend(number: int, candidates: Candidates, features: np.ndarray) -> np.ndarray:
            original = replace(candidates, mention=numbers[candidates.mention])
            right, doubtful = self.data.judge(original)
            row = owners[candidates.mention]
            fitted[number], logits = cross_fit(candidates.logit, features, right, ~doubtful, row)
            return logits

        listed = self.config.selector.candidates if self.config.selector else 0
        ranked = self.candidates[chosen[self.candidates.mention]]
        ranked = replace(ranked, mention=np.searchsorted(numbers, ranked.mention))
        scored = stage.score(mentions, ranked, listed, blend) if mentions else ranked
        scored = replace(scored, mention=numbers[scored.mention])
        return Blends(fitted[0], fitted[1], listed), scored

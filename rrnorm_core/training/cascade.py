"""Writes the configured levels' files, and scores them on rows whose labels they have not seen."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit

from rrnorm_core.baselines.matchers import model_class
from rrnorm_core.baselines.wordnet import WordNet
from rrnorm_core.errors import RrnormError
from rrnorm_core.match.cascade import Cascade, Confidences, Pending
from rrnorm_core.match.config import Level
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.general import ContextChooser
from rrnorm_core.match.reading import Reading
from rrnorm_core.match.search import Hit, Phrase
from rrnorm_core.match.store import NAMES, Cooccurrence, Labels, LevelStore
from rrnorm_core.neural.blend import Blend
from rrnorm_core.sparse import members
from rrnorm_core.termbase.termbase import Example, Termbase
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.fitting import fold_of

_FEWEST_HITS = 60
_KEPT_FOLDS = 2
"""The trained matchers never see this many folds, on which the guessing levels are measured."""


class CascadeTrainer:
    """Trains the configured levels, on the examples that have one diagnosis and lost no label."""

    def __init__(self, cascade: Cascade, termbase: Termbase, examples: Sequence[Example]) -> None:
        self._cascade, self._termbase, self._examples = cascade, termbase, examples
        self._phrases: dict[int, Phrase] = {}
        self._folds = np.array([fold_of(e.context or e.text) for e in examples], np.int64)

    def train(self, config: BuildConfig, report: Callable[[str], None]) -> list[list[Reading]]:
        """Write the levels' files, and return the examples' readings, out of fold."""
        cascade, levels = self._cascade, config.own_levels
        texts, contexts = [e.text for e in self._examples], [e.context for e in self._examples]
        if not levels:
            return cascade.read(texts, contexts, self._find)
        readings, segments = cascade.cut(texts, contexts)
        self._phrases = {
            pending.row: pending.phrase
            for pending in segments
            if len(readings[pending.row]) == 1
            and pending.sure.segment.assertion not in ("negated", "family")
            and not self._examples[pending.row].lost
        }
        self._fill(cascade.store, levels)
        for matcher in sorted({level.matcher for level in levels if level.trained}):
            report(f"Training the {matcher} matcher")
            self._train_matcher(matcher, config, cascade.store.folder / matcher)
        cascade.confidences = Confidences(config.target_precision)
        readings = cascade.read(texts, contexts, self._find)
        cascade.confidences.save(cascade.store.folder / "confidences")
        return readings

    def _fill(self, store: LevelStore, levels: list[Level]) -> None:
        store.folder.mkdir()
        answers = [sorted(example.terms) for example in self._examples]
        Labels(answers, members(answers, len(self._termbase))).save(store.folder / "labels")
        choices = {level.disambiguation for level in levels}
        needs_names = choices & {"similarity", "context"} or any(level.trained for level in levels)
        for level in [*levels, NAMES] if needs_names else levels:
            if not store.place(level).exists():
                LevelDictionary.of(self._entries(level)).save(store.place(level))
        if "context" in choices:
            contexts = dict.fromkeys(e.context for e in self._examples if e.context)
            together = ContextChooser.learn(store.names, store.words, contexts, len(self._termbase))
            Cooccurrence(together).save(store.folder / "graph")

    def _entries(self, level: Level) -> list[tuple[str, int]]:
        key = self._cascade.store.words.key
        if level.dictionary != "labelled":
            return [(key(name, level.modify), term) for name, term in self._termbase.synonyms()]
        # An abbreviation is also learnt as typed, for the texts whose context does not define it.
        return [
            (key(text, level.modify, around), row)
            for row, (text, context) in self._phrases.items()
            for around in (context, None)
        ]

    def _train_matcher(self, matcher: str, config: BuildConfig, folder: Path) -> None:
        store = self._cascade.store
        labelled = {
            store.words.key(text, context=context): self._examples[row].terms
            for row, (text, context) in self._phrases.items()
            if self._folds[row] >= _KEPT_FOLDS and self._examples[row].terms
        }
        if not labelled:
            raise RrnormError(f"`matcher: {matcher}` learns from labels. Give more with --labels.")
        folder.mkdir()
        if matcher == "ensemble" and config.wordnet:
            WordNet.read(config.wordnet).save(folder / "wordnet")
        model_class(matcher).train(labelled, store.names, config, folder)

    def _find(self, level: Level, segments: list[Pending]) -> list[Hit | None]:
        """Each segment's hit by the other folds' labels. The level's confidence is fitted too."""
        hits: list[Hit | None] = [None] * len(segments)
        folds = self._folds[[pending.row for pending in segments]]
        trained = any(other.trained for other in self._cascade.settings.own_levels)
        measured = folds < _KEPT_FOLDS if trained and level.matcher != "exact" else folds >= 0
        for fold in np.unique(folds[measured]):
            inside = np.flatnonzero(folds == fold)
            found = self._cascade.search(level).find(
                [segments[n].phrase for n in inside], self._folds != fold
            )
            for n, hit in zip(inside, found, strict=True):
                hits[n] = hit
        judged = [
            (hit.score, hit.ambiguous, set(hit.answer) == set(self._examples[pending.row].terms))
            for pending, hit in zip(segments, hits, strict=True)
            if hit and pending.row in self._phrases
        ]
        if len(judged) >= _FEWEST_HITS:
            features, right = np.hsplit(np.array(judged), [2])
            base = logit((right.sum() + 1) / (len(right) + 2))
            weights = Blend.fit(np.full(len(right), base), features, right[:, 0] > 0).weights
            weights[-1] += base
            self._cascade.confidences.weights[level.name] = weights.tolist()
        return hits

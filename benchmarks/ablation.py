"""What each part of the method is worth on CHIP-CDN: RR-Norm's Tables 4 and 5.

    python benchmarks/ablation.py DATA --work bundles/v601-full.work

DATA holds termbases/beijing-v601.xlsx, chip-cdn/train.json and chip-cdn/train.components.json.
Every figure is on the rows of train.json that the `full` profile holds out. Trained models are
kept in the work folder, so a second run, or one after a build, trains only what is missing.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, zip_longest
from pathlib import Path

import click
import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.gate import Gate
from rrnorm_core.decompose.answers import read_answers
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.zh.domain import ChineseDiagnoses
from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.evaluation.figures import percent
from rrnorm_core.neural.backbone import Backbone
from rrnorm_core.neural.config import NeuralConfig
from rrnorm_core.neural.dense import VECTORS, DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.windows import COARSE, Shapes
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.choice import Chooser
from rrnorm_core.retrieve.lexical import top_products
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import revalued, row_of
from rrnorm_core.stages import decomposer_for
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.ngrams import Grams
from rrnorm_core.training.calibrating import calibrate
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.examples import training_set
from rrnorm_core.training.fitting import TrainingSet, fit_ranker
from rrnorm_core.training.inputs import Inputs, read_inputs
from rrnorm_core.training.neural.trainer import NeuralTrainer, is_held_out
from rrnorm_core.training.trial import Trial

DEPTHS = (10, 20, 40)
Search = Callable[[list[str]], list[np.ndarray]]
report = partial(print, file=sys.stderr)


def shrink(inputs: Inputs, size: float) -> Inputs:
    """A share of the training rows and of the terms. Held-out rows and all labels' terms stay."""
    rng, termbase = np.random.default_rng(0), inputs.termbase
    examples = [e for e in inputs.examples if is_held_out(e) or rng.random() < size]
    kept = rng.random(len(termbase)) < size
    kept[[term for example in examples for term in example.terms]] = True
    place, terms = (np.cumsum(kept) - 1).tolist(), np.flatnonzero(kept)
    names, codes = [termbase.names[t] for t in terms], [termbase.codes[t] for t in terms]
    examples = [replace(e, terms=tuple(place[t] for t in e.terms), doubtful=()) for e in examples]
    return replace(inputs, termbase=Termbase(termbase.edition, names, codes), examples=examples)


class Ablation:
    """The steps of a build, each done once and shared by the variants."""

    def __init__(self, inputs: Inputs, recorded: Path, work: Path) -> None:
        config = inputs.config
        self.inputs, self.config, self.recorded, self.work = inputs, config, recorded, work
        termbase, knowledge = inputs.termbase, inputs.knowledge
        self.names = [fold(name) for name in termbase.names]
        self.index = TermIndex.build(termbase, ChineseDiagnoses(knowledge))
        self.recogniser = Recogniser(knowledge)
        self.decomposer = decomposer_for(self.index, self.recogniser, config)
        reader = Reader.build(termbase, knowledge)
        self._training_set = partial(training_set, inputs, self.index, reader, teacher=None)
        self.data, self.readings = self._training_set(self.decomposer)
        self.held = np.flatnonzero([is_held_out(example) for example in inputs.examples])
        self.runtime = Runtime.choose(config.neural.device)

    def trainer(self, candidates: Candidates, **changes: dict | None) -> NeuralTrainer:
        """A trainer whose `encoder` or `selector` settings differ from the configured ones."""
        values = self.config.neural.model_dump()
        for name, change in changes.items():
            values[name] = None if change is None else values[name] | change
        parts = (self.data, candidates, self.index, self.recogniser, NeuralConfig.parse(values))
        return NeuralTrainer(*parts, self.config.seed, self.work, report)

    def bm25(self) -> dict[str, Search]:
        """Over characters and pairs, each counted once in a name."""
        grams = Grams.of_characters(self.names).matrix()
        having = np.bincount(grams.indices)[grams.indices]
        rarity = np.log1p((len(self.names) - having + 0.5) / (having + 0.5))
        length = np.diff(grams.indptr)
        damping = 1 + 1.2 * (0.25 + 0.75 * length / length.mean())
        postings = csr_matrix(revalued(grams, 2.2 * rarity / damping[row_of(grams)]).T)

        def search(texts: list[str]) -> list[np.ndarray]:
            found = top_products(Grams.of_characters(texts).matrix(), postings, max(DEPTHS))
            return [row.indices[np.argsort(-row.data, kind="stable")] for row in found]

        return {"no": search, "atoms": search}

    def fixed(self) -> dict[str, Search]:
        """The backbone as it comes. A square orthogonal projection keeps its cosines."""
        settings = self.config.neural.encoder
        backbone = Backbone.pretrained(settings.backbone, settings.layers)
        encoder = Encoder(backbone, backbone.width)
        encoder.projection.bias.data.zero_()
        self.runtime.serve(encoder)
        vectors = encoder.vectors(backbone.tokenize(self.names), self.runtime)
        return self._dense(encoder, DenseIndex.of(vectors))

    def trained(self, **changes: object) -> dict[str, Search]:
        """An encoder trained with these settings."""
        folder = self.trainer(Candidates.join([]), encoder=changes).encoder()
        encoder = Encoder.load(folder)
        self.runtime.serve(encoder)
        return self._dense(encoder, DenseIndex.load(folder / VECTORS))

    def _dense(self, encoder: Encoder, dense: DenseIndex) -> dict[str, Search]:
        def search(texts: list[str], shapes: Shapes = ()) -> list[np.ndarray]:
            states = encoder.states(encoder.backbone.tokenize(texts), self.runtime)
            return dense.nearest(states, max(DEPTHS), shapes)

        return {"no": search, "atoms": search, "windows": partial(search, shapes=COARSE)}

    def hit_rates(self, search: Search, atoms: bool) -> list[float]:
        """The share of rows with all their labels recalled. A row's queries share its depth."""
        examples = self.inputs.examples
        phrases = {row: [fold(examples[row].text)] for row in self.held}
        for mention in self.data.mentions if atoms else ():
            if mention.row in phrases:
                phrases[mention.row] += [q.text for q in mention.queries if not q.rewritten]
        distinct = list(dict.fromkeys(chain(*phrases.values())))
        found = dict(zip(distinct, search(distinct), strict=True))
        hits = np.zeros(len(DEPTHS))
        for row, own in phrases.items():
            in_turn = chain(*zip_longest(*(found[phrase].tolist() for phrase in own)))
            terms = [term for term in dict.fromkeys(in_turn) if term is not None]
            hits += [set(examples[row].terms) <= set(terms[:depth]) for depth in DEPTHS]
        return [percent(count, len(phrases)) for count in hits]

    @cached_property
    def _ranked(self) -> tuple[Chooser, Candidates]:
        return self._fit(self.data)

    def _fit(self, data: TrainingSet) -> tuple[Chooser, Candidates]:
        ranker, candidates = fit_ranker(data, self.index, self.config.seed, report)
        return Chooser(Calibration(), ranker, self.inputs.termbase), candidates

    def _figures(self, data: TrainingSet, chooser: Chooser, candidates: Candidates) -> list[float]:
        target = self.config.target_precision
        termbase = self.inputs.termbase
        gate = Gate(Coder(termbase, self.inputs.knowledge), self.index.domain.accountant(termbase))
        found = calibrate(Trial(chooser, gate, data, self.readings, candidates), self.held, target)[
            1
        ]
        return [found["all"][name] for name in ("f1", "precision", "recall")]

    def fast(self) -> list[float]:
        """The `fast` profile, out of fold."""
        return self._figures(self.data, *self._ranked)

    def without_atoms(self) -> list[float]:
        """The same, trained and scored with no atoms among the queries."""
        data = self._training_set(replace(self.decomposer, use_atoms=False))[0]
        return self._figures(data, *self._fit(data))

    def with_recorded_components(self) -> list[float]:
        """The same, with an LLM's components in place of the local recogniser's."""
        answers = read_answers(self.recorded)
        given = [answers.get(example.text) for example in self.data.examples]
        data = replace(self.data, mentions=self.decomposer.decompose(self.data.mentions, given))
        return self._figures(data, *self._fit(data))

    def full(self, **changes: dict | None) -> list[float]:
        """The `full` profile with these settings."""
        chooser, candidates = self._ranked
        with tempfile.TemporaryDirectory() as folder:
            scored, _ = self.trainer(candidates, **changes).train(Path(folder))
        return self._figures(self.data, chooser, scored)


def tables(ablation: Ablation, only: str) -> Iterator[str]:
    """Both tables, as lines of Markdown."""
    searches = {
        "BM25": ablation.bm25,
        "Fixed encoder": ablation.fixed,
        "Triplet loss": partial(ablation.trained, loss="triplet", online_negatives=False),
        "Triplet loss, online negatives": partial(ablation.trained, loss="triplet"),
        "Softmax, online negatives (default)": ablation.trained,
        "Softmax, online negatives, atomic sampling": partial(
            ablation.trained, atomic_sampling=True
        ),
    }
    yield "| Recall | Decomposed | HR@10 | HR@20 | HR@40 |\n|---|---|---|---|---|"
    for name, make in searches.items():
        for split, search in make().items() if re.search(only, name) else ():
            yield _line(name, split, *ablation.hit_rates(search, atoms=split == "atoms"))
    systems = {
        "fast, no atoms": ablation.without_atoms,
        "fast, recorded LLM components": ablation.with_recorded_components,
        "fast (default)": ablation.fast,
        "full, no selector": partial(ablation.full, selector=None),
        "full, selector without branches": partial(ablation.full, selector={"branches": False}),
        "full (default)": ablation.full,
    }
    yield "\n| System | F1 | Precision | Recall |\n|---|---|---|---|"
    yield from (_line(name, *run()) for name, run in systems.items() if re.search(only, name))


def _line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--work", type=click.Path(path_type=Path), default="bundles/ablation.work")
@click.option(
    "--size",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    help="The share of the training rows and terms to use.",
)
@click.option("--epochs", type=click.IntRange(1), help="For both models, in place of the defaults.")
@click.option("--only", default="", help="Run only the rows whose names match this pattern.")
def main(data: Path, work: Path, size: float, epochs: int | None, only: str) -> None:
    """Print the tables."""
    schedule = {"epochs": epochs} if epochs else {}
    neural = {"encoder": schedule, "selector": schedule} | ({"min_examples": 1} if size < 1 else {})
    config = BuildConfig.parse({"keep_unknown_labels": True, "neural": neural})
    labels = data / "chip-cdn" / "train.json"
    inputs = read_inputs(data / "termbases" / "beijing-v601.xlsx", "v601", labels, config)
    inputs = shrink(inputs, size)
    ablation = Ablation(inputs, labels.with_suffix(".components.json"), work)
    print(
        f"{len(inputs.termbase):,} terms, {len(inputs.examples) - len(ablation.held):,} training "
        f"rows, {len(ablation.held):,} held out.\n"
    )
    for line in tables(ablation, only):
        print(line, flush=True)


if __name__ == "__main__":
    main()

"""Builds a bundle."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rrnorm_core.baselines.matchers import TrainedMatchers
from rrnorm_core.bundle import Manifest, own_files, write_manifest
from rrnorm_core.coding.coder import Coder
from rrnorm_core.domains.registry import open_domain
from rrnorm_core.errors import RrnormError
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.match.cascade import Cascade
from rrnorm_core.match.store import LevelStore
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.choice import Chooser
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.stages import decomposer_for
from rrnorm_core.training.calibrating import calibrate
from rrnorm_core.training.cascade import CascadeTrainer
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.examples import training_set
from rrnorm_core.training.fitting import fit_ranker
from rrnorm_core.training.inputs import Inputs, read_inputs
from rrnorm_core.training.teaching import Teacher, taught_knowledge, taught_recogniser

Report = Callable[[str], None]


def build(
    termbase: str | Path,
    edition: str,
    out: str | Path,
    labels: str | Path | None = None,
    config: BuildConfig | None = None,
    report: Report = lambda step: None,
) -> Manifest:
    """Build a bundle at `out`, which appears, or replaces the bundle there, only once it is whole.

    >>> build("国家临床版2.0.xlsx", "guolin-2.0", "bundles/guolin", labels="coded.csv")

    `report` is told of each step. Trained neural models and LLM answers are kept in `<out>.work`,
    so that the same call resumes after an interruption.
    """
    config, out = config or BuildConfig(), Path(out).resolve()
    _check_replaceable(out)
    report("Reading the files")
    inputs = read_inputs(Path(termbase), edition, Path(labels) if labels else None, config)
    config = inputs.config
    found = inputs.label_report or "No labels."
    report(f"{len(inputs.termbase):,} terms, of the domain {config.domain}. {found}")
    work = out.with_name(f"{out.name}.work")
    with LlmClient(config.llm) if config.llm else nullcontext() as client, _staged(out) as folder:
        teacher = Teacher(client, work / "llm") if client else None
        summary = _train(inputs, config, teacher, folder, work, report)
        return write_manifest(folder, edition, config, summary)


def _check_replaceable(out: Path) -> None:
    """Replacing a folder deletes it, so it may hold nothing but a bundle's own files."""
    own = own_files(out)
    others = (
        path
        for path in chain([out], out.rglob("*"))
        if path.is_file() and path not in own and path.name not in (".DS_Store", "Thumbs.db")
    )
    if other := next(others, None):
        raise RrnormError(
            f"{out} is not a bundle, or holds other files too ({other.name}). "
            "Choose a new or empty folder."
        )


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    """A new folder that becomes `out` if all goes well."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{out.name}.", dir=out.parent))
    except OSError as error:
        raise RrnormError(f"Cannot write to {out.parent}: {error.strerror}.") from None
    try:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if out.exists():
            out.rename(scratch / "old")
        (scratch / "new").rename(out)
    finally:
        shutil.rmtree(scratch)


def _train(
    inputs: Inputs,
    config: BuildConfig,
    teacher: Teacher | None,
    folder: Path,
    work: Path,
    report: Report,
) -> dict[str, Any]:
    """Fill the folder, and return what the manifest says of the build."""
    termbase = inputs.termbase
    knowledge = taught_knowledge(inputs, config, teacher, folder / "knowledge", report)
    recogniser = taught_recogniser(inputs, config, teacher, knowledge, report)

    report("Indexing the terms")
    domain = open_domain(config.domain, config.unit, knowledge)
    reader = domain.build_reader(termbase, folder / "levels")
    index = TermIndex.build(termbase, domain)
    store = LevelStore(folder / "cascade", knowledge)
    cascade = Cascade(config, reader, store, TrainedMatchers(store, config.neural.device))
    settled = CascadeTrainer(cascade, termbase, inputs.examples).train(config, report)
    decomposer = decomposer_for(index, recogniser, config)

    report("Decomposing the training texts")
    data, readings = training_set(inputs, domain, reader, decomposer, teacher, settled)
    ranker, candidates = fit_ranker(data, index, config.seed, report)
    held_out = np.arange(data.labelled)
    if config.profile == "full":
        from rrnorm_core.training.neural.trainer import NeuralTrainer

        candidates, held_out = NeuralTrainer(
            data, candidates, index, recogniser, config.neural, config.seed, work, report
        ).train(folder / "neural")

    report("Calibrating")
    untried = Calibration(
        choose=config.choose or Calibration.choose, last_resort=config.last_resort
    )
    chooser = Chooser(termbase, Coder(termbase, knowledge), untried, ranker, recogniser.dictionary)
    calibration, figures = calibrate(
        chooser, data, readings, candidates, held_out, config.target_precision, config.choose
    )

    termbase.save(folder / "termbase.json")
    recogniser.save(folder / "recogniser")
    ranker.save(folder / "ranker")
    calibration.save(folder / "calibration")
    if inputs.insurance:
        inputs.insurance.save(folder / "insurance.json")
    return {
        "terms": len(termbase),
        "labelled_rows": data.labelled,
        "accept_threshold": calibration.accept,
        "held_out": figures,
    }

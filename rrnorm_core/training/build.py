"""Builds a bundle."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from rrnorm_core.baselines.matchers import TrainedMatchers
from rrnorm_core.bundle.manifest import INPUTS, Manifest, check_replaceable, write_manifest
from rrnorm_core.bundle.staging import staged
from rrnorm_core.bundle.tables import LEVELS, shipped_digest
from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.decided import Applier, Decided
from rrnorm_core.coding.gate import Gate
from rrnorm_core.domains.registry import open_domain
from rrnorm_core.judge.records import RECORDS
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
from rrnorm_core.training.examining import judge_records
from rrnorm_core.training.examples import training_set
from rrnorm_core.training.fitting import fit_ranker
from rrnorm_core.training.inputs import Inputs, read_inputs
from rrnorm_core.training.keeping import ANSWERS, keep_inputs
from rrnorm_core.training.teaching import Teacher, taught_knowledge, taught_recogniser
from rrnorm_core.training.trial import Trial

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
    check_replaceable(out)
    shipped = shipped_digest()
    report("Reading the files")
    termbase, labels = Path(termbase), Path(labels) if labels else None
    inputs = read_inputs(termbase, edition, labels, config)
    given, config = config.model_copy(update={"domain": inputs.config.domain}), inputs.config
    found = inputs.label_report or "No labels."
    report(f"{len(inputs.termbase):,} terms, of the domain {config.domain}. {found}")
    if inputs.verdicts:
        report(f"{len(inputs.judged):,} of {len(inputs.verdicts):,} judged texts are used.")
    work = out.with_name(f"{out.name}.work")
    with LlmClient(config.llm) if config.llm else nullcontext() as client, staged(out) as folder:
        keep_inputs(folder, termbase, labels, inputs.labelled, given)
        teacher = Teacher(client, work / "llm") if client else None
        summary = _train(inputs, config, teacher, folder, work, report)
        # Files may have been put there while the build ran.
        check_replaceable(out)
        return write_manifest(folder, edition, config, summary, shipped)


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
    knowledge = taught_knowledge(inputs, config, teacher, folder, report)
    recogniser = taught_recogniser(
        inputs, config, teacher, knowledge, folder / INPUTS / ANSWERS, report
    )

    report("Indexing the terms")
    domain = open_domain(config.domain, config.unit, knowledge)
    reader = domain.build_reader(termbase, folder / LEVELS)
    index = TermIndex.build(termbase, domain)
    store = LevelStore(folder / "cascade", knowledge)
    cascade = Cascade(config, reader, store, TrainedMatchers(store, config.neural.device))
    settled = CascadeTrainer(cascade, termbase, inputs.examples).train(config, report)
    decomposer = decomposer_for(index, recogniser, config)

    report("Decomposing the training texts")
    data, readings = training_set(inputs, index, reader, decomposer, teacher, settled)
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
    chooser = Chooser(untried, ranker, termbase)
    gate = Gate(Coder(termbase, knowledge), domain.accountant(termbase))
    trial = Trial(chooser, gate, data, readings, candidates, [e.text for e in inputs.examples])
    calibration, figures = calibrate(trial, held_out, config.target_precision, config.choose)

    judge_records(inputs, trial, calibration, held_out).save(folder / INPUTS / RECORDS)
    termbase.save(folder / "termbase.json")
    decided = Decided.of([row.decision for row in inputs.labelled if row.decision])
    decided.holding(Applier(Coder(termbase, knowledge))).save(folder)
    recogniser.save(folder / "recogniser")
    ranker.save(folder / "ranker")
    calibration.save(folder / "calibration")
    if inputs.insurance:
        inputs.insurance.save(folder / "insurance.json")
    return {
        "terms": len(termbase),
        "labelled_rows": data.labelled,
        "starter_rows": data.starter,
        "judged_rows": data.judged,
        "accept_threshold": calibration.accept,
        "held_out": figures,
    }

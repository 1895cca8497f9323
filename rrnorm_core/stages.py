"""The pipeline's stages, as a bundle stores them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rrnorm_core.baselines.matchers import TrainedMatchers
from rrnorm_core.bundle import Manifest, read_manifest
from rrnorm_core.bundle.tables import LEVELS, bundle_knowledge, is_current
from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.decided import Applier, Decided
from rrnorm_core.coding.gate import Gate
from rrnorm_core.coding.inner_phrases import InnerPhrases
from rrnorm_core.coding.phrases import Phrases
from rrnorm_core.coding.visit.stage import VisitStage
from rrnorm_core.config import BundleSettings
from rrnorm_core.decompose.mentions import Decomposer
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.registry import open_domain
from rrnorm_core.errors import require_extra
from rrnorm_core.judge.stage import JudgeStage
from rrnorm_core.judge.verdicts import TermFinder
from rrnorm_core.match.accounts import Accountant
from rrnorm_core.match.cascade import Cascade
from rrnorm_core.match.store import LevelStore
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.choice import Chooser
from rrnorm_core.rank.ranker import Ranker
from rrnorm_core.results import Result
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.termbase import Termbase

if TYPE_CHECKING:
    from rrnorm_core.neural.stage import NeuralStage


class Stages:
    """Loads each stage from a bundle's folder. `Normalizer` runs them."""

    workers = 1

    def __init__(
        self, folder: Path, manifest: Manifest, device: str | None, threads: int | None
    ) -> None:
        settings = manifest.settings
        if settings.profile == "full" or any(level.trained for level in settings.own_levels):
            require_extra("neural")
        self.manifest, self.bundle_id, self.edition = manifest, manifest.bundle_id, manifest.edition
        self.folder, self.device, self.threads = folder, device, threads or 0
        current = is_current(manifest)
        self.knowledge = bundle_knowledge(folder, manifest)
        self.termbase = Termbase.load(folder / "termbase.json")
        self.domain = open_domain(settings.domain, settings.unit, self.knowledge)
        self.reads_context = self.domain.reads_context or settings.levels_read_context
        self.reader = (
            self.domain.load_reader(self.termbase, folder / LEVELS)
            if current
            else self.domain.build_reader(self.termbase)
        )
        store = LevelStore(folder / "cascade", self.knowledge)
        self.cascade = Cascade(settings, self.reader, store, TrainedMatchers(store, device))
        self.recogniser = Recogniser.load(folder / "recogniser", self.knowledge)
        self.ranker = Ranker.load(folder / "ranker", domain=self.domain)
        self.neural: NeuralStage | None = None
        if settings.profile == "full":
            from rrnorm_core.neural import stage

            index = self.ranker.index
            self.neural = stage.NeuralStage.load(folder / "neural", index, device, threads)
        self.calibration = Calibration.load(folder / "calibration")
        insurance = folder / "insurance.json"
        self.coder = Coder(
            self.termbase, self.knowledge, Insurance.load(insurance) if insurance.exists() else None
        )
        self.decided = Decided.load(folder)
        self.phrases = Phrases(self.reader, Applier(self.coder), self.knowledge)
        self.reads_inner_phrases = not self.domain.one_phrase

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        device: str | None = None,
        threads: int | None = None,
        workers: int = 1,
    ) -> Self:
        """Open a bundle, after checking that it is whole. It is only read.

        One that another release built gets this release's knowledge, which takes a few seconds
        until `rrnorm migrate` has stored it.

        A `full` bundle runs on `device`, such as "cuda:1" or "cpu"; by default, on a GPU if there
        is one. `threads` limits the cores used. With several `workers`, a long list of texts is
        shared among that many processes, on Linux, with one thread each.
        """
        stages = cls(Path(path), read_manifest(path), device, 1 if workers > 1 else threads)
        stages.workers = workers
        return stages

    @cached_property
    def visit_stage(self) -> VisitStage:
        """The rules that read a visit's other diagnoses, and its patient."""
        return VisitStage(self.coder, self.knowledge, self.sure_result)

    def sure_result(self, text: str) -> Result | None:
        """The accepted result of a text that the sure levels read whole as one term, or None."""
        readings = self.reader.read(text)
        if len(readings) != 1 or len(readings[0].terms) != 1:
            return None
        first, *others = self.gate.results(self.chooser.propose(text, readings, []))
        is_sure = first.status == "accepted" and first.assertion == "present"
        return first if is_sure and not others else None

    @cached_property
    def decomposer(self) -> Decomposer:
        """Made on first use: texts that the sure levels settle do not need it."""
        return decomposer_for(self.ranker.index, self.recogniser, self.manifest.settings)

    @property
    def chooser(self) -> Chooser:
        """What proposes terms from readings and candidates."""
        return Chooser(self.calibration, self.ranker, self.termbase)

    @cached_property
    def gate(self) -> Gate:
        """What accepts them, or does not."""
        return Gate(self.coder, self.accountant)

    @cached_property
    def accountant(self) -> Accountant:
        """What finds the words of a segment that its terms do not explain."""
        return self.domain.accountant(self.termbase)

    @cached_property
    def inner_phrases(self) -> InnerPhrases:
        """What applies a decision to part of a segment."""
        return InnerPhrases(self.accountant, Applier(self.coder))

    @cached_property
    def judge_stage(self) -> JudgeStage:
        """What turns an LLM's verdicts into proposals."""
        return JudgeStage(self.gate, TermFinder(self.termbase, self.reader))


def decomposer_for(
    index: TermIndex, recogniser: Recogniser, settings: BundleSettings
) -> Decomposer:
    """The decomposer that writes queries for an index, in training and afterwards."""
    lexicon, grade = index.domain.lexicon(index.forms, index.similarity), index.domain.grade
    return Decomposer(
        recogniser, lexicon, index.similarity, grade, settings.atoms, settings.fact_threshold
    )

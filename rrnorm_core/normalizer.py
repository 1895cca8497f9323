"""The pipeline, over a bundle."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from rrnorm_core.bundle import Manifest, read_manifest
from rrnorm_core.choice import Chooser
from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.insurance import Insurance
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.errors import RrnormError, require_extra
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.levels.reader import Reader, Reading
from rrnorm_core.lexicon.lexicon import Lexicon
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.ranker import Ranker
from rrnorm_core.recall.mentions import Answers, Decomposer, Mention, unsettled
from rrnorm_core.results import TEXT_LIMIT, Result, Suspected
from rrnorm_core.termbase.termbase import Termbase

if TYPE_CHECKING:
    from rrnorm_core.neural.stage import NeuralStage

_BATCH = 1024


class Normalizer:
    """Codes texts with a bundle.

    >>> normalizer = Normalizer.load("bundle")
    >>> for result in normalizer.normalize(["左膝退变伴游离体"])[0]:
    ...     print(result.code, result.term, result.status)
    """

    def __init__(
        self, folder: Path, manifest: Manifest, device: str | None, threads: int | None
    ) -> None:
        self.bundle_id, self.edition = manifest.bundle_id, manifest.edition
        self.manifest = manifest
        self.knowledge = Knowledge([folder / "knowledge"])
        self.termbase = Termbase.load(folder / "termbase.json")
        self.reader = Reader.load(folder / "levels", self.termbase, self.knowledge)
        self.ranker = Ranker.load(folder / "ranker")
        self.calibration = Calibration.load(folder / "calibration")
        insurance = folder / "insurance.json"
        self.coder = Coder(
            self.termbase, self.knowledge, Insurance.load(insurance) if insurance.exists() else None
        )
        self._recogniser = Recogniser.load(folder / "recogniser", self.knowledge)
        self._threads = threads or 0
        self.neural: NeuralStage | None = None
        if manifest.profile == "full":
            require_extra("neural")
            from rrnorm_core.neural import stage

            self.neural = stage.NeuralStage.load(
                folder / "neural", self.ranker.index, device, threads
            )

    @classmethod
    def load(
        cls, path: str | Path, *, device: str | None = None, threads: int | None = None
    ) -> "Normalizer":
        """Open a bundle, after checking that it is whole.

        A `full` bundle runs on `device`, such as "cuda:1" or "cpu"; by default, on a GPU if there
        is one. `threads` limits the cores used.
        """
        return cls(Path(path), read_manifest(path), device, threads)

    def normalize(
        self,
        texts: Sequence[str | None],
        *,
        contexts: Sequence[str | None] | None = None,
        components: Answers | None = None,
        suspected: Suspected = "exclude",
    ) -> list[list[Result]]:
        """One list of results for each text, in order, and never an empty one.

        `components` holds an LLM's components for each text, or None where it gave none.
        `suspected="inpatient"` counts suspected diagnoses, as the inpatient coding rule does.
        """
        if isinstance(texts, str):
            raise RrnormError("normalize takes a list of texts. Pass [text].")
        if suspected not in get_args(Suspected):
            raise RrnormError("suspected must be 'exclude' or 'inpatient'.")
        answers = [None] * len(texts) if components is None else components
        keys = [
            (_as_text(text), tuple(answer or ()))
            for text, answer in zip(texts, answers, strict=True)
        ]
        distinct = list(dict.fromkeys(keys))
        known = {}
        for at in range(0, len(distinct), _BATCH):
            batch = distinct[at : at + _BATCH]
            found = self._batch([text for text, _ in batch], [a for _, a in batch], suspected)
            known.update(zip(batch, found, strict=True))
        return [list(known[key]) for key in keys]

    def analyse(
        self, texts: Sequence[str], components: Answers | None = None
    ) -> tuple[list[list[Reading]], list[Mention], Candidates]:
        """The steps before the choice: readings, the mentions left open, and their candidates."""
        readings = [self.reader.read(text) if text else [] for text in texts]
        mentions = unsettled(readings, bool(self.calibration.rows))
        if not mentions:
            return readings, mentions, Candidates.join([])
        mentions = self.decomposer.decompose(mentions, components)
        candidates = self.ranker.rank(mentions, self._threads)
        if self.neural:
            candidates = self.neural.rescore(mentions, candidates)
        return readings, mentions, candidates

    @cached_property
    def decomposer(self) -> Decomposer:
        """Made on first use: texts that the sure levels settle do not need it."""
        settings = self.manifest.settings
        return Decomposer(
            self._recogniser,
            Lexicon(self.knowledge, set(self.ranker.index.forms)),
            self.ranker.index.similarity,
            settings["atoms"],
            settings["fact_threshold"],
        )

    def _batch(
        self, texts: list[str], answers: Answers, suspected: Suspected
    ) -> list[list[Result]]:
        readable = [text if len(text) < TEXT_LIMIT else "" for text in texts]
        chooser = Chooser(
            self.termbase, self.coder, self.calibration, self.ranker, self._recogniser.dictionary
        )
        found = chooser.results(*self.analyse(readable, answers), suspected)
        too_long = [Result(edition=self.edition, status="error", reason="too_long")]
        return [r if len(t) < TEXT_LIMIT else too_long for t, r in zip(texts, found, strict=True)]


def _as_text(value: object) -> str:
    """A pandas column holds NaN or NA for a null; neither is a diagnosis, nor is any number."""
    return value if isinstance(value, str) else ""

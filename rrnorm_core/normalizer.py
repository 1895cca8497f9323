"""The pipeline, over a bundle."""

import gc
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from rrnorm_core.bundle import Manifest, read_manifest
from rrnorm_core.coding.coder import Coder
from rrnorm_core.decompose.mentions import Answers, Decomposer, Mention, unsettled
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.en.reader import PhraseReader, lexicon_for
from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.errors import RrnormError, require_extra
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.choice import Chooser
from rrnorm_core.rank.ranker import Ranker
from rrnorm_core.results import TEXT_LIMIT, Result, Suspected
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.termbase import Termbase

if TYPE_CHECKING:
    from rrnorm_core.match.cascade import Cascade, Contexts
    from rrnorm_core.neural.stage import NeuralStage

CONTEXT_LIMIT = 50_000
"""Where a bundle reads contexts, one of this many characters or more makes its text an `error`."""
_BATCH = 1024
Analysis = tuple[list[list[Reading]], list[Mention], Candidates]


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
        self.reader: Reader | PhraseReader = (
            PhraseReader(self.termbase, self.knowledge)
            if manifest.settings.get("unit") == "word"
            else Reader.load(folder / "levels", self.termbase, self.knowledge)
        )
        self.cascade: Cascade | None = None
        if manifest.settings.get("levels"):
            from rrnorm_core.match import cascade

            self.cascade = cascade.Cascade.of(manifest, self.knowledge, self.reader, folder, device)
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

        `contexts` holds the document around each text, for bundles whose levels read it.
        `components` holds an LLM's components for each text, or None where it gave none.
        `suspected="inpatient"` counts suspected diagnoses, as the inpatient coding rule does.
        """
        if isinstance(texts, str):
            raise RrnormError("normalize takes a list of texts. Pass [text].")
        if suspected not in get_args(Suspected):
            raise RrnormError("suspected must be 'exclude' or 'inpatient'.")
        answers = [None] * len(texts) if components is None else components
        if contexts is not None and (isinstance(contexts, str) or len(contexts) != len(texts)):
            raise RrnormError("contexts must be a list with one item for each text.")
        if contexts is None or not (self.cascade and self.cascade.uses_context):
            contexts = [None] * len(texts)
        keys = [
            (_as_text(text), _as_text(context), tuple(answer or ()))
            for text, context, answer in zip(texts, contexts, answers, strict=True)
        ]
        distinct = list(dict.fromkeys(keys))
        faults = {key: fault for key in distinct if (fault := _fault(*key[:2]))}
        readable = [key for key in distinct if key not in faults]
        chooser = Chooser(
            self.termbase, self.coder, self.calibration, self.ranker, self._recogniser.dictionary
        )
        found = (chooser.results(*analysis, suspected) for analysis in self._analyses(readable))
        with _without_collection():
            known = dict(zip(readable, chain.from_iterable(found), strict=True))
        for key, fault in faults.items():
            known[key] = [Result(edition=self.edition, status="error", reason=fault)]
        return [list(known[key]) for key in keys]

    def analyse(
        self,
        texts: Sequence[str],
        components: Answers | None = None,
        contexts: "Contexts | None" = None,
    ) -> Analysis:
        """The steps before the choice: readings, the mentions left open, and their candidates."""
        return self._rescored(self._ranked(texts, contexts, components))

    def _analyses(self, keys: Sequence[tuple]) -> Iterator[Analysis]:
        """One for each batch. A GPU rescores one batch while the CPU ranks the next."""
        batches = (keys[at : at + _BATCH] for at in range(0, len(keys), _BATCH))
        ranked = (self._ranked(*zip(*batch, strict=True)) for batch in batches)
        if not (self.neural and self.neural.on_gpu):
            yield from map(self._rescored, ranked)
            return
        with ThreadPoolExecutor(1) as device:
            under_way: list[Future[Analysis]] = []
            for analysis in ranked:
                under_way.append(device.submit(self._rescored, analysis))
                if len(under_way) > 1:
                    yield under_way.pop(0).result()
            yield from (last.result() for last in under_way)

    def _ranked(
        self, texts: Sequence[str], contexts: "Contexts | None", components: Answers | None
    ) -> Analysis:
        if self.cascade:
            readings = self.cascade.read(texts, contexts)
        else:
            readings = [self.reader.read(text) if text else [] for text in texts]
        mentions = unsettled(readings, bool(self.calibration.rows))
        if not mentions:
            return readings, mentions, Candidates.join([])
        mentions = self.decomposer.decompose(mentions, components)
        return readings, mentions, self.ranker.rank(mentions, self._threads)

    def _rescored(self, analysis: Analysis) -> Analysis:
        readings, mentions, candidates = analysis
        if self.neural and mentions:
            candidates = self.neural.rescore(mentions, candidates)
        return readings, mentions, candidates

    @cached_property
    def decomposer(self) -> Decomposer:
        """Made on first use: texts that the sure levels settle do not need it."""
        settings = self.manifest.settings
        return Decomposer(
            self._recogniser,
            lexicon_for(self.knowledge, self.ranker.index),
            self.ranker.index.similarity,
            settings["atoms"],
            settings["fact_threshold"],
        )


@contextmanager
def _without_collection() -> Iterator[None]:
    """Results hold no cycles, yet the collector would walk all of them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _fault(text: str, context: str) -> str | None:
    if len(text) >= TEXT_LIMIT:
        return "too_long"
    return "context_too_long" if len(context) >= CONTEXT_LIMIT and text.strip() else None


def _as_text(value: object) -> str:
    """A pandas column holds NaN or NA for a null; neither is a diagnosis, nor is any number."""
    return value if isinstance(value, str) else ""

"""The pandas UDF that codes texts, with one loaded bundle for each Python worker."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from pyspark import SparkFiles, TaskContext
from pyspark.sql import Column
from pyspark.sql.functions import pandas_udf

from rrnorm_core.decompose.components import Component
from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Result, Suspected
from rrnorm_core.text.undecodable import UNDECODABLE, is_undecodable
from rrnorm_udfs.values import cause_of, components_of, text_of, worker_error, worker_refusal

if TYPE_CHECKING:
    from rrnorm_core.normalizer import Normalizer

_Item = tuple[str | None, str | None, list[Component] | None]


@dataclass(frozen=True)
class WorkerBundle:
    """How a task finds the bundle."""

    location: str
    """An absolute path, or a name among the files that Spark sent to the executor."""
    bundle_id: str
    device: str | None = None
    """For a task that Spark gave no GPU."""

    def load(self) -> "Normalizer":
        """The normalizer, on the task's GPU if it has one, with a thread for each of its cores."""
        task = TaskContext.get()
        gpu = task.resources().get("gpu") if task else None
        # CUDA itself counts these addresses within CUDA_VISIBLE_DEVICES.
        device = f"cuda:{gpu.addresses[0]}" if gpu and gpu.addresses else self.device or "cpu"
        path = Path(SparkFiles.getRootDirectory(), self.location)
        try:
            return _load(path, self.bundle_id, device, task.cpus() if task else 1)
        except RrnormError as error:
            raise worker_refusal(error) from None


@lru_cache(maxsize=1)
def _load(path: Path, bundle_id: str, device: str, threads: int) -> "Normalizer":
    from rrnorm_core.normalizer import Normalizer

    normalizer = Normalizer.load(path, device=device, threads=threads)
    if normalizer.bundle_id != bundle_id:
        raise RrnormError(f"The bundle at {path} is not the one that the driver read.")
    return normalizer


def normalize_udf(bundle: WorkerBundle, suspected: Suspected) -> Callable[..., Column]:
    """A UDF from text and context (UTF-8 bytes) and components (JSON) to results (JSON)."""

    def normalize(batches: Iterator[tuple[pd.Series, pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for batch in batches:
            items = [
                (text_of(text), text_of(context), components_of(components))
                for text, context, components in zip(*batch, strict=True)
            ]
            coded = _unless_undecodable(bundle.load(), items, suspected)
            yield pd.Series([json.dumps([r.to_dict() for r in results]) for results in coded])

    return pandas_udf(normalize, "string").asNondeterministic()  # type: ignore[call-overload]


def _unless_undecodable(
    normalizer: "Normalizer", items: list[_Item], suspected: Suspected
) -> list[list[Result]]:
    damaged = [any(is_undecodable(part or "") for part in item[:2]) for item in items]
    sound = [item for item, is_damaged in zip(items, damaged, strict=True) if not is_damaged]
    coded = iter(normalize_batch(normalizer, sound, suspected))
    refused = [Result(edition=normalizer.edition, status="error", reason=UNDECODABLE)]
    return [refused if is_damaged else next(coded) for is_damaged in damaged]


def normalize_batch(
    normalizer: "Normalizer", items: list[_Item], suspected: Suspected
) -> list[list[Result]]:
    """Results for each item. A text that trips the pipeline gets an `error`, not the whole run."""
    texts, contexts, components = map(list, zip(*items, strict=True)) if items else ([], [], [])
    try:
        return normalizer.normalize(
            texts, contexts=contexts, components=components, suspected=suspected
        )
    except Exception as error:
        cause = cause_of(error)
        is_about_text = isinstance(error, ValueError | LookupError | ArithmeticError)
    if not (is_about_text and _works(normalizer)):
        raise worker_error(cause)
    if len(items) == 1:
        return [[Result(edition=normalizer.edition, status="error", reason=cause)]]
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    return [results for half in halves for results in normalize_batch(normalizer, half, suspected)]


def _works(normalizer: "Normalizer") -> bool:
    """Whether an ordinary text gets through, in words that no sure level settles."""
    names = normalizer.termbase.names
    try:
        normalizer.normalize([f"{names[0]}qx{names[-1]}"])
    except Exception:
        return False
    return True

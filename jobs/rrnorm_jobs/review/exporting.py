"""From `diagnoses` to a review sheet."""

import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.pages.language import Language
from rrnorm_core.results import Result
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_core.review.ledger import Copy, Ledger
from rrnorm_core.review.planning import Planner
from rrnorm_core.review.reading import has_bare_notes, read_sheet
from rrnorm_core.review.writing import write_sheet
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.review.backlog import Backlog
from rrnorm_jobs.review.patients import row_items
from rrnorm_jobs.review.store import DECISIONS, driver_normalizer, read_ledger
from rrnorm_jobs.source.layout import read_diagnoses
from rrnorm_jobs.source.scope import within
from rrnorm_jobs.stages.census import each_once
from rrnorm_jobs.tables.output import Output

_FEWEST_TEXTS, _TEXTS_PER_DECISION = 15_000, 20
"""How many waiting texts, the commonest first, the driver reads to plan a sheet."""


@dataclass(frozen=True)
class Exported:
    """What a sheet holds, and how much was waiting in all."""

    path: Path
    texts: int
    """How many decisions it asks for."""
    rows: int
    """How many rows those would finish."""
    waiting_texts: int
    waiting_rows: int
    audited: int

    def summary(self) -> str:
        """A line for a person."""
        return (
            f"Wrote {self.path}: {self.texts:,} decisions, which would finish {self.rows:,} of "
            f"{self.waiting_rows:,} waiting rows ({self.waiting_texts:,} unsettled texts), "
            f"and {self.audited:,} rows for audit."
        )


@discreet
def export_sheet(
    config: ConfigLike,
    path: str | Path,
    spark: SparkSession | None = None,
    *,
    limit: int = 1000,
    audit: int = 50,
    language: Language = "zh",
    scope: str | None = None,
    seed: int | None = None,
    by_row: bool = False,
) -> Exported:
    """Write the decisions that would finish the most rows, and a random sample of settled rows.

    >>> export_sheet("nightly.yaml", "week-12.xlsx", spark, scope="hospital_id = 'H1'")

    With `by_row` it lists each row in the scope, waiting or not, so that any can be corrected.
    A file at `path` is replaced only if it is a review sheet with nothing left to import.
    """
    config, path = JobConfig.of(config), Path(path)
    if path.suffix.lower() != ".xlsx":
        raise RrnormError(f"Cannot write {path}: a review sheet's name must end in .xlsx.")
    if language not in get_args(Language) or min(limit, audit) < 0:
        raise RrnormError("language must be 'zh' or 'en', and limit and audit at least 0.")
    normalizer = driver_normalizer(config)
    with opened(config, spark, DECISIONS, "runs") as output:
        ledger, coded_at = read_ledger(output), _last_coded(output)
        _protect(path, normalizer, ledger)
        published = read_diagnoses(output)
        backlog = Backlog(each_once(within(published, scope)))
        most = max(_FEWEST_TEXTS, _TEXTS_PER_DECISION * limit)
        waiting = backlog.texts(most if limit and not by_row else 0)
        asked = backlog.every_row(limit) if by_row else backlog.for_visits(limit)
        drawn = backlog.sample(audit, random.randrange(2**31) if seed is None else seed)
        chosen = asked.withColumn("audit", F.lit(False))
        if not by_row:
            chosen = chosen.union(drawn.withColumn("audit", F.lit(True)))
        single, bundle_ids = row_items(published, chosen, config.source, scope or None)
    if (waiting.bundle_ids | bundle_ids) - {normalizer.bundle_id}:
        raise RrnormError(f"The table was not coded with {config.bundle}. Run the job first.")
    items = single + waiting.items
    if config.source.suspected:
        items = [replace(item, results=_unflagged(item, normalizer)) for item in items]
    sample, items = [each for each in items if each.audit], [e for e in items if not e.audit]
    if by_row:
        items.sort(key=lambda item: item.row or "")
        rows = sum(any(r.status in UNSETTLED for r in item.results) for item in items)
    else:
        plan = Planner(normalizer, ledger, items, coded_at).plan(limit)
        items, rows = plan.items, plan.rows
    write_sheet(path, items + sample, normalizer, language)
    return Exported(path, len(items), rows, waiting.texts, waiting.rows, len(sample))


def _last_coded(output: Output) -> datetime:
    """When the last run over the whole source began. Every row shows the decisions before it."""
    whole = output.read("runs").where((F.col("status") == "succeeded") & F.col("scope").isNull())
    [(began,)] = whole.agg(F.max(F.unix_micros("started_at"))).collect()
    return datetime.fromtimestamp((began or 0) / 1e6, UTC)


def _protect(path: Path, normalizer: Normalizer, ledger: Ledger) -> None:
    try:
        is_spent = not path.exists() or not (
            ledger.additions(read_sheet(path, normalizer, ""), Copy.at(path))
            or has_bare_notes(path)
        )
    except RrnormError:
        is_spent = False
    if not is_spent:
        raise RrnormError(
            f"{path} exists and holds work that has not been imported. "
            "Import it, delete it, or choose another name."
        )


def _unflagged(item: Item, normalizer: Normalizer) -> list[Result]:
    """Without the doubt of one row's `suspected` flag: each run applies that again."""
    segments = [reading.segment for reading in normalizer.reader.read(item.text)]
    doubts = [segment for segment in segments if segment.assertion == "uncertain"]
    return [
        replace(result, assertion="present")
        if result.assertion == "uncertain"
        and not any(s.start < result.end and result.start < s.end for s in doubts)
        else result
        for result in item.results
    ]

"""From `diagnoses` to a review sheet."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.coding.visit.editor import VISIT_REASONS
from rrnorm_core.errors import RrnormError
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Result
from rrnorm_core.review.decisions import Applier
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.review.reading import has_bare_notes, read_sheet
from rrnorm_core.review.wording import Language
from rrnorm_core.review.writing import write_sheet
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.review.backlog import Backlog
from rrnorm_jobs.review.store import DECISIONS, driver_normalizer, frame_of, read_ledger
from rrnorm_jobs.source.layout import read_diagnoses
from rrnorm_jobs.source.reading import resolves
from rrnorm_jobs.stages.census import each_once

_BY_VISIT = "visit"


@dataclass(frozen=True)
class Exported:
    """What a sheet holds, and how much was waiting in all."""

    path: Path
    texts: int
    rows: int
    waiting_texts: int
    waiting_rows: int
    audited: int

    def summary(self) -> str:
        """A line for a person."""
        return (
            f"Wrote {self.path}: {self.texts:,} of {self.waiting_texts:,} unsettled texts, which "
            f"clear {self.rows:,} of {self.waiting_rows:,} rows, and {self.audited:,} for audit."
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
) -> Exported:
    """Write the unsettled texts that have the most rows, and a random sample of accepted ones.

    >>> export_sheet("nightly.yaml", "week-12.xlsx", spark, scope="hospital_id = 'H1'")

    A file at `path` is replaced only if it is a review sheet with nothing left to import.
    """
    config, path = JobConfig.of(config), Path(path)
    if path.suffix.lower() != ".xlsx":
        raise RrnormError(f"Cannot write {path}: a review sheet's name must end in .xlsx.")
    if language not in get_args(Language) or min(limit, audit) < 0:
        raise RrnormError("language must be 'zh' or 'en', and limit and audit at least 0.")
    normalizer = driver_normalizer(config)
    applier = Applier(normalizer.coder, config.rule_for_texts)
    with opened(config, spark, DECISIONS) as output:
        ledger = read_ledger(output)
        _protect(path, normalizer, ledger)
        published = read_diagnoses(output)
        if scope and not resolves(published, scope):
            raise RrnormError("The scope must be a SQL condition on the key or carried columns.")
        published = published.where(scope or "true")
        # These will be settled by the next run, if they are not yet.
        if decided := [{"text": t} for t, d in ledger.current.items() if applier.holds(d)]:
            texts = frame_of(output.spark, decided, "text string")
            published = published.join(texts, "text", "left_anti")
        backlog = Backlog(each_once(_about_texts(published)))
        waiting = backlog.largest(limit)
        sample = backlog.sample(audit, random.randrange(2**31) if seed is None else seed)
    if (waiting.bundle_ids | sample.bundle_ids) - {normalizer.bundle_id}:
        raise RrnormError(f"The table was not coded with {config.bundle}. Run the job first.")
    items = []
    for item in waiting.items + sample.items:
        if item.text in ledger.current:
            item = replace(item, results=applier.results(ledger.current[item.text]))
        elif any(result.rule == _BY_VISIT for result in item.results):
            [alone] = normalizer.normalize([item.text], suspected=config.rule_for_texts)
            item = replace(item, results=alone)
        elif config.source.suspected:
            item = replace(item, results=_unflagged(item, normalizer))
        items.append(item)
    write_sheet(path, items, normalizer.coder, language)
    rows = sum(item.rows for item in waiting.items)
    return Exported(path, len(waiting.items), rows, waiting.texts, waiting.rows, len(sample.items))


def _about_texts(published: DataFrame) -> DataFrame:
    """A decision holds for a text in every visit, so what one visit made of it is not asked.

    Of the rows that a visit changed there stay, marked, the results that the text leaves in doubt.
    """
    if "by_visit" not in published.columns:
        return published
    doubted = F.col("status").isin(*UNSETTLED) & ~F.col("reason").isin(*VISIT_REASONS)
    mark = F.when(F.col("by_visit"), _BY_VISIT).otherwise(F.col("rule"))
    return published.where(~F.col("by_visit") | doubted).withColumn("rule", mark)


def _protect(path: Path, normalizer: Normalizer, ledger: Ledger) -> None:
    try:
        is_spent = not path.exists() or not (
            ledger.additions(read_sheet(path, normalizer, "")) or has_bare_notes(path)
        )
    except RrnormError:
        is_spent = False
    if not is_spent:
        raise RrnormError(
            f"{path} exists and holds work that has not been imported. "
            "Import it, delete it, or choose another name."
        )


def _unflagged(item: Item, normalizer: Normalizer) -> list[Result]:
    """Without the doubt of one row's `suspected` flag: a decision is for all rows of the text."""
    segments = [reading.segment for reading in normalizer.reader.read(item.text)]
    doubts = [segment for segment in segments if segment.assertion == "uncertain"]
    return [
        replace(result, assertion="present")
        if result.assertion == "uncertain"
        and not any(s.start < result.end and result.start < s.end for s in doubts)
        else result
        for result in item.results
    ]

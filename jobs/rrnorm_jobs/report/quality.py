"""How right the job is on the user's own data, and how much it leaves to coders."""

from collections import defaultdict
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.review.audit import Precision, audited
from rrnorm_core.review.items import UNSETTLED
from rrnorm_core.review.ledger import Ledger
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.source.reading import visit_column
from rrnorm_jobs.source.rows import string
from rrnorm_jobs.spark.frames import count_if, join_with_nulls
from rrnorm_jobs.stages.codings import CODING_KEY
from rrnorm_jobs.tables.runs import Run

_UNFINISHED = (*UNSETTLED, "error")


@dataclass(frozen=True)
class Department:
    """A department's rows, those that need no coder, and its audit if it has one."""

    name: str | None
    rows: int
    finished: int
    precision: Precision | None


@dataclass(frozen=True)
class Workload:
    """How many rows and visits need no coder. What the source does not name is empty or None."""

    departments: list[tuple[str | None, int, int]]
    """Each one's name, its rows, and those that need no coder."""
    visits: tuple[int, int] | None
    """Those that need no coder, and all."""

    @classmethod
    def of_staged(cls, rows: DataFrame, codings: DataFrame, source: SourceConfig) -> "Workload":
        """During a run that publishes every usable row, which need not read the table back."""
        if not (source.department or source.visit or source.is_wide):
            return cls([], None)
        waits = F.exists("results", lambda result: result["status"].isin(*_UNFINISHED))
        verdicts = codings.select(*CODING_KEY, waits.alias("waits"))
        usable = rows.where(F.col("fault").isNull() & ~F.col("companion"))
        return cls._of(join_with_nulls(usable, verdicts, CODING_KEY, "inner"), source)

    @classmethod
    def of_table(cls, published: DataFrame, source: SourceConfig) -> "Workload":
        """From the rows of `diagnoses`."""
        about = string(source.department).alias("department"), visit_column(source).alias("visit")
        waits = F.max(F.col("status").isin(*_UNFINISHED)).alias("waits")
        return cls._of(published.groupBy("fingerprint", *about).agg(waits), source)

    @classmethod
    def _of(cls, rows: DataFrame, source: SourceConfig) -> "Workload":
        departments, visits = [], None
        if source.department:
            counted = rows.groupBy("department").agg(F.count("*"), count_if(~F.col("waits")))
            departments = [(row[0], row[1], row[2]) for row in counted.collect()]
        if source.visit or source.is_wide:
            by_visit = rows.groupBy("visit").agg(F.max("waits").alias("waits"))
            counts = F.count(F.when(~F.col("waits"), F.col("visit"))), F.count("visit")
            [(finished, total)] = by_visit.agg(*counts).collect()
            visits = (finished, total) if total else None
        return cls(departments, visits)


@dataclass(frozen=True)
class Quality:
    """What is measured of a run. A part that cannot be is None or empty."""

    precision: Precision | None
    audited_bundle: str | None
    departments: list[Department]
    visits: tuple[int, int] | None
    """Those that need no coder, and all."""

    @classmethod
    def of(cls, workload: Workload, run: Run, ledger: Ledger) -> "Quality":
        """From the workload in the run's scope, and the audits."""
        samples = audited(ledger, run.bundle_id, run.scope)
        by_department = defaultdict(list)
        for sample in samples:
            by_department[sample.department].append(sample)
        departments = [
            Department(name, rows, finished, Precision.of(by_department[name]))
            for name, rows, finished in workload.departments
        ]
        return cls(
            Precision.of(samples),
            samples[0].bundle_id if samples else None,
            sorted(departments, key=lambda each: (-each.rows, each.name or "")),
            workload.visits,
        )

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
from rrnorm_jobs.spark.frames import count_if, together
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
class Quality:
    """What is measured of a run. A part that cannot be is None or empty."""

    precision: Precision | None
    audited_bundle: str | None
    departments: list[Department]
    visits: tuple[int, int] | None
    """Those that need no coder, and all."""

    @classmethod
    def of(cls, published: DataFrame, source: SourceConfig, run: Run, ledger: Ledger) -> "Quality":
        """From the rows of `diagnoses` in the run's scope, and the audits."""
        samples = audited(ledger, run.bundle_id, run.scope)
        by_department = defaultdict(list)
        for sample in samples:
            by_department[sample.department].append(sample)
        counts, visits = together(
            lambda: _departments(published, source) if source.department else [],
            lambda: _visits(published, source) if source.visit or source.is_wide else None,
        )
        departments = [
            Department(name, rows, rows - waiting, Precision.of(by_department[name]))
            for name, rows, waiting in counts
        ]
        return cls(
            Precision.of(samples),
            samples[0].bundle_id if samples else None,
            sorted(departments, key=lambda each: (-each.rows, each.name or "")),
            visits,
        )


def _departments(published: DataFrame, source: SourceConfig) -> list[tuple[str | None, int, int]]:
    waiting = F.when(F.col("status").isin(*_UNFINISHED), F.col("fingerprint"))
    counted = published.groupBy(string(source.department)).agg(
        count_if(F.col("result_index") == 0), F.count_distinct(waiting)
    )
    return [(row[0], row[1], row[2]) for row in counted.collect()]


def _visits(published: DataFrame, source: SourceConfig) -> tuple[int, int] | None:
    waits = F.col("status").isin(*_UNFINISHED)
    visits = published.groupBy(visit_column(source).alias("visit")).agg(F.max(waits).alias("waits"))
    # A filter would have Spark work out each row's visit twice.
    counts = F.count(F.when(~F.col("waits"), F.col("visit"))), F.count("visit")
    [(finished, total)] = visits.agg(*counts).collect()
    return (finished, total) if total else None

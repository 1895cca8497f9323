"""What a report says that does not depend on the run's outcome, so can be found beside it."""

from dataclasses import dataclass

from pyspark.sql import Row
from pyspark.sql import functions as F

from rrnorm_core.review.items import Item
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.review.planning import Planner
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.report.quality import Workload
from rrnorm_jobs.report.tallies import Tallies
from rrnorm_jobs.review.backlog import Backlog, Selection
from rrnorm_jobs.review.store import driver_normalizer
from rrnorm_jobs.spark.frames import together
from rrnorm_jobs.stages.census import Counted
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run

FORECAST_DECISIONS = 100
_FORECAST_TEXTS = 500
"""The driver reads each of them again, every night."""
_RUNS = 30


@dataclass(frozen=True)
class Findings:
    """From a run's counted results, the decisions and the runs before it."""

    counted: Counted
    ledger: Ledger
    tallies: Tallies
    waiting: Selection
    forecast: int
    """The rows that the best `FORECAST_DECISIONS` would finish."""
    earlier_runs: list[Row]
    """Those with the same scope, the oldest first."""
    workload: Workload | None = None
    """None if it must be read from the published table."""

    @classmethod
    def of(
        cls, output: Output, config: JobConfig, run: Run, counted: Counted, ledger: Ledger
    ) -> "Findings":
        """Reads `runs` and the counted results, and writes nothing."""
        (waiting, forecast), tallies, earlier = together(
            lambda: _waiting(config, counted, ledger),
            lambda: Tallies.of(counted.results),
            lambda: _earlier_runs(output, run) if run.run_number > 1 else [],
        )
        return cls(counted, ledger, tallies, waiting, forecast, earlier)


def _waiting(config: JobConfig, counted: Counted, ledger: Ledger) -> tuple[Selection, int]:
    """The commonest waiting texts, and the forecast."""
    # The page shows no runners-up, and they are half the cost of reading the table.
    backlog = Backlog(counted.results.withColumn("alternatives", F.array()))
    waiting = backlog.texts(max(config.report.texts, _FORECAST_TEXTS))
    if not waiting.rows:
        return waiting, 0
    # Any other waiting row, such as one that its visit puts in doubt, takes one decision.
    others = min(waiting.rows - sum(i.rows for i in waiting.items), FORECAST_DECISIONS)
    single = [Item("", [], rows=1, kind="row", row=str(n)) for n in range(others)]
    planner = Planner(driver_normalizer(config), ledger, waiting.items + single)
    return waiting, planner.finished_by(FORECAST_DECISIONS)


def _earlier_runs(output: Output, run: Run) -> list[Row]:
    comparable = (F.col("status") == "succeeded") & F.col("scope").eqNullSafe(F.lit(run.scope))
    earlier = output.read("runs").where(comparable & (F.col("run_number") < run.run_number))
    shown = earlier.select("run_number", "run_id", "status_counts", "llm_tokens")
    return shown.orderBy(F.desc("run_number")).take(_RUNS - 1)[::-1]

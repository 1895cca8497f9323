"""Settings for queries over few rows, which cost more to plan and compile than to run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from rrnorm_jobs.spark.session import is_local, setting, settings_applied

_SMALL = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.ui.explainMode": "simple",
    "spark.databricks.delta.snapshotPartitions": "1",
    # What the job merges is staged or literal, so it reads the same each time.
    "spark.databricks.delta.merge.materializeSource": "none",
}
_in_force = threading.Lock()
"""Two jobs in one session would each restore what the other had set."""


@contextmanager
def small_queries(spark: SparkSession, are_small: bool = True) -> Iterator[None]:
    """Have a local session interpret its queries, in one task. A cluster's is left as it is."""
    wanted = are_small and is_local(setting(spark, "spark.master"))
    if not (wanted and _in_force.acquire(blocking=False)):
        yield
        return
    try:
        with settings_applied(spark, _SMALL):
            yield
    finally:
        _in_force.release()

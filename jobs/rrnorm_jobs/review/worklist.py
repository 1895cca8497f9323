"""The rows that a 病案室 should look at one by one."""

from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.sinks import TABLE_WRITERS
from rrnorm_core.io.writer import replacing
from rrnorm_core.review.items import UNSETTLED
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.source.layout import TEXT_COLUMN, read_diagnoses
from rrnorm_jobs.source.scope import within
from rrnorm_jobs.spark.frames import quoted

_SHOWN = ("text", "doctor_code", "code", "term", "status", "reason", "rule", "sure_code")


@discreet
def export_worklist(
    config: ConfigLike,
    path: str | Path,
    spark: SparkSession | None = None,
    *,
    scope: str | None = None,
) -> int:
    """Write the results of each flagged row, with its keys and `checks`. Returns how many.

    >>> export_worklist("nightly.yaml", "worklist.xlsx", spark, scope="hospital_id = 'H1'")

    A row is flagged for its principal diagnosis, for its doctor's code, or because its visit or its
    patient has sent it to review.
    """
    config, path = JobConfig.of(config), Path(path)
    if (write := TABLE_WRITERS.get(path.suffix.lower())) is None:
        raise RrnormError(f"Cannot write {path}: its name must end in {', '.join(TABLE_WRITERS)}.")
    with opened(config, spark) as output:
        published = read_diagnoses(output)
        keys = [*config.source.keys, *([TEXT_COLUMN] if config.source.is_wide else [])]
        flagged = _flagged(within(published, scope), [*map(quoted, keys)])
        users = published.columns[: published.columns.index("text")]
        names = [*users, "checks", *(name for name in _SHOWN if name in published.columns)]
        order = [*map(quoted, [*config.source.visit, *keys]), "result_index"]
        rows = [list(row) for row in flagged.orderBy(*order).select(*map(quoted, names)).collect()]
    with replacing(path) as draft, draft.open("wb") as file:
        write(file, [*names, "row"], ([*row, n] for n, row in enumerate(rows, 1)))
    return len(rows)


def _flagged(published: DataFrame, keys: list[str]) -> DataFrame:
    waits = F.bool_or(F.col("status").isin(*UNSETTLED) & F.col("rule").isNotNull())
    checks = {
        "principal_flag": F.concat(F.lit("principal: "), "principal_flag"),
        "doctor_code_disagrees": F.when(F.col("doctor_code_disagrees"), "doctor_code"),
        "by_visit": F.when(F.col("by_visit") & waits.over(Window.partitionBy(*keys)), "visit"),
    }
    found = [check for column, check in checks.items() if column in published.columns]
    if not found:
        raise RrnormError(
            "This table has no checks. Name `doctor_code`, `principal` or `visit` in `source`, "
            "and run the job."
        )
    return published.withColumn("checks", F.concat_ws("; ", *found)).where(F.col("checks") != "")

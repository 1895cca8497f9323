"""What depends on the row as well as its text: flags, the visit, and the checks of a 病案室."""

from collections.abc import Collection
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.coding.principal import MISSING
from rrnorm_jobs.config import JobConfig, SourceConfig
from rrnorm_jobs.source.layout import Layout
from rrnorm_jobs.spark.frames import join_with_nulls, null_safe_hash, row_count
from rrnorm_jobs.stages.census import take_census
from rrnorm_jobs.stages.changes import own_hash
from rrnorm_jobs.stages.codings import CODING_KEY, broadcast_if_few, worker_bundle
from rrnorm_jobs.stages.intake import Intake
from rrnorm_jobs.stages.visits import VisitCoder
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.visits import checks_udf

_CHECKED = [*CODING_KEY, "doctor_code", "principal"]
_TEXTS_PER_TASK, _MOST_TASKS = 5000, 256


def settle(
    output: Output,
    config: JobConfig,
    layout: Layout,
    run: Run,
    intake: Intake,
    codings: DataFrame,
    not_principal: Collection[str],
) -> tuple[Intake, DataFrame]:
    """The rows, each with the `variant` of its text's coding that holds for it, and the codings."""
    source, rows = config.source, intake.rows
    if source.reads_visits or source.suspected or source.inpatient:
        tasks = min(run.distinct_texts // _TEXTS_PER_TASK + 2, _MOST_TASKS)
        worker = worker_bundle(output.spark, config, run.bundle_id)
        coder = VisitCoder(worker, output.stage, tasks)
        if source.visit:
            rows = _without_conflicts(output, rows, layout)
        settled = (coder.with_visits if source.reads_visits else coder.with_flags)(rows, codings)
        rows, codings = output.stage("settled", settled.rows), settled.codings
        if settled.tallies is not None:
            [(run.unreadable_values, run.rows_over_limit)] = settled.tallies.collect()
    if source.doctor_code or source.has_principal:
        rows, codings = _checked(rows, codings, source, not_principal)
    census = output.stage("settled_census", take_census(rows, layout.group))
    codings = output.stage("settled_codings", codings)
    return replace(intake, rows=rows, census=census), broadcast_if_few(codings, row_count(codings))


def _without_conflicts(output: Output, rows: DataFrame, layout: Layout) -> DataFrame:
    """Rows that differ and share a key will be rejected, so they must not change their visit."""
    whole = F.xxhash64(own_hash(layout), null_safe_hash(F.col("text"), F.col("context")))
    keys = rows.where(F.col("fault").isNull()).groupBy(*layout.keys)
    differing = keys.agg((F.min(whole) != F.max(whole)).alias("conflicts")).where("conflicts")
    conflicts = output.stage("conflicts", differing)
    if conflicts.isEmpty():
        return rows
    alone = F.when(F.col("conflicts").isNull(), F.col("visit"))
    return rows.join(conflicts, layout.keys, "left").withColumn("visit", alone).drop("conflicts")


def _checked(
    rows: DataFrame, codings: DataFrame, source: SourceConfig, not_principal: Collection[str]
) -> tuple[DataFrame, DataFrame]:
    """With a coding for each distinct doctor's code and place, and that coding's verdicts."""
    variant = null_safe_hash(*map(F.col, ["variant", "doctor_code", "principal"]))
    distinct = rows.where(F.col("fault").isNull()).select(*_CHECKED).distinct()
    given = (F.to_json("results"), "doctor_code", "principal")
    checked = join_with_nulls(distinct, codings, CODING_KEY, "inner").withColumn(
        "checks", checks_udf(source.doctor_code_level, not_principal)(*given)
    )
    # `principal` is null in the rows of a visit that has no principal diagnosis.
    headless = F.col("principal").isNull() & F.lit(source.has_principal)
    verdicts = {
        "variant": variant,
        "doctor_code_disagrees": F.col("checks.doctor_code_disagrees"),
        "principal_flag": F.when(headless, MISSING).otherwise(F.col("checks.principal_flag")),
    }
    checked = checked.withColumns(verdicts).drop("checks", "doctor_code", "principal")
    return rows.withColumn("variant", variant), checked

"""What depends on the row as well as its text: flags, the visit, and the checks of a 病案室."""

from collections.abc import Collection
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.coding.principal import MISSING
from rrnorm_jobs.config import JobConfig, SourceConfig
from rrnorm_jobs.source.layout import Layout
from rrnorm_jobs.spark.frames import join_with_nulls, null_safe_hash, row_count, together
from rrnorm_jobs.stages.census import take_census
from rrnorm_jobs.stages.changes import own_hash, repeated_keys
from rrnorm_jobs.stages.codings import CODING_KEY, broadcast_if_few, worker_bundle
from rrnorm_jobs.stages.intake import Intake
from rrnorm_jobs.stages.visits import VisitCoder
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.visits import checks_udf

_CHECKED = [*CODING_KEY, "doctor_code", "principal"]
_TEXTS_PER_TASK, _MOST_TASKS = 5000, 256
_FEW_CHANGES = 300_000
"""Up to this many are broadcast to the rows, which is quicker than staging those again."""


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
    source, rows, is_unique, tallies = config.source, intake.rows, False, None
    if source.reads_visits or source.suspected or source.inpatient:
        tasks = min(run.distinct_texts // _TEXTS_PER_TASK + 2, _MOST_TASKS)
        worker = worker_bundle(output.spark, config, run.bundle_id)
        lookup = partial(broadcast_if_few, count=run.distinct_texts)
        coder = VisitCoder(worker, output.stage, tasks, lookup, intake.census)
        if source.visit:
            usable = rows.where(F.col("fault").isNull())
            repeated = output.stage("repeated_keys", repeated_keys(usable, layout))
            if not (is_unique := repeated.isEmpty()):
                rows = _without_conflicts(output, rows, repeated, layout)
        settled = (coder.with_visits if source.reads_visits else coder.with_flags)(rows, codings)
        rows, codings, tallies = settled.rows, settled.codings, settled.tallies
        if run.rows_read > _FEW_CHANGES and row_count(settled.changes) > _FEW_CHANGES:
            rows = output.stage("settled", rows)
    if source.doctor_code or source.has_principal:
        rows, codings = _checked(rows, codings, source, not_principal)

    def staged_codings() -> DataFrame:
        staged = output.stage("settled_codings", codings)
        return broadcast_if_few(staged, row_count(staged))

    def tally() -> None:
        if tallies is not None:
            [(run.unreadable_values, run.rows_over_limit)] = tallies.collect()

    census, codings, _ = together(
        lambda: output.stage("settled_census", take_census(rows, layout.group)),
        staged_codings,
        tally,
    )
    return Intake(rows, census, is_unique), codings


def _without_conflicts(
    output: Output, rows: DataFrame, repeated: DataFrame, layout: Layout
) -> DataFrame:
    """Rows that differ and share a key will be rejected, so they must not change their visit."""
    whole = F.xxhash64(own_hash(layout), null_safe_hash(F.col("text"), F.col("context")))
    sharing = rows.where(F.col("fault").isNull()).join(repeated, layout.keys, "left_semi")
    differ = (F.min(whole) != F.max(whole)).alias("conflicts")
    conflicts = sharing.groupBy(*layout.keys).agg(differ).where("conflicts")
    marked = rows.join(output.stage("conflicts", conflicts), layout.keys, "left")
    alone = F.when(F.col("conflicts").isNull(), F.col("visit"))
    return marked.withColumn("visit", alone).drop("conflicts")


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

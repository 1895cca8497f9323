"""Asking the LLM for components. The `answers` table remembers every good answer."""

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from rrnorm_core.decompose.asking import PROMPT_VERSION
from rrnorm_core.results import Method
from rrnorm_jobs.config import JobConfig, JobLlmConfig
from rrnorm_jobs.spark.frames import join_with_nulls, literal_rows, row_count
from rrnorm_jobs.stages.asking import Asker, commonest_first, stop_if_fatal
from rrnorm_jobs.stages.codings import RESULTS_KEY, as_bytes, recipe, stored_results, worker_bundle
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.triage import open_udf

_ANSWERS_SCHEMA = "text string, model string, prompt_version string, components string"


def with_components(output: Output, config: JobConfig, run: Run, texts: DataFrame) -> DataFrame:
    """Distinct texts and contexts, given with their number of `rows`, with their `components`.

    `decomposed_by` is `llm`, `local`, or `fallback` where the LLM should have answered.
    """
    if not (config.llm and config.llm.decompose):
        return texts.withColumns({"components": _nothing(), "decomposed_by": F.lit("local")})
    pending = open_and_unanswered(output, config, config.llm, run.bundle_id, texts)
    pending = output.stage("unanswered", commonest_first(pending, "text"))
    _ask(output, config.llm, run, pending)
    decomposed_by = (
        F.when(F.col("components").isNotNull(), "llm")
        .when(F.col("number").isNotNull(), "fallback")
        .otherwise("local")
    )
    return (
        texts.join(stored_answers(output, config.llm), "text", "left_outer")
        .join(pending.select("text", "number"), "text", "left_outer")
        .select("text", "context", "rows", "components", decomposed_by.alias("decomposed_by"))
    )


def open_and_unanswered(
    output: Output, config: JobConfig, llm: JobLlmConfig, bundle_id: str, texts: DataFrame
) -> DataFrame:
    """The `text` and `rows` of those that the sure levels leave open and that have no answer."""
    unanswered = texts.where(F.col("text").rlike(r"\p{L}")).join(
        stored_answers(output, llm), "text", "left_anti"
    )
    # A text that was coded without the ranker need not be read again each night to learn that.
    ranked = F.exists("results", lambda r: r["method"].eqNullSafe(Method.RANKER.value))
    settled = stored_results(output).where(~ranked).select(*RESULTS_KEY)
    unanswered = unanswered.withColumn("recipe", recipe(config, bundle_id, _nothing()))
    is_open = open_udf(worker_bundle(output.spark, config, bundle_id))
    return (
        join_with_nulls(unanswered, settled, RESULTS_KEY, "left_anti")
        .withColumn("open", is_open(*as_bytes()))
        .where("open")
        .groupBy("text")
        .agg(F.sum("rows").alias("rows"))
    )


def stored_answers(output: Output, config: JobLlmConfig) -> DataFrame:
    """One answer for each text, even if a job that had lost its lease stored another."""
    return (
        output.read("answers", _ANSWERS_SCHEMA)
        .where((F.col("model") == config.model) & (F.col("prompt_version") == PROMPT_VERSION))
        .groupBy("text")
        .agg(F.min("components").alias("components"))
    )


def _nothing() -> Column:
    return F.lit(None).cast("string")


def _ask(output: Output, config: JobLlmConfig, run: Run, pending: DataFrame) -> None:
    def questions(first: int, last: int) -> DataFrame:
        return pending.where(F.col("number").between(first, last))

    def commit(answers: list[Row]) -> None:
        values = [{"number": each.number, "components": each.answer} for each in answers]
        found = literal_rows(output.spark, values, "number int, components string")
        rows = pending.join(found, "number", "inner").select(
            "text",
            F.lit(config.model).alias("model"),
            F.lit(PROMPT_VERSION).alias("prompt_version"),
            "components",
        )
        output.append("answers", rows.coalesce(1))

    failures = Asker(config, run, PROMPT_VERSION).ask(row_count(pending), questions, commit)
    run.fallback_reasons = dict(failures)
    stop_if_fatal(failures)

"""Asking the LLM for components. The `answers` table remembers every good answer."""

import logging
from collections import Counter

from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from rrnorm_core.decompose.asking import PROMPT_VERSION
from rrnorm_core.llm.failures import FATAL, STOPPED
from rrnorm_core.results import TEXT_LIMIT
from rrnorm_jobs.config import JobLlmConfig
from rrnorm_jobs.errors import EndpointError
from rrnorm_jobs.spark.frames import literal_rows
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.components import ANSWER_SCHEMA, AskPartition

log = logging.getLogger(__name__)

_ANSWERS_SCHEMA = "text string, model string, prompt_version string, components string"


def with_components(
    output: Output, config: JobLlmConfig | None, run: Run, texts: DataFrame
) -> DataFrame:
    """Distinct texts and contexts, given with their number of `rows`, with their `components`.

    `decomposed_by` is `llm`, `local`, or `fallback` where the LLM should have answered.
    """
    if config is None:
        nothing = F.lit(None).cast("string").alias("components")
        return texts.select("text", "context", nothing, F.lit("local").alias("decomposed_by"))
    worth_asking = F.col("text").rlike(r"\p{L}") & (F.length("text") < TEXT_LIMIT)
    unanswered = texts.where(worth_asking).join(stored_answers(output, config), "text", "left_anti")
    # Commonest first, so that a spending cap buys the most rows.
    whole = Window.partitionBy(F.lit(0))
    number = F.row_number().over(whole.orderBy(F.desc("rows"), "text")) - 1
    pending = unanswered.groupBy("text").agg(F.sum("rows").alias("rows"))
    _ask(output, config, run, output.stage("unanswered", pending.withColumn("number", number)))
    decomposed_by = (
        F.when(F.col("components").isNotNull(), "llm")
        .when(worth_asking, "fallback")
        .otherwise("local")
    )
    return texts.join(stored_answers(output, config), "text", "left_outer").select(
        "text", "context", "components", decomposed_by.alias("decomposed_by")
    )


def stored_answers(output: Output, config: JobLlmConfig) -> DataFrame:
    """One answer for each text, even if a job that had lost its lease stored another."""
    return (
        output.read("answers", _ANSWERS_SCHEMA)
        .where((F.col("model") == config.model) & (F.col("prompt_version") == PROMPT_VERSION))
        .groupBy("text")
        .agg(F.min("components").alias("components"))
    )


def _ask(output: Output, config: JobLlmConfig, run: Run, pending: DataFrame) -> None:
    total = pending.count()
    failures: Counter[str] = Counter()
    for first in range(0, total, config.chunk_size):
        size = min(config.chunk_size, total - first)
        log.info("Asking the LLM: texts %d to %d of %d", first + 1, first + size, total)
        chunk = pending.where(F.col("number").between(first, first + size - 1))
        answers = _ask_chunk(config, run, chunk, size)
        run.llm_texts += sum(answer.requests > 0 for answer in answers)
        run.llm_calls += sum(answer.requests for answer in answers)
        run.llm_tokens += sum(answer.tokens for answer in answers)
        failures.update(answer.failure for answer in answers if answer.failure)
        _commit(output, config, chunk, [answer for answer in answers if not answer.failure])
        if stop := min(STOPPED & failures.keys(), default=None):
            failures[stop] += total - first - size
            break
    run.fallback_reasons = dict(failures)
    if fatal := min(FATAL.keys() & failures.keys(), default=None):
        raise EndpointError(f"{FATAL[fatal]} Nothing was published; the answers so far are kept.")


def _ask_chunk(config: JobLlmConfig, run: Run, chunk: DataFrame, size: int) -> list[Row]:
    """Collected, since a chunk is small, and any second action on the frame would pay again."""
    left = {
        name: max(cap - spent, 0)
        for name, cap, spent in [
            ("max_requests", config.max_requests, run.llm_calls),
            ("max_tokens", config.max_tokens, run.llm_tokens),
        ]
        if cap is not None
    }
    tasks = max(min(config.tasks, size, config.concurrency or size, *left.values()), 1)
    key = config.read_api_key() if config.send_key else None
    # A client never sends a burst, not even a new one, so the limits also hold across chunks.
    ask = AskPartition(config.model_copy(update=left), tasks, key)
    texts = chunk.select("number", F.col("text").cast("binary").alias("text"))
    return texts.repartition(tasks).mapInPandas(ask, ANSWER_SCHEMA).collect()


def _commit(output: Output, config: JobLlmConfig, chunk: DataFrame, answers: list[Row]) -> None:
    if not answers:
        return
    values = [{"number": answer.number, "components": answer.components} for answer in answers]
    found = literal_rows(output.spark, values, "number int, components string")
    rows = chunk.join(found, "number", "inner").select(
        "text",
        F.lit(config.model).alias("model"),
        F.lit(PROMPT_VERSION).alias("prompt_version"),
        "components",
    )
    output.append("answers", rows.coalesce(1))

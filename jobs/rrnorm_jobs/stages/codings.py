"""Coding each distinct text once. The `results` table remembers every text that was coded."""

import logging
from math import ceil

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.results import Method
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.text.undecodable import UNDECODABLE
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.release import release_digest
from rrnorm_jobs.source.layout import RESULTS_TYPE
from rrnorm_jobs.spark.frames import count_if, join_with_nulls, row_count
from rrnorm_jobs.spark.shipping import for_workers
from rrnorm_jobs.stages.decisions import stored_phrases, with_decided
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.normalize import normalize_udf

log = logging.getLogger(__name__)

TEXT_KEY = ["text", "context"]
CODING_KEY = [*TEXT_KEY, "variant"]
"""Rows that agree in these have the same results. The text's own results are variant 0."""
RESULTS_KEY = [*TEXT_KEY, "recipe"]
_RESULTS_SCHEMA = f"""
    text string, context string, recipe bigint, results {RESULTS_TYPE},
    judge string, coded_at timestamp
"""
_TASKS_PER_COMMIT = 64
_BROADCAST_TEXTS = 50_000


def code_texts(
    output: Output, config: JobConfig, run: Run, texts: DataFrame, ledger: Ledger
) -> DataFrame:
    """Distinct texts that come with their `components`, with the bundle's `results`.

    `decided` holds coders' decisions on a text or its phrases. `recipe` is a hash of everything
    but the text that led to the results.
    """
    phrases = None
    if ledger.decided().phrases:
        phrases = stored_phrases(output, texts, worker_bundle(output.spark, config, run.bundle_id))
    texts = with_decided(texts, ledger, config, phrases)
    if phrases is not None:
        texts = output.stage("decided_texts", texts)
    texts = texts.withColumn("recipe", recipe(config, run.bundle_id, "components", "decided"))
    output.add_columns("results", _RESULTS_SCHEMA)
    known = stored_results(output).select(*RESULTS_KEY)
    new = output.stage("new_texts", join_with_nulls(texts, known, RESULTS_KEY, "left_anti"))
    run.new_texts = row_count(new)
    if run.new_texts:
        coded = results_json(output.spark, config, run.bundle_id)
        code_and_store(output, config, new, run.new_texts, coded)
    return join_with_nulls(
        texts, stored_results(output).select(*RESULTS_KEY, "results"), RESULTS_KEY, "inner"
    )


def recipe(config: JobConfig, bundle_id: str, *inputs: Column | str) -> Column:
    """The hash under which a text's local results are stored."""
    return F.xxhash64(F.lit(f"{release_digest()} {bundle_id} {config.rule_for_texts}"), *inputs)


def stored_results(output: Output) -> DataFrame:
    """The `results` table. A job that lost its lease may have stored a text twice."""
    return output.read("results", _RESULTS_SCHEMA)


def as_codings(output: Output, run: Run, coded: DataFrame) -> DataFrame:
    """One coding for each text, staged.

    A coding is a text, its context, `decomposed_by`, its `results` and their `recipe`. Rows take
    that into their fingerprint. `undecodable` is true for a text in a wrong encoding.
    """
    modelled = (
        coded.select(*RESULTS_KEY, "decomposed_by", "results")
        .withColumn("variant", F.lit(0).cast("bigint"))
        .dropDuplicates(TEXT_KEY)
        .withColumn("undecodable", F.exists("results", lambda r: r["reason"] == UNDECODABLE))
    )
    codings = output.stage("codings", modelled)
    [(run.distinct_texts, run.fallbacks, run.undecodable_texts, run.judged_texts)] = codings.agg(
        F.count("*"),
        count_if(F.col("decomposed_by") == "fallback"),
        count_if(F.col("undecodable")),
        count_if(F.exists("results", lambda r: r["method"] == Method.JUDGE.value)),
    ).collect()
    return broadcast_if_few(codings, run.distinct_texts)


def broadcast_if_few(codings: DataFrame, count: int) -> DataFrame:
    """A few texts make up most rows, so a shuffle by text would be badly skewed."""
    return F.broadcast(codings) if count <= _BROADCAST_TEXTS else codings


def worker_bundle(spark: SparkSession, config: JobConfig, bundle_id: str) -> WorkerBundle:
    """The job's bundle, sent to the executors unless they can read it themselves."""
    return for_workers(spark, config.bundle, bundle_id, config.ship_bundle, config.device)


def results_json(spark: SparkSession, config: JobConfig, bundle_id: str) -> Column:
    """The bundle's results for the columns `text`, `context`, `components` and `decided`."""
    normalize = normalize_udf(worker_bundle(spark, config, bundle_id), config.rule_for_texts)
    return normalize(*as_bytes(), "components", "decided")


def as_bytes() -> list[Column]:
    """Text and context for a UDF. Spark's strings may hold invalid UTF-8, which Arrow refuses."""
    return [F.col(name).cast("binary") for name in TEXT_KEY]


def code_and_store(
    output: Output,
    config: JobConfig,
    new: DataFrame,
    count: int,
    coded: Column,
    judge: str | None = None,
) -> None:
    """Add the results of at most `count` texts to the table, a chunk in each commit.

    `judge` is the model whose verdicts they follow.
    """
    stamps = {"judge": F.lit(judge).cast("string"), "coded_at": F.current_timestamp()}
    tasks = ceil(count / config.texts_per_task)
    chunks = ceil(tasks / _TASKS_PER_COMMIT)
    for chunk in range(chunks):
        log.info("Coding %s new texts: chunk %d of %d", f"{count:,}", chunk + 1, chunks)
        results = (
            new.where(F.pmod(F.xxhash64(*TEXT_KEY), F.lit(chunks)) == chunk)
            .repartition(ceil(tasks / chunks))
            .select(*RESULTS_KEY, F.from_json(coded, RESULTS_TYPE).alias("results"))
        )
        output.append("results", results.repartition(1).withColumns(stamps))

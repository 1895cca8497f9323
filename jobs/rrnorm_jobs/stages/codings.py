"""Coding each distinct text once. The `results` table remembers every text that was coded."""

import logging
from math import ceil

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.text.undecodable import UNDECODABLE
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.release import release_digest
from rrnorm_jobs.review.store import with_decisions
from rrnorm_jobs.source.layout import RESULTS_TYPE
from rrnorm_jobs.spark.frames import count_if, join_with_nulls
from rrnorm_jobs.spark.shipping import ship
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.normalize import WorkerBundle, normalize_udf

log = logging.getLogger(__name__)

TEXT_KEY = ["text", "context"]
CODING_KEY = [*TEXT_KEY, "variant"]
"""Rows that agree in these have the same results. The text's own results are variant 0."""
RESULTS_KEY = [*TEXT_KEY, "recipe"]
_RESULTS_SCHEMA = f"text string, context string, recipe bigint, results {RESULTS_TYPE}"
_TASKS_PER_COMMIT = 64
_BROADCAST_TEXTS = 50_000


def code_texts(output: Output, config: JobConfig, run: Run, texts: DataFrame) -> DataFrame:
    """The codings of distinct texts that come with their `components` and `decomposed_by`.

    A coding is a text, its context, `decomposed_by`, its `results`, and a `recipe`: a hash of
    everything else that decided the model's results. Where a coder decided, the results are the
    coder's, and `decision` is their hash. Rows take both hashes into their fingerprint.
    `undecodable` is true for a text in a wrong encoding.
    """
    settings = f"{release_digest()} {run.bundle_id} {config.rule_for_texts}"
    texts = texts.withColumn("recipe", F.xxhash64(F.lit(settings), "components"))
    output.add_columns("results", _RESULTS_SCHEMA)
    known = output.read("results", _RESULTS_SCHEMA).select(*RESULTS_KEY)
    new = output.stage("new_texts", join_with_nulls(texts, known, RESULTS_KEY, "left_anti"))
    run.new_texts = new.count()
    if run.new_texts:
        _normalize(output, config, run, new)
    # A job that lost its lease may have stored a text again.
    results = output.read("results", _RESULTS_SCHEMA)
    modelled = (
        join_with_nulls(texts, results, RESULTS_KEY, "inner")
        .select(*RESULTS_KEY, "decomposed_by", "results")
        .withColumn("variant", F.lit(0).cast("bigint"))
        .dropDuplicates(TEXT_KEY)
        .withColumn("undecodable", F.exists("results", lambda r: r["reason"] == UNDECODABLE))
    )
    codings = output.stage("codings", with_decisions(output, config, modelled))
    [(run.distinct_texts, run.fallbacks, run.undecodable_texts)] = codings.agg(
        F.count("*"), count_if(F.col("decomposed_by") == "fallback"), count_if(F.col("undecodable"))
    ).collect()
    return broadcast_if_few(codings, run.distinct_texts)


def broadcast_if_few(codings: DataFrame, count: int) -> DataFrame:
    """A few texts make up most rows, so a shuffle by text would be badly skewed."""
    return F.broadcast(codings) if count <= _BROADCAST_TEXTS else codings


def worker_bundle(spark: SparkSession, config: JobConfig, bundle_id: str) -> WorkerBundle:
    """The job's bundle, sent to the executors unless they can read it themselves."""
    folder = config.bundle.expanduser().absolute()
    location = ship(spark, folder, bundle_id) if config.ship_bundle else str(folder)
    return WorkerBundle(location, bundle_id, config.device)


def results_json(spark: SparkSession, config: JobConfig, bundle_id: str) -> Column:
    """The bundle's results for the columns `text`, `context` and `components`."""
    normalize = normalize_udf(worker_bundle(spark, config, bundle_id), config.rule_for_texts)
    # As bytes, because Spark's strings may hold invalid UTF-8, which Arrow refuses.
    return normalize(F.col("text").cast("binary"), F.col("context").cast("binary"), "components")


def _normalize(output: Output, config: JobConfig, run: Run, new: DataFrame) -> None:
    coded = results_json(output.spark, config, run.bundle_id)
    tasks = ceil(run.new_texts / config.texts_per_task)
    chunks = ceil(tasks / _TASKS_PER_COMMIT)
    for chunk in range(chunks):
        log.info("Coding %s new texts: chunk %d of %d", f"{run.new_texts:,}", chunk + 1, chunks)
        results = (
            new.where(F.pmod(F.xxhash64(*TEXT_KEY), F.lit(chunks)) == chunk)
            .repartition(ceil(tasks / chunks))
            .select(*RESULTS_KEY, F.from_json(coded, RESULTS_TYPE).alias("results"))
        )
        output.append("results", results.repartition(1))

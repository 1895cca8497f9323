"""What another bundle would change in a job's table."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.bundle import read_manifest
from rrnorm_core.evaluation.comparison import Coded, Comparison
from rrnorm_core.results import Result
from rrnorm_jobs.access import discreet
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.job import job_session
from rrnorm_jobs.review.store import DECISIONS, read_ledger
from rrnorm_jobs.source.reading import Source, open_source
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_jobs.stages.answers import stored_answers
from rrnorm_jobs.stages.codings import TEXT_KEY, results_json, worker_bundle
from rrnorm_jobs.stages.decisions import find_phrases, with_decided
from rrnorm_jobs.tables.output import Output


@discreet
def compare(
    config: ConfigLike, bundle: str | Path, spark: SparkSession | None = None, *, tasks: int = 8
) -> Comparison:
    """Code the source's distinct texts with the job's bundle and with another.

    >>> print(compare("nightly.yaml", "bundles/next", spark).summary())

    Decisions on phrases and texts, and the LLM's stored answers, count as in a run.
    Nothing is written or sent.
    """
    old = JobConfig.of(config)
    jobs = {"old": old, "new": old.model_copy(update={"bundle": Path(bundle)})}
    ids = {name: read_manifest(job.bundle.expanduser()).bundle_id for name, job in jobs.items()}
    with job_session(old, spark) as active, ExitStack() as stack:
        source = open_source(active, old.source, None)
        stack.enter_context(settings_applied(active, source.settings))
        output = Output(active, old.output)
        output.inspect("answers", DECISIONS)
        texts = distinct = _texts(output, source, old)
        ledger = read_ledger(output)
        for name, job in jobs.items():
            phrases = find_phrases(distinct, ledger, worker_bundle(active, job, ids[name]))
            texts = with_decided(texts, ledger, job, phrases)
            # A shuffle between the two keeps a worker from loading them in turn for each batch.
            coded = results_json(active, job, ids[name])
            texts = texts.repartition(tasks).withColumn(name, coded).drop("decided")
        return Comparison.of(_coded(texts.repartition(tasks), jobs))


def _texts(output: Output, source: Source, config: JobConfig) -> DataFrame:
    rows = source.rows.where(F.col("fault").isNull())
    texts = rows.groupBy(*TEXT_KEY).agg(F.count("*").alias("rows"))
    if config.llm and config.llm.decompose:
        return texts.join(stored_answers(output, config.llm), "text", "left_outer")
    return texts.withColumn("components", F.lit(None).cast("string"))


def _coded(texts: DataFrame, names: Iterable[str]) -> Iterator[Coded]:
    for row in texts.select("text", "rows", *names).toLocalIterator():
        old, new = (list(map(Result.from_dict, json.loads(row[name]))) for name in names)
        yield row.text or "", row.rows, old, new

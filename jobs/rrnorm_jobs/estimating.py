"""What a run would ask of the LLM."""

from statistics import fmean

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.bundle import read_manifest
from rrnorm_core.decompose.asking import component_tokens
from rrnorm_core.errors import RrnormError
from rrnorm_core.judge.asking import judge_tokens
from rrnorm_core.llm.usage import Usage
from rrnorm_jobs.access import discreet
from rrnorm_jobs.config import ConfigLike, JobConfig, JobLlmConfig
from rrnorm_jobs.job import job_session
from rrnorm_jobs.review.store import read_ledger
from rrnorm_jobs.source.reading import open_source
from rrnorm_jobs.spark.frames import row_count
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_jobs.stages.answers import open_and_unanswered, stored_answers
from rrnorm_jobs.stages.codings import TEXT_KEY, worker_bundle
from rrnorm_jobs.stages.decisions import find_phrases, with_decided
from rrnorm_jobs.stages.judging import with_cases
from rrnorm_jobs.stages.verdicts import Verdicts
from rrnorm_jobs.tables.output import TABLES, Output


@discreet
def estimate(
    config: ConfigLike, spark: SparkSession | None = None, *, scope: str | None = None
) -> Usage:
    """The calls and tokens that `run` would take, caps and retries aside. Sends and writes nothing.

    >>> print(rrnorm_jobs.estimate("nightly.yaml", spark))
    """
    config, usage = JobConfig.of(config), Usage()
    if not (llm := config.llm):
        raise RrnormError("The configuration has no `llm` section, so a run makes no call.")
    bundle_id = read_manifest(config.bundle.expanduser()).bundle_id
    with job_session(config, spark) as active:
        source, output = open_source(active, config.source, scope), Output(active, config.output)
        output.inspect(*TABLES)
        usable = source.rows.where(F.col("fault").isNull())
        texts = usable.groupBy(*TEXT_KEY).agg(F.count("*").alias("rows"))
        with settings_applied(active, source.settings):
            if llm.decompose:
                pending = open_and_unanswered(output, config, llm, bundle_id, texts)
                [(count, length)] = pending.agg(F.count("*"), F.avg(F.length("text"))).collect()
                usage.add("decompose", count, count * component_tokens("字" * round(length or 0)))
            if llm.judge:
                _add_judge(usage, output, config, llm, bundle_id, texts)
    return usage


def _add_judge(
    usage: Usage,
    output: Output,
    config: JobConfig,
    llm: JobLlmConfig,
    bundle_id: str,
    texts: DataFrame,
) -> None:
    """Unless the model has failed its exam. A question is taken to be as long as the exam's."""
    verdicts = Verdicts(output, config, llm)
    examiner, exam = verdicts.examiner, verdicts.exam()
    sizes = [
        judge_tokens(examiner.prompt_version, examiner.question(asked.case, asked.source))
        for asked, _ in exam
    ]
    usage.expect("exam", (size for size, (_, known) in zip(sizes, exam, strict=True) if not known))
    grade = examiner.grade([verdict for _, verdict in exam])
    if grade.complete and grade.standing == "none":
        return
    answers = stored_answers(output, llm).where(F.lit(llm.decompose))
    ledger = read_ledger(output)
    phrases = find_phrases(texts, ledger, worker_bundle(output.spark, config, bundle_id))
    texts = with_decided(texts, ledger, config, phrases).join(answers, "text", "left")
    cases = with_cases(config, bundle_id, texts)
    keys = cases.select("question_key").dropna().distinct()
    count = row_count(keys.join(verdicts.stored(), "question_key", "left_anti"))
    usage.add("judge", count, round(count * fmean(sizes)))

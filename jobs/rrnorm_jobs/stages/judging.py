"""The judge's stage: doubtful texts get a verdict, and are coded again with it."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_jobs.config import JobConfig, JobLlmConfig
from rrnorm_jobs.spark.frames import join_with_nulls, row_count
from rrnorm_jobs.stages.codings import (
    RESULTS_KEY,
    as_bytes,
    code_and_store,
    stored_results,
    worker_bundle,
)
from rrnorm_jobs.stages.verdicts import Verdicts
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.normalize import normalize_udf
from rrnorm_udfs.triage import CASE_SCHEMA, case_udf


def judged(
    output: Output, config: JobConfig, llm: JobLlmConfig, run: Run, modelled: DataFrame
) -> DataFrame:
    """The same texts, with the judge's `results` and their own `recipe` where it has ruled."""
    verdicts = Verdicts(output, config, llm)
    grade = verdicts.examine(run)
    run.judge_grade = grade.model_dump_json()
    if grade.standing == "none":
        return modelled
    # The grade's counts are left out: they change no result.
    trust = grade.model_dump_json(include={"standing", "weights", "accept"})
    ruled = F.xxhash64("recipe", F.lit(f"{llm.model} {verdicts.examiner.prompt_version} {trust}"))
    doubtful = modelled.where(F.exists("results", _is_doubtful))
    doubtful = doubtful.withColumn("recipe", ruled).drop("results")
    known = stored_results(output).select(*RESULTS_KEY)
    new = output.stage("doubtful", join_with_nulls(doubtful, known, RESULTS_KEY, "left_anti"))
    if count := row_count(new):
        spread = new.repartition(-(-count // config.texts_per_task))
        cases = output.stage("cases", with_cases(config, run.bundle_id, spread))
        verdicts.ask(run, cases)
        # A text that got no verdict is not stored, so the next run comes back to it.
        ready = cases.join(verdicts.stored(), "question_key", "left_outer").where(
            F.col("question_key").isNull() | F.col("verdict").isNotNull()
        )
        bundle = worker_bundle(output.spark, config, run.bundle_id)
        normalize = normalize_udf(bundle, config.rule_for_texts, grade)
        coded = normalize(*as_bytes(), "components", "decided", "case", "verdict")
        code_and_store(output, config, ready, count, coded, llm.model)
    names = {"recipe": "ruled", "results": "ruled_results"}
    found = stored_results(output).withColumnsRenamed(names).withColumn("has_ruling", F.lit(True))
    both = join_with_nulls(
        modelled.withColumn("ruled", ruled), found, ["text", "context", "ruled"], "left_outer"
    )
    return both.withColumns(
        {
            "recipe": F.when(F.col("has_ruling"), F.col("ruled")).otherwise(F.col("recipe")),
            "results": F.coalesce("ruled_results", "results"),
        }
    ).select(*modelled.columns)


def exam_keys(output: Output, config: JobConfig) -> list[str]:
    """The keys of the questions in the judge's exam; none if the job has no judge."""
    if not (config.llm and config.llm.judge):
        return []
    return [question.key for question, _ in Verdicts(output, config, config.llm).exam()]


def with_cases(config: JobConfig, bundle_id: str, texts: DataFrame) -> DataFrame:
    """Texts with their `question_key` and `case`; null for one that needs no coder."""
    cases = case_udf(worker_bundle(texts.sparkSession, config, bundle_id))
    found = F.from_json(cases(*as_bytes(), "components", "decided"), CASE_SCHEMA)
    return texts.withColumn("found", found).select(*texts.columns, "found.*")


def _is_doubtful(result: Column) -> Column:
    """True of every text that has a case, and of a few that prove to have none."""
    return result["status"].isin("review", "no_match") | (result["assertion"] == "uncertain")

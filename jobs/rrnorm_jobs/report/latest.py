"""The report on demand."""

from pyspark.sql import SparkSession

from rrnorm_core.pages.language import Language
from rrnorm_core.pages.views import Page
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.report.findings import Findings
from rrnorm_jobs.report.page import last_run, run_page
from rrnorm_jobs.review.store import DECISIONS, read_ledger
from rrnorm_jobs.source.layout import read_diagnoses
from rrnorm_jobs.source.scope import within
from rrnorm_jobs.stages.census import Counted


@discreet
def latest_report(
    config: ConfigLike, spark: SparkSession | None = None, *, language: Language | None = None
) -> Page:
    """The report of the newest published run.

    >>> latest_report("nightly.yaml", spark).save("report.html")
    """
    config = JobConfig.of(config)
    with opened(config, spark, "runs", DECISIONS) as output:
        run = last_run(output)
        published = within(read_diagnoses(output), run.scope)
        counted = Counted.of_table(published, config.source.group)
        findings = Findings.of(output, config, run, counted, read_ledger(output))
        return Page(run_page(output, config, run, findings, language or config.report.language))

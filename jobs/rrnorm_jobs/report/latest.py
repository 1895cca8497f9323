"""The report on demand."""

from pyspark.sql import SparkSession

from rrnorm_core.pages.views import Page
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.report.page import last_run, run_page
from rrnorm_jobs.source.layout import read_diagnoses
from rrnorm_jobs.stages.census import Counted


@discreet
def latest_report(config: ConfigLike, spark: SparkSession | None = None) -> Page:
    """The report of the newest published run.

    >>> latest_report("nightly.yaml", spark).save("report.html")
    """
    config = JobConfig.of(config)
    with opened(config, spark, "runs") as output:
        run = last_run(output)
        published = read_diagnoses(output).where(run.scope or "true")
        return Page(run_page(output, config, run, Counted.of_table(published, config.source.group)))

"""Removing every stored copy of texts that have left the source."""

from pyspark.sql import DataFrame

from rrnorm_jobs.spark.frames import join_with_nulls
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_jobs.stages.codings import RESULTS_KEY
from rrnorm_jobs.tables.output import Output

UNREACHED = """\
Copies that a purge cannot reach:
- reports (in `reports` under the output, or in report.folder), which quote unsettled texts
- review sheets, comparisons, exports and tables made from the output
- bundles built from labels or decisions, which keep their labelled texts
- whatever the LLM's provider keeps
- backups, object-store versions, and dropped staging tables that the catalog retains
- the least and greatest key of each file and MERGE, and scopes, in Delta's log (30 days by default)
- scopes and messages in the `runs` table, and Spark's own logs and temporary files"""


def purge_texts(output: Output, codings: DataFrame) -> None:
    """Keep only current texts' answers, results and decisions, and delete all older files."""
    for table, key in [("answers", ["text"]), ("results", RESULTS_KEY), ("decisions", ["text"])]:
        if output.has(table):
            current = join_with_nulls(output.read(table), codings.select(*key), key, "left_semi")
            output.replace(table, current)
    settings = {
        # The check protects concurrent writers, and the lease keeps out both jobs and imports.
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        # VACUUM lists a folder with this many tasks; the default is 10,000.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "4",
    }
    with settings_applied(output.spark, settings):
        for table in filter(
            output.has, ("diagnoses", "rejects", "answers", "results", "decisions")
        ):
            output.spark.sql(f"VACUUM {output.name(table)} RETAIN 0 HOURS").collect()

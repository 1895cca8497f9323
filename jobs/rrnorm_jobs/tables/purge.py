"""Removing every stored copy of texts that have left the source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_jobs.review.store import on_same_row
from rrnorm_jobs.source.layout import Layout
from rrnorm_jobs.spark.frames import join_with_nulls, literal_rows
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_jobs.stages.codings import RESULTS_KEY
from rrnorm_jobs.tables.output import TABLES, Output
from rrnorm_udfs.phrases import mentions_udf

UNREACHED = """\
Copies that a purge cannot reach:
- reports (in `reports` under the output, or in report.folder), which quote unsettled texts
- review sheets, comparisons, exports and tables made from the output
- bundles built from labels or decisions, which keep their labelled texts
- whatever the LLM's provider keeps
- backups, object-store versions, and dropped staging tables that the catalog retains
- the least and greatest key of each file and MERGE, and scopes, in Delta's log (30 days by default)
- scopes and messages in the `runs` table, and Spark's own logs and temporary files"""


def purge_texts(
    output: Output, layout: Layout, staged: DataFrame, used: DataFrame, exam: Sequence[str]
) -> None:
    """Keep only current texts' answers, verdicts, results and decisions; delete all older files.

    A text is current while the source has it, even in a rejected row, or `diagnoses` keeps it.
    `used` has the keys of the results to keep.
    Of the exams' verdicts, which quote labelled texts, only those with a key in `exam` stay.
    """
    texts = staged.select("text").union(output.read("diagnoses").select("text")).distinct()
    texts = output.stage("current", texts)
    # In a malformed line the text may lie in any cell, or in several.
    lines = staged.select("malformed_line").dropna()
    written = F.col("malformed_line").contains(F.replace(F.col("text"), F.lit('"'), F.lit('""')))
    for table in filter(output.has, ("answers", "verdicts", "phrases", "decisions")):
        stored = output.read(table)
        in_lines = stored.select("text").join(lines, written, "left_semi")
        # The verdicts of the judge's exam have no text: they are about the bundle's own labels.
        current = texts.union(in_lines).union(literal_rows(output.spark, [{}], "text string"))
        kept = join_with_nulls(stored, current, ["text"], "left_semi")
        if table == "verdicts":
            in_exam = F.col("question_key").isin(*exam) if exam else F.lit(False)
            kept = kept.where(F.col("text").isNotNull() | in_exam)
        if table == "decisions" and "kind" in stored.columns:
            kept = _kept_decisions(output, layout, staged, kept, texts.union(lines))
        output.replace(table, kept)
    if output.has("results"):
        output.replace(
            "results", join_with_nulls(output.read("results"), used, RESULTS_KEY, "left_semi")
        )
    for table in filter(output.has, ("diagnoses", "rejects")):
        # A deletion vector only hides a row, in a file that VACUUM must keep.
        output.spark.sql(f"REORG TABLE {output.name(table)} APPLY (PURGE)").collect()
    for table in TABLES:
        output.clear_remains(table)
    settings = {
        # The check protects concurrent writers, and the lease keeps out both jobs and imports.
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        # VACUUM lists a folder with this many tasks; the default is 10,000.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "4",
    }
    with settings_applied(output.spark, settings) as unchecked:
        for table in filter(output.has, (name for name in TABLES if name != "runs")):
            with nullcontext() if unchecked else _keeping_nothing(output, table):
                output.spark.sql(f"VACUUM {output.name(table)} RETAIN 0 HOURS").collect()


@contextmanager
def _keeping_nothing(output: Output, table: str) -> Iterator[None]:
    """Where the session will not drop Delta's check, the table's own retention satisfies it."""
    name, nothing = "delta.deletedFileRetentionDuration", "interval 0 hours"
    usual = output.properties[table].get(name, nothing)
    if usual == nothing:  # It was never set, or a purge was killed here.
        usual = "interval 1 week"
    change = f"ALTER TABLE {output.name(table)} SET TBLPROPERTIES ('{name}' = "
    output.spark.sql(f"{change}'{nothing}')")
    try:
        yield
    finally:
        output.spark.sql(f"{change}'{usual}')")


def _kept_decisions(
    output: Output, layout: Layout, staged: DataFrame, on_texts: DataFrame, words: DataFrame
) -> DataFrame:
    """A phrase's decision stays while a current text holds it, and a row's while the row does."""
    kind = F.coalesce("kind", F.lit("text"))
    published = output.read("diagnoses").select(*layout.inner_columns())
    keys = staged.select(*layout.keys).union(published.select(*layout.keys))
    of_rows = on_texts.where(kind == "row").join(keys, on_same_row(layout), "left_semi")
    kept = on_texts.where(kind == "text").union(of_rows)
    phrases = output.read("decisions").where(kind == "phrase")
    if not (decided := [row.text for row in phrases.select("text").distinct().collect()]):
        return kept
    if output.has("phrases"):  # 左、右肾囊肿 holds 左肾囊肿, although it does not spell it.
        read = output.read("phrases").select(F.translate("phrases", "\n", ";"))
        words = words.union(read)
    found = words.select(mentions_udf(decided)(F.col("text").cast("binary")).alias("found"))
    held = found.select(F.explode(F.split("found", "\n")).alias("phrase"))
    return kept.union(phrases.join(held, F.col("text") == F.col("phrase"), "left_semi"))

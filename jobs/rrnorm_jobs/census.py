"""How many rows each group has of each text. Texts repeat, so this is far smaller than the source."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_jobs.changes import null_safe_hash, results_of
from rrnorm_jobs.codings import TEXT_KEY
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.frames import join_with_nulls, quoted
from rrnorm_jobs.layout import RESULT_FIELDS
from rrnorm_jobs.runs import Run

_KEY = ["group", *TEXT_KEY, "suspected"]


def group_of(column: Column | None) -> Column:
    """The value of `source.group`, as the guard and the report show it."""
    return (F.lit(None) if column is None else column).cast("string").alias("group")


def take_census(rows: DataFrame, group: str | None) -> DataFrame:
    """The number of `rows` that are alike in group, text, flag and `fault`."""
    grouped = rows.groupBy(group_of(F.col(group) if group else None), *_KEY[1:], "fault")
    return grouped.agg(F.count("*").alias("rows"))


def without(census: DataFrame, part: DataFrame) -> DataFrame:
    """A census less that of some of its rows."""
    both = census.unionByName(part.withColumn("rows", -F.col("rows")))
    return both.groupBy(*_KEY).agg(F.sum("rows").alias("rows")).where(F.col("rows") > 0)


def counted_results(census: DataFrame, codings: DataFrame, config: JobConfig, run: Run) -> DataFrame:
    """What `diagnoses` holds for these rows, with each result once and its number of `rows`."""
    coded = join_with_nulls(census, codings, TEXT_KEY, "inner")
    return results_of(coded.withColumn("fingerprint", null_safe_hash(*map(F.col, _KEY))), config, run)


def counted_rows(published: DataFrame, group: str | None) -> DataFrame:
    """The same from `diagnoses` itself, for whatever reads it between runs."""
    columns = ["text", "result_index", *RESULT_FIELDS, "decomposed_by", "bundle_id", "fingerprint"]
    place = group_of(F.col(quoted(group)) if group else None)
    return published.select(place, F.lit(1).alias("rows"), *columns)

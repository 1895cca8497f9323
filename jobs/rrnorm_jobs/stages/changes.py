"""Comparing the staged source with `diagnoses`, by key and fingerprint."""

from math import ceil

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from rrnorm_jobs.source.layout import AGE_AT_ADMISSION, VERDICTS, Layout
from rrnorm_jobs.spark.frames import join_with_nulls, null_safe_hash
from rrnorm_jobs.stages.codings import CODING_KEY
from rrnorm_jobs.tables.runs import Run

ROWS_PER_BUCKET = 8
_UNEVEN = 32
"""A key is serial if its range is within this factor of the number of rows."""


def with_fingerprints(rows: DataFrame, codings: DataFrame, layout: Layout) -> DataFrame:
    """Each row with its coding, and a hash of all that decides what is published for it."""
    verdicts = [name for name in VERDICTS if name in layout.types]
    parts = [*CODING_KEY, "recipe", "decomposed_by", *verdicts]
    # Hashed once for each text, not for each of its rows.
    codings = codings.withColumn("coding", null_safe_hash(*map(F.col, parts)))
    fingerprint = F.xxhash64(own_hash(layout), "coding")
    coded = join_with_nulls(rows, codings, CODING_KEY, "inner")
    return coded.withColumn("fingerprint", fingerprint)


def own_hash(layout: Layout) -> Column:
    """A hash of what is published from a row's own columns, beside its text."""
    own = [F.to_json(n) if "map<" in layout.types[n] else F.col(n) for n in layout.names]
    own += [F.col("age")] if AGE_AT_ADMISSION in layout.types else []
    return null_safe_hash(*own, F.col("suspected"), F.col("doctor_code"))


def bucket(rows: DataFrame, layout: Layout, run: Run) -> Column:
    """A number that all the rows of one key share with a few other keys.

    Where a key is a serial number, its neighbours share it: they lie together on both sides, and
    a night's new rows then fill buckets of their own.
    """
    ends = rows.agg(*layout.key_ranges()).collect()[0] if layout.numeric_keys else ()
    for key, (low, high) in zip(layout.numeric_keys, ends, strict=True):
        if low is not None and 1 / _UNEVEN <= (step := (high - low + 1) / run.rows_read) <= _UNEVEN:
            return F.expr(f"{key} div {ceil(step * ROWS_PER_BUCKET)}")
    return F.pmod(F.xxhash64(*layout.keys), F.lit(run.rows_read // ROWS_PER_BUCKET + 1))


def changed_buckets(rows: DataFrame, published: DataFrame, bucket: Column) -> DataFrame:
    """The buckets whose fingerprints differ between the two sides.

    On an ordinary night this leaves a small share of the rows to be shuffled and joined by key.
    """
    sides = [(rows, 1), (published.where(F.col("result_index") == 0), -1)]
    new, old = (
        side.select(bucket.alias("bucket"), "fingerprint", F.lit(sign).alias("sign"))
        for side, sign in sides
    )
    return (
        new.unionByName(old)
        .groupBy("bucket")
        .agg(F.bit_xor("fingerprint").alias("difference"), F.sum("sign").alias("surplus"))
        .where((F.col("difference") != 0) | (F.col("surplus") != 0))
        .select("bucket")
    )


def share_no_row(rows: DataFrame, published: DataFrame) -> bool:
    """Whether every fingerprint has changed, as it does with a new bundle or release."""
    return rows.select("fingerprint").join(published, "fingerprint", "left_semi").isEmpty()


def repeated_keys(rows: DataFrame, layout: Layout) -> DataFrame:
    """The keys that several rows have."""
    return rows.groupBy(*layout.keys).count().where(F.col("count") > 1).select(*layout.keys)


def with_duplicate_faults(rows: DataFrame, layout: Layout) -> DataFrame:
    """Fault all the rows of a key if they differ, and all but one if they are the same."""
    in_order = Window.partitionBy(*layout.keys).orderBy("fingerprint")
    whole_key = in_order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    conflicting = F.min("fingerprint").over(whole_key) != F.max("fingerprint").over(whole_key)
    repeated = F.row_number().over(in_order) > 1
    return rows.withColumn(
        "fault", F.when(conflicting, "conflicting_key").when(repeated, "repeated_row")
    )


def results_of(rows: DataFrame, run: Run) -> DataFrame:
    """A row for each of the rows' `results`."""
    exploded = rows.selectExpr("*", "posexplode(results) AS (result_index, result)")
    stamps = F.lit(run.bundle_id).alias("bundle_id"), F.lit(run.run_id).alias("run_id")
    return exploded.select("*", "result.*", *stamps)


def differences(wanted: DataFrame, published: DataFrame, layout: Layout) -> DataFrame:
    """The result rows to write, and, with a null `fingerprint`, those to delete.

    `copies` is how many such rows are published now.
    """
    key = [*layout.keys, "result_index"]
    old = published.groupBy(*key).agg(
        F.min("fingerprint").alias("old_fingerprint"), F.count("*").alias("copies")
    )
    return (
        wanted.join(old, key, "full_outer")
        .where(~F.col("fingerprint").eqNullSafe(F.col("old_fingerprint")) | (F.col("copies") > 1))
        .select(*layout.types, "copies")
    )

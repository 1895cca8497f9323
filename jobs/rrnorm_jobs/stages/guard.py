"""Checks that stop a run before it can destroy published rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.errors import ShrunkError
from rrnorm_jobs.source.layout import Layout
from rrnorm_jobs.source.reading import UNDECODABLE_KEY, UNDECODABLE_TEXT
from rrnorm_jobs.spark.frames import count_if
from rrnorm_jobs.stages.census import group_of

_FEW_ROWS = 5
"""Losing fewer rows than this is ordinary, unless none are left."""


def check_size(
    census: DataFrame, published: DataFrame, layout: Layout, config: SourceConfig
) -> None:
    """Stop if the source, or one group in it, has far fewer rows than were published.

    `census` has a `group` and a number of usable `rows`, which add up over each group.
    """
    group = layout.names[layout.group] if layout.group else None
    if group not in published.columns:
        group = None
    before = published.where(F.col("result_index") == 0).select(
        group_of(group),
        F.lit(1).alias("before"),
        F.lit(0).alias("after"),
    )
    after = census.select("group", F.lit(0).alias("before"), F.col("rows").alias("after"))
    totals = [F.sum(name).alias(name) for name in ("before", "after")]
    sizes = before.unionByName(after).groupBy("group").agg(*totals)
    sizes = sizes.rollup("group").agg(*totals, (F.grouping("group") == 1).alias("whole"))
    lost = F.col("before") - F.col("after")
    emptied = (lost > 0) & (F.col("after") == 0)
    far_smaller = (lost >= _FEW_ROWS) & (lost > F.col("before") * config.max_shrink)
    shrunk = sizes.where((emptied | far_smaller) & (F.col("whole") | F.lit(group is not None)))
    if worst := shrunk.orderBy(F.desc("whole"), lost.desc(), "group").limit(5).collect():
        falls = "; ".join(
            f"{'the source' if row.whole else f'{group} {row.group}'} has {row.after:,} usable "
            f"rows where {row.before:,} were coded"
            for row in worst
        )
        raise ShrunkError(
            f"Stopped before deleting anything: {falls}. If those rows are really gone, run again "
            "with --allow-shrink (in Python, allow_shrink=True)."
        )


def check_encoding(census: DataFrame) -> None:
    """Stop if rows cannot be told by their keys, or if undecodable texts are no exception."""
    [(keys, texts, chinese)] = census.agg(
        count_if(F.col("fault") == UNDECODABLE_KEY, F.col("rows")),
        count_if(F.col("fault") == UNDECODABLE_TEXT, F.col("rows")),
        count_if(F.col("text").rlike(r"[^\x00-\x7f]"), F.col("rows")),
    ).collect()
    if keys or (texts >= _FEW_ROWS and texts > chinese / 4):
        raise RrnormError(
            f"{keys or texts:,} of the source's {'keys' if keys else 'texts'} are undecodable: "
            "they were stored or exported in the wrong encoding. Nothing was changed. Mend those "
            "rows, or leave them out with source.where."
        )

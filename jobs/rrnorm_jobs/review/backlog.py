"""The distinct texts of `diagnoses` that a coder should see."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from rrnorm_core.results import Result
from rrnorm_core.review.decisions import DECISION
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_jobs.source.layout import RESULT_FIELDS


@dataclass(frozen=True)
class Selection:
    """Some items, and the size of the set that they were taken from."""

    items: list[Item]
    texts: int
    rows: int
    bundle_ids: set[str]
    """The bundles that coded the items."""


class Backlog:
    """Chooses items from counted results. Rows are counted as the source has them."""

    def __init__(self, results: DataFrame) -> None:
        # A fingerprint stands for its source rows, and is far cheaper to group than the keys.
        key = F.col("fingerprint").alias("key")
        columns = ["text", "result_index", "bundle_id", *RESULT_FIELDS]
        self._rows = results.select(key, "rows", *columns)
        self._unsettled = self._rows.where(F.col("status").isin(*UNSETTLED))

    def largest(self, limit: int) -> Selection:
        """The unsettled texts that have the most rows."""
        return self._select(_by_text(self._unsettled), F.desc("rows"), limit, audit=False)

    def sample(self, limit: int, seed: int) -> Selection:
        """Texts that were accepted without a coder, each as likely as any other."""
        accepted = (F.col("status") == "accepted") & (F.col("method") != DECISION)
        texts = _by_text(self._rows.where(accepted)).join(
            self._unsettled.select("text"), "text", "left_anti"
        )
        return self._select(texts, F.xxhash64("text", F.lit(seed)), limit, audit=True)

    def _select(self, texts: DataFrame, order: Column, limit: int, audit: bool) -> Selection:
        # Distinct texts fit one partition. Spark would warn of a window that it knew had only one.
        whole = Window.partitionBy(F.col("rows") > 0)
        chosen = (
            texts.select(
                "key",
                "rows",
                F.count("*").over(whole).alias("all_texts"),
                F.sum("rows").over(whole).alias("all_rows"),
                F.row_number().over(whole.orderBy(order, "text")).alias("place"),
            )
            # The first is fetched in any case, for the totals that it carries.
            .where(F.col("place") <= max(limit, 1))
        )
        found = self._rows.drop("rows").join(F.broadcast(chosen), "key", "inner").collect()
        by_place: dict[int, list[Row]] = {}
        for row in sorted(found, key=lambda row: (row.place, row.result_index)):
            by_place.setdefault(row.place, []).append(row)
        items = [
            Item(
                rows[0].text, [Result.from_dict(r.asDict(True)) for r in rows], rows[0].rows, audit
            )
            for rows in by_place.values()
        ]
        texts_in_all, rows_in_all = (found[0].all_texts, found[0].all_rows) if found else (0, 0)
        return Selection(items[:limit], texts_in_all, rows_in_all, {r.bundle_id for r in found})


def _by_text(rows: DataFrame) -> DataFrame:
    """Each text's number of rows, and the key of the row that stands for them."""
    # If it can be, that is a row which no `suspected` flag has made uncertain.
    unflagged = F.min(F.when(F.col("assertion") != "uncertain", F.col("key"))).alias("unflagged")
    # A source row has each index once, so this needs no count of distinct keys.
    by_index = rows.groupBy("text", "result_index").agg(
        F.sum("rows").alias("rows"), unflagged, F.min("key").alias("key")
    )
    first = F.coalesce(F.min("unflagged"), F.min("key"))
    return by_index.groupBy("text").agg(F.max("rows").alias("rows"), first.alias("key"))

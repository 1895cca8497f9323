"""The texts and rows of `diagnoses` that a coder should see."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from rrnorm_core.coding.status import DecidedBy
from rrnorm_core.coding.visit.editor import VISIT_REASONS
from rrnorm_core.results import Method, Result
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_jobs.source.layout import RESULT_FIELDS


@dataclass(frozen=True)
class Selection:
    """Some waiting texts, and how many wait in all."""

    items: list[Item]
    texts: int
    rows: int
    """Those that wait for their own visit's sake too."""
    bundle_ids: set[str]
    """The bundles that coded the items."""


class Backlog:
    """Chooses from counted results. Rows are counted as the source has them.

    A fingerprint stands for its source rows, and is far cheaper to group than the keys.
    """

    def __init__(self, results: DataFrame) -> None:
        is_unsettled = F.col("status").isin(*UNSETTLED)
        is_own = F.col("rule").startswith(DecidedBy.ROW.value)
        if "by_visit" in results.columns:
            is_own |= F.col("by_visit") & F.col("reason").isin(*VISIT_REASONS)
        own = (is_unsettled & F.coalesce(is_own, F.lit(False))).alias("own")
        columns = ["text", "result_index", "bundle_id", *RESULT_FIELDS]
        self._rows = results.select("fingerprint", "rows", own, *columns)
        self._unsettled = self._rows.where(is_unsettled)

    def texts(self, limit: int) -> Selection:
        """The texts with the most rows that wait for their words alone."""
        # Distinct texts fit one partition. Spark would warn of a window that it knew had only one.
        whole = Window.partitionBy(F.col("waiting") > 0)
        chosen = (
            self._by_text()
            .select(
                "fingerprint",
                "rows",
                F.count("*").over(whole).alias("all_texts"),
                F.sum("waiting").over(whole).alias("all_rows"),
                F.row_number()
                .over(whole.orderBy(F.desc("rows"), F.xxhash64("text")))
                .alias("place"),
            )
            # The first is fetched in any case, for the totals that it carries.
            .where(F.col("place") <= max(limit, 1))
        )
        found = self._rows.drop("rows").join(F.broadcast(chosen), "fingerprint").collect()
        items = [Item(own[0].text, results_of(own), own[0].rows) for own in grouped(found, "place")]
        texts, rows = (found[0].all_texts, found[0].all_rows) if found else (0, 0)
        items = [item for item in items[:limit] if item.rows]
        return Selection(items, texts, rows, {row.bundle_id for row in found})

    def for_visits(self, limit: int) -> DataFrame:
        """The fingerprints of rows whose doubt comes from their visit."""
        return _first(self._unsettled.where("own").select("fingerprint").distinct(), limit)

    def every_row(self, limit: int) -> DataFrame:
        """The fingerprints of any rows, the waiting ones first."""
        return _first(self._by_row(), limit, F.desc("waits"))

    def sample(self, limit: int, seed: int) -> DataFrame:
        """The fingerprints of rows that the model settled, each row as likely as any other."""
        settled = self._by_row().where("accepted AND NOT waits")
        return _first(settled, limit, F.xxhash64("fingerprint", F.lit(seed)))

    def _by_row(self) -> DataFrame:
        accepted = (F.col("status") == "accepted") & (F.col("method") != Method.DECISION.value)
        waits = F.col("status").isin(*UNSETTLED)
        return self._rows.groupBy("fingerprint").agg(
            F.bool_or(accepted).alias("accepted"), F.bool_or(waits).alias("waits")
        )

    def _by_text(self) -> DataFrame:
        """Each text's `waiting` rows, the `rows` that it can finish, and one to stand for them."""
        # If it can be, that is a row which neither a visit nor a `suspected` flag has changed.
        changed = F.col("rule").isNotNull() | (F.col("assertion") == "uncertain")
        by_row = self._unsettled.groupBy("text", "fingerprint").agg(
            F.max("rows").alias("rows"), F.max("own").alias("own"), F.max(changed).alias("changed")
        )
        return by_row.groupBy("text").agg(
            F.sum("rows").alias("waiting"),
            F.sum(F.when(F.col("own"), 0).otherwise(F.col("rows"))).alias("rows"),
            F.min(F.struct("own", "changed", "fingerprint"))["fingerprint"].alias("fingerprint"),
        )


def grouped(found: list[Row], by: str) -> list[list[Row]]:
    """The rows of `diagnoses` that belong to each source row, in order."""
    groups: dict[int, list[Row]] = {}
    for row in sorted(found, key=lambda row: (row[by], row.result_index)):
        groups.setdefault(row[by], []).append(row)
    return list(groups.values())


def results_of(rows: list[Row]) -> list[Result]:
    """Rows of `diagnoses` as results."""
    return [Result.from_dict(row.asDict(recursive=True)) for row in rows]


def _first(rows: DataFrame, limit: int, *order: Column) -> DataFrame:
    return rows.orderBy(*order, "fingerprint").limit(limit).select("fingerprint")

"""Counts of the published rows, in one pass over them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_jobs.spark.frames import as_view

BINS = 10
_GROUPINGS = ("bin", "method", "reason", "decomposed_by", "coded")


@dataclass
class Tallies:
    """For each grouping and each of its values, the number of rows of each status."""

    counts: dict[str, dict[object, Counter[str]]] = field(
        default_factory=lambda: {name: defaultdict(Counter) for name in _GROUPINGS}
    )

    @classmethod
    def of(cls, results: DataFrame) -> "Tallies":
        """From counted results. `coded` is code and term, and `bin` a tenth of confidence."""
        is_diagnosis = (F.col("role") == "diagnosis") & F.col("code").isNotNull()
        tenth = F.least(F.floor(F.col("confidence") * BINS), F.lit(BINS - 1))
        columns = results.select(
            "status",
            F.when(F.col("confidence").isNotNull(), tenth).alias("bin"),
            "method",
            # After a colon, a reason quotes the patient's words.
            F.substring_index("reason", ":", 1).alias("reason"),
            "decomposed_by",
            *(F.when(is_diagnosis, F.col(name)).alias(name) for name in ("code", "term")),
            "rows",
        )
        # Plain columns group far faster than a struct.
        coded = F.when(F.col("code").isNotNull(), F.struct("code", "term"))
        rows = columns.groupBy(*columns.columns[:-1]).agg(F.sum("rows").alias("n"))
        names = ", ".join(_GROUPINGS)
        which = " ".join(f"WHEN grouping({name}) = 0 THEN '{name}'" for name in _GROUPINGS)
        sets = ", ".join(f"(status, {name})" for name in _GROUPINGS)
        with as_view(rows.withColumn("coded", coded)) as view:
            found = results.sparkSession.sql(
                f"SELECT CASE {which} END AS grouped_by, status, {names}, sum(n) AS total "
                f"FROM {view} GROUP BY GROUPING SETS ({sets})"
            ).collect()
        tallies = cls()
        for row in found:
            value = row[row.grouped_by]
            value = tuple(value) if isinstance(value, tuple) else value
            tallies.counts[row.grouped_by][value][row.status] += row.total
        return tallies

    def totals(self, grouping: str, *statuses: str) -> Counter:
        """The rows of each value, of these statuses or else of all."""
        return +Counter(
            {
                value: sum(counts[status] for status in statuses or counts)
                for value, counts in self.counts[grouping].items()
            }
        )

"""How many rows each group has of each text. Texts repeat, so a census is small."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_jobs.source.layout import RESULT_FIELDS
from rrnorm_jobs.spark.frames import join_with_nulls, null_safe_hash, quoted
from rrnorm_jobs.stages.changes import results_of
from rrnorm_jobs.stages.codings import CODING_KEY
from rrnorm_jobs.tables.runs import Run

_FLAGS = ("suspected", "inpatient")


def group_of(name: str | None) -> Column:
    """The value of `source.group`, as the guard and the report show it."""
    return (F.col(quoted(name)) if name else F.lit(None)).cast("string").alias("group")


def take_census(rows: DataFrame, group: str | None) -> DataFrame:
    """The number of `rows` that are alike in group, coding, flags, `companion` and `fault`."""
    alike = rows.groupBy(group_of(group), *CODING_KEY, *_FLAGS, "companion", "fault")
    return alike.agg(F.count("*").alias("rows"))


def without(census: DataFrame, part: DataFrame) -> DataFrame:
    """A census less that of some of its rows."""
    both = census.unionByName(part.withColumn("rows", -F.col("rows")))
    return _summed(both, "group", "companion", *CODING_KEY).where(F.col("rows") > 0)


@dataclass(frozen=True)
class Counted:
    """What `diagnoses` holds in a scope."""

    results: DataFrame
    """Its results, each with the number of `rows` that it stands for."""
    statuses: dict[str | None, Counter[str]]
    """For each group, the rows of each status."""

    @classmethod
    def of_census(cls, census: DataFrame, codings: DataFrame, run: Run) -> "Counted":
        """During a run, which then need not read the table back."""

        def results(rows: DataFrame) -> DataFrame:
            return results_of(join_with_nulls(rows, codings, CODING_KEY, "inner"), run)

        texts = _summed(census, *CODING_KEY)
        texts = texts.withColumn("fingerprint", null_safe_hash(*map(F.col, CODING_KEY)))
        return cls(results(texts), _statuses(results(census)))

    @classmethod
    def of_table(cls, published: DataFrame, group: str | None) -> "Counted":
        """Between runs."""
        grouped = published.select(group_of(group), "status", F.lit(1).alias("rows"))
        return cls(each_once(published), _statuses(grouped))

    def plus(self, other: "Counted") -> "Counted":
        """These results and another's."""
        results = other.results.unionByName(self.results.select(*other.results.columns))
        both = (self.statuses, other.statuses)
        groups = dict.fromkeys(group for each in both for group in each)
        statuses = {g: sum((each.get(g, Counter()) for each in both), Counter()) for g in groups}
        return Counted(results, statuses)

    @property
    def totals(self) -> Counter[str]:
        """The rows of each status."""
        return sum(self.statuses.values(), Counter())


def each_once(published: DataFrame) -> DataFrame:
    """Rows of `diagnoses` as counted results, each standing for itself."""
    columns = ["text", "result_index", *RESULT_FIELDS, "decomposed_by", "bundle_id", "fingerprint"]
    columns += ["by_visit"] if "by_visit" in published.columns else []
    return published.select(F.lit(1).alias("rows"), *columns)


def _summed(counted: DataFrame, *by: str) -> DataFrame:
    return counted.groupBy(*by).agg(F.sum("rows").alias("rows"))


def _statuses(results: DataFrame) -> dict[str | None, Counter[str]]:
    statuses: dict[str | None, Counter[str]] = defaultdict(Counter)
    for group, status, rows in _summed(results, "group", "status").collect():
        statuses[group][status] = rows
    return statuses

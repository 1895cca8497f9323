"""The visit stage on Spark. Only the rows that a rule may touch reach Python.

Python first marks each distinct text and each distinct patient with the rules that it can set off
and those that can change it. Spark finds the visits in which the two meet, and each distinct
combination of texts and facts is then settled once, by the library's own code.
"""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_core.coding.visit.grouping import AGE_SPREAD, VISIT_LIMIT
from rrnorm_jobs.source.layout import RESULTS_TYPE
from rrnorm_jobs.spark.frames import count_if, join_with_nulls, null_safe_hash
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.visits import patient_udf, reading_udf, visit_udf

_TEXT = ["text", "context"]
_READING = [*_TEXT, "suspected", "inpatient"]
_PATIENT = ["sex", "age", "department"]
_MODEL = 0
"""The `variant` of a row whose results are those of its text alone."""

Keep = Callable[[str, DataFrame], DataFrame]
"""Computes a frame once, under a name, so that it can be read several times."""


@dataclass(frozen=True)
class Settled:
    """Rows and codings that join on text, context and `variant`."""

    rows: DataFrame
    codings: DataFrame
    """With `by_visit`: whether the patient or other rows have changed the results."""
    tallies: DataFrame | None
    """One row: `unreadable` sexes and ages, and rows `alone` as their visit is over the limit."""


@dataclass(frozen=True)
class VisitCoder:
    """Settles rows that have the columns of `rrnorm_jobs.source.rows.row_columns`."""

    bundle: WorkerBundle
    keep: Keep
    tasks: int

    def with_flags(self, rows: DataFrame, codings: DataFrame) -> Settled:
        """Apply only each row's own `suspected` and `inpatient`."""
        readings = self._readings(rows, codings, with_marks=False)
        marked = _with_hashes(rows).join(readings.select("reading", "own"), "reading", "left_outer")
        settled = marked.withColumn("variant", F.coalesce("own", F.lit(_MODEL)))
        return Settled(settled.select(*_with_variant(rows)), _codings(codings, readings), None)

    def with_visits(self, rows: DataFrame, codings: DataFrame) -> Settled:
        """Apply the visit rules too. A row with a `fault` is in no visit."""
        readings, patients = self._readings(rows, codings, with_marks=True), self._patients(rows)
        marks = self.keep("marks", readings.select("reading", "own", "gives", "takes"))
        marked = (
            _with_hashes(rows)
            .join(marks, "reading", "left_outer")
            .join(patients.drop("rows"), "patient", "left_outer")
            .withColumn("visit", F.when(F.col("fault").isNull(), F.col("visit")))
        )
        visits = self.keep("visits", _notable_visits(marked))
        placed = _placed(marked, visits)
        groups = self.keep("groups", _groups(placed))
        outcomes = self._outcomes(groups, readings)
        changes = groups.join(outcomes, "combination").select("group", "reading", "changed")
        settled = placed.join(
            self.keep("changes", changes), ["group", "reading"], "left_outer"
        ).withColumns(
            {
                "variant": F.coalesce("changed", "own", F.lit(_MODEL)),
                "principal": F.when(~F.col("headless"), F.col("principal")),
            }
        )
        tallies = patients.agg(
            count_if(F.lit(True), F.col("rows") * F.col("unreadable"))
        ).crossJoin(visits.agg(count_if(F.col("size") > VISIT_LIMIT, F.col("size"))))
        return Settled(
            settled.select(*_with_variant(rows)),
            _codings(codings, readings, outcomes),
            tallies.toDF("unreadable", "alone"),
        )

    def _readings(self, rows: DataFrame, codings: DataFrame, with_marks: bool) -> DataFrame:
        """Each distinct text with its flags. `own` is its variant if the flags change it."""
        distinct = rows.where(F.col("fault").isNull()).select(*_READING).distinct()
        coded = join_with_nulls(distinct, codings, _TEXT, "inner").repartition(self.tasks)
        given = ("text", "coded", "suspected", "inpatient")
        read = coded.withColumn("coded", F.to_json("results")).withColumn(
            "read", reading_udf(self.bundle, with_marks)(*given)
        )
        readings = read.select(
            null_safe_hash(*map(F.col, _READING)).alias("reading"),
            *_TEXT,
            F.coalesce("read.restated", "coded").alias("coded"),
            _variant("read.restated", by_visit=False).alias("own"),
            "read.gives",
            "read.takes",
        )
        return self.keep("readings", readings)

    def _patients(self, rows: DataFrame) -> DataFrame:
        distinct = rows.groupBy(*_PATIENT).agg(F.count("*").alias("rows"))
        read = distinct.select(
            null_safe_hash(*map(F.col, _PATIENT)).alias("patient"),
            "rows",
            patient_udf(self.bundle)(*_PATIENT).alias("read"),
        )
        return self.keep("patients", read.select("patient", "rows", "read.*"))

    def _outcomes(self, groups: DataFrame, readings: DataFrame) -> DataFrame:
        """For each combination, the readings that it changes, with their new results."""
        members = (
            groups.dropDuplicates(["combination"])
            .select("combination", "facts", F.explode("readings").alias("reading"))
            .join(readings.select("reading", "text", "coded"), "reading")
            .repartition(self.tasks, "combination")
            .groupBy("combination")
            .agg(
                F.first("facts").alias("facts"),
                F.collect_list(F.struct("reading", "text", "coded")).alias("members"),
            )
        )
        given = ("members.text", "members.coded", "facts")
        settled = members.select(
            "combination", "members.reading", visit_udf(self.bundle)(*given).alias("visit")
        )
        outcomes = (
            settled.withColumn("settled", F.col("visit.settled"))
            .select("combination", F.inline(F.arrays_zip("reading", "settled")))
            .where(F.col("settled").isNotNull())
            .withColumn("changed", _variant("settled", by_visit=True))
        )
        return self.keep("outcomes", outcomes)


def _variant(results: str, by_visit: bool) -> Column:
    return F.when(F.col(results).isNotNull(), F.xxhash64(results, F.lit(by_visit)))


def _with_variant(rows: DataFrame) -> list[str]:
    return list(dict.fromkeys([*rows.columns, "variant"]))


def _with_hashes(rows: DataFrame) -> DataFrame:
    parts = {"reading": _READING, "patient": _PATIENT}
    return rows.withColumns({n: null_safe_hash(*map(F.col, own)) for n, own in parts.items()})


def _notable_visits(marked: DataFrame) -> DataFrame:
    """The visits with `active` rules, with no principal diagnosis, or with too many rows.

    Only aggregates are shuffled, so a placeholder that a million rows share costs no memory.
    """
    gives = F.bit_or("gives").bitwiseOR(F.bit_or("shows"))
    sexes, ages = F.min("known_sex") != F.max("known_sex"), F.max("days") - F.min("days")
    visits = (
        marked.where(F.col("visit").isNotNull())
        .groupBy("visit")
        .agg(
            F.count("*").alias("size"),
            gives.bitwiseAND(F.bit_or("takes")).alias("active"),
            F.coalesce(sexes | (ages > AGE_SPREAD), F.lit(False)).alias("strangers"),
            (~F.bool_or("principal")).alias("headless"),
        )
    )
    return visits.where((F.col("active") != 0) | F.col("headless") | (F.col("size") > VISIT_LIMIT))


def _placed(marked: DataFrame, visits: DataFrame) -> DataFrame:
    """Each row with the rules that are `active` for it, and if there are any, its `group`."""
    alone = F.col("visit").isNull() | F.coalesce(F.col("size") > VISIT_LIMIT, F.lit(False))
    own = F.col("gives").bitwiseOR(F.col("shows")).bitwiseAND(F.col("takes"))
    person = F.concat_ws(" ", "visit", F.coalesce("known_sex", F.lit("?")), F.col("days"))
    group = (
        F.when(alone, F.concat_ws(" ", F.lit("row"), "reading", "facts"))
        .when(F.col("strangers"), F.concat(F.lit("person "), person))
        .otherwise(F.concat(F.lit("visit "), "visit"))
    )
    return (
        marked.join(visits, "visit", "left_outer")
        .withColumn("active", F.when(alone, own).otherwise(F.col("active")))
        .withColumn("group", F.when(F.col("fault").isNull() & (F.col("active") != 0), group))
        .withColumn("headless", ~alone & F.coalesce("headless", F.lit(False)))
    )


def _groups(placed: DataFrame) -> DataFrame:
    """Each group's `combination`: the readings and facts that its active rules concern."""
    active = F.col("active")
    concerned = F.col("gives").bitwiseOR(F.col("takes")).bitwiseAND(active) != 0
    groups = (
        placed.where(F.col("group").isNotNull())
        .groupBy("group", "active")
        .agg(
            F.array_sort(F.collect_set(F.when(concerned, F.col("reading")))).alias("readings"),
            F.collect_set("facts").alias("facts"),
        )
    )
    facts = F.filter(
        F.flatten(F.transform("facts", lambda listed: F.from_json(listed, "array<string>"))),
        lambda fact: F.substring_index(fact, " ", 1).cast("bigint").bitwiseAND(active) != 0,
    )
    return groups.withColumn("facts", F.array_sort(F.array_distinct(facts))).select(
        "group", "readings", "facts", F.xxhash64("readings", "facts").alias("combination")
    )


def _codings(base: DataFrame, readings: DataFrame, outcomes: DataFrame | None = None) -> DataFrame:
    """The texts' own codings, and one more for each variant."""
    variants = readings.where(F.col("own").isNotNull()).select(
        *_TEXT, F.col("own").alias("variant"), "coded", F.lit(False).alias("by_visit")
    )
    if outcomes is not None:
        changed = outcomes.dropDuplicates(["reading", "changed"]).join(readings, "reading")
        variants = variants.union(changed.select(*_TEXT, "changed", "settled", F.lit(True)))
    variants = variants.dropDuplicates([*_TEXT, "variant"]).withColumn(
        "results", F.from_json("coded", RESULTS_TYPE)
    )
    own = base.withColumns({"variant": F.lit(_MODEL).cast("bigint"), "by_visit": F.lit(False)})
    others = join_with_nulls(variants, own.drop("results", "variant", "by_visit"), _TEXT, "inner")
    return own.unionByName(others.drop("coded"))

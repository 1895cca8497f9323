"""The visit stage on Spark. Only the rows that a rule may touch reach Python.

Python first marks each distinct text and each distinct patient with the rules that it can set off
and those that can change it. Spark finds the visits in which the two meet, and each distinct
combination of texts and facts is then settled once, by the library's own code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_core.coding.visit.grouping import AGE_SPREAD, VISIT_LIMIT
from rrnorm_core.coding.visit.marks import FACT_KINDS
from rrnorm_jobs.source.layout import RESULTS_TYPE
from rrnorm_jobs.spark.frames import count_if, join_with_nulls, null_safe_hash, together
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.visits import MARKS, member_line, patient_udf, reading_udf, visit_udf

_TEXT = ["text", "context"]
_READING = [*_TEXT, "suspected", "inpatient"]
_PATIENT = ["sex", "age", "department"]
_FACTS = [f"fact_{kind}" for kind in FACT_KINDS]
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
    changes: DataFrame
    """What the rows are joined to, each time that they are read."""
    tallies: DataFrame | None
    """One row: `unreadable` sexes and ages, and rows `alone` as their visit is over the limit."""


@dataclass(frozen=True)
class VisitCoder:
    """Settles rows that have the columns of `rrnorm_jobs.source.rows.row_columns`."""

    bundle: WorkerBundle
    keep: Keep
    tasks: int
    lookup: Callable[[DataFrame], DataFrame] = lambda texts: texts
    """Readies a frame with a row for each text to be joined, as by broadcasting it."""
    census: DataFrame | None = None
    """The rows' distinct texts, flags and faults, if they are known."""

    def with_flags(self, rows: DataFrame, codings: DataFrame) -> Settled:
        """Apply only each row's own `suspected` and `inpatient`."""
        readings = self._readings(rows, codings, with_marks=False)
        own = self.lookup(readings.select("reading", "own"))
        marked = _with_hashes(rows).join(own, "reading", "left_outer")
        settled = marked.withColumn("variant", F.coalesce("own", F.lit(_MODEL)))
        return Settled(settled.select(*_with_variant(rows)), _codings(codings, readings), own, None)

    def with_visits(self, rows: DataFrame, codings: DataFrame) -> Settled:
        """Apply the visit rules too. A row with a `fault` is in no visit."""
        readings, patients = together(
            lambda: self._readings(rows, codings, with_marks=True), lambda: self._patients(rows)
        )
        marks = self.lookup(readings.select("reading", "own", *MARKS))
        marked = (
            _with_hashes(rows)
            .join(marks, "reading", "left_outer")
            .join(patients.drop("rows"), "patient", "left_outer")
            .where(F.col("fault").isNull())
        )
        visits = self.keep("visits", _notable_visits(marked))
        touched = self.keep("touched", _touched(marked, visits))
        groups = self.keep("groups", _groups(touched))
        outcomes = self._outcomes(groups, readings)
        changes = self.keep("changes", _changes(touched, groups, outcomes))
        settled = (
            _with_hashes(rows)
            .join(changes, "seat", "left_outer")
            .withColumns(
                {
                    "variant": F.coalesce("changed", F.lit(_MODEL)),
                    "principal": F.when(~F.col("headless").eqNullSafe(True), F.col("principal")),
                }
            )
        )
        tallies = patients.agg(
            count_if(F.lit(True), F.col("rows") * F.col("unreadable"))
        ).crossJoin(visits.agg(count_if(F.col("size") > VISIT_LIMIT, F.col("size"))))
        return Settled(
            settled.select(*_with_variant(rows)),
            _codings(codings, readings, outcomes),
            changes,
            tallies.toDF("unreadable", "alone"),
        )

    def _readings(self, rows: DataFrame, codings: DataFrame, with_marks: bool) -> DataFrame:
        """Each distinct text with its flags. `own` is its variant if the flags change it."""
        rows = rows if self.census is None else self.census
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
            *(f"read.{name}" for name in MARKS),
        )
        return self.keep("readings", readings)

    def _patients(self, rows: DataFrame) -> DataFrame:
        distinct = rows.groupBy(*_PATIENT).agg(F.count("*").alias("rows"))
        read = distinct.select(
            null_safe_hash(*map(F.col, _PATIENT)).alias("patient"),
            "rows",
            patient_udf(self.bundle)(*_PATIENT).alias("read"),
        )
        flat = read.select("patient", "rows", "read.*")
        facts = {name: F.col("facts")[n] for n, name in enumerate(_FACTS)}
        profiled = flat.withColumns(facts).withColumn("profile", F.xxhash64(*_FACTS))
        return self.keep("patients", profiled.drop("facts"))

    def _outcomes(self, groups: DataFrame, readings: DataFrame) -> DataFrame:
        """For each combination, the readings that it changes, with their new results."""
        lines = readings.select("reading", member_line().alias("line"))
        # Combinations that begin alike go to one task, which then has their texts in its caches.
        first = F.get("readings", 0).alias("first")
        members = (
            groups.select("combination", first, "facts", F.explode("readings").alias("reading"))
            .distinct()
            .join(self.lookup(lines), "reading")
            .repartition(self.tasks, "first")
            .groupBy("first", "combination", "facts")
            .agg(F.collect_list(F.struct("reading", "line")).alias("members"))
        )
        visit = visit_udf(self.bundle)("members.line", "facts")
        outcomes = (
            members.select("combination", "members.reading", visit.alias("settled"))
            .select("combination", F.inline(F.arrays_zip("reading", "settled")))
            .where(F.col("settled") != "")
            .withColumn("changed", _variant("settled", by_visit=True))
        )
        return self.keep("outcomes", outcomes)


def _variant(results: str, by_visit: bool) -> Column:
    return F.when(F.col(results).isNotNull(), F.xxhash64(results, F.lit(by_visit)))


def _with_variant(rows: DataFrame) -> list[str]:
    return list(dict.fromkeys([*rows.columns, "variant"]))


def _with_hashes(rows: DataFrame) -> DataFrame:
    """Rows with one `seat` are alike in visit, `reading` and `patient`, and so in their results."""
    parts = {"reading": _READING, "patient": _PATIENT}
    hashed = rows.withColumns({n: null_safe_hash(*map(F.col, own)) for n, own in parts.items()})
    return hashed.withColumn("seat", F.xxhash64("visit", *parts))


def _notable_visits(marked: DataFrame) -> DataFrame:
    """The visits whose rows bear on each other, with no principal diagnosis, or with too many rows.

    `links` and `pairs` are the circumstances and the combinations that join rows. A visit is
    `mixed` if its rows tell different facts. Only aggregates are shuffled, so a placeholder that a
    million rows share costs no memory.
    """
    takes, mixed = F.col("takes"), F.min("profile") != F.max("profile")
    # As where the library divides a visit into parts.
    gives = (
        F.col("gives")
        .bitwiseAND(F.bitwise_not("barred"))
        .bitwiseOR(takes.bitwiseAND(F.col("sure")))
    )
    pooled = F.bit_or("gives").bitwiseOR(F.bit_or("shows")).bitwiseAND(F.bit_or(takes))
    sexes, ages = F.min("known_sex") != F.max("known_sex"), F.max("days") - F.min("days")
    visits = (
        marked.where(F.col("visit").isNotNull())
        .groupBy("visit")
        .agg(
            F.count("*").alias("size"),
            mixed.alias("mixed"),
            F.when(mixed, pooled).otherwise(_between_rows(gives, takes)).alias("links"),
            _between_rows(F.col("partners"), F.col("hosts")).alias("pairs"),
            F.coalesce(sexes | (ages > AGE_SPREAD), F.lit(False)).alias("strangers"),
            (~F.bool_or("principal")).alias("headless"),
        )
    )
    joined = (F.col("links") != 0) | (F.col("pairs") != 0)
    return visits.where(joined | F.col("headless") | (F.col("size") > VISIT_LIMIT))


def _between_rows(gives: Column, takes: Column) -> Column:
    """An aggregate: at least the rules that one row gives and another row takes."""
    both = gives.bitwiseAND(takes)
    only_given, only_taken = (F.bit_or(own.bitwiseXOR(both)) for own in (gives, takes))
    twice = F.when(F.count_if(both != 0) > 1, F.bit_or(both)).otherwise(0)
    given, taken = only_given.bitwiseAND(F.bit_or(takes)), only_taken.bitwiseAND(F.bit_or(gives))
    return given.bitwiseOR(taken).bitwiseOR(twice)


def _touched(marked: DataFrame, visits: DataFrame) -> DataFrame:
    """The rows that may change, with the `group` of those that a rule may touch.

    A row that only its patient bears on is a group by itself, the same in every visit. In a `mixed`
    visit every row is in the group, if only to tell its facts.
    """
    alone = F.col("visit").isNull() | F.coalesce(F.col("size") > VISIT_LIMIT, F.lit(False))
    linked = ~alone & (_any("links", "gives", "takes") | _any("pairs", "partners", "hosts"))
    pooled = ~alone & F.coalesce("mixed", F.lit(False))
    single = ~pooled & _any("shows", "takes")
    person = F.when(F.col("strangers"), null_safe_hash(F.col("known_sex"), F.col("days")))
    group = F.when(linked | pooled, F.xxhash64("visit", person)).when(
        single, F.xxhash64("reading", "profile")
    )
    placed = marked.join(visits, "visit", "left_outer").select(
        *("seat", "reading", "own", "gives", "takes", "shows", *_FACTS),
        group.alias("group"),
        (linked | single).alias("member"),
        (~alone & F.coalesce("headless", F.lit(False))).alias("headless"),
    )
    return placed.where(F.coalesce("group", "own").isNotNull() | F.col("headless"))


def _any(rules: str, *marks: str) -> Column:
    """Whether one of the marks has one of the rules."""
    own = reduce(lambda a, b: a.bitwiseOR(b), map(F.col, marks))
    return F.coalesce(own.bitwiseAND(F.col(rules)) != 0, F.lit(False))


def _groups(touched: DataFrame) -> DataFrame:
    """Each group's `combination`: its members' readings, and the facts that bear on them."""
    reading, gives, takes = (
        F.when(F.col("member"), F.col(n)) for n in ("reading", "gives", "takes")
    )
    active = F.bit_or(gives).bitwiseOR(F.bit_or("shows")).bitwiseAND(F.bit_or(takes))
    groups = (
        touched.where(F.col("group").isNotNull())
        .groupBy("group")
        .agg(
            F.sort_array(F.collect_set(reading)).alias("readings"),
            F.array(*(F.bit_or(name).bitwiseAND(active) for name in _FACTS)).alias("facts"),
        )
    )
    return groups.withColumn("combination", F.xxhash64("readings", "facts"))


def _changes(touched: DataFrame, groups: DataFrame, outcomes: DataFrame) -> DataFrame:
    """Each `seat` whose variant has `changed`, or whose visit is `headless`."""
    changed = groups.join(outcomes.select("combination", "reading", "changed"), "combination")
    return (
        touched.join(changed.select("group", "reading", "changed"), ["group", "reading"], "left")
        .select("seat", F.coalesce("changed", "own").alias("changed"), "headless")
        .where(F.col("changed").isNotNull() | F.col("headless"))
        .distinct()
    )


def _codings(base: DataFrame, readings: DataFrame, outcomes: DataFrame | None = None) -> DataFrame:
    """The texts' own codings, and one more for each variant."""
    variants = readings.where(F.col("own").isNotNull()).select(
        *_TEXT, F.col("own").alias("variant"), "coded", F.lit(False).alias("by_visit")
    )
    if outcomes is not None:
        changed = outcomes.join(readings.select("reading", *_TEXT), "reading")
        variants = variants.union(changed.select(*_TEXT, "changed", "settled", F.lit(True)))
    variants = variants.dropDuplicates([*_TEXT, "variant"]).withColumn(
        "results", F.from_json("coded", RESULTS_TYPE)
    )
    own = base.withColumns({"variant": F.lit(_MODEL).cast("bigint"), "by_visit": F.lit(False)})
    others = join_with_nulls(variants, own.drop("results", "variant", "by_visit"), _TEXT, "inner")
    return own.unionByName(others.drop("coded"))

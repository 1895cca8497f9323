"""Bringing `diagnoses` and `rejects` into line with the staged source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.errors import ShrunkError
from rrnorm_jobs.source.layout import AGE_AT_ADMISSION, read_diagnoses
from rrnorm_jobs.source.reading import UNDECODABLE_TEXT, Source, visit_column
from rrnorm_jobs.source.scope import IN_SCOPE
from rrnorm_jobs.spark.frames import count_if, quoted, resolves, row_count
from rrnorm_jobs.stages import changes
from rrnorm_jobs.stages.census import Counted
from rrnorm_jobs.stages.intake import Intake
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run

_SOURCE = "rrnorm.source"
_RANGES = "parquet.column.statistics.enabled"
_EMPTY = "rrnorm.empty"
"""A property of `rejects` that saves reading it."""
_MERGED_ROWS = 100_000
"""A larger table that keeps none of its rows is overwritten, which is far quicker than a MERGE."""


@dataclass(frozen=True)
class Plan:
    """What a run will publish."""

    diagnoses: DataFrame | None
    """The whole table, or else the differences; None if there are none."""
    duplicates: DataFrame | None
    """Rows rejected for their key, if there are any."""
    only_adds: bool = False
    """Whether every published row stays as it is."""
    key_ranges: Sequence[str] = ()
    """SQL conditions on numeric keys that all the differences meet."""
    written: int = 0
    deleted: int = 0
    finds_copies: bool = False
    """Whether the table holds a row twice."""
    kept: DataFrame | None = None
    """Published rows that stay as they are, because their text is now undecodable."""
    overwrites: bool = False
    """Whether the whole table's rows are replaced, and its settings kept."""


class Publisher:
    """Changes `diagnoses` in one commit: a MERGE, or a plain write if no row can stay."""

    def __init__(self, output: Output, source: Source, config: JobConfig, run: Run) -> None:
        self._output = output
        self._source = source
        self._layout = source.layout
        self._config = config
        self._run = run
        self._merges = False
        self._keys_are_unique = False

    def check(self, adopt_source: bool) -> None:
        """Refuse an output that this run must not change."""
        if not self._output.has("diagnoses"):
            return
        recorded = self._output.properties["diagnoses"].get(_SOURCE)
        if recorded != self._source.identity and not adopt_source:
            raise RrnormError(
                f"This output belongs to another source, {recorded}. Give each source its own "
                "output. If it is the same source under a new name, run once with --adopt-source."
            )
        fits = self._layout.fits(self._output.read("diagnoses"))
        self._merges = fits and recorded == self._source.identity
        if self._run.scope and not self._merges:
            raise RrnormError(
                "The source or its columns have changed since the last run, so the whole table "
                "must be written again. Run once without --scope."
            )

    def published(self, staged: DataFrame) -> DataFrame:
        """The rows of `diagnoses` in the run's scope."""
        return self._marked("diagnoses", staged).where(IN_SCOPE)

    def add_columns(self) -> None:
        """Give an earlier release's table the result fields that it lacks."""
        if self._merges:
            self._output.add_columns("diagnoses", self._layout.schema)

    def former_visits(self, staged: DataFrame) -> DataFrame:
        """The visits of the published rows that are in the scope, or have just come into it."""
        if not self._merges:
            return staged.select("visit")
        visit, layout = visit_column(self._config.source).alias("visit"), self._layout
        table = self._marked("diagnoses", staged).select(*layout.inner_columns(), visit, IN_SCOPE)
        arrived = table.join(staged, layout.keys, "left_semi")
        return table.where(IN_SCOPE).select("visit").union(arrived.select("visit"))

    def _marked(self, table: str, staged: DataFrame) -> DataFrame:
        return self._source.scope.marked(self._output.read(table), staged)

    def plan(self, intake: Intake, codings: DataFrame, allow_shrink: bool) -> Plan:
        """Work out the changes."""
        staged, self._keys_are_unique = intake.rows, intake.keys_are_unique
        rows = staged.where(F.col("fault").isNull())
        kept = self._kept(staged, rows)
        if self._merges and (plan := self._plan_merge(staged, rows, codings, kept)):
            return replace(plan, kept=kept)
        if self._run.scope and self._merges:
            raise RrnormError("The output holds some rows twice. Run once without --scope.")
        self._merges = False
        if kept is not None and not allow_shrink:
            raise ShrunkError(
                "Stopped before deleting anything: the whole table must be written again, and the "
                "texts of some coded rows are now undecodable. Mend them, or drop their codes with "
                "--allow-shrink (in Python, allow_shrink=True)."
            )
        return self._plan_rows(rows, codings, None)

    def _kept(self, staged: DataFrame, rows: DataFrame) -> DataFrame | None:
        """The published rows, if any, for whose keys the source has only undecodable texts."""
        if not (self._run.rows_rejected and self._output.has("diagnoses")):
            return None
        layout, table = self._layout, read_diagnoses(self._output)
        damaged = staged.where(F.col("fault") == UNDECODABLE_TEXT).select(*layout.keys)
        names = [layout.names[key] for key in layout.keys]
        wanted = {(name, layout.types[key]) for key, name in zip(layout.keys, names, strict=True)}
        if not wanted <= set(table.dtypes) or damaged.isEmpty():
            return None
        keys = damaged.join(rows, layout.keys, "left_anti")
        same = [F.col(quoted(name)) == F.col(k) for name, k in zip(names, layout.keys, strict=True)]
        kept = self._output.stage("kept", table.join(keys, same, "left_semi"))
        return None if kept.isEmpty() else kept

    def _plan_merge(
        self, staged: DataFrame, rows: DataFrame, codings: DataFrame, kept: DataFrame | None
    ) -> Plan | None:
        """None if the table holds a row twice, which no MERGE can mend."""
        layout, run, stage = self._layout, self._run, self._output.stage
        bucket = changes.bucket(rows, layout, run)
        columns = [*layout.inner_columns(), F.col("result_index"), F.col("fingerprint")]
        table = self._marked("diagnoses", staged).select(
            *columns, F.col(IN_SCOPE).alias("in_scope")
        )
        if kept is not None:
            table = table.join(kept.select(*layout.inner_columns()), layout.keys, "left_anti")
        fingerprinted = changes.with_fingerprints(rows, codings, layout)
        buckets = stage(
            "buckets", changes.changed_buckets(fingerprinted, table.where("in_scope"), bucket)
        )
        if not (count := row_count(buckets)):
            return Plan(None, None, only_adds=True)
        if (
            kept is None
            and self._may_overwrite(count)
            and changes.share_no_row(fingerprinted, table)
        ):
            whole = self._plan_rows(rows, codings, None)
            return replace(whole, overwrites=True, deleted=row_count(table))
        changed = bucket == F.col("bucket")
        rows = stage("rows", rows.join(buckets, changed, "left_semi"))
        table = table.join(buckets, changed, "left_semi")
        old = table.where("in_scope")
        if run.scope:
            # A row whose carried column moved it into the scope must be updated, not added twice.
            moved = table.where("NOT in_scope").join(rows, layout.keys, "left_semi")
            old = old.unionByName(moved)
        plan = self._plan_rows(rows, codings, old)
        return None if plan.finds_copies else plan

    def _may_overwrite(self, changed_buckets: int) -> bool:
        """Not if the table has a change feed, whose readers expect updates."""
        run, properties = self._run, self._output.properties["diagnoses"]
        has_feed = properties.get("delta.enableChangeDataFeed", "").lower() == "true"
        are_most = 2 * changed_buckets * changes.ROWS_PER_BUCKET > run.rows_read
        return are_most and run.rows_read > _MERGED_ROWS and not (run.scope or has_feed)

    def _plan_rows(self, rows: DataFrame, codings: DataFrame, old: DataFrame | None) -> Plan:
        layout, run, stage = self._layout, self._run, self._output.stage
        repeated = None
        if not self._keys_are_unique:
            repeated = stage("repeated", changes.repeated_keys(rows, layout))
        rows = changes.with_fingerprints(rows, codings, layout)
        duplicates = None
        if repeated is not None and not repeated.isEmpty():
            judged = changes.with_duplicate_faults(
                rows.join(repeated, layout.keys, "left_semi"), layout
            )
            judged = stage("duplicates", judged)
            rows = rows.join(repeated, layout.keys, "left_anti").unionByName(
                judged.where(F.col("fault").isNull())
            )
            duplicates = judged.where(F.col("fault").isNotNull())
        rows = rows.withColumn(AGE_AT_ADMISSION, F.col("age"))
        wanted = changes.results_of(rows, run).select(*layout.types)
        if old is None:
            return Plan(wanted, duplicates)
        differences = stage("differences", changes.differences(wanted, old, layout))
        [(written, deleted, replaced, copies, *ends)] = differences.agg(
            F.count("fingerprint"),
            count_if(F.col("fingerprint").isNull()),
            F.count("copies"),
            F.max("copies"),
            *layout.key_ranges(),
        ).collect()
        ranges = [
            f"t.{quoted(layout.names[key])} BETWEEN {floor(low)} AND {ceil(high)}"
            for key, (low, high) in zip(layout.numeric_keys, ends, strict=True)
            if low is not None
        ]
        return Plan(
            differences if written + deleted else None,
            duplicates,
            not replaced,
            ranges,
            written,
            deleted,
            (copies or 0) > 1,
        )

    def publish(self, staged: DataFrame, plan: Plan, confirm_lease: Callable[[], None]) -> None:
        """Write the rejects and then the diagnoses."""
        confirm_lease()
        self._write_rejects(staged, plan)
        if self._run.rows_rejected:  # Those may have taken long.
            confirm_lease()
        if plan.diagnoses is None:
            return
        if self._merges and not plan.overwrites:
            self._merge(plan.diagnoses, plan)
            return
        table = self._layout.with_users_names(plan.diagnoses)
        if plan.overwrites:
            self._output.overwrite("diagnoses", table)
        else:
            self._output.replace("diagnoses", table, self._properties())

    def _properties(self) -> dict[str, str]:
        names = self._layout.names
        unique = ["fingerprint", *(names[key] for key in self._layout.numeric_keys[-1:])]
        return {
            _SOURCE: self._source.identity,
            "delta.dataSkippingNumIndexedCols": str(len(self._layout.keys)),
            # Every file has codes from A to Z, so their ranges would cost time and skip none.
            _RANGES: "false",
            **{f"{_RANGES}#{name}": "true" for name in names.values()},
            "parquet.size.statistics.enabled": "false",
            **{f"parquet.enable.dictionary#{name}": "false" for name in unique},
        }

    def _merge(self, differences: DataFrame, plan: Plan) -> None:
        layout, scope = self._layout, self._run.scope
        columns = {name: quoted(layout.names.get(name, name)) for name in layout.types}
        values = {public: f"s.{quoted(name)}" for name, public in columns.items()}
        on = [f"t.{columns[name]} = s.{name}" for name in [*layout.keys, "result_index"]]
        on += plan.key_ranges  # let Delta skip the files of older rows
        keys = self._output.read("diagnoses").select(*(columns[key] for key in layout.keys))
        if scope and self._source.scope.is_exact and resolves(keys, scope):
            on.append(f"({scope}\n)")  # lets Delta skip the files of other scopes
        updates = f"""WHEN MATCHED AND s.fingerprint IS NULL THEN DELETE
            WHEN MATCHED THEN UPDATE SET {", ".join(f"{c} = {v}" for c, v in values.items())}"""
        # Delta makes one pass, and not two, for a MERGE that only inserts.
        self._output.merge(
            "diagnoses",
            differences,
            f"""ON {" AND ".join(on)} {"" if plan.only_adds else updates}
            WHEN NOT MATCHED AND s.fingerprint IS NOT NULL
            THEN INSERT ({", ".join(values)}) VALUES ({", ".join(values.values())})""",
        )

    def _write_rejects(self, staged: DataFrame, plan: Plan) -> None:
        """Make `rejects` hold the rows that are rejected now."""
        output, run = self._output, self._run
        keeps_old = self._merges and output.has("rejects")
        if keeps_old and not run.rows_rejected and self._has_no_rejects():
            return
        faulty = staged.where(F.col("fault").isNotNull())
        if plan.duplicates is not None:
            faulty = faulty.unionByName(plan.duplicates.select(*staged.columns))
            faulty = faulty.where("NOT companion")
        reason, run_id = F.col("fault").alias("reason"), F.lit(run.run_id).alias("run_id")
        # Replacing turns invalid bytes, which other readers of Delta refuse, into U+FFFD too.
        faulty = faulty.withColumn("text", F.regexp_replace("text", "\ufffd", "\ufffd"))
        rejects = self._layout.with_users_names(
            faulty.select(*self._layout.names, "text", reason, run_id)
        )
        properties = {_EMPTY: "unknown"}
        if keeps_old and run.scope:
            others = self._marked("rejects", staged).where(~F.col(IN_SCOPE))
            rejects = rejects.unionByName(others.drop(IN_SCOPE))
        elif not run.rows_rejected:
            rejects, properties = rejects.limit(0), {_EMPTY: "true"}
        output.replace("rejects", rejects, properties)

    def _has_no_rejects(self) -> bool:
        is_marked = self._output.properties["rejects"].get(_EMPTY) == "true"
        return is_marked or self._output.read("rejects").isEmpty()

    def record(self, plan: Plan, counted: Counted) -> None:
        """Note in the run what the table now holds."""
        run = self._run
        run.status_counts = dict(counted.totals)
        run.rows_coded = run.rows_read - run.rows_rejected
        is_merged = self._merges and not plan.overwrites
        run.results_written = plan.written if is_merged else counted.totals.total()
        run.results_deleted = plan.deleted

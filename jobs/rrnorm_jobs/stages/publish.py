"""Bringing `diagnoses` and `rejects` into line with the staged source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.source.reading import Source, resolves
from rrnorm_jobs.spark.frames import count_if, quoted
from rrnorm_jobs.stages import changes
from rrnorm_jobs.stages.census import Counted
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run

_SOURCE = "rrnorm.source"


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


class Publisher:
    """Changes `diagnoses` in one commit: a MERGE, or a plain write if the table is to be new."""

    def __init__(self, output: Output, source: Source, config: JobConfig, run: Run) -> None:
        self._output = output
        self._source = source
        self._layout = source.layout
        self._config = config
        self._run = run
        self._in_scope = F.coalesce(F.expr(run.scope or "true"), F.lit(False))
        self._merges = False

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

    def published(self) -> DataFrame:
        """The rows of `diagnoses` in the run's scope."""
        return self._output.read("diagnoses").where(self._in_scope)

    def plan(self, staged: DataFrame, codings: DataFrame) -> Plan:
        """Work out the changes."""
        layout, run, stage = self._layout, self._run, self._output.stage
        rows = staged.where(F.col("fault").isNull())
        if not self._merges:
            return self._plan_rows(rows, codings, None)
        bucket = changes.bucket(rows, layout, run)
        columns = [*layout.inner_columns(), F.col("result_index"), F.col("fingerprint")]
        table = self._output.read("diagnoses").select(*columns, self._in_scope.alias("in_scope"))
        fingerprinted = changes.with_fingerprints(rows, codings, layout, self._config)
        buckets = stage(
            "buckets", changes.changed_buckets(fingerprinted, table.where("in_scope"), bucket)
        )
        if buckets.isEmpty():
            return Plan(None, None, only_adds=True)
        changed = bucket == F.col("bucket")
        rows = stage("rows", rows.join(buckets, changed, "left_semi"))
        table = table.join(buckets, changed, "left_semi")
        old = table.where("in_scope")
        if run.scope:
            # A row whose carried column moved it into the scope must be updated, not added twice.
            moved = table.where("NOT in_scope").join(rows, layout.keys, "left_semi")
            old = old.unionByName(moved)
        return self._plan_rows(rows, codings, old)

    def _plan_rows(self, rows: DataFrame, codings: DataFrame, old: DataFrame | None) -> Plan:
        layout, run, stage = self._layout, self._run, self._output.stage
        repeated = stage("repeated", changes.repeated_keys(rows, layout))
        rows = changes.with_fingerprints(rows, codings, layout, self._config)
        duplicates = None
        if not repeated.isEmpty():
            judged = changes.with_duplicate_faults(
                rows.join(repeated, layout.keys, "left_semi"), layout
            )
            judged = stage("duplicates", judged)
            rows = rows.join(repeated, layout.keys, "left_anti").unionByName(
                judged.where(F.col("fault").isNull())
            )
            duplicates = judged.where(F.col("fault").isNotNull())
            run.rows_rejected += duplicates.count()
        wanted = changes.diagnoses_of(rows, layout, self._config, run)
        if old is None:
            return Plan(wanted, duplicates)
        differences = stage("differences", changes.differences(wanted, old, layout))
        [(written, deleted, replaced, *ends)] = differences.agg(
            F.count("fingerprint"),
            count_if(F.col("fingerprint").isNull()),
            F.count("old_fingerprint"),
            *layout.key_ranges(),
        ).collect()
        ranges = [
            f"t.{quoted(layout.names[key])} BETWEEN {low} AND {high}"
            for key, (low, high) in zip(layout.numeric_keys, ends, strict=True)
        ]
        return Plan(
            differences if written + deleted else None,
            duplicates,
            not replaced,
            ranges,
            written,
            deleted,
        )

    def publish(self, staged: DataFrame, plan: Plan, confirm_lease: Callable[[], None]) -> None:
        """Write the rejects and then the diagnoses."""
        confirm_lease()
        if self._write_rejects(staged, plan):
            confirm_lease()
        if plan.diagnoses is not None and self._merges:
            self._merge(plan.diagnoses, plan.key_ranges)
        elif plan.diagnoses is not None:
            properties = {
                _SOURCE: self._source.identity,
                "delta.dataSkippingNumIndexedCols": str(len(self._layout.keys)),
            }
            table = self._layout.with_users_names(plan.diagnoses)
            self._output.replace("diagnoses", table, properties)

    def _merge(self, differences: DataFrame, key_ranges: Sequence[str]) -> None:
        layout, scope = self._layout, self._run.scope
        columns = {name: quoted(layout.names.get(name, name)) for name in layout.types}
        values = {public: f"s.{quoted(name)}" for name, public in columns.items()}
        on = [f"t.{columns[name]} = s.{name}" for name in [*layout.keys, "result_index"]]
        on += key_ranges  # let Delta skip the files of older rows
        keys = self._output.read("diagnoses").select(*(columns[key] for key in layout.keys))
        if scope and resolves(keys, scope):
            on.append(f"({scope}\n)")  # lets Delta skip the files of other scopes
        self._output.merge(
            "diagnoses",
            differences,
            f"""ON {" AND ".join(on)}
            WHEN MATCHED AND s.fingerprint IS NULL THEN DELETE
            WHEN MATCHED THEN UPDATE SET {", ".join(f"{c} = {v}" for c, v in values.items())}
            WHEN NOT MATCHED AND s.fingerprint IS NOT NULL
            THEN INSERT ({", ".join(values)}) VALUES ({", ".join(values.values())})""",
        )

    def _write_rejects(self, staged: DataFrame, plan: Plan) -> bool:
        """Make `rejects` hold the rows that are rejected now. Returns whether it was written."""
        output, run = self._output, self._run
        keeps_old = self._merges and output.has("rejects")
        if keeps_old and not run.rows_rejected and output.read("rejects").isEmpty():
            return False
        faulty = staged.where(F.col("fault").isNotNull())
        if plan.duplicates is not None:
            faulty = faulty.unionByName(plan.duplicates.select(*staged.columns))
        reason, run_id = F.col("fault").alias("reason"), F.lit(run.run_id).alias("run_id")
        rejects = self._layout.with_users_names(
            faulty.select(*self._layout.names, "text", reason, run_id)
        )
        if keeps_old and run.scope:
            rejects = rejects.unionByName(output.read("rejects").where(~self._in_scope))
        output.replace("rejects", rejects)
        return True

    def record(self, plan: Plan, counted: Counted) -> None:
        """Note in the run what the table now holds."""
        run = self._run
        run.status_counts = dict(counted.totals)
        run.rows_coded = run.rows_read - run.rows_rejected
        run.results_written = plan.written if self._merges else counted.totals.total()
        run.results_deleted = plan.deleted

"""The source's rows as a run has read them: staged once, counted, and usable or faulty."""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_jobs.source.reading import UNDECODABLE_TEXT, Source
from rrnorm_jobs.spark.frames import count_if, join_with_nulls
from rrnorm_jobs.spark.session import query_errors_unlogged, settings_applied
from rrnorm_jobs.stages import guard
from rrnorm_jobs.stages.census import take_census
from rrnorm_jobs.stages.codings import TEXT_KEY
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run


@dataclass(frozen=True)
class Intake:
    """The staged rows and their census, both with a `fault` or null."""

    rows: DataFrame
    census: DataFrame
    keys_are_unique: bool = False
    """Whether the usable rows are already known to share no key."""

    @classmethod
    def of(
        cls, source: Source, output: Output, run: Run, visits_of: Callable[[DataFrame], DataFrame]
    ) -> "Intake":
        """Read the source, and note its counts in the run.

        A scope takes in the other rows of its visits, as each one's `companion`. `visits_of` gives
        the visits that the scope's rows were in when they were published.
        """
        with settings_applied(output.spark, source.settings), query_errors_unlogged():
            rows = output.stage("source", source.rows.drop(*source.constants))
            rows = rows.withColumns(dict(source.constants))
            if source.all_rows is not None:
                visits = rows.select("visit").union(visits_of(rows))
                companions = (
                    source.all_rows.where(F.col("fault").isNull())
                    .join(visits, "visit", "left_semi")
                    .join(rows, source.layout.keys, "left_anti")
                    .withColumn("companion", F.lit(True))
                )
                rows = rows.unionByName(output.stage("companions", companions))
        census = output.stage("census", take_census(rows, source.layout.group))
        return cls(rows, census)._counted(run)

    def without_undecodable(self, codings: DataFrame, run: Run) -> "Intake":
        """With a fault on the rows whose texts proved, when coded, to be in a wrong encoding."""
        texts = codings.where("undecodable").select(*TEXT_KEY, F.lit(UNDECODABLE_TEXT).alias("new"))
        rows, census = (
            join_with_nulls(frame, texts, TEXT_KEY, "left_outer")
            .withColumn("fault", F.coalesce("fault", "new"))
            .drop("new")
            for frame in (self.rows, self.census)
        )
        return Intake(rows, census)._counted(run)

    @property
    def usable(self) -> DataFrame:
        """The census of the rows that can be coded."""
        return self.census.where(F.col("fault").isNull())

    @property
    def undecodable(self) -> DataFrame:
        """The census of the rows that cannot, yet keep their published codes."""
        return self.census.where(F.col("fault") == UNDECODABLE_TEXT)

    def _counted(self, run: Run) -> "Intake":
        [(run.kinds_of_row, run.rows_read, run.rows_rejected)] = self.census.agg(
            F.count("*"),
            count_if(F.lit(True), F.col("rows")),
            count_if(F.col("fault").isNotNull(), F.col("rows")),
        ).collect()
        if run.rows_rejected:
            guard.check_encoding(self.census)
        return self

"""One run's stages: read, decompose, normalize, judge, settle visits, compare, publish."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.coding.principal import read_not_principal
from rrnorm_core.review.ledger import Ledger
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.errors import FallbackError
from rrnorm_jobs.failures import stage_failure, without_data
from rrnorm_jobs.report.findings import Findings
from rrnorm_jobs.report.page import report_folder, write_report
from rrnorm_jobs.report.quality import Workload
from rrnorm_jobs.review.store import driver_normalizer, read_ledger
from rrnorm_jobs.source.reading import open_source
from rrnorm_jobs.spark.frames import row_count, together
from rrnorm_jobs.spark.tuning import small_queries
from rrnorm_jobs.stages import guard
from rrnorm_jobs.stages.answers import with_components
from rrnorm_jobs.stages.census import Counted, take_census, without
from rrnorm_jobs.stages.codings import (
    RESULTS_KEY,
    TEXT_KEY,
    as_codings,
    broadcast_if_few,
    code_texts,
)
from rrnorm_jobs.stages.decisions import with_row_decisions
from rrnorm_jobs.stages.intake import Intake
from rrnorm_jobs.stages.judging import exam_keys, judged
from rrnorm_jobs.stages.publish import Plan, Publisher
from rrnorm_jobs.stages.settling import settle
from rrnorm_jobs.tables.lease import Lease
from rrnorm_jobs.tables.output import TABLES, Output
from rrnorm_jobs.tables.purge import purge_texts
from rrnorm_jobs.tables.runs import Run

log = logging.getLogger(__name__)

_FEW_ROWS, _FEW_TEXTS, _FEW_BYTES = 20_000, 100_000, 4 << 20
"""Up to these, the rows and the tables that they meet are quicker done as small queries."""


@dataclass(frozen=True)
class Choices:
    """What `rrnorm_jobs.run` was allowed or asked to do."""

    allow_shrink: bool
    adopt_source: bool
    purge: bool


class Job:
    """One run. Making it checks the source and the output, and writes nothing."""

    def __init__(self, spark: SparkSession, config: JobConfig, run: Run, choices: Choices) -> None:
        self._config = config
        self._run = run
        self._choices = choices
        self._not_principal: frozenset[str] = frozenset()
        if listed := config.source.not_principal:
            coder = driver_normalizer(config).coder
            self._not_principal = read_not_principal(listed.expanduser(), coder)
        self._output = Output(spark, config.output)
        self._source, _ = together(
            lambda: open_source(spark, config.source, run.scope, config.suspected),
            lambda: self._output.inspect(*TABLES),
        )
        self._publisher = Publisher(self._output, self._source, config, run)
        self._publisher.check(choices.adopt_source)
        self._lease = Lease(self._output, run)
        self._beside = ThreadPoolExecutor(1, "rrnorm report")
        self._report_folder = report_folder(config)
        self._is_first = not self._output.has("runs")

    def execute(self) -> None:
        """Run the stages under the lease, and record the outcome."""
        run = self._run
        if self._report_folder:  # Python is idle while Java loads its classes.
            self._beside.submit(driver_normalizer, self._config)
        with small_queries(self._output.spark):
            self._lease.take()
        try:
            findings = self._stages()
        except BaseException as error:
            # A successor clears the staged files, which is then the real cause of the failure.
            ousted = self._lease.loss()
            told = ousted or stage_failure(self._config, run, error)
            run.status, run.exit_code, run.message = "failed", told.exit_code, str(told)
            try:
                self._finish(None)
            except Exception as later:
                log.warning("Could not record the failure: %s", without_data(later))
            if ousted:
                raise ousted from None
            raise
        run.status, run.exit_code = "succeeded", 0
        # One night's new texts are few beside the stored ones, yet an outage must be heard of.
        failed = max(run.fallbacks, sum(run.judge_failures.values()))
        outage = "outage" in run.fallback_reasons | run.judge_failures
        share = 1 if outage else min(failed / (run.distinct_texts or 1), 1)
        if self._config.llm and share > self._config.llm.max_fallback_share:
            run.exit_code = FallbackError.exit_code
            run.message = f"Published, but past llm.max_fallback_share.\n{run.summary()}"
        self._finish(findings)
        if run.exit_code:
            raise FallbackError(run.message)

    def _finish(self, findings: Future[Findings] | None) -> None:
        """The outcome is recorded first, so that a kill during the report cannot belie it."""
        output, run = self._output, self._run
        try:
            with small_queries(output.spark):
                self._lease.release()
            if findings and self._report_folder:
                run.report = write_report(output, self._config, run, findings, self._report_folder)
        finally:
            self._beside.shutdown()
            output.clear_staging()

    def _stages(self) -> Future[Findings] | None:
        """Returns what the report will say."""
        output, config, run = self._output, self._config, self._run
        layout = self._source.layout
        with run.stage("read"):
            intake = self._read()
            few_texts = run.kinds_of_row <= _FEW_TEXTS and self._is_small("results")
            few_rows = run.rows_read <= _FEW_ROWS and self._is_small("diagnoses")
        with small_queries(output.spark, few_texts):
            ledger, codings, in_use = self._code(intake)
        with small_queries(output.spark, few_texts and few_rows):
            with run.stage("normalize"):
                intake, codings = self._recount(intake, codings, ledger)
            if config.source.reads_rows:
                with run.stage("visit"):
                    intake, codings = settle(
                        output, config, layout, run, intake, codings, self._not_principal
                    )
            with run.stage("compare"):
                plan, census = self._compare(intake, codings)
            with run.stage("publish"):
                findings = self._publish(intake, codings, ledger, plan, census)
            if self._choices.purge:
                with run.stage("purge"):
                    self._beside.shutdown()
                    self._lease.confirm()
                    purge_texts(output, layout, intake.rows, in_use, exam_keys(output, config))
        return findings

    def _is_small(self, table: str) -> bool:
        with small_queries(self._output.spark):
            return self._output.size(table) <= _FEW_BYTES

    def _read(self) -> Intake:
        output, publisher = self._output, self._publisher
        with small_queries(output.spark):
            if not self._is_first:
                # The previous holder may have published between the first look and the lease.
                output.inspect(*TABLES)
                publisher.check(self._choices.adopt_source)
                output.clear_staging(of_all_runs=True)
            publisher.add_columns()
        intake = Intake.of(self._source, output, self._run, publisher.former_visits)
        if self._config.llm:  # A wrong extract's texts must not be sent and paid for.
            self._check_size(intake, intake.usable)
        return intake

    def _code(self, intake: Intake) -> tuple[Ledger, DataFrame, DataFrame]:
        """The stages that see each distinct text once. Also gives the keys of the results used."""
        output, config, run = self._output, self._config, self._run
        with run.stage("decompose"):
            texts = intake.usable.groupBy(*TEXT_KEY).agg(F.sum("rows").alias("rows"))
            texts = with_components(output, config, run, texts)
        with run.stage("normalize"):
            ledger = read_ledger(output)
            coded = local = code_texts(output, config, run, texts, ledger)
        if config.llm and config.llm.judge:
            with run.stage("judge"):
                coded = judged(output, config, config.llm, run, coded)
        with run.stage("normalize"):
            codings = as_codings(output, run, coded)
        # A judge's ruling is found by way of the text's local results, so both are in use.
        return ledger, codings, codings.select(*RESULTS_KEY).union(local.select(*RESULTS_KEY))

    def _recount(
        self, intake: Intake, codings: DataFrame, ledger: Ledger
    ) -> tuple[Intake, DataFrame]:
        """Set apart the rows that proved undecodable, and those that a coder decided."""
        output, run, layout = self._output, self._run, self._source.layout
        if run.undecodable_texts:
            intake = intake.without_undecodable(codings, run)
        if ledger.in_force("row"):
            rows, codings = with_row_decisions(intake.rows, codings, ledger, self._config, layout)
            codings = broadcast_if_few(output.stage("decided", codings), run.distinct_texts)
            intake = Intake(rows, output.stage("recount", take_census(rows, layout.group)))
        return intake, codings

    def _compare(self, intake: Intake, codings: DataFrame) -> tuple[Plan, DataFrame]:
        """The changes, and the census of the rows that will be published."""
        plan = self._publisher.plan(intake, codings, self._choices.allow_shrink)
        census = intake.usable
        if plan.duplicates is not None:
            self._run.rows_rejected += row_count(plan.duplicates)
            census = without(census, take_census(plan.duplicates, self._source.layout.group))
        if not plan.only_adds:
            self._check_size(intake, census)
        return plan, census

    def _publish(
        self, intake: Intake, codings: DataFrame, ledger: Ledger, plan: Plan, census: DataFrame
    ) -> Future[Findings] | None:
        output, run, layout = self._output, self._run, self._source.layout

        def count() -> Counted:
            counted = Counted.of_census(census, codings, run)
            if plan.kept is None:
                return counted
            group = layout.names[layout.group] if layout.group else None
            return counted.plus(Counted.of_table(plan.kept, group))

        def find() -> Findings:
            source, is_whole = self._config.source, plan.kept is None and plan.duplicates is None
            found, workload = together(
                lambda: Findings.of(output, self._config, run, counted.result(), ledger),
                lambda: Workload.of_staged(intake.rows, codings, source) if is_whole else None,
            )
            return replace(found, workload=workload)

        # The driver would otherwise only wait for Delta.
        counted = self._beside.submit(count)
        findings = self._beside.submit(find) if self._report_folder else None
        self._publisher.publish(intake.rows, plan, self._lease.confirm)
        self._publisher.record(plan, counted.result())
        return findings

    def _check_size(self, intake: Intake, usable: DataFrame) -> None:
        if self._output.has("diagnoses") and not self._choices.allow_shrink:
            published = self._publisher.published(intake.rows)
            census = usable.unionByName(intake.undecodable, allowMissingColumns=True)
            census = census.where("NOT companion")
            guard.check_size(census, published, self._source.layout, self._config.source)

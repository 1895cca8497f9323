"""A run's record, which is its row in the `runs` table."""

import logging
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

log = logging.getLogger(__name__)

RUNS_SCHEMA = """
    run_id string, run_number bigint, status string, exit_code int, message string,
    started_at timestamp, finished_at timestamp, lease_expires_at timestamp, host string,
    bundle_id string, edition string, scope string,
    rows_read bigint, rows_coded bigint, rows_rejected bigint,
    results_written bigint, results_deleted bigint, status_counts map<string, bigint>,
    distinct_texts bigint, new_texts bigint,
    llm_texts bigint, llm_calls bigint, llm_tokens bigint,
    fallbacks bigint, fallback_reasons map<string, bigint>, stage_seconds map<string, double>,
    unreadable_values bigint, rows_over_limit bigint,
    judged_texts bigint, judge_failures map<string, bigint>, judge_grade string
"""


def now() -> datetime:
    """The time, in UTC."""
    return datetime.now(UTC)


@dataclass(kw_only=True)
class Run:
    """What a run did. With a scope, the counts cover only the scope."""

    run_id: str = field(default_factory=lambda: f"{now():%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}")
    run_number: int = 0
    status: str = "running"
    """Then `succeeded`, `failed`, or `killed` once a later run finds it unfinished."""
    exit_code: int | None = None
    message: str | None = None
    started_at: datetime = field(default_factory=now)
    finished_at: datetime | None = None
    lease_expires_at: datetime | None = None
    host: str = field(default_factory=socket.gethostname)
    bundle_id: str
    edition: str
    scope: str | None = None
    rows_read: int = 0
    rows_coded: int = 0
    rows_rejected: int = 0
    results_written: int = 0
    results_deleted: int = 0
    status_counts: dict[str, int] = field(default_factory=dict)
    """Rows of `diagnoses` by status, after the run."""
    distinct_texts: int = 0
    new_texts: int = 0
    """Texts that went through the bundle."""
    llm_texts: int = 0
    llm_calls: int = 0
    llm_tokens: int = 0
    fallbacks: int = 0
    """Texts that the local recogniser decomposed for want of an answer."""
    fallback_reasons: dict[str, int] = field(default_factory=dict)
    stage_seconds: dict[str, float] = field(default_factory=dict)
    kinds_of_row: int = 0
    """The size of the source's census, which bounds its texts. The table does not keep this."""
    undecodable_texts: int = 0
    """Distinct texts that proved to be in a wrong encoding. The table does not keep this."""
    unreadable_values: int = 0
    """Sexes and ages that could not be read, and count as unknown."""
    rows_over_limit: int = 0
    """Rows coded each by itself, because too many share their visit number."""
    judged_texts: int = 0
    """Distinct texts that have a result of the judge's."""
    judge_failures: dict[str, int] = field(default_factory=dict)
    """The judge's questions, the exam's too, that got no verdict and will be asked again."""
    judge_grade: str | None = None
    """The outcome of the judge's exam, as JSON."""
    report: str | None = None
    """The path of its HTML report. The table does not keep this."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Announce a stage and time it. One that is resumed adds to its time."""
        if name not in self.stage_seconds:
            log.info("Stage: %s", name)
        start = time.monotonic() - self.stage_seconds.pop(name, 0)
        try:
            yield
        finally:
            self.stage_seconds[name] = round(time.monotonic() - start, 2)

    def summary(self) -> str:
        """A few lines for a person."""
        lines = [
            f"Run {self.run_id}: {self.rows_read:,} rows read, {self.rows_coded:,} coded, "
            f"{self.rows_rejected:,} rejected.",
            f"Texts: {self.distinct_texts:,} distinct, {self.new_texts:,} new. "
            f"Results: {self.results_written:,} written, {self.results_deleted:,} deleted.",
            f"By status: {_listed(self.status_counts) or 'no rows'}.",
        ]
        if self.llm_calls or self.fallbacks:
            reasons = f" ({_listed(self.fallback_reasons)})" if self.fallback_reasons else ""
            lines.append(
                f"LLM: {self.llm_calls:,} calls, {self.llm_tokens:,} tokens, "
                f"{self.fallbacks:,} fallbacks to the local recogniser{reasons}."
            )
        lines += filter(None, [self.judge_summary()])
        if self.unreadable_values or self.rows_over_limit:
            lines.append(
                f"Visits: {self.unreadable_values:,} unreadable sexes and ages, "
                f"{self.rows_over_limit:,} rows in visits over the limit."
            )
        if self.report:
            lines.append(f"Report: {self.report}")
        return "\n".join(lines)

    def judge_summary(self) -> str | None:
        """The exam's outcome and the judge's work, if it was switched on."""
        if not self.judge_grade:
            return None
        from rrnorm_core.judge.exam import Grade  # Slow to import, and most runs have no judge.

        failed = f" Unanswered: {_listed(self.judge_failures)}." if self.judge_failures else ""
        grade = Grade.model_validate_json(self.judge_grade)
        return f"{grade} Texts judged: {self.judged_texts:,}.{failed}"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))

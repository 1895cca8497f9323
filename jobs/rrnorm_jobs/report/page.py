"""Lays out a run's report."""

import logging
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import fields
from datetime import UTC
from pathlib import Path
from typing import Any

from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_core.judge.exam import Grade
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.pages.language import Language, in_language
from rrnorm_core.pages.rendering import render, save
from rrnorm_core.review.items import UNSETTLED
from rrnorm_core.review.reasons import reason_in_words
from rrnorm_core.termbase.codes import category, is_icd_10
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.errors import debugging
from rrnorm_jobs.failures import without_data
from rrnorm_jobs.report.findings import FORECAST_DECISIONS, Findings
from rrnorm_jobs.report.quality import Quality, Workload
from rrnorm_jobs.report.tallies import BINS
from rrnorm_jobs.source.layout import read_diagnoses
from rrnorm_jobs.source.scope import within
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run

log = logging.getLogger(__name__)

_STATUSES = ("accepted", "review", "no_match", "excluded", "not_diagnosis", "error")
_CODES_PER_CHAPTER, _REASONS = 3, 8


def report_folder(config: JobConfig) -> Path | None:
    """Where a run's report goes, if it has one."""
    if not config.report.enabled:
        return None
    place = config.output.path or ""
    folder = config.report.folder or (Path(place, "reports") if Path(place).is_absolute() else None)
    if folder is None:
        log.info("No report: this output is not a local folder. Set report.folder to get one.")
    return folder


def write_report(
    output: Output, config: JobConfig, run: Run, findings: Future[Findings], folder: Path
) -> str | None:
    """Write a published run's report and return its path. A failure here does not fail the run."""
    path = folder.expanduser() / f"{run.run_id}.html"
    try:
        save(path, run_page(output, config, run, findings.result(), config.report.language))
    except Exception as error:
        if debugging():
            raise
        cause = error if isinstance(error, RrnormError) else without_data(error)
        log.warning("The run is published, but it has no report: %s", cause)
        return None
    return str(path)


def last_run(output: Output) -> Run:
    """The newest run that published."""
    published = output.read("runs").where(F.col("status") == "succeeded")
    if (row := published.orderBy(F.desc("run_number")).first()) is None:
        raise RrnormError("No run has finished on this output yet.")
    return Run(**{each.name: row[each.name] for each in fields(Run) if each.name in row.asDict()})


def run_page(
    output: Output, config: JobConfig, run: Run, findings: Findings, language: Language
) -> str:
    """The report of a run, from what is published in its scope."""
    counted, tallies, waiting = findings.counted, findings.tallies, findings.waiting
    workload = findings.workload
    if workload is None:
        workload = Workload.of_table(within(read_diagnoses(output), run.scope), config.source)
    reasons: Counter[str] = Counter()
    for reason, count in tallies.totals("reason", *UNSETTLED).items():
        reasons[reason_in_words(reason or "", language)] += count
    runs: list[Any] = [*findings.earlier_runs, run]
    places, bins = counted.statuses, tallies.counts["bin"]
    groups = [_entry("–" if name is None else name, places[name]) for name in places]
    return render(
        "run.html",
        language,
        quality=Quality.of(workload, run, findings.ledger),
        finished=run.rows_coded - waiting.rows - counted.totals["error"],
        forecast={"decisions": FORECAST_DECISIONS, "rows": findings.forecast},
        in_words=lambda reason: reason_in_words(reason or "", language),
        run=run,
        grade=run.judge_grade and Grade.model_validate_json(run.judge_grade),
        started=f"{run.started_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        statuses=_in_order(counted.totals),
        group=config.source.group,
        groups=sorted(groups, key=lambda entry: (-entry["total"], entry["label"])),
        trend_statuses=_in_order(sum((Counter(each.status_counts) for each in runs), Counter())),
        trend=[_entry(each.run_number, each.status_counts, each.run_id) for each in runs],
        tokens=[_entry(each.run_number, {"llm": each.llm_tokens}, each.run_id) for each in runs],
        confidence=[_entry(f"{n / BINS:.1f}", bins[n]) for n in range(BINS)],
        unscored=sum(bins[None][status] for status in ("accepted", "review", "excluded")),
        waiting={
            "rows": waiting.rows,
            "texts": waiting.texts,
            "largest": waiting.items[: config.report.texts],
        },
        chapters=_chapters(tallies.totals("coded", "accepted"), language),
        methods=_ranked(tallies.totals("method", "accepted")),
        reasons=_at_most(_ranked(reasons), _REASONS, in_language(language, "其他", "others")),
        decomposers=dict(_ranked(tallies.totals("decomposed_by"))),
    )


def _in_order(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts[name] for name in (*_STATUSES, *counts) if counts.get(name)}


def _entry(label: object, counts: Mapping[str, int], title: str | None = None) -> dict[str, Any]:
    total = sum(counts.values())
    return {"label": label, "title": title or label, "counts": _in_order(counts), "total": total}


def _ranked(counts: Counter) -> list[tuple[Any, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], str(pair[0])))


def _at_most(ranked: list[tuple[Any, int]], most: int, name: str) -> list[tuple[Any, int]]:
    rest = sum(count for _, count in ranked[most:])
    return sorted([*ranked[:most], (name, rest)] if rest else ranked, key=lambda pair: -pair[1])


def _chapters(accepted: Counter, language: Language) -> list[dict[str, Any]]:
    """Codes of other systems than ICD-10 form one group."""
    table = Knowledge.shipped().rows("chapters")
    chapters: dict[tuple[str, str], Counter] = {}
    for coded, count in accepted.items():
        if coded is not None:
            stem = category(coded[0]) if is_icd_10(coded[0]) else ""
            named = ((f"{a}–{b}", title) for a, b, title in table if a <= stem <= b)
            chapters.setdefault(next(named, ("", "Other codes 其他编码")), Counter())[coded] = count
    found = [
        {
            "range": span,
            "title": in_language(language, *title.rsplit(" ", 1)[::-1]),
            "total": codes.total(),
            "top": _ranked(codes)[:_CODES_PER_CHAPTER],
        }
        for (span, title), codes in sorted(chapters.items())
    ]
    return sorted(found, key=lambda chapter: -chapter["total"])

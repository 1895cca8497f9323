"""The Spark job and the command line.

>>> import rrnorm_jobs
>>> rrnorm_jobs.run("conf/local.yaml", spark).status_counts
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rrnorm_jobs.config import JobConfig
    from rrnorm_jobs.dataframes import add_codes
    from rrnorm_jobs.estimating import estimate
    from rrnorm_jobs.job import run
    from rrnorm_jobs.judged import gather_verdicts
    from rrnorm_jobs.preflight import check
    from rrnorm_jobs.report.latest import latest_report
    from rrnorm_jobs.report.upgrade import compare
    from rrnorm_jobs.review.deciding import history, import_sheet, undo
    from rrnorm_jobs.review.exporting import export_sheet
    from rrnorm_jobs.review.learning import gather_labels
    from rrnorm_jobs.review.worklist import export_worklist
    from rrnorm_jobs.tables.runs import Run

__all__ = [
    "JobConfig",
    "Run",
    "add_codes",
    "check",
    "compare",
    "estimate",
    "export_sheet",
    "export_worklist",
    "gather_labels",
    "gather_verdicts",
    "history",
    "import_sheet",
    "latest_report",
    "run",
    "undo",
]

# Imported on first use, so that `rrnorm --help` does not wait for Spark.
_HOMES = {
    "JobConfig": "config",
    "Run": "tables.runs",
    "add_codes": "dataframes",
    "check": "preflight",
    "compare": "report.upgrade",
    "estimate": "estimating",
    "export_sheet": "review.exporting",
    "export_worklist": "review.worklist",
    "gather_labels": "review.learning",
    "gather_verdicts": "judged",
    "history": "review.deciding",
    "import_sheet": "review.deciding",
    "latest_report": "report.latest",
    "run": "job",
    "undo": "review.deciding",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name not in ("JobConfig", "add_codes"):
        import_module("rrnorm_core.errors").require_extra("spark")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""The Spark job and the command line.

>>> import rrnorm_jobs
>>> rrnorm_jobs.run("conf/local.yaml", spark).status_counts
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rrnorm_jobs.config import JobConfig
    from rrnorm_jobs.job import run
    from rrnorm_jobs.runs import Run

__all__ = ["JobConfig", "Run", "run"]

# Imported on first use, so that `rrnorm --help` does not wait for Spark.
_HOMES = {"JobConfig": "config", "Run": "runs", "run": "job"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name != "JobConfig":
        import_module("rrnorm_core.errors").require_extra("spark")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

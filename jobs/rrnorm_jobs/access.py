"""Reaching a job's tables from outside a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from pyspark.sql import SparkSession

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.errors import debugging
from rrnorm_jobs.failures import failure
from rrnorm_jobs.job import job_session
from rrnorm_jobs.spark.session import query_errors_unlogged
from rrnorm_jobs.tables.lease import Lease
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


@contextmanager
def opened(config: JobConfig, spark: SparkSession | None, *tables: str) -> Iterator[Output]:
    """The output of a job that has run, with `diagnoses` and these tables inspected."""
    with job_session(config, spark) as active:
        output = Output(active, config.output)
        output.inspect("diagnoses", *tables)
        if not output.has("diagnoses"):
            raise RrnormError(f"There is no table {output.name('diagnoses')}. Run the job first.")
        yield output


@contextmanager
def leased(output: Output, action: str, *tables: str) -> Iterator[Lease]:
    """Keep runs and other writers out of the output, and look at these tables afresh."""
    output.inspect("runs")
    lease = Lease(output, Run(bundle_id="", edition="", message=action))
    lease.take()
    try:
        output.inspect(*tables)
        yield lease
    finally:
        lease.withdraw()


def discreet(action: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Report a failure by its kind alone, because Spark's own message can quote rows."""

    @wraps(action)
    def guarded(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        try:
            with query_errors_unlogged():
                return action(*arguments, **options)
        except RrnormError:
            raise
        except Exception as error:
            if debugging():
                raise
            told = failure(action.__name__, error, "the output")
        raise told

    return guarded

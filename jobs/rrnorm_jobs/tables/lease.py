"""One job at a time on an output. The newest row of `runs` holds the lease while it is running."""

import logging
import shutil
import tempfile
import threading
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from rrnorm_jobs.errors import BusyError
from rrnorm_jobs.failures import without_data
from rrnorm_jobs.spark.frames import literal_rows
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import RUNS_SCHEMA, Run, now

log = logging.getLogger(__name__)


class Lease:
    """Lapses when its job stops renewing it, or at once if that job died on this machine."""

    def __init__(self, output: Output, run: Run) -> None:
        self._output = output
        self._run = run
        self._seconds = output.config.lease_seconds
        self._lock = FileLock(_local_folder(run.run_id) / "lock", timeout=0)
        self._ended = threading.Event()
        self._writing = threading.Lock()

    def take(self) -> None:
        """Record the run as started, or raise `BusyError`."""
        last = _check_free(self._output)
        self._run.run_number = last.run_number + 1 if last else 1
        _local_folder(self._run.run_id).mkdir(exist_ok=True)
        self._lock.acquire()
        try:
            self._claim()
        except BaseException:
            self._lock.release()
            raise
        threading.Thread(target=self._keep, name="rrnorm lease", daemon=True).start()

    def loss(self) -> BusyError | None:
        """The error to report if another run is known to have taken the lease."""
        try:
            self._check()
        except BusyError as error:
            return error
        except Exception as error:
            log.warning("Could not read the lease: %s", without_data(error))
        return None

    def confirm(self) -> None:
        """Raise `BusyError` unless the lease is still this run's, with time left to publish."""
        if (self._run.lease_expires_at or now()) - now() < timedelta(seconds=self._seconds / 2):
            self._renew()
        self._check()

    def _check(self) -> None:
        newest = _newest(self._output)
        if newest is None or newest.run_id != self._run.run_id:
            raise BusyError(
                "This run's lease lapsed and another job took the output, so it published nothing. "
                "If the run was only slow, raise output.lease_seconds."
            )

    def release(self) -> None:
        """Record the run as ended, and earlier unfinished ones as killed."""
        self._run.finished_at = now()
        self._end(
            "UPDATE SET * WHEN NOT MATCHED BY SOURCE AND t.status = 'running' "
            f"AND t.run_number < {self._run.run_number} THEN UPDATE SET status = 'killed'"
        )

    def withdraw(self) -> None:
        """End a lease that was taken for something other than a run, leaving no row."""
        self._end("DELETE")

    def _end(self, change: str) -> None:
        self._ended.set()
        try:
            with self._writing:
                clauses = f"ON t.run_id = s.run_id WHEN MATCHED THEN {change}"
                self._output.merge("runs", self._row(), clauses)
        finally:
            self._lock.release()
        # If Spark has died, the row still says `running`, and the folder must stay to belie it.
        shutil.rmtree(_local_folder(self._run.run_id), ignore_errors=True)

    def _claim(self) -> None:
        """Of jobs that claim one number, one commits; the others conflict or insert nothing."""
        self._extend()
        try:
            if self._output.has("runs"):
                self._output.add_columns("runs", RUNS_SCHEMA)
                claim = "ON t.run_number >= s.run_number WHEN NOT MATCHED THEN INSERT *"
                self._output.merge("runs", self._row(), claim)
            else:
                self._output.replace("runs", self._row())
                # The table holds this row alone. Its first reading is slow, so it goes on aside.
                threading.Thread(target=self.loss, name="rrnorm lease", daemon=True).start()
                return
        except Exception:
            self._output.inspect("runs")
            newest = _newest(self._output)
            if not newest or newest.run_number < self._run.run_number:
                raise
        newest = _newest(self._output)
        if newest and newest.run_id != self._run.run_id:
            raise _busy(newest)

    def _keep(self) -> None:
        while not self._ended.wait(self._seconds / 3):
            try:
                self._renew()
            except Exception as error:
                log.warning("Could not renew the lease: %s", without_data(error))

    def _renew(self) -> None:
        with self._writing:
            if not self._ended.is_set():
                self._extend()
                self._output.spark.sql(
                    f"UPDATE {self._output.name('runs')} "
                    f"SET lease_expires_at = TIMESTAMP '{self._run.lease_expires_at}' "
                    f"WHERE run_id = '{self._run.run_id}'"
                )

    def _extend(self) -> None:
        self._run.lease_expires_at = now() + timedelta(seconds=self._seconds)

    def _row(self) -> DataFrame:
        return literal_rows(self._output.spark, [asdict(self._run)], RUNS_SCHEMA)


def _check_free(output: Output) -> Row | None:
    """The newest run, unless it still holds the output: that raises `BusyError`."""
    last = _newest(output)
    if last and last.unexpired and not _died_here(last.run_id):
        raise _busy(last)
    return last


def _newest(output: Output) -> Row | None:
    if not output.has("runs"):
        return None
    unexpired = (F.col("status") == "running") & (F.col("lease_expires_at") > F.lit(now()))
    runs = output.read("runs").orderBy(F.desc("run_number"), "run_id")
    return runs.select("run_id", "run_number", "host", unexpired.alias("unexpired")).first()


def _local_folder(run_id: str) -> Path:
    """Shows that a run began on this machine. Its lock is freed when the run's process dies."""
    return Path(tempfile.gettempdir(), f"rrnorm-{run_id}")


def _died_here(run_id: str) -> bool:
    if not _local_folder(run_id).exists():
        return False
    try:
        with FileLock(_local_folder(run_id) / "lock", timeout=0):
            return True
    except (Timeout, PermissionError):
        return False


def _busy(holder: Row) -> BusyError:
    return BusyError(
        f"The output is busy: run {holder.run_id} on {holder.host} holds it. Try again when that "
        "run ends. If it was killed, its lease lapses within output.lease_seconds."
    )

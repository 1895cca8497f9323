"""What Databricks' serverless compute and standard access mode refuse, put onto a real Spark.

As `spark.python.daemon.module`, this starts workers that have no `TaskContext`, and see neither
Spark's files nor the folder that DRIVER_ONLY names.
"""

import errno
import os
import sys

from pyspark import SparkFiles, TaskContext

FEW_LISTING_TASKS = {"spark.sql.sources.parallelPartitionDiscovery.parallelism": "4"}
"""For the server itself. A purge cannot set it, and VACUUM would start 10,000 tasks a table."""


def _refuse(*_, **__):
    raise RuntimeError("[CONFIG_NOT_AVAILABLE] Not available on this compute.")


def _for_spark(method):
    """PySpark reads a few settings itself."""

    def guarded(*arguments, **options):
        is_own = sys._getframe(1).f_globals["__name__"].startswith("pyspark")
        return method(*arguments, **options) if is_own else _refuse()

    return guarded


def restrict(spark, monkeypatch):
    """Refuse to read or change any setting of a session, and to take archives."""
    for method in ("get", "set", "unset"):
        monkeypatch.setattr(type(spark.conf), method, _for_spark(getattr(type(spark.conf), method)))
    sql = spark.sql
    monkeypatch.setattr(type(spark), "addArtifacts", _refuse, raising=False)
    monkeypatch.setattr(spark, "sql", lambda text: _refuse() if text[:4] == "ADD " else sql(text))


def _hide(event, arguments):
    if event in ("open", "os.listdir", "os.scandir"):
        path = str(arguments[0])
        if path.startswith(os.environ["DRIVER_ONLY"]) or ("/rrnorm-" in path and ".zip" in path):
            raise FileNotFoundError(errno.ENOENT, "No such file or directory")


if __name__ == "__main__":
    from pyspark import daemon

    TaskContext.get = SparkFiles.getRootDirectory = _refuse
    sys.addaudithook(_hide)
    daemon.manager()

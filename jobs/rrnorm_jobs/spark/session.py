"""Starting Spark with Delta, for callers that bring no session."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.pandas.utils import require_minimum_pandas_version, require_minimum_pyarrow_version

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.errors import debugging
from rrnorm_jobs.spark.frames import together
from rrnorm_jobs.spark.jars import cached_jars, named_jars
from rrnorm_jobs.spark.jvm import connect_jvm

_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_DEFAULTS = {
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.redaction.regex": "(?i)secret|password|token|access[.]?key|api[._]?key",
    # Hospital databases use the year 1 for "no date", which Spark otherwise refuses to write.
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
    # Spark logs failed tasks with the rows that caused them. The job reports failures itself.
    "spark.log.level": "WARN" if debugging() else "OFF",
    "spark.executor.syncLogLevel.enabled": "true",
    # A run compiles some hundreds of classes, and Spark would keep only the last hundred.
    "spark.sql.codegen.cache.maxEntries": "2000",
    # This notes Python's line for each column expression, in five calls to Java.
    "spark.python.sql.dataFrameDebugging.enabled": str(debugging()).lower(),
}
# Spark's and Delta's defaults suit a cluster: on one machine they run hundreds of empty tasks.
_LOCAL_DEFAULTS = {
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.ui.explainMode": "simple",
    # With this, tasks ask the driver for each class that a compiler looks for.
    "spark.sql.artifact.isolation.enabled": "false",
}
_QUERY_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")


@contextmanager
def session(
    settings: Mapping[str, str], meanwhile: Callable[[], object] = lambda: None
) -> Iterator[SparkSession]:
    """The active session if there is one, else a new one that is stopped afterwards.

    `meanwhile` is called in another thread while a new session's Java starts.
    """
    check_libraries()
    if "DATABRICKS_RUNTIME_VERSION" in os.environ or SparkSession.getActiveSession():
        yield SparkSession.builder.getOrCreate()
        return
    # These loggers print every query error, even one that is expected and handled.
    for name in _QUERY_LOGGERS:
        logging.getLogger(name).disabled = True
    if "spark.remote" in settings or "SPARK_REMOTE" in os.environ:
        spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    else:
        spark = _start(settings, meanwhile)
    try:
        yield spark
    finally:
        spark.stop()


def is_local(master: str) -> bool:
    """Whether a master's tasks run in the driver's own JVM."""
    return re.fullmatch(r"local(\[.*\])?", master) is not None


def check_java(release: str) -> None:
    """Refuse a Java on which this Spark starts, and then fails in every pandas UDF."""
    if pyspark.__version__.startswith("3.") and int(release.split(".")[0]) > 17:
        raise RrnormError(
            f"Spark {pyspark.__version__} cannot run pandas UDFs on Java {release}. Point "
            "JAVA_HOME at Java 17, or install Spark 4."
        )


def check_libraries() -> None:
    """Refuse a pandas or pyarrow that is too old for this Spark."""
    try:
        require_minimum_pandas_version()
        require_minimum_pyarrow_version()
    except ImportError as error:
        raise RrnormError(
            f"Spark {pyspark.__version__} cannot use this Python: {error} In the rrnorm folder, "
            'run: pip install ".[spark]"'
        ) from None


def _start(settings: Mapping[str, str], meanwhile: Callable[[], object]) -> SparkSession:
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    jars = named_jars()
    gateway, _ = together(lambda: connect_jvm(settings), meanwhile)
    submitted = gateway.jvm.java.lang.System.getProperty
    check_java(submitted("java.specification.version"))
    master = submitted("spark.master", "local")
    wanted = {**_DEFAULTS, **(_LOCAL_DEFAULTS if master.startswith("local") else {}), **settings}
    # Flags given to spark-submit win over the file, and the file over our defaults.
    chosen = {name: submitted(name, value) for name, value in wanted.items()}
    jars = _load_jars(gateway.jvm, jars)
    for name, added in [
        ("spark.sql.extensions", [_EXTENSION]),
        ("spark.jars", [] if is_local(master) else [jar.as_uri() for jar in jars]),
    ]:
        given = submitted(name, settings.get(name, "")).split(",")
        chosen[name] = ",".join(filter(None, dict.fromkeys([*given, *added])))
    # This is how spark-submit hands its JVM to PySpark. Child processes must not inherit it.
    os.environ["PYSPARK_GATEWAY_PORT"] = str(gateway.gateway_parameters.port)
    os.environ["PYSPARK_GATEWAY_SECRET"] = gateway.gateway_parameters.auth_token
    try:
        builder = SparkSession.Builder().appName("rrnorm")
        return builder.config(map=chosen).getOrCreate()
    finally:
        del os.environ["PYSPARK_GATEWAY_PORT"], os.environ["PYSPARK_GATEWAY_SECRET"]


def _load_jars(jvm: Any, jars: list[Path]) -> list[Path]:
    """Do for a running JVM what `--jars` does, adding Delta's jars unless it has them."""
    loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()

    def load(paths: list[Path]) -> list[Path]:
        for path in paths:
            loader.addURL(jvm.java.net.URI(path.as_uri()).toURL())
        return paths

    load(jars)
    has_delta = loader.getResource(_EXTENSION.replace(".", "/") + ".class") is not None
    return jars if has_delta else jars + load(cached_jars(jvm))


def setting(spark: SparkSession, name: str, hidden: str = "") -> str:
    """A session's setting, or `hidden` if it will not say, as serverless compute will not."""
    try:
        return spark.conf.get(name, None) or ""
    except Exception:
        return hidden


@contextmanager
def settings_applied(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[bool]:
    """Change a session's settings for a while: the session may be the user's.

    Yields whether it took them all. Serverless compute refuses most.
    """
    before = {}
    for name, value in settings.items():
        with suppress(Exception):
            old = spark.conf.get(name, None)
            spark.conf.set(name, value)
            before[name] = old
    try:
        yield len(before) == len(settings)
    finally:
        for name, old in before.items():
            spark.conf.unset(name) if old is None else spark.conf.set(name, old)


@contextmanager
def query_errors_unlogged() -> Iterator[None]:
    """Keep PySpark from printing a failed query's message, which can quote rows."""
    if debugging() or not find_spec("pyspark.logger"):  # Spark 3.5 prints none
        yield
        return
    from pyspark.logger import PySparkLogger

    before = {each: each.disabled for each in map(PySparkLogger.getLogger, _QUERY_LOGGERS)}
    for logger in before:
        logger.disabled = True
    try:
        yield
    finally:
        for logger, was_disabled in before.items():
            logger.disabled = was_disabled

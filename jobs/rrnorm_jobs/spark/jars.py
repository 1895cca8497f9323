"""Delta's jars: fetched once into a folder, which also serves machines with no internet."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.sql import SparkSession

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.errors import debugging

log = logging.getLogger(__name__)


def delta_package() -> str:
    """The Maven coordinate of the Delta release that matches the installed packages."""
    try:
        from delta import configure_spark_with_delta_pip
    except ImportError:
        raise RrnormError(
            "Spark has no Delta Lake, and delta-spark is not installed. In the rrnorm folder, "
            'run: pip install ".[spark]". Or give spark-submit --packages or --jars.'
        ) from None
    return configure_spark_with_delta_pip(SparkSession.Builder())._options["spark.jars.packages"]


def fetch(jvm: Any, packages: list[str], folder: Path) -> None:
    """Copy Maven packages and their dependencies into a folder, with Spark's own resolver."""
    for package in packages:
        log.info("Fetching %s from Maven Central", package)
        try:
            with _ivy_silenced(jvm):
                paths = jvm.org.apache.spark.util.DependencyUtils.resolveMavenDependencies(
                    jvm.java.net.URI(f"ivy://{package}")
                ).mkString("\n")
        except Py4JJavaError:
            raise RrnormError(
                f"Cannot fetch {package} from Maven Central. With no internet, run `rrnorm jars "
                "--out DIR` on a machine that has it, copy DIR here and set RRNORM_JARS=DIR. "
                "RRNORM_DEBUG=1 shows the resolver's log."
            ) from None
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths.splitlines():
            shutil.copy(path, folder)


@contextmanager
def _ivy_silenced(jvm: Any) -> Iterator[None]:
    """Spark's resolver prints pages, to Java's own streams and to spark-submit's."""
    if debugging():
        yield
        return
    system = jvm.java.lang.System
    setters, before = [system.setOut, system.setErr], [system.out, system.err]
    with suppress(Py4JError):  # Spark 3.5's Py4J cannot reach the object.
        submit = getattr(getattr(jvm.org.apache.spark.deploy, "SparkSubmit$"), "MODULE$")
        setter, stream = getattr(submit, "printStream_$eq"), submit.printStream()
        setters, before = [*setters, setter], [*before, stream]
    for set_stream in setters:
        set_stream(jvm.java.io.PrintStream(jvm.java.io.ByteArrayOutputStream()))
    try:
        yield
    finally:
        for set_stream, stream in zip(setters, before, strict=True):
            set_stream(stream)


def named_jars() -> list[Path]:
    """The jars in the folder that RRNORM_JARS names, if it is set."""
    if not (folder := os.environ.get("RRNORM_JARS")):
        return []
    if jars := sorted(Path(folder).absolute().glob("*.jar")):
        return jars
    raise RrnormError(f"RRNORM_JARS names {folder}, which has no jars. Run: rrnorm jars --out DIR")


def cached_jars(jvm: Any) -> list[Path]:
    """Delta's jars from the user's cache, fetched on first use."""
    package = delta_package()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rrnorm"
    folder = cache / re.sub(r"[^\w.-]", "_", package)
    if not folder.exists():
        log.info("First run: Delta Lake's jars will be kept in %s", folder)
        cache.mkdir(parents=True, exist_ok=True)
        # Jobs that start together would spoil each other's downloads in Spark's own cache.
        with FileLock(cache / "lock"), tempfile.TemporaryDirectory(dir=cache) as scratch:
            if not folder.exists():
                fetch(jvm, [package], Path(scratch, "jars"))
                Path(scratch, "jars").rename(folder)
    return sorted(folder.glob("*.jar"))

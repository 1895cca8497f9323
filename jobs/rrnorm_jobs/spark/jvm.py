"""Launching Spark's JVM, set up for a job that plans many queries and runs few of them for long."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark import SparkConf
from pyspark.java_gateway import launch_gateway

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.errors import debugging

_HERE = Path(__file__).parent
_LAUNCH = {"spark.driver.memory": "4g", "spark.ui.showConsoleProgress": "false"}
_OPTIONS = (
    "-XX:+UnlockDiagnosticVMOptions",
    # Java otherwise spends two fifths of a run on optimising Spark's planner, which is soon done.
    f'"-XX:CompilerDirectivesFile={(_HERE / "compilers.json").as_posix()}"',
    # Deep inlining takes the compiler longer than it saves the rest.
    "-XX:MaxInlineLevel=6",
    "-XX:FreqInlineSize=120",
    "-XX:InlineSmallCode=1000",
    # Checking the bytecode of Spark's 20,000 classes takes seconds at each start.
    "-XX:-BytecodeVerificationRemote",
    "-XX:-DisplayVMOutput",
    "-XX:-PrintWarnings",
    # A batch job needs no short pauses.
    "-XX:+UseParallelGC",
    "-XX:MetaspaceSize=512m",
    *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),
)
_QUIET = f"-Dlog4j2.configurationFile={(_HERE / 'log4j2.properties').as_uri()}"
_OPTION_VARIABLES = (
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
    "PYSPARK_SUBMIT_ARGS",
    "SPARK_SUBMIT_OPTS",
)
_gateways: list[Any] = []
"""A JVM that we launched lives only as long as its gateway object."""


def connect_jvm(settings: Mapping[str, str]) -> Any:
    """The gateway to spark-submit's JVM, or to a new one."""
    if not _gateways:
        home = os.environ.get("JAVA_HOME")
        if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
            raise RrnormError(
                f"Spark needs Java 17 or later, and none is {'in JAVA_HOME' if home else 'on PATH'}"
                ". Install it (Debian and Ubuntu: apt install openjdk-17-jre-headless)."
            )
        plain, tuned = {**_LAUNCH, **settings}, launch_settings(settings)
        # Some Java may refuse our options, or be unable to read the files that they name.
        gateway = _launch(tuned) or (_launch(plain) if plain != tuned else None)
        if gateway is None:
            raise RrnormError(
                "Java stopped before Spark started; its message is above. "
                "Spark needs Java 17 or later: check `java -version` and JAVA_HOME."
            )
        _gateways.append(gateway)
    return _gateways[0]


def _launch(settings: Mapping[str, str]) -> Any:
    try:
        return launch_gateway(SparkConf(loadDefaults=False).setAll(list(settings.items())))
    except RuntimeError:
        return None


def launch_settings(settings: Mapping[str, str]) -> dict[str, str]:
    """With our Java options, unless the user may have some: two collectors would stop Java."""
    given = [value for name, value in settings.items() if name.endswith("JavaOptions")]
    given += [os.environ.get(name, "") for name in _OPTION_VARIABLES]
    home = Path(os.environ.get("SPARK_HOME") or _HERE)
    folder = Path(os.environ.get("SPARK_CONF_DIR") or home / "conf")
    is_configured = any(path.suffix != ".template" for path in folder.glob("*"))
    if is_configured or any("-XX:" in each or "--properties-file" in each for each in given):
        return {**_LAUNCH, **settings}
    options = " ".join([*_OPTIONS, *([] if debugging() else [_QUIET])])
    return {**_LAUNCH, "spark.driver.defaultJavaOptions": options, **settings}

"""Run rrnorm in the settings that hospitals and Databricks have, which CI has no time for.

    python compat/run.py WORK_FOLDER [runtime] [connect] [mariadb] [drivers] [cluster] [floors]

It needs an environment with rrnorm[dev], Java 17, and on PATH `uv`, `ip`, `mariadbd` and
SeaweedFS's `weed`. The folder keeps the other environments, the jars and each part's log. Every
server listens on loopback. docs/deployment.md says what each part does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNTIME = """
    numpy==1.26.4 pandas==1.5.3 pyarrow==15.0.2 scipy==1.13.1 lightgbm==4.5.0 pydantic==2.8.2
    openai==1.69.0 torch==2.6.0 transformers==4.50.2 threadpoolctl==2.2.0 typing-extensions==4.11.0
    pyspark[connect]==3.5.2 delta-spark==3.2.0 setuptools pip pytest deltalake
"""
"""Databricks Runtime 16.4 ML's own versions, and open-source Spark and Delta in place of its."""
ONLY_LOOPBACK = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
"""A network of its own, for servers that listen on every interface and for cloud SDKs."""


def call(*command: object, cwd: Path = ROOT, **variables: str) -> None:
    """Run a command, whose output goes to the part's log."""
    subprocess.run([*map(str, command)], check=True, cwd=cwd, env=os.environ | variables)


def environment(folder: Path, python: str, *install: object, **variables: str) -> Path:
    """The Python of a virtual environment with these packages."""
    if not folder.exists():
        call("uv", "venv", "--python", python, folder)
    call("uv", "pip", "install", "--python", folder, *install, **variables)
    return folder / "bin" / "python"


def scenario(python: Path | str, name: str, work: Path, *arguments: str, source: bool) -> None:
    """Run one of the scripts beside this one in an empty folder, with the tests' helpers."""
    folder = tempfile.mkdtemp(prefix="-".join([name, *arguments, ""]), dir=work)
    paths = ["tests", "tests/jobs", *([".", "udfs", "jobs", "prompts"] if source else [])]
    call(
        *(ONLY_LOOPBACK if {"connect", "nights"} & {*arguments} else []),
        python,
        "-u",
        ROOT / "compat" / f"{name}.py",
        *arguments,
        cwd=Path(folder),
        PYTHONPATH=os.pathsep.join(str(ROOT / path) for path in paths),
        PATH=f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
    )


def runtime(work: Path, session: str) -> None:
    """The notebooks and a `full` job, on rrnorm as the notebooks install it."""
    # The runtime has Python 3.12, for which pandas 1.5.3 has no wheel.
    python = environment(work / f"{session}-venv", "3.11", *RUNTIME.split())
    call("uv", "pip", "uninstall", "--python", python, "rrnorm")
    scenario(python, "databricks", work, "install", source=False)
    scenario(python, "databricks", work, session, source=False)


def cluster(work: Path) -> None:
    """Fetch the jars while there is a network, and then run the nights."""
    for step in ("jars", "nights"):
        scenario(sys.executable, "cluster", work, step, source=True)


def floors(work: Path) -> None:
    """The tests that need no Spark, on the lowest version of each declared dependency."""
    lowest = ["--resolution", "lowest-direct", "-r", "pyproject.toml", "--extra", "all"]
    python = environment(work / "floors", "3.11", *lowest, "--exact")
    environment(work / "floors", "3.11", "pytest", "hypothesis", "deltalake")
    environment(work / "floors", "3.11", "--no-deps", "--editable", ROOT)
    call("uv", "pip", "check", "--python", python)
    call("uv", "pip", "freeze", "--python", python)
    plain = [f"tests/jobs/{name}.py" for name in ("test_cli", "test_normalize_files")]
    tests = ["tests/core", "tests/udfs", *plain]
    call(python, "-m", "pytest", "-q", *tests, PYTHONPATH="")


PARTS = {
    "runtime": lambda work: runtime(work, "classic"),
    "connect": lambda work: runtime(work, "connect"),
    "mariadb": lambda work: scenario(sys.executable, "mariadb", work, "million", source=True),
    "drivers": lambda work: scenario(sys.executable, "mariadb", work, "drivers", source=True),
    "cluster": cluster,
    "floors": floors,
}


def main() -> int:
    """Run the parts named, or all, and print a line for each."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=lambda path: Path(path).resolve())
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no such part: {unknown.pop()}")
    given.work.mkdir(parents=True, exist_ok=True)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", AWS_EC2_METADATA_DISABLED="true")
    screen, failed = os.fdopen(os.dup(1), "w", buffering=1), False
    for part in given.parts or PARTS:
        with (given.work / f"{part}.log").open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            try:
                PARTS[part](given.work)
                print(f"passed {part}", file=screen)
            except (subprocess.CalledProcessError, FileNotFoundError) as error:
                failed = True
                print(f"FAILED {part}: {error} See {log.name}", file=screen)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

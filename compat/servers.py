"""Servers, jars and jobs as separate processes, for the scenarios."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

RRNORM = [sys.executable, "-m", "rrnorm_jobs"]


@contextmanager
def server(name: str, port: int, *command: object, **variables: str) -> Iterator[None]:
    """Run a command until the block ends. The block starts once the port answers."""
    with Path(f"{name}.log").open("w") as log:
        process = start(*command, stdout=log, stderr=log, env=os.environ | variables)
    try:
        for _ in range(600):
            assert process.poll() is None, f"{name} stopped: see {log.name}"
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(1)
        yield
    finally:
        kill(process)


def start(*command: object, **options: object) -> subprocess.Popen:
    """A process in a group of its own."""
    return subprocess.Popen([*map(str, command)], start_new_session=True, **options)


def kill(process: subprocess.Popen) -> None:
    """End such a process and its children, with no warning."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def jars(name: str, *packages: str) -> Path:
    """A folder with Delta's jars and these, kept between runs."""
    folder = Path.cwd().parent / f"{name}-jars"
    if not folder.exists():
        named = [f"--package={package}" for package in packages]
        subprocess.run([*RRNORM, "jars", "--out", "fetched", *named], check=True)
        Path("fetched").rename(folder)
    return folder


def job(command: str, config: dict) -> list[str]:
    """The command line for a configuration."""
    Path("job.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return [*RRNORM, command, "--config", "job.yaml"]

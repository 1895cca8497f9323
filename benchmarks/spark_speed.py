"""Times the Spark job beside a released checkout, on the same sources.

python benchmarks/spark_speed.py TEXTS --bundle BUNDLE [--released FOLDER --released-bundle BUNDLE]

TEXTS is CHIP-CDN's unlabelled test file. FOLDER is a checkout, as from `git worktree add FOLDER
COMMIT`, and its bundle is one that it built. Processor time is that of every process of a run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

HERE = Path(__file__).absolute().parent
TEXTS, HOSPITALS = 5000, 20


@dataclass(frozen=True)
class Cost:
    """What a run took."""

    seconds: float
    processor_seconds: float
    jvm_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.processor_seconds:.0f} s, {self.jvm_gb:.1f} GB)"


def cost_of(work: Callable[[], object], pid: int) -> Cost:
    """Watch a process and its descendants during some work."""
    used: dict[int, float] = {}
    memory, done = [0], threading.Event()

    def look() -> None:
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    used[process.pid] = sum(process.cpu_times()[:2])
                    if process.name() == "java":
                        memory.append(process.memory_info().rss)

    def watch() -> None:
        while not done.wait(0.5):
            look()

    look()
    before, started = sum(used.values()), time.perf_counter()
    threading.Thread(target=watch, daemon=True).start()
    work()
    seconds = time.perf_counter() - started
    done.set()
    look()
    return Cost(seconds, sum(used.values()) - before, max(memory) / 2**30)


@dataclass(frozen=True)
class Checkout:
    """One version of the code, with its own bundle and outputs."""

    code: Path
    bundle: Path
    outputs: Path

    def config(self, source: Path, output: str | None = None) -> Path:
        """Write the job's configuration for a source."""
        name = output or source.name
        values = {
            "bundle": str(self.bundle.absolute()),
            "source": {
                "format": "csv" if source.suffix == ".csv" else "parquet",
                "path": str(source),
                "keys": ["hospital", "id"],
                "text": "diagnosis",
                "group": "hospital",
            },
            "output": {"path": str(self.outputs / name)},
        }
        self.outputs.mkdir(exist_ok=True)
        (path := self.outputs / f"{name}.yaml").write_text(json.dumps(values))
        return path

    def start(self, *arguments: object, **options: object) -> subprocess.Popen:
        """Python, importing this checkout. Its log is kept for a failure."""
        packages = [self.code.absolute() / each for each in ("", "udfs", "jobs", "prompts")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, packages))}
        self.outputs.mkdir(exist_ok=True)
        with (self.outputs / "log").open("w") as log:
            return subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                **{"stdout": log, "stderr": log, "text": True, **options},
                env=environment,
                cwd=self.outputs,
            )

    def failure(self) -> SystemExit:
        """With the log of the last process."""
        return SystemExit(f"{self.code} failed:\n{(self.outputs / 'log').read_text()}")

    def cold(self, source: Path) -> Cost:
        """`rrnorm run`, from the command's start to its end."""
        job = self.start("-m", "rrnorm_jobs", "run", "--config", self.config(source))
        cost = cost_of(job.wait, job.pid)
        if job.returncode:
            raise self.failure()
        return cost

    @contextmanager
    def warm(self) -> Iterator[Callable[..., Cost]]:
        """A function that runs the job, always in the same session."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self.start(HERE / "spark_session.py", **pipes) as job:

            def run(config: Path) -> None:
                print(config, file=job.stdin, flush=True)
                if not job.stdout.readline():
                    raise self.failure()

            yield lambda *source: cost_of(partial(run, self.config(*source)), job.pid)


def make_rows(texts: list[str], first: int, count: int) -> pa.Table:
    """Rows that have each text once, and then repeat them by Zipf's law."""
    ids = np.arange(first, first + count)
    skewed = (len(texts) ** np.random.default_rng(first).random(count)).astype(int) - 1
    return pa.table(
        {
            "hospital": pa.array([f"H{n}" for n in range(HOSPITALS)]).take(ids % HOSPITALS),
            "id": ids,
            "diagnosis": pa.array(texts).take(np.where(ids < len(texts), ids, skewed)),
        }
    )


def with_text_keys(rows: pa.Table) -> pa.Table:
    """Keys in no order, as UUIDs are."""
    mixed = rows["id"].to_numpy().astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return rows.set_column(1, "id", pc.cast(mixed, pa.string()))


def save(rows: pa.Table, source: Path, name: str = "first") -> Path:
    """Add a file to a source, or replace one."""
    source.mkdir(exist_ok=True)
    if source.suffix == ".csv":
        pyarrow.csv.write_csv(rows, source / f"{name}.csv")
    else:
        pq.write_table(rows, source / f"{name}.parquet", row_group_size=250_000)
    return source


def show(what: str, costs: list[Cost]) -> None:
    """Print a row: this checkout's cost, the released one's if it ran, and their ratios."""
    cells = [str(costs[0]), "", ""]
    if costs[1:]:
        new, old = costs
        ratios = old.seconds / new.seconds, old.processor_seconds / new.processor_seconds
        cells[1:] = str(old), "{:.2f} ({:.2f})".format(*ratios)
    print("|", " | ".join([what, *cells]), "|", flush=True)


def cold(checkouts: list[Checkout], folder: Path, texts: list[str], rows: int) -> None:
    """A backfill and the next night, each through the command."""
    source = save(make_rows(texts, 0, rows), folder / "serial")
    show(f"Cold: a backfill of {rows:,} rows", [each.cold(source) for each in checkouts])
    save(make_rows(texts, rows, rows // 100), source, "second")
    show("Cold: the next night, with 1% new rows", [each.cold(source) for each in checkouts])


def one_row(run: Callable[..., Cost], folder: Path, texts: list[str]) -> Cost:
    """After a first run, the quicker of two, each into a new output."""
    run(save(make_rows(texts[:100], 0, 100), folder / "small"))
    source = save(make_rows(texts[-1:], 0, 1), folder / "one")
    costs = [run(source, f"one-{number}") for number in range(2)]
    return min(costs, key=lambda cost: cost.seconds)


def harder(run: Callable[..., Cost], folder: Path, texts: list[str], count: int) -> None:
    """Keys that are not serial, in a CSV file; then a night that touches every file."""
    rows = with_text_keys(make_rows(texts, 0, count))
    source = save(rows, folder / "text-keys.csv")
    show(f"Warm: a backfill of {count:,} rows from CSV, with text keys", [run(source)])
    place = np.arange(count) % 1000
    edited = pc.if_else(place == 0, rows["diagnosis"].take(np.arange(count)[::-1]), rows[2])
    save(rows.set_column(2, "diagnosis", edited).filter(place != 1), source)
    save(with_text_keys(make_rows(texts, count, count // 100)), source, "second")
    show("Warm: its next night, with 1% new rows, 0.1% edited and 0.1% deleted", [run(source)])


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--bundle", type=Path, required=True)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--released-bundle", type=Path, help="Default: the same as --bundle.")
    parser.add_argument("--rows", type=int, default=3_000_000, help="A sixth as many for CSV.")
    parts = ["cold", "one-row", "harder"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    texts = list(dict.fromkeys(row["text"] for row in json.loads(args.texts.read_bytes())))[:TEXTS]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        checkouts = [Checkout(HERE.parent, args.bundle, folder / "current")]
        if args.released:
            bundle = args.released_bundle or args.bundle
            checkouts.append(Checkout(args.released, bundle, folder / "released"))
        print("Each cell: the time (processor time, the driver JVM's peak memory).\n")
        print("| Run | This checkout | Released | Times as fast |\n|---|---|---|---|", flush=True)
        # The warm runs go first, so that a first fetch of Delta's jars is never timed.
        released = []
        for checkout in checkouts[1:] if "one-row" in args.only else ():
            with checkout.warm() as run:
                released.append(one_row(run, folder, texts))
        if set(args.only) != {"cold"}:
            with checkouts[0].warm() as run:
                show("Warm: one row", [one_row(run, folder, texts), *released])
                if "harder" in args.only:
                    harder(run, folder, texts, args.rows // 6)
        if "cold" in args.only:
            cold(checkouts, folder, texts, args.rows)


if __name__ == "__main__":
    main()

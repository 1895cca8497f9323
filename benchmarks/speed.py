"""Times every feature through each interface, beside its peers, in one run.

python benchmarks/speed.py TEXTS --fast BUNDLE [--full BUNDLE] [--reference SCRIPT] [--only PART]

TEXTS is CHIP-CDN's unlabelled test file. SCRIPT prints the mentions a second of the paper's ranker.
Each part runs in a process of its own, so that no part warms another's caches.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rrnorm_core import Normalizer
from rrnorm_core.evaluation.evaluation import evaluate
from rrnorm_core.explain import explain
from rrnorm_core.termbase.labels import LabelledText
from rrnorm_core.text.ngrams import Grams

ONE_TEXT = "右膝肿痛伴多枚游离体形成"
"""No sure level settles it, so every stage runs."""


def show(what: str, value: float, unit: str) -> float:
    """Print one row of the table."""
    print(f"| {what} | {value:,.{0 if value >= 100 else 2}f} {unit} |", flush=True)
    return value


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """The wall time of one call."""
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def peak_gb() -> float:
    """This process's peak memory."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def distinct_texts(path: Path, count: int) -> list[str]:
    """The first distinct texts of the file."""
    return list(dict.fromkeys(row["text"] for row in json.loads(path.read_bytes())))[:count]


def peers(args: argparse.Namespace) -> None:
    """The paper's ranker, and a linker that takes each segment's best term by TF-IDF."""
    if args.reference:
        printed = subprocess.check_output([sys.executable, args.reference], text=True)
        show("Reference: the paper's ranker", float(printed), "texts/s")
    index, texts = Normalizer.load(args.fast).ranker.index, distinct_texts(args.texts, 10_000)

    def link() -> None:
        segments = [part for text in texts for part in re.split(r"[,，;；、。\s]+", text)]
        index.nearest.search(Grams.of_characters(segments).matrix(), 1)

    show("Peer: TF-IDF linker", len(texts) / seconds(link), "texts/s")


def python(args: argparse.Namespace, profile: str) -> None:
    """The library, on small, large and long inputs."""
    bundle, large = getattr(args, profile), args.sizes[profile]
    texts = distinct_texts(args.texts, large)
    started = time.perf_counter()
    normalizer = Normalizer.load(bundle)
    normalizer.normalize([ONE_TEXT])
    show(f"Python, {profile}: load and first text", time.perf_counter() - started, "s")
    whole = seconds(normalizer.normalize, texts)
    show(f"Python, {profile}: {len(texts):,} texts", len(texts) / whole, "texts/s")
    show(f"Python, {profile}: peak memory", peak_gb(), "GB")

    def fresh(some: list[str]) -> float:
        other = Normalizer.load(bundle)
        other.normalize([ONE_TEXT])
        return seconds(other.normalize, some)

    show(f"Python, {profile}: ten times the texts", whole / fresh(texts[::10]), "times the time")
    each = sum(seconds(normalizer.normalize, [text]) for text in texts[1:200:10]) / 20
    show(f"Python, {profile}: one text, warm", 1000 * each, "ms")
    short = ["；".join(texts[at : at + 10]) for at in range(0, large // 10, 10)]
    long = ["；".join(short[at : at + 10])[:1999] for at in range(0, len(short), 10)]
    # Both hold the same words, so neither may find the other's in a cache.
    ratio = 10 * fresh(long) / fresh(short)
    show(f"Python, {profile}: ten times the length", ratio, "times the time")
    show(f"Python, {profile}: explain", 1000 * seconds(explain, normalizer, ONE_TEXT), "ms")
    rows = [LabelledText(text, ("高血压",)) for text in texts[: large // 10]]
    show(f"Python, {profile}: evaluate", len(rows) / seconds(evaluate, normalizer, rows), "rows/s")


def cli(args: argparse.Namespace, profile: str) -> None:
    """The command, cold each time."""

    def rrnorm(*words: object) -> float:
        command = [sys.executable, "-m", "rrnorm_jobs", *map(str, words)]
        return seconds(subprocess.run, command, check=True, capture_output=True)

    bundle = ("--bundle", getattr(args, profile))
    quick = {
        "one text": ("normalize", *bundle, ONE_TEXT),
        "explain": ("explain", *bundle, ONE_TEXT),
    }
    for name, words in (quick | {"--help": ("--help",)} if profile == "fast" else quick).items():
        show(f"CLI, {profile}: {name}, median of 3", sorted(rrnorm(*words) for _ in "abc")[1], "s")
    texts = distinct_texts(args.texts, args.sizes[profile])
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "texts.json")
        source.write_text(json.dumps([{"text": text} for text in texts]))
        for suffix in ("jsonl", "xlsx") if profile == "fast" else ("jsonl",):
            output = Path(folder, f"results.{suffix}")
            took = rrnorm("normalize", *bundle, "--input", source, "--output", output)
            show(f"CLI, {profile}: {len(texts):,} texts to {suffix}", len(texts) / took, "texts/s")


def spark(args: argparse.Namespace, part: str) -> None:
    """One of the job's benchmarks."""
    import spark_features

    spark_features.measure(args, part)


PARTS: dict[str, tuple] = {
    "peers": (peers,),
    **{f"{f.__name__}-{p}": (f, p) for p in ("fast", "full") for f in (python, cli)},
    **{f"spark-{part}": (spark, part) for part in ("fast", "full", "llm")},
}


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--fast", type=Path, required=True)
    parser.add_argument("--full", type=Path)
    parser.add_argument("--reference", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.set_defaults(sizes={"fast": 10_000, "full": 2_000})
    args = parser.parse_args()
    print("| What | Measured |\n|---|---|", flush=True)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in args.only:
            if args.full or not name.endswith("full"):
                part, *arguments = PARTS[name]
                pool.submit(part, args, *arguments).result()


if __name__ == "__main__":
    main()

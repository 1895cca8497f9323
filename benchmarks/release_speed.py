"""Times coding beside a released checkout: through the CLI, and in Python on one core.

python benchmarks/release_speed.py TEXTS FOLDER --fast BUNDLE RELEASED [--full BUNDLE RELEASED]

FOLDER is a checkout of the release. Each profile has two bundles: this checkout's, and one that the
release built. Each figure is the best of `--rounds`, in which the two take turns.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from spark_speed import Checkout
from speed import ONE_TEXT, distinct_texts

SIZES = {"fast": 10_000, "full": 2_000}
ON_ONE_CORE = """
import json, os, resource, sys, time
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
from rrnorm_core import Normalizer
bundle, source, first = sys.argv[1:]
texts = [row["text"] for row in json.load(open(source, "rb"))]
normalizer = Normalizer.load(bundle, threads=1)
normalizer.normalize([first])
started = time.perf_counter()
normalizer.normalize(texts)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""


def run(checkout: Checkout, *arguments: object) -> float:
    """The seconds that Python takes with these arguments."""
    started = time.perf_counter()
    if checkout.start(*arguments).wait():
        raise checkout.failure()
    return time.perf_counter() - started


def timings(checkout: Checkout, source: Path, profile: str) -> dict[str, float]:
    """One round for one checkout."""
    command = ("-m", "rrnorm_jobs", "normalize", "--bundle", checkout.bundle.absolute())
    one = run(checkout, *command, ONE_TEXT)
    many = run(checkout, *command, "--input", source, "--output", "results.jsonl")
    size = f"{SIZES[profile]:,} texts"
    found = {
        "one text from the CLI, cold (s)": one,
        f"{size} through the CLI, less that (s)": many - one,
    }
    if profile == "fast":
        run(checkout, "-c", ON_ONE_CORE, checkout.bundle.absolute(), source, ONE_TEXT)
        seconds, peak = map(float, (checkout.outputs / "log").read_text().split()[-2:])
        found |= {f"{size} in Python, on one core (s)": seconds, "its peak memory (GB)": peak}
    return found


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("released", type=Path)
    for profile in SIZES:
        parser.add_argument(f"--{profile}", type=Path, nargs=2)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    print("| What | This checkout | Released | Ratio |\n|---|---|---|---|", flush=True)
    for profile in (profile for profile in SIZES if getattr(args, profile)):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "texts.json")
            texts = distinct_texts(args.texts, SIZES[profile])
            source.write_text(json.dumps([{"text": text} for text in texts]))
            pairs = zip(
                (Path(__file__).parents[1], args.released), getattr(args, profile), strict=True
            )
            both = [Checkout(code, bundle, Path(folder, "out")) for code, bundle in pairs]
            rounds = [[timings(each, source, profile) for each in both] for _ in range(args.rounds)]
        for what in rounds[0][0]:
            new, old = (min(each[what] for each in own) for own in zip(*rounds, strict=True))
            print(f"| `{profile}`, {what} | {new:.2f} | {old:.2f} | {old / new:.2f} |", flush=True)


if __name__ == "__main__":
    main()

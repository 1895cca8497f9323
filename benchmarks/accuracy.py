"""Builds the CHIP-CDN bundles, and prints their figures and the learning curve.

python benchmarks/accuracy.py DATA OUT [--only NAME ...]

DATA holds chip-cdn/ and termbases/, as docs/accuracy.md describes. The bundles are left in OUT.
"""

import argparse
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rrnorm_core import BuildConfig, Normalizer, build
from rrnorm_core.evaluation.evaluation import evaluate
from rrnorm_core.termbase.labels import read_labels

V601, GUOLIN = "beijing-v601", "guolin-2.0"


@dataclass(frozen=True)
class Recipe:
    """One bundle: its code table, how many labelled rows it learns from, and its profile."""

    edition: str
    rows: int
    profile: str = "fast"


RECIPES = {
    "v601-none": Recipe(V601, 0),
    "v601-200": Recipe(V601, 200),
    "v601-1000": Recipe(V601, 1000),
    "v601-fast": Recipe(V601, 6000),
    "guolin-carried": Recipe(GUOLIN, 6000),
    "v601-full": Recipe(V601, 6000, "full"),
}


def measure(name: str, data: Path, out: Path) -> str:
    """Build one bundle and score it: a row of the table."""
    recipe, labels = RECIPES[name], out / f"{name}.labels.json"
    rows = json.loads((data / "chip-cdn/train.json").read_bytes())[: recipe.rows]
    labels.write_text(json.dumps(rows))
    carried = recipe.edition != V601
    config = BuildConfig(
        profile=recipe.profile,
        keep_unknown_labels=not carried,
        labels_termbase=data / f"termbases/{V601}.xlsx" if carried else None,
    )
    termbase, started = data / f"termbases/{recipe.edition}.xlsx", time.monotonic()
    build(termbase, recipe.edition, out / name, labels if rows else None, config)
    seconds, usage = time.monotonic() - started, resource.getrusage(resource.RUSAGE_SELF)
    test = read_labels(data / "chip-cdn" / f"dev-half{'.v601-codes' * carried}.json")
    found = evaluate(
        Normalizer.load(out / name), test, "subcategory" if carried else "term"
    ).figures
    cells = [
        name,
        "{} ({} to {})".format(found["f1"], *found["f1_interval"]),
        found["exact"],
        " / ".join(map(str, found["hit_rate"].values())),
        f"{found['accepted']['precision']} / {found['accepted']['recall']}",
        f"{seconds:.0f} / {usage.ru_utime + usage.ru_stime:.0f}",
        f"{usage.ru_maxrss / 2**20:.1f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=list(RECIPES))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print("| Bundle | F1 | Exact | Hit rate | Accepted P / R | Build s, wall / CPU | Peak GB |")
    print("|---" * 7 + "|")
    # A process for each, so that time and memory are that build's own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in args.only:
            print(pool.submit(measure, name, args.data, args.out).result(), flush=True)


if __name__ == "__main__":
    main()

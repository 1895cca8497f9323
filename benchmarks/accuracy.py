"""Prints every figure of docs/accuracy.md, which also says what DATA holds.

The bundles are left in OUT. Everything takes hours; to score one bundle that you have:

\b
python benchmarks/accuracy.py DATA OUT --part cases --bundle guolin-none=bundles/guolin
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click
from cases import Record, case_figures, normalized, outcomes, read_lines
from multilevel import accuracy, judge, print_table

from rrnorm_core import BuildConfig, Normalizer, build
from rrnorm_core.bundle import MANIFEST
from rrnorm_core.evaluation.evaluation import evaluate
from rrnorm_core.evaluation.figures import figures
from rrnorm_core.termbase.codes import category, is_morphology
from rrnorm_core.termbase.labels import read_labels

HERE = Path(__file__).parent
V601, GUOLIN = "termbases/beijing-v601.xlsx", "termbases/guolin-2.0.xlsx"
CHIP, CHIP_CODES = "chip-cdn/train.json", "chip-cdn/dev-half.v601-codes.json"
OPERATIONS = "procedures/termbase.txt", "procedures/train.xlsx"
NCBI = "ncbi-disease/medic.tsv", "ncbi-disease/train.json"


@dataclass(frozen=True)
class Recipe:
    """One bundle: the parts that score it, and its files under DATA."""

    parts: str
    termbase: str
    labels: str | None = None
    rows: int | None = None
    """How many of the labelled rows it learns from, if not all."""
    profile: str = "fast"


RECIPES = {
    "v601-none": Recipe("diagnoses", V601),
    "v601-200": Recipe("diagnoses", V601, CHIP, 200),
    "v601-1000": Recipe("diagnoses", V601, CHIP, 1000),
    "v601-fast": Recipe("diagnoses cases names", V601, CHIP),
    "v601-full": Recipe("diagnoses", V601, CHIP, profile="full"),
    "guolin-none": Recipe("cases", GUOLIN),
    "guolin-carried": Recipe("diagnoses cases names", GUOLIN, CHIP),
    "yibao-none": Recipe("names", "termbases/yibao-2.0.dat"),
    "operations-fast": Recipe("operations", *OPERATIONS),
    "operations-full": Recipe("operations", *OPERATIONS, profile="full"),
    "ncbi-fast": Recipe("english", *NCBI),
    "ncbi-full": Recipe("english", *NCBI, profile="full"),
}


def make(recipe: Recipe, data: Path, bundle: Path) -> str:
    """Build a bundle, and say what that took."""
    labels = data / recipe.labels if recipe.labels else None
    if labels and recipe.rows:
        rows = json.loads(labels.read_bytes())[: recipe.rows]
        labels = bundle.with_name(f"{bundle.name}.labels.json")
        labels.write_text(json.dumps(rows))
    config = {
        "profile": recipe.profile,
        "keep_unknown_labels": recipe.termbase == V601,
        "labels_termbase": data / V601 if labels and recipe.termbase == GUOLIN else None,
    }
    termbase, started = data / recipe.termbase, time.monotonic()
    build(termbase, termbase.stem, bundle, labels, BuildConfig.parse(config))
    seconds, usage = time.monotonic() - started, resource.getrusage(resource.RUSAGE_SELF)
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    return f"Built {bundle} in {seconds:.0f} s ({cpu:.0f} s of CPU), with at most {peak:.1f} GB."


def diagnoses(recipe: Recipe, data: Path, bundle: Path) -> Iterator[Record]:
    """CHIP-CDN's dev-half: by term in its own edition, and otherwise by subcategory."""
    own = recipe.termbase == V601
    test = read_labels(data / ("chip-cdn/dev-half.json" if own else CHIP_CODES))
    found = evaluate(Normalizer.load(bundle), test, "term" if own else "subcategory").figures
    yield {
        "F1": "{} ({} to {})".format(found["f1"], *found["f1_interval"]),
        "exact": found["exact"],
        "hit rate": " / ".join(map(str, found["hit_rate"].values())),
        "accepted precision / recall": "{precision} / {recall}".format(**found["accepted"]),
        **_sure_categories(data, bundle),
    }


def _sure_categories(data: Path, bundle: Path) -> Record:
    test = read_labels(data / CHIP_CODES)
    coded = normalized(bundle, [{"text": row.text} for row in test])
    if "sure_code" not in coded[0][0]:
        return {}
    pairs = [
        (
            {category(code) for code in row.labels if not is_morphology(code)},
            {
                category(r["sure_code"])
                for r in found
                if r["sure_code"] and r["role"] == "diagnosis"
            },
        )
        for row, found in zip(test, coded, strict=True)
    ]
    return {
        "sure categories' precision / recall": "{precision} / {recall}".format(**figures(pairs))
    }


def cases(recipe: Recipe, data: Path, bundle: Path) -> Iterator[Record]:
    """The safety cases, and on 国临2.0, for which they were written, the other sets."""
    names = ["cases", "everyday", "hard", "visits"] if recipe.termbase == GUOLIN else ["cases"]
    paths = [HERE.parent / "tests" / "data" / f"{name}.jsonl" for name in names]
    if recipe.termbase == GUOLIN:
        paths += data.glob("lists/*.jsonl")
    for path in paths:
        yield {"set": path.stem, **case_figures(outcomes(bundle, read_lines(path)))}


def names(recipe: Recipe, data: Path, bundle: Path) -> Iterator[Record]:
    """How many of the table's own names do not come back as that term and no other diagnosis."""
    normalizer = Normalizer.load(bundle)
    own = normalizer.termbase.names
    changed = sum(
        {r.term for r in results if r.role == "diagnosis" or r.term == name} != {name}
        for name, results in zip(own, normalizer.normalize(own), strict=True)
    )
    yield {"names": len(own), "changed": changed}


def operations(recipe: Recipe, data: Path, bundle: Path) -> Iterator[Record]:
    """Yidu-N7K's dev set."""
    found = evaluate(Normalizer.load(bundle), read_labels(data / "procedures/dev.json")).figures
    yield {"exact": found["exact"]}


def english(recipe: Recipe, data: Path, bundle: Path) -> Iterator[Record]:
    """NCBI disease's test set, by code."""
    exact, lenient = judge(Normalizer.load(bundle), read_labels(data / "ncbi-disease/test.json"))
    yield {"exact": accuracy(exact), "lenient": accuracy(lenient)}


SCORERS = {part.__name__: part for part in (diagnoses, cases, names, operations, english)}
PAPERS = ("multilevel", "ablation")


def papers_tables(part: str, data: Path, out: Path, wordnet: Path | None) -> None:
    """Run the script that prints one paper's tables."""
    runs: list[list[object]] = [
        [data, "--size=0.1", "--epochs=2"],
        [data, f"--work={out / 'v601-full.work'}"],
    ]
    if part == "multilevel":
        files = {"termbase": NCBI[0], "train": NCBI[1], "test": "ncbi-disease/test.json"}
        options = [f"--{name}={data / file}" for name, file in files.items()]
        runs = [[*options, f"--work={out}", *([f"--wordnet={wordnet}"] if wordnet else [])]]
    for run in runs:
        subprocess.run([sys.executable, HERE / f"{part}.py", *map(str, run)], check=True)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=Path)
@click.option("--part", "parts", type=click.Choice([*SCORERS, *PAPERS]), multiple=True)
@click.option(
    "--bundle",
    "chosen",
    metavar="NAME[=FOLDER]",
    multiple=True,
    help=f"Only this bundle; with FOLDER, one that is built. Names: {', '.join(RECIPES)}.",
)
@click.option("--reuse", is_flag=True, help="Build only the bundles that OUT lacks.")
@click.option("--wordnet", type=Path, help="For multilevel, such as /usr/share/wordnet.")
def main(
    data: Path, out: Path, parts: list[str], chosen: list[str], reuse: bool, wordnet: Path | None
) -> None:
    """Print a table for each part."""
    given = dict(choice.partition("=")[::2] for choice in chosen)
    if unknown := given.keys() - RECIPES.keys():
        raise click.BadParameter(f"there is no bundle {min(unknown)}.", param_hint="--bundle")
    built = {name: Path(folder) for name, folder in given.items() if folder}
    out.mkdir(parents=True, exist_ok=True)

    def bundle(name: str) -> Path:
        if name not in built and not (reuse and (out / name / MANIFEST).exists()):
            # A process for each, so that time and memory are that build's own.
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
                click.echo(pool.submit(make, RECIPES[name], data, out / name).result(), err=True)
        return built.setdefault(name, out / name)

    for part in parts or [*SCORERS, *(() if given else PAPERS)]:
        if part in PAPERS:
            papers_tables(part, data, out, wordnet)
            continue
        rows = [
            {"bundle": name, **row}
            for name in given or RECIPES
            if part in RECIPES[name].parts.split()
            for row in SCORERS[part](RECIPES[name], data, bundle(name))
        ]
        if rows:
            print(f"## {part}\n")
            print_table(list(rows[0]), [list(map(str, row.values())) for row in rows])
            sys.stdout.flush()


if __name__ == "__main__":
    main()

"""Tables 2 and 3 of Chen and others (2020), with rrnorm's default beside the paper's systems.

python benchmarks/multilevel.py --termbase medic.tsv --train train.json --test test.json --work DIR
"""

from pathlib import Path

import click

from rrnorm_core import BuildConfig, Normalizer, build
from rrnorm_core.bundle import MANIFEST
from rrnorm_core.evaluation.figures import predicts
from rrnorm_core.settings import read_yaml
from rrnorm_core.termbase.labels import LabelledText, read_labels

CONF = Path(__file__).parents[1] / "conf" / "multilevel"
SYSTEMS = ("general", "hybrid1", "hybrid2", "meta1", "meta2", "default")
LONGEST = 6
FILE = click.Path(exists=True, path_type=Path)


def load(system: str, bundle: Path) -> Normalizer:
    """A Hybrid is its Meta without the last level, so the two need only one build."""
    normalizer = Normalizer.load(bundle)
    if system != bundle.name:
        normalizer.cascade.settings = BuildConfig.load(CONF / f"{system}.yaml")
    return normalizer


def judge(normalizer: Normalizer, rows: list[LabelledText]) -> tuple[list[bool], list[bool]]:
    """For each row: whether its codes are exactly right, and whether its likeliest is a label."""
    texts, contexts = [row.text for row in rows], [row.context for row in rows]
    exact, lenient = [], []
    for row, results in zip(rows, normalizer.normalize(texts, contexts=contexts), strict=True):
        ranked = sorted(filter(predicts, results), key=lambda result: -(result.confidence or 0))
        codes = [result.code for result in ranked]
        exact.append(set(codes) == set(row.labels))
        lenient.append(codes[0] in row.labels if codes else not row.labels)
    return exact, lenient


def print_table(header: list[str], lines: list[list[str]]) -> None:
    """Print Markdown."""
    for cells in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(cells)} |")
    print()


def accuracy(right: list[bool]) -> str:
    """As a percentage."""
    return f"{100 * sum(right) / len(right):.1f}"


@click.command(help=__doc__)
@click.option("--termbase", type=FILE, required=True)
@click.option("--train", type=FILE, required=True, help="Labelled with codes.")
@click.option("--test", type=FILE, required=True, help="Labelled with codes.")
@click.option("--work", type=Path, required=True, help="Bundles are kept here, and reused.")
@click.option("--wordnet", type=FILE, help="A WordNet database, such as /usr/share/wordnet.")
@click.option("--system", "systems", type=click.Choice(SYSTEMS), multiple=True, default=SYSTEMS)
def main(
    termbase: Path, train: Path, test: Path, work: Path, wordnet: Path | None, systems: list[str]
) -> None:
    """Build each system, and score it."""
    rows, judged = read_labels(test), {}
    for system in systems:
        bundle = work / system.replace("hybrid", "meta")
        if not (bundle / MANIFEST).exists():
            click.echo(f"Building {bundle}", err=True)
            settings = {} if system == "default" else read_yaml(CONF / f"{bundle.name}.yaml")
            config = BuildConfig.parse({**settings, "wordnet": wordnet})
            # The general system's choices use the training documents, but not their labels.
            build(termbase, termbase.stem, bundle, train, config)
        judged[system] = judge(load(system, bundle), rows)

    print_table(
        ["System", "Exact", "Lenient"],
        [[system, *map(accuracy, measures)] for system, measures in judged.items()],
    )
    lengths = [min(len(row.text.split()), LONGEST) for row in rows]
    lines = []
    for length in sorted(set(lengths)):
        chosen = [n for n, own in enumerate(lengths) if own == length]
        cells = [accuracy([exact[n] for n in chosen]) for exact, _ in judged.values()]
        lines.append([f"{length}{'+' * (length == LONGEST)}", str(len(chosen)), *cells])
    print_table(["Words", "Mentions", *judged], lines)


if __name__ == "__main__":
    main()

"""Prints the table of docs/judge.md: each bundle's figures without the judge, and with it.

DATA is the folder that docs/accuracy.md describes, and each BUNDLE is NAME=FOLDER, with a name of
accuracy.py's. The texts of the public sets are sent to the endpoint in LLM.

\b
python benchmarks/judging.py DATA llm.yaml v601-fast=bundles/v601 guolin-none=bundles/guolin
"""

from collections.abc import Iterator
from pathlib import Path

import click
from cases import CaseResult, case_figures, read_lines
from multilevel import accuracy, judge, print_table

from rrnorm_core import Consultant, Normalizer
from rrnorm_core.evaluation.evaluation import evaluate
from rrnorm_core.termbase.labels import LabelledText, read_labels

SETS = {
    "v601": "chip-cdn/dev-half.json",
    "operations": "procedures/dev.json",
    "ncbi": "ncbi-disease/test.json",
}
CASES = ("lists/lists.jsonl", "cases/hard.jsonl")


def sample(path: Path, count: int) -> list[LabelledText]:
    """Rows spread evenly over the file."""
    rows = read_labels(path)
    return [rows[n * len(rows) // count] for n in range(count)] if count < len(rows) else rows


def scores(normalizer: Normalizer, kind: str, data: Path, count: int) -> Iterator[tuple[str, str]]:
    """Each set of a kind of bundle, with its figures."""
    if kind == "guolin":
        for name in CASES:
            cases = read_lines(data / name)
            coded = normalizer.normalize([case["text"] for case in cases])
            pairs = zip(cases, coded, strict=True)
            found = case_figures([CaseResult(c, [r.to_dict() for r in own]) for c, own in pairs])
            yield name, "{done} done, precision {precision}, {unsafe} unsafe".format(**found)
        return
    rows = sample(data / SETS[kind], count)
    if kind == "ncbi":
        yield SETS[kind], f"{accuracy(judge(normalizer, rows)[0])} exact"
        return
    figures = evaluate(normalizer, rows).figures
    accepted = "accepted {precision} at recall {recall}".format(**figures["accepted"])
    yield SETS[kind], "{f1} F1, {exact} exact, ".format(**figures) + accepted


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("llm", type=click.Path(exists=True, path_type=Path))
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True)
@click.option("--rows", default=300, show_default=True, help="Of each labelled set.")
def main(data: Path, llm: Path, bundles: list[str], rows: int) -> None:
    """Print the table, and each bundle's exam and cost."""
    lines = []
    for name, _, folder in (bundle.partition("=") for bundle in bundles):
        normalizer, kind = Normalizer.load(folder), name.partition("-")[0]
        local = dict(scores(normalizer, kind, data, rows))
        consultant = Consultant.attach(normalizer, llm)
        lines += [[name, own, local[own], got] for own, got in scores(normalizer, kind, data, rows)]
        click.echo(f"{name}: {' '.join(consultant.remarks())}", err=True)
    print_table(["bundle", "set", "local", "with the judge"], lines)


if __name__ == "__main__":
    main()

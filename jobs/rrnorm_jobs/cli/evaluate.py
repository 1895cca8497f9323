"""`rrnorm evaluate`."""

import json
from pathlib import Path
from typing import Any, Literal

import click

from rrnorm_jobs.cli.options import (
    FILE,
    PATH,
    bundle_option,
    column_option,
    llm_option,
    loaded,
    sheet_option,
)
from rrnorm_jobs.cli.report import html_path

_MEASURES = ("rows", "f1", "precision", "recall", "exact")


@click.command()
@bundle_option
@click.option("--labels", type=FILE, required=True, help="Texts with their terms or codes.")
@click.option(
    "--by",
    type=click.Choice(["term", "subcategory"]),
    default="term",
    show_default=True,
    help="Subcategories let the labels be codes of another edition.",
)
@click.option(
    "--errors", type=PATH, help="Write the rows that are not wholly right, as JSON Lines."
)
@click.option(
    "--report", type=html_path, metavar="PAGE.html", help="Write the precision and coverage curve."
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@column_option("text")
@column_option("label")
@sheet_option
@llm_option
def evaluate(
    bundle: Path,
    labels: Path,
    by: Literal["term", "subcategory"],
    errors: Path | None,
    report: Path | None,
    as_json: bool,
    text_column: str | None,
    label_column: str | None,
    sheet: str | None,
    llm: Path | None,
) -> None:
    """Score a bundle on labelled texts that it was not built from."""
    from rrnorm_core.evaluation.evaluation import evaluate as score
    from rrnorm_core.io.writer import replacing
    from rrnorm_core.pages.views import evaluation_page
    from rrnorm_core.termbase.labels import read_labels

    if errors and errors.exists() and errors.samefile(labels):
        raise click.UsageError("--errors would overwrite --labels.")
    rows = read_labels(labels, text_column=text_column, label_column=label_column, sheet=sheet)
    with loaded(bundle, llm) as normalizer:
        evaluation = score(normalizer, rows, by)
    if report:
        evaluation_page(normalizer, evaluation.figures).save(report)
    if errors:
        with replacing(errors) as draft:
            lines = (json.dumps(error, ensure_ascii=False) + "\n" for error in evaluation.errors)
            draft.write_text("".join(lines), encoding="utf-8", errors="backslashreplace")
    if as_json:
        click.echo(json.dumps(evaluation.figures))
    else:
        _print(evaluation.figures)


def _print(figures: dict[str, Any]) -> None:
    from rrnorm_jobs.cli.tables import print_table

    low, high = figures["f1_interval"]
    click.echo(f"F1 {figures['f1']:.2f} (95% interval {low:.2f} to {high:.2f})")
    groups = {
        "all results": figures,
        "accepted results": figures["accepted"],
        **{f"rows with {n} label(s)": group for n, group in figures["by_label_count"].items()},
        **{f"labels {n} in training": group for n, group in figures["by_label_seen"].items()},
    }
    print_table(("", *_MEASURES), ((n, *(g[m] for m in _MEASURES)) for n, g in groups.items()))
    rates = ", ".join(f"{rate:.2f} at {depth}" for depth, rate in figures["hit_rate"].items())
    click.echo(f"Hit rate (rows with every label among the candidates): {rates}")

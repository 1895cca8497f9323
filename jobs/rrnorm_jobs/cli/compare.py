"""`rrnorm compare`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rrnorm_jobs
from rrnorm_jobs.cli.options import FILE, PATH, column_option

if TYPE_CHECKING:
    from rrnorm_core.evaluation.comparison import Comparison


@click.command()
@click.option("--bundle", type=PATH, required=True, help="The new bundle.")
@click.option("--config", type=FILE, help="A job: its bundle, source and decisions, on Spark.")
@click.option("--against", type=PATH, help="The old bundle, to compare on --input without Spark.")
@click.option("--input", "source", type=FILE, help="A table with a `text` column.")
@click.option("--output", type=PATH, help="Every difference, as .jsonl, .csv, .xlsx or .parquet.")
@click.option(
    "--show", type=click.IntRange(0), default=20, show_default=True, help="Differences to print."
)
@column_option("text")
def compare(
    bundle: Path,
    config: Path | None,
    against: Path | None,
    source: Path | None,
    output: Path | None,
    show: int,
    text_column: str | None,
) -> None:
    """Show which texts a new bundle would code differently, and how many rows."""
    from rrnorm_core.io.writer import check_output
    from rrnorm_jobs.cli.tables import print_table

    if output:
        check_output(output)
    if output and source and output.exists() and output.samefile(source):
        raise click.UsageError("--output would overwrite --input.")
    if config and not (against or source):
        comparison = rrnorm_jobs.compare(config, bundle)
    elif against and source and not config:
        comparison = _on_file(against, bundle, source, text_column)
    else:
        raise click.UsageError("Give either --config, or --against and --input.")
    if shown := comparison.differences[:show]:
        print_table(shown[0]._fields, shown)
    click.echo(comparison.summary())
    if output:
        comparison.save(output)


def _on_file(old: Path, new: Path, source: Path, text_column: str | None) -> "Comparison":
    from rrnorm_core import Normalizer
    from rrnorm_core.evaluation.comparison import Comparison
    from rrnorm_core.io.reader import read_texts

    rows = read_texts(source, text_column)
    counts = Counter(zip(rows.texts, rows.contexts or [None] * len(rows.texts), strict=True))
    texts, contexts = [text or "" for text, _ in counts], [context for _, context in counts]
    normalizers = [Normalizer.load(bundle) for bundle in (old, new)]
    before, after = (each.normalize(texts, contexts=contexts) for each in normalizers)
    return Comparison.of(zip(texts, counts.values(), before, after, strict=True))

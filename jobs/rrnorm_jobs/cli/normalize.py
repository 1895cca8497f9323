"""`rrnorm normalize`."""

from pathlib import Path

import click

from rrnorm_core.results import Suspected
from rrnorm_jobs.cli.options import FILE, PATH, bundle_option, column_option, sheet_option

_FIELDS = ("code", "term", "assertion", "status", "confidence", "reason")


@click.command()
@bundle_option
@click.option("--input", "source", type=FILE, help="A table with a `text` column.")
@click.option("--output", type=PATH, help="A .jsonl, .csv, .xlsx or .parquet file.")
@click.option(
    "--suspected",
    type=click.Choice(["exclude", "inpatient"]),
    default="exclude",
    show_default=True,
    help="The inpatient rule counts suspected diagnoses.",
)
@column_option("text")
@column_option("context")
@sheet_option
@click.argument("texts", nargs=-1)
def normalize(
    bundle: Path,
    source: Path | None,
    output: Path | None,
    suspected: Suspected,
    text_column: str | None,
    context_column: str | None,
    sheet: str | None,
    texts: tuple[str, ...],
) -> None:
    """Code the TEXTS, or the rows of a file."""
    if bool(source) == bool(texts):
        raise click.UsageError("Give either texts or --input.")
    if output and source and output.exists() and output.samefile(source):
        raise click.UsageError("--output would overwrite --input.")
    from rrnorm_core import Normalizer
    from rrnorm_core.io.reader import Input, Table, read_texts
    from rrnorm_core.io.writer import check_output, write_results

    if output:
        check_output(output)
    if source:
        rows = read_texts(source, text_column, context_column, sheet=sheet)
    else:
        lines = list(range(1, len(texts) + 1))
        table = Table(Path(), ["text"], [[text] for text in texts], lines, [0], ["text"])
        rows = Input(list(texts), None, table, 0)
    normalizer = Normalizer.load(bundle)
    results = normalizer.normalize(rows.texts, contexts=rows.contexts, suspected=suspected)
    if output:
        write_results(output, rows, results)
        click.echo(f"Wrote {len(results):,} rows to {output}.", err=True)
        return
    from rrnorm_jobs.cli.tables import print_table

    print_table(
        ("text", "evidence", *_FIELDS),
        (
            ("" if n else text, (text or "")[r.start : r.end], *(getattr(r, f) for f in _FIELDS))
            for text, found in zip(rows.texts, results, strict=True)
            for n, r in enumerate(found)
        ),
    )

"""`rrnorm normalize`."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rrnorm_core.results import Result, Suspected
from rrnorm_jobs.cli.options import FILE, PATH, bundle_option, column_option, sheet_option

if TYPE_CHECKING:
    from rrnorm_core import Normalizer
    from rrnorm_core.io.reader import Input
    from rrnorm_core.io.writer import Coded

_REMEMBERED = 20_000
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
    from rrnorm_core.io.reader import Input, InputFile, Table
    from rrnorm_core.io.writer import check_output, write_batches

    if output:
        check_output(output)
    if source:
        batches = InputFile(source, text_column, context_column, sheet=sheet).batches()
    else:
        lines = list(range(1, len(texts) + 1))
        table = Table(Path(), ["text"], [[text] for text in texts], lines, [0], ["text"])
        batches = iter([Input(list(texts), None, table, 0)])
    coded = _coded(Normalizer.load(bundle), batches, suspected)
    if output:
        click.echo(f"Wrote {write_batches(output, coded):,} rows to {output}.", err=True)
        return
    from rrnorm_jobs.cli.tables import print_table

    print_table(
        ("text", "evidence", *_FIELDS),
        (
            ("" if n else text, (text or "")[r.start : r.end], *(getattr(r, f) for f in _FIELDS))
            for batch, results in coded
            for text, found in zip(batch.texts, results, strict=True)
            for n, r in enumerate(found)
        ),
    )


def _coded(
    normalizer: "Normalizer", batches: Iterable["Input"], suspected: Suspected
) -> Iterator["Coded"]:
    """Each batch with its results. A text that was met lately is not coded again."""
    recent: OrderedDict[tuple[str | None, str | None], list[Result]] = OrderedDict()
    for batch in batches:
        keys = list(zip(batch.texts, batch.contexts or repeat(None), strict=False))
        for key in keys:
            if key in recent:
                recent.move_to_end(key)
        new = [key for key in dict.fromkeys(keys) if key not in recent]
        while len(recent) + len(new) > max(_REMEMBERED, len(keys)):
            recent.popitem(last=False)
        found = normalizer.normalize(
            [text for text, _ in new], contexts=[context for _, context in new], suspected=suspected
        )
        recent.update(zip(new, found, strict=True))
        yield batch, [recent[key] for key in keys]

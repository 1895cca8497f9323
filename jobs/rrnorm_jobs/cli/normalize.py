"""`rrnorm normalize`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rrnorm_core.results import Suspected
from rrnorm_jobs.cli.options import (
    FILE,
    PATH,
    bundle_option,
    column_option,
    dry_run_option,
    llm_option,
    loaded,
    sheet_option,
)

if TYPE_CHECKING:
    from rrnorm_core.io.writer import Coded

_FIELDS = ("code", "term", "assertion", "status", "confidence", "reason", "rule")
_ROLES = {
    "text": "; for a 病案首页 once for each, the principal diagnosis first",
    "doctor-code": ", once for each text column",
    "visit": "; once for each if several columns make a visit",
    "inpatient": ", whose 住院, 是 or 1 gives a row the inpatient rule",
    **dict.fromkeys(("sex", "age", "birth-date", "admission-date", "department"), ""),
}


def _column_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.option(
            f"--{role}-column", multiple=True, help=f"Header or number of the {role} column{more}."
        )
        for role, more in _ROLES.items()
    ]
    return reduce(lambda inner, option: option(inner), reversed(options), command)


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
@_column_options
@column_option("context")
@click.option(
    "--not-principal", type=FILE, help="Codes to flag as a 病案首页's principal diagnosis."
)
@sheet_option
@llm_option
@dry_run_option
@click.option("--workers", type=click.IntRange(1), help="Processes; by default one for each core.")
@click.argument("texts", nargs=-1)
def normalize(
    bundle: Path,
    source: Path | None,
    output: Path | None,
    suspected: Suspected,
    context_column: str | None,
    not_principal: Path | None,
    sheet: str | None,
    llm: Path | None,
    dry_run: bool,
    workers: int | None,
    texts: tuple[str, ...],
    **chosen: tuple[str, ...],
) -> None:
    """Code the TEXTS, or the rows of a file."""
    if bool(source) == bool(texts):
        raise click.UsageError("Give either texts or --input.")
    if output and source and output.exists() and output.samefile(source):
        raise click.UsageError("--output would overwrite --input.")
    from rrnorm_core.coding.principal import read_not_principal
    from rrnorm_core.io.reader import Input, InputFile, Table
    from rrnorm_core.io.visit_columns import VisitColumns
    from rrnorm_core.io.writer import check_output, write_batches
    from rrnorm_jobs.cli.file_coding import FileCoder

    if output:
        check_output(output)
    named = {role: chosen[f"{role}-column".replace("-", "_")] for role in _ROLES}
    if source:
        file = InputFile(source, next(iter(named["text"]), None), context_column, sheet=sheet)
        columns = VisitColumns.of(file.table.layout, file.text_index, named)
    else:
        lines = list(range(1, len(texts) + 1))
        table = Table(Path(), ["text"], [[text] for text in texts], lines, [0], ["text"])
        columns = VisitColumns.of(table, 0, {})
    if not_principal and len(columns.texts) < 2:
        raise click.UsageError("--not-principal needs a principal and other diagnosis columns.")
    with loaded(bundle, llm, dry_run, workers) as normalizer:
        refused = read_not_principal(not_principal, normalizer.coder) if not_principal else ()
        coder = FileCoder(normalizer, columns, suspected, refused)
        coded = coder.coded(
            file.batches if source else lambda: [Input(list(texts), None, table, 0)]
        )
        if dry_run:
            deque(coded, 0)
        elif output:
            count = write_batches(output, coded, coder.note_names)
            click.echo(f"Wrote {count:,} rows to {output}.", err=True)
        else:
            _print(coded)
    for remark in coder.remarks():
        click.echo(remark, err=True)


def _print(coded: Iterable["Coded"]) -> None:
    from rrnorm_jobs.cli.tables import print_table

    def lines() -> Iterator[tuple[Any, ...]]:
        for batch, results, notes in coded:
            for at, found in enumerate(results):
                last = None
                for n, result in enumerate(found):
                    text = (notes[at][n] if notes else {}).get("text", batch.texts[at]) or ""
                    fields = (getattr(result, name) for name in _FIELDS)
                    yield "" if text == last else text, text[result.start : result.end], *fields
                    last = text

    print_table(("text", "evidence", *_FIELDS), lines())

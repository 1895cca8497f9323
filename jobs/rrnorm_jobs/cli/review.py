"""`rrnorm review`."""

from pathlib import Path
from typing import Any

import click

import rrnorm_jobs
from rrnorm_jobs.cli.options import FILE, PATH
from rrnorm_jobs.cli.run import config_option

_by_option = click.option("--by", metavar="NAME", help="Who decides.  [default: your login name]")


@click.group()
def review() -> None:
    """Give coders a sheet, and record their decisions."""


@review.command()
@config_option
@click.option(
    "--limit", type=click.IntRange(0), default=1000, show_default=True, help="Decisions to ask."
)
@click.option(
    "--audit", type=click.IntRange(0), default=50, show_default=True, help="Rows to audit."
)
@click.option("--language", type=click.Choice(["zh", "en"]), default="zh", show_default=True)
@click.option("--scope", metavar="CONDITION", help="Only rows that meet a SQL condition.")
@click.option("--seed", type=int, help="Repeat an audit's sample.")
@click.option("--by-row", is_flag=True, help="List each row of the scope, to correct any of them.")
@click.argument("sheet", type=PATH, metavar="SHEET.xlsx")
def export(config: Path, sheet: Path, **choices: Any) -> None:
    """Write the decisions that finish the most rows, and a sample for audit."""
    click.echo(rrnorm_jobs.export_sheet(config, sheet, **choices).summary())


@review.command()
@config_option
@click.option("--scope", metavar="CONDITION", help="Only rows that meet a SQL condition.")
@click.argument("file", type=PATH, metavar="FILE.xlsx")
def worklist(config: Path, file: Path, scope: str | None) -> None:
    """Write the rows flagged for their principal diagnosis, doctor's code or visit."""
    count = rrnorm_jobs.export_worklist(config, file, scope=scope)
    click.echo(f"Wrote {count:,} results of flagged rows to {file}.")


@review.command("import")
@config_option
@_by_option
@click.argument("sheet", type=FILE, metavar="SHEET.xlsx")
def import_(config: Path, sheet: Path, by: str | None) -> None:
    """Record a sheet's decisions, or none if any cell is bad."""
    click.echo(rrnorm_jobs.import_sheet(config, sheet, by=by).summary())


@review.command()
@config_option
@click.option("--batch", type=int, help="One import, by its number in `history`.")
@click.option("--text", help="The latest decision on this text.")
@_by_option
@click.argument("sheet", type=FILE, metavar="[SHEET.xlsx]", required=False)
def undo(config: Path, **choices: Any) -> None:
    """Take back the decisions of a sheet, a batch or a text."""
    click.echo(rrnorm_jobs.undo(config, **choices).summary())


@review.command()
@config_option
def history(config: Path) -> None:
    """List the imports and undos."""
    from rrnorm_jobs.cli.tables import print_table

    if batches := rrnorm_jobs.history(config):
        print_table(list(batches[0]), (list(batch.values()) for batch in batches))
    else:
        click.echo("No decisions yet.")

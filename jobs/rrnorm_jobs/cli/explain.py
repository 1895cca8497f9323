"""`rrnorm explain`."""

import json
from pathlib import Path
from typing import Any, get_args

import click

from rrnorm_core.results import Suspected
from rrnorm_jobs.cli.options import bundle_option, llm_option, loaded


@click.command()
@bundle_option
@click.option(
    "--suspected",
    type=click.Choice(get_args(Suspected)),
    default="exclude",
    help="As for `normalize`.",
)
@click.option(
    "--candidates",
    type=click.IntRange(0),
    default=8,
    show_default=True,
    help="How many of each mention's candidates to show, beside the winners.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the steps as JSON.")
@click.option("--with", "others", metavar="TEXT", multiple=True, help="Another row of the visit.")
@click.option("--sex", help="The patient's, such as 女.")
@click.option("--age", help="The patient's, such as 3天.")
@click.option("--department", help="Such as 产科.")
@llm_option
@click.argument("text")
def explain(bundle: Path, as_json: bool, llm: Path | None, text: str, **options: Any) -> None:
    """Show how a text is read, and why each candidate won or lost."""
    from rrnorm_core.explain import explain as explain_text
    from rrnorm_jobs.cli.tables import print_table

    with loaded(bundle, llm) as normalizer:
        steps = explain_text(normalizer, text, **options).steps
    if as_json:
        click.echo(json.dumps(steps, ensure_ascii=False))
        return
    for name, rows in steps.items():
        if rows:
            click.secho(name.capitalize(), bold=True)
            print_table(list(rows[0]), (list(row.values()) for row in rows))
    if steps["segments"] and not steps["components"] and not steps["candidates"]:
        click.echo("No segment needed the ranker, so there are no components, atoms or candidates.")

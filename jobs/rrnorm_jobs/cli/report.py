"""`rrnorm report`."""

from pathlib import Path
from typing import Any

import click

import rrnorm_jobs
from rrnorm_jobs.cli.run import config_option


def html_path(name: str) -> Path:
    """A page's path. The suffix keeps a slip from overwriting some other file."""
    if Path(name).suffix.lower() not in (".html", ".htm"):
        raise ValueError("the name must end in .html")
    return Path(name)


@click.command()
@config_option
@click.option("--language", type=click.Choice(["zh", "en"]), help="[default: report.language]")
@click.argument("page", type=html_path, metavar="PAGE.html")
def report(config: Path, page: Path, language: Any) -> None:
    """Write the report of the newest run."""
    rrnorm_jobs.latest_report(config, language=language).save(page)
    click.echo(f"Wrote {page}.")

"""`rrnorm jars`."""

from pathlib import Path

import click

from rrnorm_core.errors import require_extra
from rrnorm_jobs.cli.run import show_progress


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--package",
    "packages",
    multiple=True,
    metavar="GROUP:NAME:VERSION",
    help="A further Maven package, such as a JDBC driver.",
)
def jars(out: Path, packages: tuple[str, ...]) -> None:
    """Fetch Delta's jars, for machines with no internet."""
    require_extra("spark")
    from rrnorm_jobs.spark.jars import delta_package, fetch
    from rrnorm_jobs.spark.jvm import connect_jvm

    show_progress()
    fetch(connect_jvm({}).jvm, [delta_package(), *packages], out)
    click.echo(f"Copy {out} to the machine that runs the job, and set RRNORM_JARS to it there.")

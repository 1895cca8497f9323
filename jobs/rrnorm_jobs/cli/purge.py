"""`rrnorm purge`."""

from pathlib import Path

import click

from rrnorm_jobs.cli.run import allow_shrink_option, config_option, run_job


@click.command()
@config_option
@allow_shrink_option
def purge(config: Path, allow_shrink: bool) -> None:
    """Run the job, then erase texts that left the source.

    They are removed from every table of the output, and all earlier versions of those tables are
    vacuumed away. This cannot be undone, and a query that is still reading an old version fails.
    """
    run_job(config, allow_shrink=allow_shrink, purge=True)
    from rrnorm_jobs.tables.purge import UNREACHED

    click.echo(f"Purged and vacuumed.\n{UNREACHED}")

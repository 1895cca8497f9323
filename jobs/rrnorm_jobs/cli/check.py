"""`rrnorm check`."""

from pathlib import Path

import click

import rrnorm_jobs
from rrnorm_jobs.cli.run import config_option


@click.command()
@config_option
@click.pass_context
def check(context: click.Context, config: Path) -> None:
    """Try everything that a run needs, and say what to mend.

    It writes no table and sends no patient's text. The exit code is 0 if all is well, 5 if the
    only fault is that the endpoint refuses the key or the model, and otherwise 2.
    """
    faults = rrnorm_jobs.check(config, report=click.echo).faults
    click.echo(f"Mend before the first run: {', '.join(faults)}." if faults else "Ready to run.")
    context.exit(min((max(fault.exit_code, 2) for fault in faults.values()), default=0))

"""`rrnorm run`."""

import logging
from pathlib import Path
from typing import Any

import click

import rrnorm_jobs
from rrnorm_jobs.cli.options import dry_run_option

config_option = click.option(
    "--config", required=True, type=click.Path(path_type=Path), help="The job's YAML file."
)
allow_shrink_option = click.option(
    "--allow-shrink", is_flag=True, help="Delete rows even though the source is far smaller."
)


@click.command()
@config_option
@click.option(
    "--scope",
    metavar="CONDITION",
    help="Run only on rows that meet a SQL condition on key or carried columns.",
)
@allow_shrink_option
@click.option(
    "--adopt-source", is_flag=True, help="Accept that the source has a new name or place."
)
@dry_run_option
def run(
    config: Path, scope: str | None, allow_shrink: bool, adopt_source: bool, dry_run: bool
) -> None:
    """Code a table of diagnoses into Delta, on Spark.

    \b
    Exit codes:
      0  published
      1  Spark or the storage failed; run again
      2  a fault in the configuration or the input
      3  another job holds the output
      4  the source shrank; check it, then use --allow-shrink
      5  the LLM endpoint refuses the key or the model, or the credit is spent
      6  published, but with more fallbacks than llm.max_fallback_share
    """
    if dry_run:
        click.echo(f"The run would take {rrnorm_jobs.estimate(config, scope=scope)}")
        return
    run_job(config, scope=scope, allow_shrink=allow_shrink, adopt_source=adopt_source)


def run_job(config: Path, spark: Any = None, **choices: Any) -> None:
    """Run the job with its progress on stderr and its summary on stdout."""
    show_progress()
    click.echo(rrnorm_jobs.run(config, spark, **choices).summary())


def show_progress() -> None:
    """Print the job's log."""
    logger = logging.getLogger("rrnorm_jobs")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False

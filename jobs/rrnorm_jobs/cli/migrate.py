"""`rrnorm migrate`."""

from pathlib import Path

import click

from rrnorm_jobs.cli.build import announce, progress
from rrnorm_jobs.cli.options import PATH


@click.command()
@click.argument("bundle", type=PATH)
@click.option("--rebuild", is_flag=True, help="Train it again from the inputs that it keeps.")
def migrate(bundle: Path, rebuild: bool) -> None:
    """Bring a bundle up to date with this release, in place."""
    from rrnorm_core.bundle import read_manifest
    from rrnorm_core.training import migrate as migration

    if rebuild:
        announce(bundle, migration.rebuild(bundle, progress()))
        return
    before, after = read_manifest(bundle), migration.migrate(bundle)
    if before == after:
        click.echo(f"{bundle} is up to date.")
    else:
        click.echo(f"Migrated {bundle} (bundle {after.bundle_id}).")

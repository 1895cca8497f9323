"""`rrnorm aliases`."""

from pathlib import Path

import click

from rrnorm_jobs.cli.options import PATH
from rrnorm_jobs.cli.tables import print_table


@click.command()
@click.option("--termbase", type=PATH, required=True, help="The code table.")
@click.option("--knowledge", type=PATH, help="A folder of your own tables.")
def aliases(termbase: Path, knowledge: Path | None) -> None:
    """List aliases that collide or point across categories. Exits with 1 if there are any."""
    from rrnorm_core.domains.registry import infer_domain
    from rrnorm_core.evaluation.aliases import alias_faults
    from rrnorm_core.knowledge import Knowledge
    from rrnorm_core.termbase.reading import read_termbase

    table = read_termbase(termbase, termbase.stem)
    faults = list(alias_faults(table, Knowledge.shipped(infer_domain(table), knowledge)))
    if not faults:
        click.echo("No alias collides or points across categories.")
        return
    print_table(["alias", "fault", "stands for"], ((*f[:2], ", ".join(f.meanings)) for f in faults))
    raise SystemExit(1)

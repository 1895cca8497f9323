"""`rrnorm demo`."""

from pathlib import Path
from typing import Any

import click

from rrnorm_core.errors import require_extra
from rrnorm_jobs.cli.run import run_job, show_progress

_NEXT = """
These rows are in the Delta table {table}.
Visit V15 has two rows and one combination code. V16 is a man, so its code waits for a coder.
The edition `demo` is a few hundred common diagnoses. It is NOT FOR REPORTING.

Next, with your own data:
  1. Build a bundle from your hospital's code table (--labels adds your coders' past pairs):
       rrnorm build --termbase YOUR_TABLE.xlsx --edition NAME --out bundles/NAME
  2. Copy {config} to job.yaml, and set `bundle`, `source` and `output`.
  3. Run it, tonight and every night:
       rrnorm run --config job.yaml"""


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="rrnorm-demo",
    show_default=True,
    help="The folder for the demo's bundle, table and output.",
)
def demo(out: Path) -> None:
    """Run the Spark job on a sample table, with no key and no model download."""
    require_extra("spark")
    from rrnorm_jobs.config import JobConfig
    from rrnorm_jobs.demo import prepare
    from rrnorm_jobs.spark.session import session
    from rrnorm_jobs.tables.output import Output

    show_progress()
    click.echo("Starting Spark", err=True)
    with session({}) as spark:
        click.echo("Building the demo bundle", err=True)
        path = prepare(out)
        # The folder may have been moved, or its table edited, since the last demo.
        run_job(path, spark, adopt_source=True, allow_shrink=True)
        config = JobConfig.load(path)
        diagnoses = Output(spark, config.output).read("diagnoses")
        _show(diagnoses.orderBy(*config.source.keys, "result_index").collect())
    click.echo(_NEXT.format(table=f"{config.output.path}/diagnoses", config=path))


def _show(rows: list[Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    names = ("row", "visit", "text", "code", "term", "assertion", "status")
    table = Table(*names, box=box.SIMPLE_HEAD)
    for row in rows:
        source = [f"{row.hospital_id} {row.diagnosis_id}", row.visit_id, row.text]
        cells = [*(source if row.result_index == 0 else ["", "", ""]), row.code, row.term]
        status = f"{row.status}: {row.reason}" if row.by_visit and row.reason else row.status
        table.add_row(*(Text(cell or "") for cell in [*cells, row.assertion, status]))
    console = Console()
    console.width = console.width if console.is_terminal else 120
    console.print(table)

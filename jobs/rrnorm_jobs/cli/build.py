"""`rrnorm build`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rrnorm_jobs.cli.learning import warehouse_options, with_verdicts, with_warehouse
from rrnorm_jobs.cli.options import FILE, PATH, column_option

if TYPE_CHECKING:
    from rrnorm_core.bundle import Manifest


@click.command()
@click.option("--termbase", type=FILE, required=True, help="The code table.")
@click.option("--edition", required=True, help="A name for the table's edition, kept in results.")
@click.option("--out", type=PATH, required=True, help="The bundle's folder.")
@click.option("--labels", type=FILE, help="Past texts with their terms or codes.")
@warehouse_options
@click.option(
    "--verdicts",
    type=FILE,
    help="Learn from a judge: a .jsonl output of `normalize --llm`, or a job's YAML file.",
)
@click.option("--labels-termbase", type=FILE, help="The edition that the labels were written in.")
@click.option(
    "--keep-unknown-labels",
    is_flag=True,
    default=None,
    help="Keep labels that the table lacks, as terms with no code.",
)
@click.option("--profile", type=click.Choice(["fast", "full"]), help="[default: fast]")
@click.option("--target-precision", type=float, help="Of accepted results.  [default: 0.95]")
@click.option("--morphology", type=FILE, help="A table of tumour morphology (M) codes.")
@click.option("--local-terms", type=FILE, help="The hospital's own terms and aliases.")
@click.option("--knowledge", type=PATH, help="A folder of tables that extend the shipped ones.")
@click.option("--crosswalk", type=FILE, help="This edition's codes with their insurance codes.")
@click.option("--grey-list", type=FILE, help="The insurer's grey codes.")
@click.option("--config", type=FILE, help="YAML with further settings. Options override it.")
@click.option("--sheet", help="The termbase's sheet, in a workbook with several.")
@click.option("--labels-sheet", help="The same for the labels.")
@column_option("code")
@column_option("name")
@column_option("text")
@column_option("label")
def build(
    termbase: Path,
    edition: str,
    out: Path,
    labels: Path | None,
    config: Path | None,
    warehouse: dict[str, Any],
    **options: Any,
) -> None:
    """Build a bundle from a code table, with or without labels."""
    from rrnorm_core.training.build import build as build_bundle
    from rrnorm_core.training.config import BuildConfig

    settings = (BuildConfig.load(config) if config else BuildConfig()).model_dump(
        exclude_unset=True
    )
    for name, value in options.items():
        if value is not None:
            section = settings.setdefault("columns", {}) if name.endswith("_column") else settings
            section[name.removesuffix("_column")] = value
    report = progress()
    with (
        with_verdicts(BuildConfig.parse(settings)) as given,
        with_warehouse(labels, given, warehouse, report) as gathered,
    ):
        manifest = build_bundle(termbase, edition, out, *gathered, report)
    report("Done")
    announce(out, manifest)


def progress() -> Callable[[str], None]:
    """Prints each step of a build, with the time since this call."""
    started = time.monotonic()

    def report(step: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        click.echo(f"[{minutes:02}:{seconds:02}] {step}", err=True)

    return report


def announce(out: Path, manifest: "Manifest") -> None:
    """Print what was built, and its held-out figures."""
    click.echo(f"Built {out} (bundle {manifest.bundle_id}).")
    if held_out := manifest.summary["held_out"]:
        every, accepted = held_out["all"], held_out["accepted"]
        click.echo(
            f"On {every['rows']:,} held-out rows: F1 {every['f1']}. Accepted results have "
            f"precision {accepted['precision']} and recall {accepted['recall']}."
        )
    if manifest.summary["accept_threshold"] is None:
        click.echo(
            "There are too few labels to show that the ranker meets the target precision, so only "
            "the sure levels are accepted. The ranker's results go to review."
        )

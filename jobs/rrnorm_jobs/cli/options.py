"""Options that several commands share."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rrnorm_core import Normalizer

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)

bundle_option = click.option("--bundle", type=PATH, required=True, help="A bundle's folder.")
sheet_option = click.option("--sheet", help="The sheet to read, in a workbook with several.")
llm_option = click.option(
    "--llm", type=FILE, help="YAML with an `llm` section, such as a job's. Texts are sent there."
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Count the LLM's calls and tokens. Send and write nothing."
)


@contextmanager
def loaded(
    bundle: Path, llm: Path | None, dry_run: bool = False, workers: int | None = None
) -> Iterator["Normalizer"]:
    """The bundle with the endpoint of `--llm`, whose use is reported at the end."""
    from rrnorm_core import Normalizer
    from rrnorm_core.batching import without_collection
    from rrnorm_core.workers import every_core

    if not llm:
        if dry_run:
            raise click.UsageError("--dry-run needs --llm.")
        with without_collection():
            normalizer = Normalizer.load(bundle, workers=workers or every_core())
        gc.freeze()  # The bundle lasts as long as the command, so no collection need walk it.
        yield normalizer
        return
    from rrnorm_core.consulting import Consultant

    normalizer = Normalizer.load(bundle)
    consultant = Consultant.attach(normalizer, llm, dry_run=dry_run)
    yield normalizer
    for remark in consultant.remarks():
        click.echo(remark, err=True)


def column_option(role: str) -> Callable[[Any], Any]:
    """The option that names a column, for a file whose headers leave it in doubt."""
    return click.option(f"--{role}-column", help=f"Header or number of the {role} column.")

"""The options of `rrnorm build` that read labels from the warehouse."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rrnorm_jobs
from rrnorm_jobs.cli.options import FILE

if TYPE_CHECKING:
    from rrnorm_core.training.config import BuildConfig


def warehouse_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and hand the command those that were given as `warehouse`."""

    @click.option(
        "--decisions", type=FILE, metavar="JOB.yaml", help="Learn from the coders of this job."
    )
    @click.option(
        "--labels-table",
        "table",
        metavar="NAME",
        help="A catalog table or Delta folder of past texts and codes.",
    )
    @click.option(
        "--labels-key",
        "keys",
        metavar="COLUMN",
        multiple=True,
        help="Identifies a record of that table, if it has a row for each code.",
    )
    @click.option(
        "--labels-limit",
        "limit",
        type=click.IntRange(1),
        help="How many of its texts to take, the commonest first.  [default: 50000]",
    )
    @wraps(command)
    def bundled(**options: Any) -> None:
        chosen = {name: options.pop(name) for name in ("decisions", "table", "keys", "limit")}
        if (chosen["keys"] or chosen["limit"]) and not chosen["table"]:
            raise click.UsageError("--labels-key and --labels-limit need --labels-table.")
        command(**options, warehouse={name: value for name, value in chosen.items() if value})

    return bundled


@contextmanager
def with_warehouse(
    labels: Path | None,
    config: "BuildConfig",
    warehouse: dict[str, Any],
    report: Callable[[str], None],
) -> Iterator[tuple[Path | None, "BuildConfig"]]:
    """The labels to build from, in a file that lasts as long as the build, and its settings."""
    if not warehouse:
        yield labels, config
        return
    report("Reading the warehouse")
    columns = config.columns
    with tempfile.TemporaryDirectory(prefix="rrnorm-") as folder:
        gathered = rrnorm_jobs.gather_labels(
            Path(folder, "warehouse-labels.jsonl"),
            labels=labels,
            sheet=config.labels_sheet,
            text_column=columns.text,
            label_column=columns.label,
            report=report,
            **warehouse,
        )
        unnamed = columns.model_copy(update={"text": None, "label": None})
        yield gathered, config.model_copy(update={"columns": unnamed})


@contextmanager
def with_verdicts(config: "BuildConfig") -> Iterator["BuildConfig"]:
    """The settings, with a file of a job's verdicts in place of the job's own file."""
    if not config.verdicts or config.verdicts.suffix.lower() not in (".yaml", ".yml"):
        yield config
        return
    with tempfile.TemporaryDirectory(prefix="rrnorm-") as folder:
        gathered = rrnorm_jobs.gather_verdicts(config.verdicts, Path(folder, "verdicts.jsonl"))
        yield config.model_copy(update={"verdicts": gathered})

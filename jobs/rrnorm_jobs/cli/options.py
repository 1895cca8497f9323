"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)

bundle_option = click.option("--bundle", type=PATH, required=True, help="A bundle's folder.")
sheet_option = click.option("--sheet", help="The sheet to read, in a workbook with several.")


def column_option(role: str) -> Callable[[Any], Any]:
    """The option that names a column, for a file whose headers leave it in doubt."""
    return click.option(f"--{role}-column", help=f"Header or number of the {role} column.")

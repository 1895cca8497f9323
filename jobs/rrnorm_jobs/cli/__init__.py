"""The `rrnorm` command. Each module holds one command and imports heavy things only to run it."""

from importlib import import_module
from typing import Any

import click

from rrnorm_core.errors import RrnormError

COMMANDS = [
    "demo",
    "build",
    "migrate",
    "aliases",
    "normalize",
    "evaluate",
    "explain",
    "compare",
    "check",
    "run",
    "review",
    "search",
    "report",
    "purge",
    "jars",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{name}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RrnormError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rrnorm")
def main() -> None:
    """Code free-text diagnoses to ICD-10."""

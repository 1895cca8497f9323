"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print cells as plain text: no markup or control character in them is obeyed."""
    table = Table(box=box.SIMPLE_HEAD, title=Text(title) if title else None, title_justify="left")
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console()
    if not console.is_terminal:  # A pipe has no width to fold lines to.
        console.width = 10_000
    with console.capture() as shown:
        console.print(table)
    # A pipe on Chinese Windows is GBK, which has no ö for Sjögren.
    console.file.write(shown.get().encode(console.encoding, "replace").decode(console.encoding))


def _cell(value: object) -> Text:
    text = "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
    return Text("".join(char if char.isprintable() else " " for char in text))

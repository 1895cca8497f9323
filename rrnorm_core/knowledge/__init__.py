"""Medical knowledge: tab-separated tables that a hospital can extend.

A table has one entry a line and no header; a line that starts with `#` is a comment.
"""

from collections.abc import Sequence
from pathlib import Path

SHIPPED = Path(__file__).parent


class Knowledge:
    """The tables in some folders. Files of one name are joined, in the folders' order."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = tuple(folders)

    @classmethod
    def shipped(cls, domain: str = "zh_diagnosis", extra: Path | None = None) -> "Knowledge":
        """The package's tables for a domain, then the hospital's own."""
        return cls([SHIPPED / domain, *([extra] if extra else [])])

    def rows(self, table: str) -> list[list[str]]:
        """The entries of a table; none if no folder has it."""
        paths = [folder / f"{table}.tsv" for folder in self._folders]
        return [
            [cell.strip() for cell in line.rstrip().split("\t")]
            for path in paths
            if path.exists()
            for line in path.read_text(encoding="utf-8-sig").splitlines()
            if line.strip() and not line.startswith("#")
        ]

    def words(self, table: str) -> list[str]:
        """Every cell of a table that is a plain list."""
        return [cell for row in self.rows(table) for cell in row if cell]

    def save(self, folder: Path) -> None:
        """Write the joined tables, so that a bundle keeps what it was built with."""
        folder.mkdir()
        for table in {path.stem for source in self._folders for path in source.glob("*.tsv")}:
            lines = "".join("\t".join(row) + "\n" for row in self.rows(table))
            (folder / f"{table}.tsv").write_text(lines, encoding="utf-8")

"""Medical knowledge: tab-separated tables that a hospital can extend.

A table has one entry a line and no header; a line that starts with `#` is a comment. The table
`aliases` is the file `aliases.tsv`, then the files `aliases/*.tsv` in the order of their names.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

SHIPPED = Path(__file__).parent
Rows = list[list[str]]
T = TypeVar("T")


class Knowledge:
    """The tables in some folders, joined in the folders' order, with `added` rows after them."""

    def __init__(self, folders: Sequence[Path], added: Mapping[str, Rows] | None = None) -> None:
        self._folders = tuple(folders)
        self._added = added or {}
        self._parsed: dict[str, Rows] = {}
        self._shared: dict[tuple[Callable, int], tuple[Any, object]] = {}

    @classmethod
    def shipped(cls, domain: str = "zh_diagnosis", extra: Path | None = None) -> "Knowledge":
        """The package's tables for a domain, then the hospital's own."""
        return cls([SHIPPED / domain, *([extra] if extra else [])])

    def rows(self, table: str) -> Rows:
        """The entries of a table; none if no folder has it. Callers share them: change none."""
        if table not in self._parsed:
            self._parsed[table] = [
                [cell.strip() for cell in line.rstrip().split("\t")]
                for folder in self._folders
                for path in [folder / f"{table}.tsv", *sorted((folder / table).glob("[!.]*.tsv"))]
                if path.exists()
                for line in path.read_text(encoding="utf-8-sig").splitlines()
                if line.strip() and not line.startswith("#")
            ] + self._added.get(table, [])
        return self._parsed[table]

    def shared(self, make: Callable[..., T], source: object = None) -> T:
        """What `make` builds from the tables or another `source`, once for all who ask."""
        source = self if source is None else source
        if (key := (make, id(source))) not in self._shared:
            self._shared[key] = make(source), source  # Kept, so that its id stays its own.
        return self._shared[key][0]

    def words(self, table: str) -> list[str]:
        """Every cell of a table that is a plain list."""
        return [cell for row in self.rows(table) for cell in row if cell]

    def tables(self) -> dict[str, Rows]:
        """Every table, by name."""
        names = set(self._added)
        for folder in self._folders:
            names.update(path.stem for path in folder.glob("[!.]*.tsv"))
            names.update(path.parent.name for path in folder.glob("[!.]*/[!.]*.tsv"))
        return {name: self.rows(name) for name in sorted(names)}

    def save(self, folder: Path) -> None:
        """Write each joined table as one file."""
        folder.mkdir()
        for table, rows in self.tables().items():
            lines = "".join("\t".join(row) + "\n" for row in rows)
            (folder / f"{table}.tsv").write_text(lines, encoding="utf-8")

"""A bundle's knowledge: the installed release's tables, and then the hospital's own rows.

`own_knowledge/` holds the hospital's rows. `knowledge/` and `levels/` are made from them and from
the package, and are used only by the release that made them.
"""

import hashlib
import json
from collections import Counter
from pathlib import Path

from rrnorm_core.bundle.manifest import Manifest
from rrnorm_core.knowledge import SHIPPED, Knowledge

OWN, JOINED, LEVELS = "own_knowledge", "knowledge", "levels"
_FORMAT_2_ROWS = Path(__file__).with_name("format2_rows.json")
"""By domain and table, `_row_digest` of each row that the release with format 2 shipped."""
_INDEXING = ("knowledge", "domains", "termbase", "text")
"""The packages whose tables and code decide what `knowledge/` and `levels/` hold."""


def shipped_digest() -> str:
    """Changes with any shipped table, and with the code that indexes names."""
    digest = hashlib.sha256()
    for package in _INDEXING:
        for path in sorted((SHIPPED.parent / package).rglob("*")):
            if path.suffix in (".py", ".tsv"):
                digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def is_current(manifest: Manifest) -> bool:
    """Whether the bundle's `knowledge/` and `levels/` are what this release would make."""
    return manifest.shipped == shipped_digest()


def own_knowledge(folder: Path, manifest: Manifest) -> Knowledge:
    """The rows that the hospital added, and those that its LLM taught the build."""
    if manifest.format > 2:
        return Knowledge([folder / OWN])
    # Format 2 has only the joined tables: the hospital's rows are those that were not shipped.
    released = json.loads(_FORMAT_2_ROWS.read_bytes())[manifest.settings.domain]
    own: dict[str, list[list[str]]] = {}
    for table, rows in Knowledge([folder / JOINED]).tables().items():
        unseen = Counter(released.get(table, "").split())
        for row in rows:
            unseen[digest := _row_digest(row)] -= 1
            if unseen[digest] < 0:
                own.setdefault(table, []).append(row)
    return Knowledge([], own)


def fresh_knowledge(folder: Path, manifest: Manifest) -> Knowledge:
    """This release's tables, with the bundle's own rows."""
    own = own_knowledge(folder, manifest)
    return Knowledge([SHIPPED / str(manifest.settings.domain)], own.tables())


def bundle_knowledge(folder: Path, manifest: Manifest) -> Knowledge:
    """This release's tables, with the bundle's own rows."""
    if is_current(manifest):
        return Knowledge([folder / JOINED])
    return fresh_knowledge(folder, manifest)


def save_knowledge(folder: Path, domain: str, own: Knowledge) -> Knowledge:
    """Write the hospital's rows and the joined tables into a new bundle. Returns the latter."""
    own.save(folder / OWN)
    joined = Knowledge.shipped(domain, folder / OWN)
    joined.save(folder / JOINED)
    return joined


def _row_digest(row: list[str]) -> str:
    return hashlib.sha256("\t".join(row).encode()).hexdigest()[:10]

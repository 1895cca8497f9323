"""Code tables in their publishers' own layouts, which have no header."""

import re
from collections.abc import Callable, Iterator

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.grid import Grid, Row
from rrnorm_core.io.textfile import TextFile

_MRCONSO_FIELDS = 18
_CMS = re.compile(r"(\d{5}) ([A-Z\d ]{7}) ([01]) (.{60}) (.+)")
_WHO = re.compile(r"[345];[NT];[XS];\d\d;(?:[^;]*;){4}.+")


def read_release(file: TextFile) -> Grid | None:
    """UMLS's MRCONSO, CMS's order file or WHO's metadata file; None for any other."""
    if file.path.suffix.lower() == ".rrf":
        return _mrconso(file)
    first = next((line for line in file.head if line.strip()), "")
    if _CMS.match(first):
        keys = ["order", "code", "valid", "short", "name"]
        return _grid(file, "CMS's order file", _CMS, keys, lambda m: [*map(str.strip, m.groups())])
    if _WHO.match(first):
        keys = ["", "terminal", "", "", "", "code", "", "", "name", "asterisk"]
        return _grid(file, "WHO's metadata file", _WHO, keys, _who)
    return None


def _grid(
    file: TextFile,
    layout: str,
    pattern: re.Pattern[str],
    keys: list[str],
    cells: Callable[[re.Match[str]], Row],
) -> Grid:
    def scan() -> Iterator[tuple[int, Row]]:
        for number, line in enumerate(file.lines(), 1):
            if found := pattern.match(line):
                yield number, cells(found)
            elif line.strip():
                raise RrnormError(f"{file.path}: line {number} is not laid out as in {layout}.")

    return Grid(scan, keys)


def _who(line: re.Match[str]) -> Row:
    fields = line[0].strip().split(";")[:9]
    # WHO prints a category as `H32.-*`, and a dagger that says nothing without its pair.
    fields[5] = re.sub(r"\.?-|[+†!]", "", fields[5])
    return [*fields, "*" if "*" in fields[5] else ""]


def _mrconso(file: TextFile) -> Grid:
    """UMLS atoms as concept and string, preferred names first, without suppressed atoms."""
    atoms = []
    for number, line in enumerate(file.lines(), 1):
        fields = line.split("|")
        if len(fields) < _MRCONSO_FIELDS:
            if line.strip():
                raise RrnormError(f"{file.path}: line {number} does not have MRCONSO's 18 fields.")
        elif fields[16] not in ("O", "E", "Y"):
            rank = (fields[1] != "ENG", fields[2] != "P", fields[4] != "PF", fields[6] != "Y")
            atoms.append((fields[0], rank, number, fields[14]))
    atoms.sort()
    return Grid(lambda: ((a[2], [a[0], a[3]]) for a in atoms), ["code", "name"])

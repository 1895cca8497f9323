"""A hospital's own terms and aliases."""

import re
from dataclasses import replace
from pathlib import Path

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import ALIAS, CODE, NAME
from rrnorm_core.io.reader import read_table
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.reading import read_codes, read_termbase
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold

_Entry = tuple[str, str, str, list[str]]
"""Where a row is, and its code, name and aliases."""


def add_local(termbase: Termbase, path: str | Path) -> Termbase:
    """The termbase with a file's rows added. Existing terms keep their positions.

    A new code makes a new term. A known code makes the row's name an alias of its term. The column
    `alias` gives further names to the term with the row's code or name.
    """
    lookup = Lookup(termbase)
    names, codes = list(termbase.names), [list(each) for each in termbase.codes]
    aliases = dict(termbase.aliases)
    added: dict[str, int] = {}
    new_codes: dict[str, int] = {}

    def known(name: str) -> int | None:
        return added.get(fold(name), lookup.by_name(name))

    for place, code, name, others in _entries(path):
        term = new_codes.get(code, lookup.by_code(code)) if code else known(name)
        if term is None:
            if not (code and name):
                raise RrnormError(f"{place} is not in {termbase.edition}. Give a code and a name.")
            if known(name) is not None:
                raise RrnormError(f"{place} gives a new code to a name that already has one.")
            term = added[fold(name)] = new_codes[code] = len(names)
            names.append(name)
            codes.append([code])
        for alias in filter(None, [name, *others]):
            if (owner := known(alias)) is None:
                aliases[alias] = added[fold(alias)] = term
            elif owner != term:
                raise RrnormError(f"{place} has a name that already means {names[owner]}.")
    return replace(termbase, names=names, codes=codes, aliases=aliases)


def _entries(path: str | Path) -> list[_Entry]:
    table = read_table(path, [ALIAS, CODE])
    if not table.header:
        table = read_table(path, [ALIAS, NAME])
    if not table.header or table.find(ALIAS) is None:
        local = read_termbase(path, "local")
        pairs = [(c, n) for n, cs in zip(local.names, local.codes, strict=True) for c in cs or [""]]
        pairs += [(local.codes[term][0], alias) for alias, term in local.aliases.items()]
        return [(f"{path}: the row for {code or name}", code, name, []) for code, name in pairs]
    code_at = table.find(CODE)
    codes = [""] * len(table.rows) if code_at is None else read_codes(table, code_at)
    names, aliases = table.strings(table.find(NAME)), table.strings(table.find(ALIAS))
    return [
        (f"{path}: row {line}", code, (name or "").strip(), _split(others))
        for line, code, name, others in zip(table.lines, codes, names, aliases, strict=True)
    ]


def _split(cell: str | None) -> list[str]:
    return [alias.strip() for alias in re.split(r"##|[|;；\n]", cell or "")]

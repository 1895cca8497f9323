"""医保 codes for an edition's codes."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import CODE, Column
from rrnorm_core.io.reader import Table, read_table
from rrnorm_core.termbase.codes import code_key, is_morphology, looks_like_code
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.reading import code_columns, read_codes
from rrnorm_core.termbase.termbase import Termbase

_VERSION = 1
# Neighbouring editions share up to 94% of their code strings.
_SAME_EDITION = 0.98
_SAME_NAMES = 0.8
_INSURER = "医保|醫保|yibao|insurance|target|目标"
_SOURCE = Column("source", (f"(?!.*({_INSURER})).*(编码|代码|code)",))
_SOURCE_NAME = Column("source-name", (f"(?!.*({_INSURER})).*(名称|name)",))
_TARGET = Column("insurance", (f".*({_INSURER}).*(编码|代码|code)",))


@dataclass(frozen=True)
class Insurance:
    """A crosswalk to the insurer's edition, and the codes that the insurer may refuse."""

    crosswalk: dict[str, str] | None
    grey: frozenset[str]

    @classmethod
    def read(
        cls, crosswalk: str | Path | None, grey: str | Path | None, termbase: Termbase
    ) -> "Insurance":
        """Read either file or both, and check that they are for the termbase's edition."""
        pairs = _read_crosswalk(crosswalk, termbase, _own_codes(termbase)) if crosswalk else None
        return cls(pairs, read_code_list(grey, termbase, pairs) if grey else frozenset())

    def look_up(self, code: str) -> tuple[str | None, Literal["gap", "grey"] | None]:
        """The 医保 code and its flag. Without a crosswalk there is only the flag."""
        key = code_key(code)
        if self.crosswalk is None:
            return None, "grey" if key in self.grey else None
        if (mapped := self.crosswalk.get(key)) is None:
            return None, None if is_morphology(code) else "gap"
        return mapped, "grey" if code_key(mapped) in self.grey else None

    def save(self, path: Path) -> None:
        """Write as JSON."""
        values = {"version": _VERSION, "crosswalk": self.crosswalk, "grey": sorted(self.grey)}
        path.write_text(json.dumps(values), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Insurance":
        """Read what `save` wrote."""
        values = json.loads(path.read_bytes())
        if values["version"] != _VERSION:
            raise RrnormError(f"{path} is from another version of rrnorm. Build the bundle again.")
        return cls(values["crosswalk"], frozenset(values["grey"]))


def _overlap(listed: Collection[str], own: set[str]) -> float:
    """The shared part of the smaller set: either may be an excerpt of the edition."""
    smaller = min(len(listed), len(own))
    forgiven = min(smaller // 5, 5)  # A few gaps would weigh too much in a short list.
    return min(len(own.intersection(listed)) / max(smaller - forgiven, 1), 1.0)


def _read_crosswalk(path: str | Path, termbase: Termbase, own: set[str]) -> dict[str, str]:
    table = read_table(path, [_SOURCE, _TARGET])
    if table.header and _TARGET.matches(table.header):
        columns = [table.require(_SOURCE), table.require(_TARGET)]
    else:
        columns = code_columns(table)
    if len(columns) != 2:
        raise RrnormError(f"{path} must have two columns of codes: the edition's, then 医保's.")
    sources, targets = (read_codes(table, column) for column in columns)
    found: dict[str, set[str]] = {}
    for source, target in zip(sources, targets, strict=True):
        if looks_like_code(source) and looks_like_code(target):
            found.setdefault(code_key(source), set()).add(target)
    forward = _overlap(found, own)
    backward = _overlap({code_key(code) for codes in found.values() for code in codes}, own)
    moved = {source for source, codes in found.items() if source not in map(code_key, codes)}
    is_reversed = backward > forward and _overlap(moved, own) < 0.5
    if is_reversed and backward >= _SAME_EDITION:
        raise RrnormError(f"{path} leads to {termbase.edition}, not from it. Check its direction.")
    if forward < _SAME_EDITION or not _names_agree(table, sources, termbase):
        raise RrnormError(
            f"{path} is not a crosswalk from {termbase.edition}: its first codes are those of "
            f"another edition ({forward:.0%} in common). One code means different diseases in "
            "different editions, so use the crosswalk made for this one."
        )
    # A code with several counterparts needs a coder, as a gap does.
    return {source: min(codes) for source, codes in found.items() if len(codes) == 1}


def _names_agree(table: Table, sources: list[str], termbase: Termbase) -> bool:
    if len(columns := _SOURCE_NAME.matches(table.header or [])) != 1:
        return True
    lookup = Lookup(termbase)
    same = [
        lookup.by_name(name) == term
        for code, name in zip(sources, table.strings(columns[0]), strict=True)
        if name and (term := lookup.by_code(code)) is not None
    ]
    return sum(same) >= _SAME_NAMES * len(same)


def _own_codes(termbase: Termbase) -> set[str]:
    return {code_key(c) for codes in termbase.codes for c in codes if not is_morphology(c)}


def read_code_list(
    path: str | Path, termbase: Termbase, crosswalk: dict[str, str] | None
) -> frozenset[str]:
    """A list of the insurer's codes. Without a crosswalk they must be the termbase's own."""
    table = read_table(path, [CODE])
    cells = (
        read_codes(table, table.require(CODE))
        if table.header
        else [cell.split()[0] for row in table.rows for cell in map(str, row) if cell.strip()]
    )
    if not (codes := frozenset(code_key(cell) for cell in cells if looks_like_code(cell))):
        raise RrnormError(f"{path} has no codes.")
    if crosswalk is None and _overlap(codes, _own_codes(termbase)) < _SAME_EDITION:
        raise RrnormError(
            f"The codes in {path} are not those of {termbase.edition}. "
            "Give the build the crosswalk from that edition to the insurer's as well."
        )
    return codes

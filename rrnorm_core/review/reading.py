"""Reads a review sheet that coders have filled in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from xlsxwriter.utility import xl_col_to_name

from rrnorm_core.coding.decided import Kind
from rrnorm_core.coding.visit.editor import AGE_CONFLICT, SEX_CONFLICT
from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import Column
from rrnorm_core.io.formats import read_grids
from rrnorm_core.io.reader import table_of
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Alternative, Result
from rrnorm_core.review.codebook import Codebook, plain
from rrnorm_core.review.decisions import Decision, Subject
from rrnorm_core.review.entries import EntryError, is_by_text, read_entry
from rrnorm_core.review.items import Item, Record, is_from_visit, outline
from rrnorm_core.review.wording import spellings

_TYPED = ("entry", "more", "assertion", "reach", "coder", "note")
_COLUMNS = {
    key: Column(key, tuple(re.sub(r"\W", "", word).lower() for word in spellings(key)))
    for key in ("text", "suggestion", *_TYPED, "record")
}
_REACHES = {word: kind for kind in get_args(Kind) for word in spellings(f"kind_{kind}")}
_REQUIRED = ("text", "entry", "record")


@dataclass(frozen=True)
class _Row:
    cells: dict[str, str]
    addresses: dict[str, str]
    """Each cell as a spreadsheet names it, such as `Review!E12`."""
    numeric: bool
    """Whether the entry was saved as a number, which loses a code's zeros."""


def read_sheet(path: str | Path, normalizer: Normalizer, by: str) -> list[Decision]:
    """The decisions in a sheet, by `by` where a row names no coder.

    If any cell is bad there are none: the error names every bad cell.
    """
    codebook = Codebook(normalizer.coder)
    decisions: dict[Subject, tuple[Decision, str]] = {}
    faults = []
    rows = list(_rows(Path(path)))
    records = [Record.unpack(row.cells["record"]) for row in rows]
    has_phrases = any(record.has_phrases for record in records if record)
    for row, record in zip(rows, records, strict=True):
        try:
            for decision in _decisions(row, record, normalizer, codebook, by, has_phrases):
                address = row.addresses["entry"]
                first, place = decisions.setdefault(decision.subject, (decision, address))
                if decision.answer != first.answer:
                    raise EntryError(f"{place} decides the same text differently")
        except EntryError as error:
            faults.append(f"  {row.addresses[error.column]}: {error}.")
    if faults:
        cells = "this cell" if len(faults) == 1 else f"these {len(faults)} cells"
        raise RrnormError("\n".join([f"Nothing was imported. Mend {cells} in {path}:", *faults]))
    # A row that the coder added belongs to the export that it was added to.
    export = min((record.sheet_id for record in records if record), default=None)
    return [replace(each, sheet_id=each.sheet_id or export) for each, _ in decisions.values()]


def has_bare_notes(path: str | Path) -> bool:
    """Whether a row has a note but no decision, so that an import would not keep the note."""
    cells = (row.cells for row in _rows(Path(path)))
    return any(each["note"].strip() and not each["entry"].strip() for each in cells)


def sheet_ids(path: str | Path) -> set[str]:
    """The exports that a sheet's rows came from."""
    records = (Record.unpack(row.cells["record"]) for row in _rows(Path(path)))
    return {record.sheet_id for record in records if record}


def _rows(path: Path) -> Iterator[_Row]:
    required = [_COLUMNS[key] for key in _REQUIRED]
    grids = read_grids(path, lambda row: all(c.matches(row) for c in required), single=False)
    # Coders rename pages and add their own, so a page is known by what it holds.
    pages = [
        grid
        for grid in grids
        if any(_COLUMNS["record"].matches(row) or _has_entries(row) for row in grid.head)
    ]
    if not pages:
        raise RrnormError(f"{path} is not a review sheet. Make one with `rrnorm review export`.")
    for page in pages:
        name, table = page.sheet, table_of(path, page, required)
        found = {key: column.matches(table.header or []) for key, column in _COLUMNS.items()}
        if any(len(at) > 1 for at in found.values()) or not all(found[k] for k in _REQUIRED):
            headers = ", ".join(" or ".join(spellings(key)) for key in _REQUIRED)
            raise RrnormError(
                f"{path}: the page {name or 'of rows'} has lost or repeated a column. It needs one "
                f"each of {headers}. The last is hidden, and must be kept when rows are copied."
            )
        columns = {key: table.strings(at[0] if at else None) for key, at in found.items()}
        letters = {key: xl_col_to_name(table.positions[at[0]]) for key, at in found.items() if at}
        for n, line in enumerate(table.lines):
            yield _Row(
                {key: cells[n] or "" for key, cells in columns.items()},
                {key: f"{name}!{letter}{line}".lstrip("!") for key, letter in letters.items()},
                any(isinstance(table.rows[n][at], float) for at in found["entry"] + found["more"]),
            )


def _has_entries(header: list) -> bool:
    return all(_COLUMNS[key].matches(header) for key in ("text", "entry"))


def _decisions(
    row: _Row,
    record: Record | None,
    normalizer: Normalizer,
    codebook: Codebook,
    by: str,
    has_phrases: bool,
) -> Iterator[Decision]:
    """None for an empty row, and two for one source row's decision that is to hold for all."""
    cells = row.cells
    if record and "suggestion" in row.addresses:
        text_kept = outline(cells["text"]) == record.shown[0]
        if text_kept and outline(cells["suggestion"]) != record.shown[1]:
            place = row.addresses["entry"]
            raise EntryError(f"was edited; restore it, and give the codes in {place}", "suggestion")
    if not has_phrases:  # There, a column with one of these headers is the coder's own.
        cells = cells | {"more": "", "reach": ""}
    if not plain(cells["entry"] + cells["more"] + cells["assertion"]).strip():
        return
    if row.numeric:
        raise EntryError("saved as a number, which drops a code's zeros; format the cell as text")
    item = _item(cells, record, normalizer)
    decision = replace(
        _answer(cells, item, codebook),
        note=cells["note"].strip() or None,
        sheet_id=record.sheet_id if record else None,
        decided_by=cells["coder"].strip() or by,
    )
    reach = _reach(cells["reach"], item, is_added=not record)
    if record and reach == item.kind:
        yield decision
        return
    if record:
        if any(is_from_visit(r) and r.code in _codes(decision) for r in item.suggested):
            raise EntryError("a code here comes from this visit, so it holds for no other", "reach")
        yield decision
    may_be_phrase = has_phrases and (record or reach != "text")
    phrase = normalizer.phrases.whole(item.text) if may_be_phrase else None
    if reach == "phrase" and not phrase:
        raise EntryError("the text is more than one plain phrase", "reach")
    general = replace(decision, kind="text", row=None, sample=None, conflict_seen=False)
    if record:
        general = replace(general, decision_id=f"{decision.decision_id}+", audit=False)
    yield replace(general, kind="phrase", text=phrase) if phrase else general


def _answer(cells: dict[str, str], item: Item, codebook: Codebook) -> Decision:
    kind, words, row = item.subject
    blank = Decision(
        text=words, edition=codebook.edition, codes=(), decided_by="", kind=kind, row=row
    )
    entry, more = cells["entry"], plain(cells["more"]).strip()
    if more and not plain(entry).strip():
        raise EntryError('empty, although the row has more codes; give "confirm" or a first code')
    if is_by_text(entry) and not more:
        if kind != "phrase":
            raise EntryError('"text by text" is only for a phrase')
        return replace(blank, by_text=True)
    codes = read_entry(f"{entry}; {more}" if more else entry, cells["assertion"], item, codebook)
    given = {(decided.code, decided.assertion) for decided in codes}
    accepted = {(r.code, r.assertion) for r in item.results if r.status == "accepted"}
    misfits = {r.code for r in item.results if r.reason in (SEX_CONFLICT, AGE_CONFLICT)}
    return replace(
        blank,
        codes=codes,
        confirmed=given == {(result.code, result.assertion) for result in item.suggested},
        audit=item.audit,
        sample=item.sample and replace(item.sample, upheld=accepted <= given),
        conflict_seen=kind == "row" and any(decided.code in misfits for decided in codes),
    )


def _codes(decision: Decision) -> set[str]:
    return {decided.code for decided in decision.codes}


def _reach(cell: str, item: Item, is_added: bool) -> Kind | None:
    """How far the coder wants the decision to reach. An added row need not say."""
    if not (word := plain(cell).strip().lower()):
        return None if is_added else item.kind
    reach = _REACHES.get(word)
    wider: tuple[Kind, ...] = ("text", "phrase") if is_added or item.kind == "row" else ()
    if reach not in (item.kind, *wider):
        raise EntryError("cannot be changed so in this row; restore it or leave it empty", "reach")
    return reach


def _item(cells: dict[str, str], record: Record | None, normalizer: Normalizer) -> Item:
    text = cells["text"]
    if record:
        if outline(text) != record.shown[0]:
            raise EntryError(
                "not the text that was exported in this row: it was edited, or the rows were "
                "sorted without the hidden columns",
                "text",
            )
        return record.item
    if cells["record"] or cells["suggestion"]:
        raise EntryError("this hidden cell is damaged, or from another version of rrnorm", "record")
    if not text.strip():
        raise EntryError("empty, although the row has a decision", "text")
    # A row that the coder added: its text is read for assertions, but nothing was suggested.
    [results] = normalizer.normalize([text])
    return Item(text, list(map(_unsuggested, results)))


def _unsuggested(result: Result) -> Result:
    own = Alternative(result.term or "", result.code, None)
    return replace(result, term=None, code=None, alternatives=(own, *result.alternatives))

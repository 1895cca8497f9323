"""Writes the review sheet."""

import io
import unicodedata
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from rrnorm_core.io.writer import replacing
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.pages.language import Language
from rrnorm_core.results import Assertion
from rrnorm_core.review.cells import MOST_OPTIONS, Cells, legible
from rrnorm_core.review.code_pages import add_code_pages
from rrnorm_core.review.codebook import Codebook
from rrnorm_core.review.items import Item, Record, outline
from rrnorm_core.review.wording import Wording
from rrnorm_core.termbase.search import TermSearch

_WIDTHS = {
    "rows": 7,
    "text": 22,
    "context": 32,
    "evidence": 28,
    "suggestion": 32,
    "entry": 30,
    "more": 16,
    "assertion": 11,
    "reach": 11,
    "coder": 10,
    "note": 18,
}
_AT = {key: column for column, key in enumerate(_WIDTHS)}
_RECORD = len(_WIDTHS)
_FIRST_OPTION, _LAST_OPTION = _RECORD + 1, _RECORD + MOST_OPTIONS
_LINE_POINTS, _TALLEST_ROW = 16, 400


def write_sheet(
    path: str | Path, items: Sequence[Item], normalizer: Normalizer, language: Language = "zh"
) -> None:
    """Write a workbook with pages for review, audit and help, and two for finding a code."""
    codebook = Codebook(normalizer.coder)
    wording = Wording(language)
    # Made in memory, since a Databricks volume refuses the seeks that writing a zip file takes.
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        pages = _Pages(book, Cells(codebook, wording), wording)
        pages.add_items("review", [item for item in items if not item.audit])
        pages.add_items("audit", [item for item in items if item.audit])
        pages.add_help(codebook)
        entries = TermSearch(normalizer.termbase, normalizer.knowledge).entries
        reportable = [entry for entry in entries if not codebook.is_heading(entry.code)]
        add_code_pages(book, reportable, wording, pages.header, pages.typed)
    with replacing(Path(path)) as draft:
        draft.write_bytes(content.getvalue())


class _Pages:
    def __init__(self, book: Workbook, cells: Cells, wording: Wording) -> None:
        self._book, self._cells, self._wording = book, cells, wording
        self._sheet_id = uuid.uuid4().hex[:12]
        ruled = {"valign": "top", "border": 1, "border_color": "#D0D5DD"}
        # "@" keeps a typed 01.2400 from becoming a number, and an edited "=…" a formula.
        text = ruled | {"text_wrap": True, "num_format": "@"}
        self._count = book.add_format(ruled | {"num_format": "#,##0"})
        self._shown = book.add_format(text)
        self.typed = book.add_format(text | {"bg_color": "#FFF9DB"})
        self._free = book.add_format({"num_format": "@"})
        self.header = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1F3A5F"})

    def add_items(self, name: str, items: Sequence[Item]) -> None:
        wording, page = self._wording, self._book.add_worksheet(self._wording[name])
        headers = [wording[key] for key in (*_WIDTHS, "record")]
        headers += [f"{wording['option']} {n + 1}" for n in range(MOST_OPTIONS)]
        page.write_row(0, 0, headers, self.header)
        for column, width in enumerate(_WIDTHS.values()):
            page.set_column(column, column, width, self._free)
        page.set_column(_RECORD, _LAST_OPTION, None, None, {"hidden": True})
        page.freeze_panes(1, 2)
        page.set_landscape()
        page.fit_to_pages(1, 0)
        page.ignore_errors({"number_stored_as_text": "A1:AZ1048576"})
        # Sorting moves cells but not their drop-downs, so each reads the hidden end of its own
        # row, and the filter spans those cells.
        page.autofilter(0, 0, len(items), _LAST_OPTION)
        for row, item in enumerate(items, 1):
            self._add_item(page, row, item)
        if items:
            first, last = (f"${xl_col_to_name(at)}2" for at in (_FIRST_OPTION, _LAST_OPTION))
            options = f"=OFFSET({first},0,0,1,COUNTA({first}:{last}))"
            assertions = [wording[assertion] for assertion in get_args(Assertion)]
            reaches = [wording["kind_row"], wording["kind_text"]]
            lists = {"entry": options, "more": options, "assertion": assertions, "reach": reaches}
            for key, source in lists.items():
                rule = {"validate": "list", "source": source, "show_error": False}
                page.data_validation(1, _AT[key], len(items), _AT[key], rule)

    def add_help(self, codebook: Codebook) -> None:
        page = self._book.add_worksheet(self._wording["help"])
        page.hide_gridlines(2)
        page.set_default_row(22)
        for row, line in enumerate(self._wording.help(codebook.edition, codebook.examples())):
            page.write_string(row, 0, line)

    def _add_item(self, page: Worksheet, row: int, item: Item) -> None:
        cells = self._cells
        text, suggestion = legible(item.text), legible(cells.suggestion(item))
        context, evidence = legible(cells.context(item)), legible(cells.evidence(item))
        shown = {"text": text, "context": context, "evidence": evidence, "suggestion": suggestion}
        page.write_number(row, 0, item.rows, self._count)
        for column, cell in enumerate(shown.values(), 1):
            page.write_string(row, column, cell, self._shown)
        for column in range(_AT["entry"], _RECORD):
            page.write_blank(row, column, None, self.typed)
        style = self.typed if item.kind == "row" else self._shown
        page.write_string(row, _AT["reach"], self._wording[f"kind_{item.kind}"], style)
        record = Record(item, self._sheet_id, [outline(text), outline(suggestion)])
        for column, cell in enumerate([record.pack(), *cells.options(item)], _RECORD):
            page.write_string(row, column, cell)
        lines = max(_lines(cell, _WIDTHS[key]) for key, cell in shown.items())
        page.set_row(row, min(lines * _LINE_POINTS + 4, _TALLEST_ROW))


def _lines(cell: str, width: int) -> int:
    """How many lines a cell wraps to. Not every spreadsheet fits rows to their text on opening."""
    return sum(
        sum(1 + (unicodedata.east_asian_width(char) in "WFA") for char in line) // (width - 2) + 1
        for line in cell.split("\n")
    )

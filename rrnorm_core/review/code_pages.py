"""The workbook's code table, and a page that searches it with plain formulas.

They use nothing newer than Excel 2007 and no macro, so that WPS and LibreOffice can run them too.
"""

from collections.abc import Sequence
from string import ascii_uppercase

from xlsxwriter import Workbook
from xlsxwriter.format import Format

from rrnorm_core.review.cells import legible
from rrnorm_core.review.wording import Wording
from rrnorm_core.termbase.search import Entry

_HITS = 40
_LONGEST_KEY = 255
"""Excel's MATCH does not look into a longer cell."""


def add_code_pages(
    book: Workbook, entries: Sequence[Entry], wording: Wording, header: Format, typed: Format
) -> None:
    """Add the two pages."""
    _add_search(book, len(entries), wording, header, typed)
    page = book.add_worksheet(wording["codes"])
    page.write_row(0, 0, [wording[key] for key in ("code", "term", "aliases", "initials")], header)
    for column, width in enumerate([20, 48, 48, 20]):
        page.set_column(column, column, width)
    page.set_column(4, 4, None, None, {"hidden": True})
    page.freeze_panes(1, 0)
    page.autofilter(0, 0, len(entries), 4)
    page.ignore_errors({"number_stored_as_text": "A1:E1048576"})
    # The shortest names come first, so a search finds 高血压 before the many names that hold it.
    for row, entry in enumerate(sorted(entries, key=lambda entry: len(entry.term)), 1):
        keys = [
            entry.code,
            entry.keys[0],
            *entry.initials[:2],
            *entry.keys[1:],
            *entry.initials[2:],
        ]
        key = f"|{'|'.join(keys)}"[: _LONGEST_KEY - 1] + "|"
        cells = [entry.code, entry.term, "、".join(entry.aliases), entry.initials[0], key]
        for column, cell in enumerate(cells):
            if cell:
                page.write_string(row, column, legible(cell))


def _add_search(
    book: Workbook, count: int, wording: Wording, header: Format, typed: Format
) -> None:
    """Each hit's hidden cell finds the next match below the one before it."""
    page, table, last = book.add_worksheet(wording["search"]), f"'{wording['codes']}'!", count + 1
    page.hide_gridlines(2)
    page.set_column(0, 1, 64)
    page.set_column(2, 2, None, None, {"hidden": True})
    page.write_string("A1", wording["query"])
    page.write_blank("A2", None, typed)
    page.set_selection("A2")
    page.write_row("A3", [f"{wording['code']} {wording['term']}", wording["aliases"]], header)
    page.freeze_panes(3, 0)
    keys = f"{table}$E$1:$E${last}"
    # Codes and initials are matched from their start, and Chinese anywhere.
    words = 'SUBSTITUTE(SUBSTITUTE(SUBSTITUTE(TRIM(A2),"*","~*"),"\u3000"," ")," ","*")'
    is_latin = f'ISNUMBER(FIND(UPPER(LEFT(TRIM(A2))),"{ascii_uppercase}"))'
    page.write_formula("C1", f'="*"&IF({is_latin},"|","")&{words}&"*"', None, "")
    page.write_formula("C3", '=IF(TRIM(A2)="","",1)', None, "")
    for row in range(4, 4 + _HITS):
        rest = f"INDEX({keys},C{row - 1}+1):{table}$E${last}"
        found = f'=IF(C{row - 1}="","",IFERROR(C{row - 1}+MATCH($C$1,{rest},0),""))'
        code, term, aliases = (f"INDEX({table}${c}$1:${c}${last},C{row})" for c in "ABC")
        page.write_formula(f"C{row}", found, None, "")
        page.write_formula(f"A{row}", f'=IF(C{row}="","",{code}&" "&{term})', None, "")
        page.write_formula(f"B{row}", f'=IF(C{row}="","",{aliases}&"")', None, "")

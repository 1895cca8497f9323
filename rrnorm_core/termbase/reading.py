"""Read a code table as a termbase."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import ASTERISK, CODE, EXTRA_CODE, HEADING, NAME, VALID, Column
from rrnorm_core.io.reader import Table, read_table
from rrnorm_core.termbase.codes import is_icd_10, looks_like_code, plain_code
from rrnorm_core.termbase.termbase import Termbase

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 500
_YES = frozenset(["1", "y", "yes", "t", "true", "是", "√", "*", "星号"])
_NO = frozenset(["0", "n", "no", "f", "false", "否", "×", "无效"])
_FOOTNOTE = re.compile(r"[合总小共]计|共 ?\d|.{0,6}[:：]|(?i:(sub)?total\b)|第 ?\d+ ?页")
_DATE = re.compile(r"(19|20)\d\d[-/.]\d\d?[-/.]\d")


def read_termbase(
    path: str | Path,
    edition: str,
    *,
    code_column: str | None = None,
    name_column: str | None = None,
    sheet: str | None = None,
) -> Termbase:
    """Read a table of codes and names, with or without a header.

    A name with several codes is one term. A code with several names is one term with aliases,
    unless it is an ICD-10 code, whose every name is a term.

        read_termbase("国家临床版2.0.xlsx", "guolin-2.0")
    """
    code, name = CODE.named(code_column), NAME.named(name_column)
    table = read_table(path, [code, name], sheet=sheet)
    if not table.rows:
        raise RrnormError(f"{path} has no rows of codes and names.")
    code_at, name_at = table.find(code), table.find(name)
    if code_at is None or name_at is None:
        code_at, name_at = _by_content(table, code_at, name_at)
    codes = read_codes(table, code_at)
    if (extra := table.find(EXTRA_CODE)) is not None:
        codes = list(map(_join, codes, read_codes(table, extra)))
    codes = [
        code + "*" if starred and code and "*" not in code else code
        for code, starred in zip(codes, _marks(table, ASTERISK, _YES), strict=True)
    ]
    names = [
        " ".join(re.sub("[\0\ud800-\udfff]", " ", cell or "").split())
        for cell in table.strings(name_at)
    ]
    entries = _entries(table, codes, names)
    marks = zip(codes, _marks(table, VALID, _NO), _marks(table, HEADING, _YES), strict=True)
    # A code that another row lists as valid is valid.
    kinds = {(code, invalid or heading) for code, invalid, heading in marks}
    headings = {code for code, _ in entries if code and (code, False) not in kinds}
    termbase = replace(_gather(edition, entries), headings=sorted(headings))
    if not any(termbase.codes):
        raise RrnormError(f"{path} has no rows of codes and names.")
    return termbase


def read_codes(table: Table, index: int) -> list[str]:
    """A column of codes, in ASCII, without spaces or the guards that keep them text in Excel."""
    codes = [
        re.sub(r"""^'|^="|"$|[\0\u200b\ufeff]""", "", plain_code(cell or ""))
        for cell in table.strings(index)
    ]
    for code, row, line in zip(codes, table.rows, table.lines, strict=True):
        if isinstance(row[index], float) or re.fullmatch(r"\d\.\d+", code):
            raise RrnormError(
                f"{table.path}: the code in row {line} was saved as a number, which drops the "
                "zeros of codes such as 00.0100. Export it again with that column as text."
            )
    return codes


def code_columns(table: Table) -> list[int]:
    """The columns that mostly hold codes, row numbers aside."""
    found = []
    for index in range(len(table.columns)):
        cells = _sample(table, index)
        numbers = [int(cell[:20]) for cell in cells if cell.isdecimal()]
        counts_rows = bool(numbers) and numbers[0] <= 1 and len(numbers) > len(cells) / 2
        if not counts_rows and sum(map(looks_like_code, cells)) >= max(len(cells) / 2, 1):
            found.append(index)
    return found


def _marks(table: Table, column: Column, signs: frozenset[str]) -> list[bool]:
    """For each row, whether a column of flags holds one of these signs."""
    cells = table.strings(next(iter(column.matches(table.header or [])), None))
    return [bool(cell) and plain_code(cell or "").lower() in signs for cell in cells]


def _sample(table: Table, index: int) -> list[str]:
    step = len(table.rows) // _SAMPLE_ROWS + 1
    return [str(row[index]).strip() for row in table.rows[::step] if row[index] not in (None, "")]


def _by_content(table: Table, code_at: int | None, name_at: int | None) -> tuple[int, int]:
    """The code and name columns of a table whose header is absent or unfamiliar."""
    codes = code_columns(table)
    words = [
        index
        for index in range(len(table.columns))
        if index not in (*codes, code_at)
        and sum(any(map(str.isalpha, cell)) for cell in _sample(table, index))
        >= min(len(table.rows), _SAMPLE_ROWS) / 4
    ]
    if len(codes) > 1 and not words:
        raise RrnormError(
            f"{table.path} has codes but no names, so it looks like a crosswalk. "
            "A termbase needs a column of codes and a column of names."
        )
    if code_at is None and len(codes) != 1:
        raise table.missing(CODE)
    if name_at is None and len(words) != 1:
        raise table.missing(NAME)
    return codes[0] if code_at is None else code_at, words[0] if name_at is None else name_at


def _join(main: str, extra: str) -> str:
    """One code from 主要编码 and 附加编码: a dagger and asterisk pair stays whole."""
    needs_dagger = main and "*" in extra and not main.endswith("+")
    return f"{main}+{extra}" if needs_dagger else main + extra


def _entries(table: Table, codes: list[str], names: list[str]) -> list[tuple[str, str]]:
    """The rows that are terms. Titles, repeated headers and footers are not."""
    has_code = [
        bool(re.search(r"\d", code))
        and not (re.search("[\u4e00-\u9fff]", code) or _DATE.match(code))
        for code in codes
    ]
    last = max((at for at, found in enumerate(has_code) if found), default=len(codes))
    entries, skipped = [], []
    for at, (code, name, line) in enumerate(zip(codes, names, table.lines, strict=True)):
        # Under a header a code may be absent or all letters, but not in a total or a signature.
        is_footer = (at > last and (not code or _DATE.match(code))) or _FOOTNOTE.match(code or name)
        is_listed = table.header and code.isascii() and not is_footer
        if name and (has_code[at] or (is_listed and not CODE.matches([code]))):
            entries.append((code, name))
        else:
            skipped.append(line)
    if skipped:
        log.warning(
            "%s: left out %d row(s) without a code and a name, the first at row %d.",
            *(table.path, len(skipped), skipped[0]),
        )
    return entries


def _gather(edition: str, entries: Iterable[tuple[str, str]]) -> Termbase:
    codes: dict[str, list[str]] = {}
    preferred: dict[str, str] = {}
    synonyms: dict[str, set[str]] = {}
    for code, name in entries:
        if code and not is_icd_10(code) and preferred.setdefault(code, name) != name:
            synonyms.setdefault(name, set()).add(preferred[code])
            continue
        known = codes.setdefault(name, [])
        if code and code not in known:
            known.append(code)
    terms = {name: term for term, name in enumerate(codes)}
    # A synonym of several terms is an alias of none, since an alias is accepted unseen.
    aliases = {
        synonym: terms[min(names)]
        for synonym, names in synonyms.items()
        if len(names) == 1 and synonym not in terms
    }
    shared = {
        synonym: sorted(terms[name] for name in names)
        for synonym, names in synonyms.items()
        if synonym not in aliases
    }
    return Termbase(edition, list(codes), list(codes.values()), aliases, shared)

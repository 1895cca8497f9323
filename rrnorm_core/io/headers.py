"""Find a grid's header among its titles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, zip_longest

from rrnorm_core.io.columns import CODE, LEVELS, NAME, Column
from rrnorm_core.io.grid import HEAD_ROWS, Grid, Row, filled


def is_header(row: Row, required: Sequence[Column]) -> bool:
    """Whether a row names every required column."""
    found = [column.matches(row) for column in required]
    if any(column.position is not None for column in required):
        return any(found)
    return bool(found) and all(found) and len({i for each in found for i in each}) >= len(found)


def header_row(grid: Grid, required: Sequence[Column]) -> int | None:
    """The header's index, if one of the rows is a header."""
    if grid.keys is not None:
        return None
    widths = [filled(row) for row in grid.head]
    if not required:
        return widths.index(max(widths)) if any(widths) else None
    found = [at for at, row in enumerate(grid.head) if is_header(row, required)]
    if not found:
        return None
    if max(widths) == 1:
        # In a lone column a late "header" is a text, unless a blank row parts it from a title.
        at = found[0]
        return at if sum(widths[:at]) <= 1 or (at <= 5 and not widths[at - 1]) else None
    # A title such as 出院诊断 can read like a header, but it stands alone in its row.
    wide = [at for at in found if widths[at] > 1]
    below = [width for width in widths[found[0] + 1 :] if width]
    return wide[0] if wide else found[0] if below[:1] in ([], [1]) else None


def with_one_header_row(grid: Grid, required: Sequence[Column]) -> Grid:
    """The grid with a header's rows made one: 出院诊断 above 名称 gives 出院诊断/名称."""
    head = list(islice(grid.scan(), HEAD_ROWS)) if grid.keys is None else []
    for at, ((line, upper), (below, lower)) in enumerate(pairwise(head)):
        names = _joined(upper, lower)
        if not names and any((below, index) in grid.continued for index in range(len(lower))):
            # Rows that share a merged cell are both header or both data.
            stacked = [_name(_cell(top), _cell(sub)) for top, sub in zip_longest(upper, lower)]
            names = stacked if is_header(upper, required) else None
        if names:
            return with_one_header_row(_with_head(grid, [*head[:at], (line, names)]), required)
        if filled(upper) > 1 and is_header(upper, required):
            break
    return grid


def _with_head(grid: Grid, head: list[tuple[int, Row]]) -> Grid:
    """The grid with these rows in place of its first ones, and of one more."""
    return replace(grid, scan=lambda: chain(head, islice(grid.scan(), len(head) + 1, None)))


def _cell(value: object) -> str:
    return str(value or "").strip()


def _name(top: str, sub: str) -> str:
    return sub if top in sub else top + LEVELS + sub if sub and not top.endswith(sub) else top


def _joined(upper: Row, lower: Row) -> Row | None:
    """The names that two rows make, if the lower divides some of the upper's columns."""
    width = max(len(upper), len(lower))
    tops, subs = ([*map(_cell, row), *[""] * (width - len(row))] for row in (upper, lower))
    starts = [at for at, top in enumerate(tops) if top and (not at or top != tops[at - 1])]
    # A line of title, such as 单位：某医院 or a date, names no columns.
    if len(starts) < 2 or any(re.search(r"[:：]|\d{3}", cell) for cell in tops + subs):
        return None
    names, is_divided = subs[: starts[0]], False
    for start, end in pairwise([*starts, width]):
        top, below = tops[start], subs[start:end]
        if filled(below) > 1:
            is_divided |= any(column.matches(below) for column in (CODE, NAME))
            names += [sub and _name(top, sub) for sub in below]
        elif below[0] in ("", top):
            names += [top, *below[1:]]
        else:
            return None
    return names if is_divided else None

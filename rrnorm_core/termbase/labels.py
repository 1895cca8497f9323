"""Read coders' pairs of text and label, and place the labels in a termbase."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import CONTEXT, LABEL, TEXT, Column
from rrnorm_core.io.reader import read_table
from rrnorm_core.termbase.carrying import Carrier, Placement, nearest
from rrnorm_core.termbase.codes import looks_like_code
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.termbase import Example, Termbase

NO_TERM = ("O", "CUI-less")
"""The labels of a text that no term fits."""

_ENOUGH_CODES = 20
_DECISION = Column("rrnorm_decision", ("rrnorm_?decision",))


@dataclass(frozen=True, slots=True)
class LabelledText:
    """A text and its labels, as names or codes; none if no term fits it."""

    text: str
    labels: tuple[str, ...]
    context: str | None = None
    decision: str | None = None
    """The coder's decision that it comes from, which a bundle keeps as it is."""

    def to_json(self) -> str:
        """A line that `read_labels` reads."""
        row = {"text": self.text, "labels": self.labels, "context": self.context}
        return json.dumps(row | {_DECISION.role: self.decision})


@dataclass(frozen=True)
class LabelReport:
    """What became of the labels. Counts are of pairs of row and label."""

    rows: int
    labels: int
    by_hierarchy: int
    """Carried from another edition to the closest term of their subcategory."""
    unknown: dict[str, int]
    """The labels that the termbase lacks, commonest first."""
    kept: int
    """How many of those became terms with no code."""

    def __str__(self) -> str:
        unknown = sum(self.unknown.values())
        parts = [
            f"{self.labels - unknown:,} of {self.labels:,} labels in {self.rows:,} rows placed"
        ]
        if self.by_hierarchy:
            parts.append(f"{self.by_hierarchy:,} of them by the code hierarchy")
        if self.kept:
            parts.append(f"{self.kept:,} unknown and kept as terms with no code")
        if unknown > self.kept:
            parts.append(f"{unknown - self.kept:,} unknown and left out")
        return "; ".join(parts) + "."


def read_labels(
    path: str | Path,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    context_column: str | None = None,
    sheet: str | None = None,
) -> list[LabelledText]:
    """Read a file of texts and labels. A row with an empty label cell is not labelled: skipped."""
    text, label = TEXT.named(text_column), LABEL.named(label_column)
    table = read_table(path, [text, label], sheet=sheet)
    if not table.rows:
        raise RrnormError(f"{path} has no labelled texts.")
    if len(table.columns) == 2 and not (table.header or text_column or label_column):
        text_at, label_at = 0, 1
    else:
        text_at, label_at = table.require(text), table.require(label)
    contexts = table.strings(table.find(CONTEXT.named(context_column)))
    rows: list[LabelledText] = []
    start = 0
    decisions = table.strings(table.find(_DECISION))
    for row, cell, context, decision, line in zip(
        table.rows, table.strings(text_at), contexts, decisions, table.lines, strict=True
    ):
        if isinstance(row[label_at], float):
            raise RrnormError(
                f"{path}: the label in row {line} was saved as a number, which drops a code's "
                "zeros. Export it again with that column as text."
            )
        labels = split_labels(row[label_at])
        # A text that is merged over several rows has the labels of them all.
        if (line, table.positions[text_at]) not in table.continued:
            start = len(rows)
        if cell and cell.strip() and (labels or row[label_at] == []):
            above = rows.pop().labels if len(rows) > start else ()
            terms = dict.fromkeys(x for x in (*above, *labels) if x not in NO_TERM)
            rows.append(LabelledText(cell, tuple(terms), context, decision))
    if not rows:
        raise RrnormError(f"{path} has no labelled texts.")
    return rows


def split_labels(cell: Any) -> list[str]:
    """The distinct labels in a cell: a list, names joined by `##`, or a run of codes."""
    parts = cell if isinstance(cell, list) else [cell]
    labels: list[str] = []
    for part in "##".join(str(part) for part in parts if part is not None).split("##"):
        label = part.strip().strip('"').strip()
        codes = re.split(r"[\s,;|，；、]+", label)
        labels += codes if all(map(looks_like_code, codes)) else [label]
    return [label for label in dict.fromkeys(labels) if label]


def place_labels(
    rows: Sequence[LabelledText],
    termbase: Termbase,
    *,
    source: Termbase | None = None,
    keep_unknown: bool = False,
) -> tuple[Termbase, list[Example], LabelReport]:
    """One example for each row. `source` is the edition that the labels were written in.

    With `keep_unknown`, the termbase that comes back ends with a term for each unknown name.
    """
    counts = Counter(label for row in rows for label in row.labels)
    _check_edition(counts, source or termbase)
    places = _places(list(counts), termbase, source)
    unknown = {label: n for label, n in counts.most_common() if places[label].term is None}
    kept = [label for label in unknown if keep_unknown and label not in termbase.by_name]
    places |= {label: Placement(term) for term, label in enumerate(kept, len(termbase))}
    if kept:
        termbase = replace(
            termbase, names=termbase.names + kept, codes=termbase.codes + [[] for _ in kept]
        )
    report = LabelReport(
        rows=len(rows),
        labels=counts.total(),
        by_hierarchy=sum(n for label, n in counts.items() if places[label].by_hierarchy),
        unknown=unknown,
        kept=sum(counts[label] for label in kept),
    )
    return termbase, [placed_example(row, places) for row in rows], report


def _places(labels: list[str], termbase: Termbase, source: Termbase | None) -> dict[str, Placement]:
    target = Lookup(termbase)
    written_in = Lookup(source) if source else target
    carrier = Carrier(written_in, target) if source else None
    places = {}
    for label in labels:
        term = written_in.find(label)
        if carrier and term is not None:
            places[label] = carrier.carry(term)
            continue
        term = target.by_name(label) if carrier else term
        places[label] = Placement(term, nearest(label, target) if term is None else ())
    return places


def _check_edition(labels: Iterable[str], termbase: Termbase) -> None:
    """Codes of another edition would teach wrong terms wherever the two share a code string."""
    codes, lookup = list(filter(looks_like_code, labels)), Lookup(termbase)
    absent = sum(lookup.by_code(code) is None for code in codes)
    if len(codes) >= _ENOUGH_CODES and absent > len(codes) / 2:
        raise RrnormError(
            f"{absent:,} of the labels' {len(codes):,} codes are not in the table, so they were "
            "written in another edition. Give that edition's table with --labels-termbase."
        )


def placed_example(row: LabelledText, places: dict[str, Placement]) -> Example:
    """A row in a termbase's terms, given where each of its labels lands."""
    placed = [places[label] for label in row.labels]
    terms = dict.fromkeys(place.term for place in placed if place.term is not None)
    doubtful = dict.fromkeys(t for place in placed for t in place.doubtful if t not in terms)
    lost = sum(place.term is None for place in placed)
    return Example(row.text, tuple(terms), tuple(doubtful), lost, row.context)

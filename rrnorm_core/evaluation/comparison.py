"""What a new bundle would change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rrnorm_core.io.reader import Input, Table
from rrnorm_core.io.writer import write_results
from rrnorm_core.results import Result

Coded = tuple[str, int, Sequence[Result], Sequence[Result]]
"""A text, its number of rows, and its results under the old bundle and the new."""

CHANGES = {
    "recoded": "other accepted codes",
    "unaccepted": "fewer accepted codes",
    "accepted": "more accepted codes",
    "suggestion": "the same accepted codes, other results beside them",
}


class Difference(NamedTuple):
    """A text that would change, with its results in words. `change` is a key of `CHANGES`."""

    rows: int
    change: str
    text: str
    old: str
    new: str


@dataclass(frozen=True)
class Comparison:
    """The texts whose codes, terms, assertions or statuses differ. Confidence is not compared."""

    texts: int
    rows: int
    differences: list[Difference]
    """Those of most rows first."""
    results: list[Sequence[Result]]
    """The new bundle's results for each difference."""

    @classmethod
    def of(cls, coded: Iterable[Coded]) -> "Comparison":
        """Compare distinct texts."""
        texts = total = 0
        found = []
        for text, rows, old, new in coded:
            texts, total = texts + 1, total + rows
            if change := _change(old, new):
                found.append(
                    (Difference(rows, change, text, _described(old), _described(new)), new)
                )
        found.sort(key=lambda pair: (-pair[0].rows, pair[0]))
        return cls(texts, total, [each for each, _ in found], [new for _, new in found])

    def save(self, path: str | Path) -> None:
        """Write every difference with its new results, as JSON Lines, CSV, xlsx or Parquet."""
        columns, rows = list(Difference._fields), [list(each) for each in self.differences]
        lines, positions = list(range(1, len(rows) + 1)), list(range(len(columns)))
        table = Table(Path(path), columns, rows, lines, positions, columns)
        at = columns.index("text")
        write_results(path, Input(table.strings(at), None, table, at), self.results)

    def summary(self) -> str:
        """A few lines for a person."""
        changed = sum(difference.rows for difference in self.differences)
        lines = [
            f"{len(self.differences):,} of {self.texts:,} texts would change: {changed:,} of "
            f"{self.rows:,} rows ({changed / max(self.rows, 1):.1%})."
        ]
        for change, meaning in CHANGES.items():
            if rows := [d.rows for d in self.differences if d.change == change]:
                lines.append(f"  {change} ({meaning}): {len(rows):,} texts, {sum(rows):,} rows")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from rrnorm_core.pages.rendering import render

        return render(
            "table.html", summary=self.summary(), rows=[d._asdict() for d in self.differences]
        )


def _change(old: Sequence[Result], new: Sequence[Result]) -> str | None:
    before, after = (
        {(r.status, r.code, r.term, r.assertion, r.insurance_code) for r in results}
        for results in (old, new)
    )
    if before == after:
        return None
    counted, counts = ({key for key in keys if key[0] == "accepted"} for keys in (before, after))
    if counted == counts:
        return "suggestion"
    return "accepted" if counted < counts else "unaccepted" if counts < counted else "recoded"


def _described(results: Sequence[Result]) -> str:
    described = []
    for result in results:
        notes: list[str] = [result.status]
        notes += [result.assertion] if result.assertion != "present" else []
        notes += [f"insurance {result.insurance_code}"] if result.insurance_code else []
        described.append(
            " ".join(filter(None, [result.code, result.term, f"({', '.join(notes)})"]))
        )
    return "; ".join(described)

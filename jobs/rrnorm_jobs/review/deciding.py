"""From a review sheet to `decisions`, and back again."""

import getpass
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from rrnorm_core.errors import RrnormError
from rrnorm_core.review.decisions import Decision
from rrnorm_core.review.reading import read_sheet, sheet_ids
from rrnorm_jobs.access import discreet, leased, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.review.store import DECISIONS, append, driver_normalizer, read_ledger

_NEXT_RUN = "The next run updates their rows."


@dataclass(frozen=True)
class Imported:
    """What an import added."""

    added: list[Decision]
    known: int
    """Decisions in the sheet that were already recorded."""
    replaced: int
    """Earlier decisions that the added ones override."""
    overruled: int
    """Those of `known` that a later decision has overridden."""

    def summary(self) -> str:
        """A few lines for a person."""
        if not self.added:
            cause = f"all {self.known:,} are already recorded" if self.known else "it has none"
            return f"No new decisions in the sheet: {cause}.{self._overruled}"
        confirmed = sum(decision.confirmed for decision in self.added)
        lines = [
            f"Batch {self.added[0].batch}: {len(self.added):,} decisions ({confirmed:,} confirmed, "
            f"{len(self.added) - confirmed:,} changed). {_NEXT_RUN}"
        ]
        if self.replaced:
            lines.append(f"{self.replaced:,} of them replace an earlier decision.")
        if self.known:
            lines.append(f"{self.known:,} others were already recorded.{self._overruled}")
        if audited := [decision.confirmed for decision in self.added if decision.audit]:
            lines.append(f"Audit: {sum(audited):,} of {len(audited):,} accepted texts were right.")
        return "\n".join(lines)

    @property
    def _overruled(self) -> str:
        if not self.overruled:
            return ""
        return f" Later decisions override {self.overruled:,} of those; undo them to go back."


@dataclass(frozen=True)
class Undone:
    """What an undo took back."""

    rows: list[Decision]

    def summary(self) -> str:
        """A line for a person."""
        return f"Batch {self.rows[0].batch}: undid {len(self.rows):,} decisions. {_NEXT_RUN}"


@discreet
def import_sheet(
    config: ConfigLike,
    path: str | Path,
    spark: SparkSession | None = None,
    *,
    by: str | None = None,
) -> Imported:
    """Record a sheet's decisions in one commit, or none if any cell is bad.

    >>> print(import_sheet("nightly.yaml", "week-12.xlsx", spark).summary())

    `by` stands for rows that name no coder. It defaults to the user's login name.
    """
    config = JobConfig.of(config)
    decisions = read_sheet(path, driver_normalizer(config), _who(by))
    with opened(config, spark) as output, leased(output, "review import", DECISIONS) as lease:
        ledger = read_ledger(output)
        added = ledger.additions(decisions)
        lease.confirm()
        append(output, added)
    replaced = sum(decision.text in ledger.current for decision in added)
    differing = sum(not each.says_same(ledger.current.get(each.text)) for each in decisions)
    return Imported(added, len(decisions) - len(added), replaced, differing - len(added))


@discreet
def undo(
    config: ConfigLike,
    spark: SparkSession | None = None,
    *,
    sheet: str | Path | None = None,
    batch: int | None = None,
    text: str | None = None,
    by: str | None = None,
) -> Undone:
    """Take back the decisions of a sheet or of one import, or the latest on a text.

    Each text returns to its previous decision, or else to the model.
    """
    if [sheet, batch, text].count(None) != 2:
        raise RrnormError("Say what to undo: one of a sheet, a batch or a text.")
    exports = sheet_ids(sheet) if sheet else set()
    config = JobConfig.of(config)
    with opened(config, spark) as output, leased(output, "review undo", DECISIONS) as lease:
        ledger = read_ledger(output)
        latest = None if text is None else ledger.current.get(text)
        rows = ledger.undoing(
            lambda each: each.sheet_id in exports or each.batch == batch or each is latest, _who(by)
        )
        if not rows:
            raise RrnormError("No standing decision matches. See `rrnorm review history`.")
        lease.confirm()
        append(output, rows)
    return Undone(rows)


@discreet
def history(config: ConfigLike, spark: SparkSession | None = None) -> list[dict[str, Any]]:
    """One entry for each import and undo, oldest first. It holds no texts."""
    with opened(JobConfig.of(config), spark, DECISIONS) as output:
        ledger = read_ledger(output)
    batches = (list(rows) for _, rows in groupby(ledger.rows, lambda row: row.batch))
    return [
        {
            "batch": rows[0].batch,
            "when": f"{rows[0].decided_at:%Y-%m-%d %H:%M} UTC",
            "action": rows[0].action,
            "by": ", ".join(sorted({row.decided_by for row in rows})),
            "decisions": len(rows),
            "in force": sum(ledger.current.get(row.text) is row for row in rows),
        }
        for rows in batches
    ]


def _who(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):
        raise RrnormError("This user has no login name. Say who decides with --by.") from None

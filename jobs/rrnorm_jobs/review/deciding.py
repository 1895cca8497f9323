"""From a review sheet to `decisions`, and back again."""

import getpass
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from rrnorm_core.coding.decided import DecidedCode
from rrnorm_core.errors import RrnormError
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.review.decisions import Decision, Subject
from rrnorm_core.review.ledger import Copy, Ledger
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
    disputes: Sequence[Sequence[Decision]] = ()
    """For each of the sheet's texts on which coders disagree, what each said. The last holds."""

    def summary(self) -> str:
        """A few lines for a person. They quote the texts on which coders disagree."""
        return "\n".join([*self._counts(), *_described(self.disputes)])

    def _counts(self) -> list[str]:
        if not self.added:
            cause = f"all {self.known:,} are already recorded" if self.known else "it has none"
            return [f"No new decisions in the sheet: {cause}.{self._overruled}"]
        confirmed = sum(decision.confirmed for decision in self.added)
        lines = [
            f"Batch {self.added[0].batch}: {len(self.added):,} decisions ({confirmed:,} confirmed, "
            f"{len(self.added) - confirmed:,} changed). {_NEXT_RUN}"
        ]
        if self.replaced:
            lines.append(f"{self.replaced:,} of them replace an earlier decision.")
        if self.known:
            lines.append(f"{self.known:,} others were already recorded.{self._overruled}")
        verdicts = [d.sample.upheld if d.sample else d.confirmed for d in self.added if d.audit]
        if verdicts:
            lines.append(f"Audit: {sum(map(bool, verdicts)):,} of {len(verdicts):,} were right.")
        return lines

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
    normalizer = driver_normalizer(config)
    decisions, copy = read_sheet(path, normalizer, _who(by)), Copy.at(path)
    with opened(config, spark) as output, leased(output, "review import", DECISIONS) as lease:
        before = read_ledger(output)
        rows = before.additions(decisions, copy)
        lease.confirm()
        append(output, rows)
    after = Ledger([*before.rows, *rows])
    # What another copy has standing is recorded too, so that undoing that copy leaves this one's.
    added = [row for row in rows if not before.agreeing(row)]
    in_force = [row for row in added if after.current[row.subject] is row]
    replaced = sum(before.current.get(row.subject, row).answer != row.answer for row in in_force)
    overruled = sum(after.current[each.subject].answer != each.answer for each in decisions)
    subjects = {decision.subject for decision in decisions}
    disputes = [said for said in after.disputes() if said[0].subject in subjects]
    disputes += _shadowed(after, subjects, normalizer)
    return Imported(added, len(decisions) - len(added), replaced, overruled, disputes)


def _shadowed(
    ledger: Ledger, subjects: set[Subject], normalizer: Normalizer
) -> list[list[Decision]]:
    """Where a text that is just one of these phrases has another decision, which goes first."""
    found = []
    for decision in ledger.in_force("text"):
        subject: Subject = ("phrase", normalizer.phrases.whole(decision.text) or "", None)
        if subject in subjects and (phrase := ledger.current[subject]).answer != decision.answer:
            found += [[phrase, decision]] if phrase.overrides else []
    return found


def _described(disputes: Sequence[Sequence[Decision]]) -> list[str]:
    lines = [f"Coders disagree on {len(disputes):,}. The last answer holds:"] if disputes else []
    for said in disputes:
        answers = (
            f"{each.decided_by} (batch {each.batch}) "
            + (", ".join(map(_code, each.codes)) or ("text by text" if each.by_text else "no code"))
            for each in said
        )
        row = " ".join(json.loads(said[-1].row or "{}").values())
        line = f"  {said[-1].text}{row and f' ({row})'}: {'; '.join(answers)}"
        lines.append("".join(char if char.isprintable() else " " for char in line))
    return lines


def _code(decided: DecidedCode) -> str:
    return decided.code + ("" if decided.assertion == "present" else f" [{decided.assertion}]")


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
    """Take back the decisions of one copy of a sheet or of one import, or the latest on a text.

    Each text returns to its previous decision, or else to the model.
    """
    if [sheet, batch, text].count(None) != 2:
        raise RrnormError("Say what to undo: one of a sheet, a batch or a text.")
    config = JobConfig.of(config)
    choose = _chooser(config, sheet, batch, text)
    with opened(config, spark) as output, leased(output, "review undo", DECISIONS) as lease:
        ledger = read_ledger(output)
        rows = ledger.undoing(choose(ledger), _who(by))
        if not rows:
            raise RrnormError("No standing decision matches. See `rrnorm review history`.")
        lease.confirm()
        append(output, rows)
    return Undone(rows)


def _chooser(
    config: JobConfig, sheet: str | Path | None, batch: int | None, text: str | None
) -> Callable[[Ledger], list[Decision]]:
    if text is not None:
        phrase = driver_normalizer(config).phrases.whole(text)
        subjects = {("text", text), ("row", text), ("phrase", phrase), ("phrase", text)}
        return lambda ledger: ledger.latest_on(subjects)
    if sheet is None:
        return lambda ledger: [each for each in ledger.standing if each.batch == batch]
    exports, copy = sheet_ids(sheet), Copy.at(sheet)
    try:
        said = read_sheet(sheet, driver_normalizer(config), "")
    except RrnormError:  # A sheet that has since been spoilt is still known by its path.
        said = None
    return lambda ledger: ledger.of_copy(copy, exports, said)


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
            "in force": sum(ledger.current.get(row.subject) is row for row in rows),
        }
        for rows in batches
    ]


def _who(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):
        raise RrnormError("This user has no login name. Say who decides with --by.") from None

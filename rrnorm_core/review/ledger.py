"""Every decision ever made, and which are in force. Nothing is changed, only added."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from rrnorm_core.review.decisions import Decision
from rrnorm_core.termbase.labels import LabelledText


class Ledger:
    """The rows of the `decisions` table. For each text, the newest that is not undone counts."""

    def __init__(self, rows: Iterable[Decision] = ()) -> None:
        self.rows = sorted(rows, key=lambda row: (row.batch, row.decided_at, row.decision_id))
        undone = {row.decision_id for row in self.rows if row.action == "undo"}
        self.standing = [row for row in self.rows if row.decision_id not in undone]
        """The decisions that are not undone, oldest first."""
        self.current = {decision.text: decision for decision in self.standing}
        self._next_batch = self.rows[-1].batch + 1 if self.rows else 1

    def additions(self, decisions: Iterable[Decision]) -> list[Decision]:
        """The rows to append for a sheet's decisions.

        What any copy of a sheet has said before is not said again, so importing an old sheet a
        second time does not overturn what was decided since.
        """
        said = defaultdict(list)
        for decision in self.standing:
            said[decision.sheet_id, decision.text].append(decision)
        return [
            replace(decision, batch=self._next_batch)
            for decision in decisions
            if not decision.says_same(self.current.get(decision.text))
            and not any(map(decision.says_same, said[decision.sheet_id, decision.text]))
        ]

    def undoing(self, chosen: Callable[[Decision], bool], by: str) -> list[Decision]:
        """The rows to append to take decisions back. The ones before them return to force."""
        now = datetime.now(UTC)
        return [
            replace(decision, action="undo", batch=self._next_batch, decided_by=by, decided_at=now)
            for decision in filter(chosen, self.standing)
        ]

    def labels(self) -> list[LabelledText]:
        """The decisions in force, to train on. Terms keep their meaning across editions."""
        unlabelled = ("negated", "family")
        return [
            LabelledText(text, tuple(c.term for c in found.codes if c.assertion not in unlabelled))
            for text, found in self.current.items()
        ]

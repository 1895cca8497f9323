"""Every decision ever made, and which are in force. Nothing is changed, only added."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Self

from rrnorm_core.coding.decided import Codes, Decided, Kind
from rrnorm_core.review.decisions import Decision
from rrnorm_core.termbase.labels import LabelledText


@dataclass(frozen=True)
class Copy:
    """One file of a sheet. It stays the same copy when it is edited, or when it is only moved."""

    place: str
    content: str

    @classmethod
    def at(cls, path: str | Path) -> Self:
        """The copy that a file is."""
        place, content = bytes(Path(path).resolve()), Path(path).read_bytes()
        return cls(*(sha256(each).hexdigest()[:16] for each in (place, content)))


class Ledger:
    """The rows of the `decisions` table.

    For each subject, the standing decision that was first said last is in force. So what a sheet
    says again, in any copy, overturns nothing that was decided in between.
    """

    def __init__(self, rows: Iterable[Decision] = ()) -> None:
        self.rows = sorted(rows, key=lambda row: (row.batch, row.decided_at, row.decision_id))
        undone = {row.decision_id for row in self.rows if row.action == "undo"}
        standing = (row for row in self.rows if row.decision_id not in undone)
        self.standing = sorted(standing, key=_rank)
        """The decisions that are not undone, the weakest first."""
        self.current = {decision.subject: decision for decision in self.standing}
        self._by_statement: dict[object, list[Decision]] = {}
        for row in self.standing:
            self._by_statement.setdefault(_statement(row), []).append(row)
        self._next_batch = self.rows[-1].batch + 1 if self.rows else 1

    def in_force(self, kind: Kind) -> list[Decision]:
        """The current decisions of one kind that override the model."""
        return [each for each in self.current.values() if each.kind == kind and each.overrides]

    def decided(self) -> Decided:
        """For the pipeline. What was taken back is None, in case a bundle has learnt it."""
        found: dict[Kind, dict[str, Codes | None]] = {"phrase": {}, "text": {}}
        for kind, codes in found.items():
            codes.update((row.text, None) for row in self.rows if row.kind == kind)
            codes.update((row.text, row.codes) for row in self.in_force(kind))
        return Decided(found["phrase"], found["text"])

    def additions(self, decisions: Collection[Decision], copy: Copy) -> list[Decision]:
        """The rows to append for a file's decisions: those that this copy has not standing."""
        name = self._name(copy, {decision.sheet_id for decision in decisions})
        first = {_statement(row): _rank(row) for row in self.rows if row.action == "decide"}
        known = {_statement(row) for row in self.standing if row.copy in (name, None)}
        own = {"batch": self._next_batch, "copy": name, "file": copy.content}
        return [
            replace(decision, said_in=first.get(_statement(decision)), **own)  # type: ignore[arg-type]
            for decision in decisions
            if _statement(decision) not in known
        ]

    def of_copy(
        self, copy: Copy, exports: Collection[str], said: Collection[Decision] | None
    ) -> list[Decision]:
        """The standing decisions that came from a file, which now says `said` if it can be read.

        The first format names no copies, so there a decision is the file's if the file says it.
        An export that nobody has filled in stands for all its copies.
        """
        name, statements = self._name(copy, exports), set(map(_statement, said or ()))
        is_blank = said is not None and not said and all(row.copy != name for row in self.rows)
        return [
            row
            for row in self.standing
            if row.sheet_id in exports or (not exports and row.sheet_id is None)
            if is_blank or row.copy == name or (row.copy is None and _statement(row) in statements)
        ]

    def undoing(self, chosen: Iterable[Decision], by: str) -> list[Decision]:
        """The rows to append to take decisions back. The ones before them return to force."""
        now = datetime.now(UTC)
        return [
            replace(decision, action="undo", batch=self._next_batch, decided_by=by, decided_at=now)
            for decision in chosen
        ]

    def agreeing(self, decision: Decision) -> list[Decision]:
        """The standing decisions by which any copy of its sheet said the same."""
        return self._by_statement.get(_statement(decision), [])

    def latest_on(self, subjects: Collection[tuple[str, str | None]]) -> list[Decision]:
        """The newest decision in force with one of these kinds and words, from every copy."""
        found = [each for each in self.current.values() if (each.kind, each.text) in subjects]
        return self.agreeing(max(found, key=_rank)) if found else []

    def disputes(self) -> list[list[Decision]]:
        """For each subject on which coders disagree, each one's last word, the strongest last."""
        words: dict[object, dict[object, Decision]] = {}
        for row in self.standing:
            coder = row.decided_by, row.sheet_id, row.copy
            by_coder = words.setdefault(row.subject, {})
            # A coder who decides again on a later sheet has changed their mind.
            for other in [c for c, was in by_coder.items() if c == coder or _is_revised(was, row)]:
                del by_coder[other]
            by_coder[coder] = row
        found = (list(by_coder.values()) for by_coder in words.values())
        return [rows for rows in found if len({row.answer for row in rows}) > 1]

    def audits(self) -> list[Decision]:
        """The last standing verdict on each row that was drawn for audit."""
        drawn = {(row.sheet_id, row.row): row for row in self.standing if row.sample}
        return list(drawn.values())

    def labels(self) -> list[LabelledText]:
        """The phrases and texts in force, to train on. Terms keep their meaning across editions.

        A decision for one row is left out, since it may rest on the patient.
        """
        unlabelled = ("negated", "family")
        return [
            LabelledText(
                found.text.removeprefix("tcm:"),
                tuple(code.term for code in found.codes if code.assertion not in unlabelled),
                decision=Decided.line(found.kind, found.text, found.codes),
            )
            for found in self.in_force("phrase") + self.in_force("text")
        ]

    def _name(self, copy: Copy, exports: Collection[str | None]) -> str:
        rows = [row for row in self.rows if row.sheet_id in exports]
        if any(row.copy == copy.place for row in rows):
            return copy.place
        return next((r.copy for r in rows if r.copy and r.file == copy.content), copy.place)


def _rank(row: Decision) -> int:
    return row.said_in or row.batch


def _statement(row: Decision) -> tuple[object, ...]:
    return row.sheet_id, row.subject, row.answer


def _is_revised(earlier: Decision, later: Decision) -> bool:
    return earlier.decided_by == later.decided_by and earlier.sheet_id != later.sheet_id

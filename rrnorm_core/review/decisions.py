"""A coder's decision, as the `decisions` table keeps it."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from rrnorm_core.coding.decided import Codes, Kind
from rrnorm_core.coding.status import DecidedBy

Subject = tuple[Kind, str, str | None]
"""What a decision is about: its kind, its words and its row."""


@dataclass(frozen=True)
class Sample:
    """How an audited row was drawn, and what the coder found."""

    bundle_id: str
    scope: str | None = None
    department: str | None = None
    upheld: bool | None = None
    """Whether the coder kept every code that was accepted."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A row of the `decisions` table. An `undo` row repeats the decision that it takes back."""

    decision_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    action: Literal["decide", "undo"] = "decide"
    batch: int = 0
    """The number of the import or undo that wrote it."""
    text: str
    """Exactly as the source has it, or a phrase in canonical form."""
    edition: str
    codes: Codes
    """All the codes of the text; none for "no code"."""
    confirmed: bool = False
    """Whether these are the codes that the sheet suggested."""
    audit: bool = False
    note: str | None = None
    sheet_id: str | None = None
    decided_by: str
    decided_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    kind: Kind = "text"
    row: str | None = None
    """The source row's keys, as JSON, if it is for one row."""
    by_text: bool = False
    """The phrase's codes depend on what stands around it, so its texts are reviewed whole."""
    conflict_seen: bool = False
    """The sheet showed that a code does not fit the patient's sex or age, and the coder kept it."""
    sample: Sample | None = None
    copy: str | None = None
    """Which copy of the sheet said it: a hash of the path that it was first imported from."""
    file: str | None = None
    """A hash of the imported file's bytes."""
    said_in: int | None = None
    """The earlier batch in which a copy of the sheet first said the same, if one did."""

    @property
    def subject(self) -> Subject:
        """Of the decisions on one subject, only one is in force."""
        return self.kind, self.text, self.row

    @property
    def overrides(self) -> bool:
        """Whether it gives codes in place of the model's. A confirmed audit row is a verdict."""
        return not (self.by_text or (self.sample and self.confirmed))

    @property
    def rule(self) -> DecidedBy:
        """The `rule` of its results."""
        return DecidedBy.CONFLICT_SEEN if self.conflict_seen else DecidedBy[self.kind.upper()]

    @property
    def answer(self) -> tuple[bool, frozenset[tuple[str, str, str]]]:
        """Equal for decisions that give the same codes, terms and assertions, in any order."""
        return self.by_text, frozenset((c.code, c.term, c.assertion) for c in self.codes)

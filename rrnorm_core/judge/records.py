"""What a build keeps for the judge: its exam, and the precedents."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple, Self

from rrnorm_core.errors import RrnormError
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.exam import Exam, ExamRow
from rrnorm_core.judge.precedents import Precedent

RECORDS = "judge.json"
"""In a bundle's `inputs/`, because it quotes the labels."""
_FORMAT = 1


class Records(NamedTuple):
    """Both are empty for a bundle that keeps none."""

    exam: Exam = Exam(())
    precedents: Sequence[Precedent] = ()

    def save(self, path: Path) -> None:
        """Write as JSON."""
        rows = [(astuple(case), *rest) for case, *rest in self.exam.rows]
        values = {"by": self.exam.by, "exam": rows, "precedents": self.precedents}
        path.write_text(json.dumps({"format": _FORMAT, **values}))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote, if it is there."""
        if not path.exists():
            return cls()
        values = json.loads(path.read_bytes())
        if values["format"] > _FORMAT:
            raise RrnormError(f"A newer rrnorm wrote {path}. Upgrade rrnorm.")
        rows = [
            ExamRow(Case.from_values(c), tuple(right), at, tuple(spared))
            for c, right, at, spared in values["exam"]
        ]
        precedents = [Precedent(text, tuple(terms), at) for text, terms, at in values["precedents"]]
        return cls(Exam(rows, values["by"]), precedents)

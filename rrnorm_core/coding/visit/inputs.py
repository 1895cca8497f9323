"""What a caller knows of each row beside its text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from rrnorm_core.coding.visit.grouping import Visit, Visits, visit_of
from rrnorm_core.coding.visit.patient import Patient, cell_text
from rrnorm_core.coding.visit.stage import VisitStage
from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Result, Suspected

Cells = Sequence[object] | None
"""A column, with one cell for each text."""


INPATIENT_VALUES = ("1", "true", "t", "y", "yes", "是", "住院", "inpatient")


@dataclass(frozen=True)
class VisitNames:
    """The names of a table's columns that tell of each row's visit. Each helps alone."""

    visit: Sequence[str] = ()
    sex: str | None = None
    age: str | None = None
    birth_date: str | None = None
    admission_date: str | None = None
    department: str | None = None
    inpatient: str | None = None
    """The column that says whether the inpatient rule for suspected diagnoses holds."""
    inpatient_values: Sequence[str] = INPATIENT_VALUES

    def __post_init__(self) -> None:
        if bool(self.birth_date) != bool(self.admission_date):
            raise RrnormError("birth_date and admission_date give an age only together.")

    def named(self) -> list[tuple[str, str]]:
        """Each role with a column that it names."""
        roles = ("sex", "age", "birth_date", "admission_date", "department", "inpatient")
        single = [(role, name) for role in roles if (name := getattr(self, role))]
        return [*(("visit", name) for name in self.visit), *single]

    @property
    def has_visits(self) -> bool:
        """Whether the visit rules have more to read than each text."""
        return any(role != "inpatient" for role, _ in self.named())


def rule_of(cell: object, values: Sequence[str] = INPATIENT_VALUES) -> Suspected:
    """The rule for suspected diagnoses in a row whose `inpatient` column has this cell."""
    return "inpatient" if re.sub(r"\.0+$", "", cell_text(cell).lower()) in values else "exclude"


@dataclass(frozen=True)
class RowInputs:
    """Each row's rule for suspected diagnoses, and its visit and patient if there are any."""

    rules: Sequence[Suspected]
    rule_for_texts: Suspected
    """What the inpatient rule counts can be excluded row by row, but not the other way round."""
    owners: list[tuple[Visit, Patient]] | None

    def settled(
        self, stage: VisitStage, texts: Iterable[str | None], coded: list[list[Result]]
    ) -> list[list[Result]]:
        """Each row's results, from those of its text alone."""
        if self.owners is None and set(self.rules) <= {self.rule_for_texts}:
            return coded
        rows = [
            stage.row(text if isinstance(text, str) else "", results, False, rule)
            for text, results, rule in zip(texts, coded, self.rules, strict=True)
        ]
        if self.owners is None:
            return [list(row.results) for row in rows]
        visits = Visits(stage)
        for owner, row in zip(self.owners, rows, strict=True):
            visits.add(*owner, row)
        return [list(visits.results(*o, row)) for o, row in zip(self.owners, rows, strict=True)]


def row_inputs(
    texts: Sequence[object],
    suspected: Suspected | Sequence[Suspected],
    visits: Cells,
    sexes: Cells,
    ages: Cells,
    departments: Cells,
) -> RowInputs:
    """Check and read a caller's columns."""
    rules = [suspected] * len(texts) if isinstance(suspected, str) else suspected
    named = {suspected} if isinstance(suspected, str) else set(suspected)
    if not named <= set(get_args(Suspected)):
        raise RrnormError("suspected must be 'exclude' or 'inpatient'.")
    columns = {"visits": visits, "sexes": sexes, "ages": ages, "departments": departments}
    for name, cells in (*columns.items(), ("suspected", rules)):
        if cells is not None and (isinstance(cells, str) or len(cells) != len(texts)):
            raise RrnormError(f"{name} must be a list with one item for each text.")
    owners = None
    if any(cells is not None for cells in columns.values()):
        filled = ([None] * len(texts) if cells is None else cells for cells in columns.values())
        owners = [(visit_of(v), Patient.read(*own)) for v, *own in zip(*filled, strict=True)]
    return RowInputs(rules, "inpatient" if "inpatient" in named else "exclude", owners)

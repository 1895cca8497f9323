"""Codes the rows of a file a batch at a time, with their visits and the checks on them."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from rrnorm_core.coding.doctor_codes import doctor_disagrees
from rrnorm_core.coding.principal import principal_flag
from rrnorm_core.coding.visit.grouping import VISIT_LIMIT, Visit, Visits, visit_of
from rrnorm_core.coding.visit.inputs import rule_of
from rrnorm_core.coding.visit.patient import Patient, age_cell
from rrnorm_core.coding.visit.stage import Row
from rrnorm_core.io.reader import Input
from rrnorm_core.io.visit_columns import VisitColumns
from rrnorm_core.io.writer import Coded
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Result, Suspected

_REMEMBERED = 20_000
_Key = tuple[str | None, str | None]


class _Cell(NamedTuple):
    """A diagnosis cell of a batch."""

    line: int
    place: int
    """Which of the text columns it is in."""
    visit: Visit
    patient: Patient
    row: Row


@dataclass
class FileCoder:
    """A file with a visit column is read twice, since a visit's rows may lie anywhere in it."""

    normalizer: Normalizer
    columns: VisitColumns
    suspected: Suspected
    not_principal: Collection[str] = ()

    def __post_init__(self) -> None:
        self._recent: OrderedDict[_Key, Row] = OrderedDict()
        self._unreadable = self._alone = 0

    def coded(self, batches: Callable[[], Iterable[Input]]) -> Iterator[Coded]:
        """Each batch with its results."""
        visits = Visits(self.normalizer.visit_stage)
        for batch in batches() if self.columns.visit else ():
            _add(visits, self._cells(batch))
        for batch in batches():
            cells = self._cells(batch)
            if not self.columns.visit and len(self.columns.texts) > 1:
                visits.clear()
                _add(visits, cells)
            results: list[list[Result]] = []
            notes: list[list[dict[str, Any]]] = []
            for _, group in groupby(cells, lambda cell: cell.line):
                own = [(cell, visits.results(*cell[2:])) for cell in group]
                results.append([result for _, found in own for result in found])
                notes.append(
                    [n for c, found in own for n in [self._note(batch, c, found)] * len(found)]
                )
                self._unreadable += own[0][0].patient.unreadable
                self._alone += visits.is_too_large(own[0][0].visit)
            yield Coded(batch, results, notes if self.note_names else None)

    @property
    def note_names(self) -> list[str]:
        """What is written with each result, beside its own fields."""
        wide = len(self.columns.texts) > 1
        compared = any(index is not None for index in self.columns.doctor_codes)
        return [
            *(["text_column", "text", "principal_flag"] if wide else []),
            *(["doctor_code_disagrees"] if compared else []),
        ]

    def remarks(self) -> Iterator[str]:
        """What the user should know once the file is coded."""
        if names := self.columns.passed_over:
            yield f"Not coded: {', '.join(names)}. Give --text-column once for each column to code."
        if self._unreadable:
            yield f"Unreadable sexes and ages, counted as unknown: {self._unreadable:,}."
        if self._alone:
            yield (
                f"Rows coded each by itself, because more than {VISIT_LIMIT} diagnoses share "
                f"their visit number: {self._alone:,}."
            )

    def _note(self, batch: Input, cell: _Cell, results: list[Result]) -> dict[str, Any]:
        if not (names := self.note_names):
            return {}
        code = self.columns.doctor_codes[cell.place]
        doctors = None if code is None else batch.table.rows[cell.line][code]
        values = {
            "text_column": batch.table.columns[self.columns.texts[cell.place]],
            "text": cell.row.text,
            "principal_flag": None if cell.place else principal_flag(results, self.not_principal),
            "doctor_code_disagrees": doctor_disagrees(str(doctors or ""), results),
        }
        return {name: values[name] for name in names}

    def _cells(self, batch: Input) -> list[_Cell]:
        """A row's first text column always makes a cell, and the others only if they are filled."""
        table, columns = batch.table, self.columns
        contexts = batch.contexts or [None] * len(batch.texts)
        texts = zip(batch.texts, *map(table.strings, columns.texts[1:]), strict=True)
        keys = [
            (line, place, (text, contexts[line]))
            for line, own in enumerate(texts)
            for place, text in enumerate(own)
            if not place or (text or "").strip()
        ]
        self._code([key for _, _, key in keys])
        owners = list(self._owners(batch))
        cells = [_Cell(line, place, *owners[line], self._recent[key]) for line, place, key in keys]
        if columns.inpatient is None:
            return cells
        stage, flags = self.normalizer.visit_stage, table.strings(columns.inpatient)
        return [c._replace(row=stage.row(*c.row, False, rule_of(flags[c.line]))) for c in cells]

    def _owners(self, batch: Input) -> Iterator[tuple[Visit, Patient]]:
        columns = self.columns
        about = (columns.sex, columns.age, columns.birth_date, columns.admission_date)
        cells = zip(*map(batch.table.strings, (*about, columns.department)), strict=True)
        for line, (sex, age, born, admitted, department) in enumerate(cells):
            visit = visit_of([batch.table.rows[line][index] for index in columns.visit])
            if not columns.visit and len(columns.texts) > 1:
                visit = (str(line),)
            yield visit, Patient.read(sex, age_cell(age, born, admitted), department)

    def _code(self, keys: list[_Key]) -> None:
        """A text that was met lately is not coded again. With a visit column, none ever is."""
        recent = self._recent
        for key in keys:
            if key in recent:
                recent.move_to_end(key)
        new = [key for key in dict.fromkeys(keys) if key not in recent]
        while not self.columns.visit and len(recent) + len(new) > max(_REMEMBERED, len(keys)):
            recent.popitem(last=False)
        texts, contexts = [text for text, _ in new], [context for _, context in new]
        rule = self.suspected if self.columns.inpatient is None else "inpatient"
        found = self.normalizer.normalize(texts, contexts=contexts, suspected=rule)
        rows = (Row(text or "", tuple(own)) for text, own in zip(texts, found, strict=True))
        recent.update(zip(new, rows, strict=True))


def _add(visits: Visits, cells: list[_Cell]) -> None:
    for cell in cells:
        visits.add(cell.visit, cell.patient, cell.row)

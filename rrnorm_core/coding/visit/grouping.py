"""Which rows of a table are one visit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

from rrnorm_core.coding.visit.marks import Facts, Marks, PatientMarks
from rrnorm_core.coding.visit.patient import YEAR, Patient, cell_text
from rrnorm_core.coding.visit.stage import Row, VisitStage
from rrnorm_core.results import Result

VISIT_LIMIT = 200
"""A visit number that more rows share is a placeholder: each of its rows is a visit of its own."""
PLACEHOLDER = r"(?i)^(?:0+(?:\.0+)?|-+1?|9{6,}|[*/?]+|无|空|未知|不详|null|none|nan|n/?a)$"
"""A visit number that stands for none."""
AGE_SPREAD = 2 * YEAR
"""Rows whose ages lie further apart than this, or whose sexes differ, are of different patients."""

Visit = tuple[str, ...] | None
_Member = tuple[Row, Patient]


def visit_of(cells: object) -> Visit:
    """The visit that a row's cell names, or its tuple of cells. The last is the visit number."""
    parts = tuple(map(cell_text, cells if isinstance(cells, tuple | list) else [cells]))
    return parts if parts and all(parts) and not re.match(PLACEHOLDER, parts[-1]) else None


class Visits:
    """Gathers rows in any order, and then gives each its results.

    >>> visits = Visits(normalizer.visit_stage)
    >>> for visit, patient, row in table:
    ...     visits.add(visit, patient, row)
    >>> [visits.results(visit, patient, row) for visit, patient, row in table]
    """

    def __init__(self, stage: VisitStage) -> None:
        self._stage = stage
        self._members: dict[Visit, list[_Member]] = defaultdict(list)
        self._marks = lru_cache(maxsize=100_000)(stage.marks)
        self._patient_marks = lru_cache(maxsize=100_000)(stage.rules.bits.patient)
        self._relevant = lru_cache(maxsize=100_000)(self._facts_about)
        self._settled = lru_cache(maxsize=100_000)(self._settle)

    def add(self, visit: Visit, patient: Patient, row: Row) -> None:
        """Note a row. No more are kept of one visit than it takes to know that it is too large."""
        if visit and len(members := self._members[visit]) <= VISIT_LIMIT:
            members.append((row, patient))

    def clear(self) -> None:
        """Forget the rows."""
        self._members.clear()

    def is_too_large(self, visit: Visit) -> bool:
        """Whether more rows than the limit share it."""
        return len(self._members.get(visit, ())) > VISIT_LIMIT

    def results(self, visit: Visit, patient: Patient, row: Row) -> list[Result]:
        """A row's results, once all the rows of its visit have been added."""
        members = self._members.get(visit, [])
        if not members or len(members) > VISIT_LIMIT:
            if not self._stage.rules.facts(patient):
                return list(row.results)
            members = [(row, patient)]
        elif _are_strangers(own for _, own in members):
            members = [(r, own) for r, own in members if _person(own) == _person(patient)]
        facts = frozenset().union(*(self._stage.rules.facts(own) for _, own in members))
        marked = {each: self._marks(each) for each, _ in members}
        return self.settle(marked, facts).get(row) or list(row.results)

    def settle(self, rows: Mapping[Row, Marks], facts: Facts) -> dict[Row, list[Result]]:
        """The results of those of a visit's rows that a rule may touch. Their order is nothing."""
        patient, settled = self._patient_marks(facts), {}
        for part in _parts(rows, patient):
            gives, takes = reduce(Marks.joined, map(rows.__getitem__, part))
            # A row by itself was settled with its text.
            if len(part) > 1 or takes & patient.shows:
                relevant = self._relevant(facts, takes & (gives | patient.shows))
                settled.update(self._settled(frozenset(part), relevant))
        return settled

    def _facts_about(self, facts: Facts, rules: int) -> Facts:
        bits = self._stage.rules.bits
        return bits.facts(mask & rules for mask in bits.masks(facts))

    def _settle(self, touched: frozenset[Row], facts: Facts) -> dict[Row, list[Result]]:
        rows = sorted(touched, key=lambda row: (row.text, list(map(_state, row.results))))
        return dict(zip(rows, self._stage.settle(rows, facts), strict=True))


def _parts(rows: Mapping[Row, Marks], patient: PatientMarks) -> list[list[Row]]:
    """The rows, divided so that none bears on a row of another part."""
    parts: list[tuple[Marks, list[Row]]] = []
    for row, (gives, takes) in rows.items():
        own = Marks(gives & ~patient.barred | takes & patient.sure, takes)
        joined, members, apart = own, [row], []
        for marks, others in parts:
            if own.meets(marks):
                joined, members = joined.joined(marks), members + others
            else:
                apart.append((marks, others))
        parts = [*apart, (joined, members)]
    return [members for _, members in parts]


def _state(result: Result) -> tuple[str, ...]:
    return result.assertion, result.status, result.code or ""


def _person(patient: Patient) -> tuple[str | None, float | None]:
    return patient.sex, patient.age.low if patient.age else None


def _are_strangers(patients: Iterable[Patient]) -> bool:
    """As a mother and her newborn are, who often share a visit number."""
    people = set(map(_person, patients))
    ages = [age for _, age in people if age is not None]
    return len({sex for sex, _ in people if sex}) > 1 or bool(
        ages and max(ages) - min(ages) > AGE_SPREAD
    )

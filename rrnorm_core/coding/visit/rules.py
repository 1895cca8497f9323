"""The visit rules of a bundle's knowledge tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from rrnorm_core.coding.visit.conditions import Condition, Finder
from rrnorm_core.coding.visit.marks import Bits, Facts
from rrnorm_core.coding.visit.patient import Age, Patient, Sex, age_range
from rrnorm_core.errors import RrnormError
from rrnorm_core.icd import category, subcategory
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.patterns import Pattern, any_pattern, cells_by_kind, scanning

_OUTCOME = re.compile(r"(=|(?:[A-Z]\d\d|\*)(?:\.[\d*])?)?([+!?])?")


class Outcome(NamedTuple):
    """What a rule does: `K80.0`, `*.4`, `O99.0+`, `K74.6!`, `O16?`, `?` or `=`."""

    code: str | None
    adds: bool
    """Whether the disease keeps its own code too, unless the new term names it."""
    needs_both: bool
    """Whether only a term that names both diagnoses will do."""
    doubts: bool

    @classmethod
    def parse(cls, cell: str) -> "Outcome":
        """Read a table's cell."""
        if not cell or not (found := _OUTCOME.fullmatch(cell)):
            raise RrnormError(f"A visit rule has a faulty outcome: '{cell}'.")
        return cls(None if found[1] == "=" else found[1], *(found[2] == mark for mark in "+!?"))

    def target(self, own: str | None) -> str | None:
        """The subcategory for a diagnosis with this code: `*.4` takes K25.900 to K25.4."""
        if not self.code or "*" not in self.code:
            return self.code
        if not own:
            return None
        if self.code.startswith("*"):
            return category(own) + self.code[1:]
        return self.code[:-1] + subcategory(own)[-1]


@dataclass(frozen=True, eq=False)
class Recoding:
    """A row of `recodings.tsv`."""

    order: int
    circumstances: list[list[str]]
    """Any of these groups will do, if the whole of it holds."""
    outcome: Outcome
    says: list[str]


@dataclass(frozen=True, eq=False)
class Combination:
    """A row of `combinations.tsv`."""

    order: int
    name: str
    outcome: Outcome
    covers: bool
    side: str
    """Where the partner must be: on `either` side, `the other`, or by default not the other."""
    says: list[str]


class Group(NamedTuple):
    """Patients of a sex, of certain ages, or both: `女 10岁-60岁`."""

    sex: Sex | None
    ages: Age | None

    @classmethod
    @cache
    def parse(cls, cell: str) -> "Group":
        """Read a table's cell."""
        parts = cell.split()
        sex = next(filter(None, (Patient.read(part).sex for part in parts)), None)
        ages = next(filter(None, map(age_range, parts)), None)
        if bool(sex) + bool(ages) != len(parts):
            raise RrnormError(f"A visit rule has '{cell}' for a sex or ages, such as 0天-28天.")
        return cls(sex, ages)

    def excludes(self, patient: Patient) -> bool:
        """Whether the patient is surely not one of them."""
        age, ages = patient.age, self.ages
        if self.sex and patient.sex and patient.sex != self.sex:
            return True
        return bool(age and ages and (age.low >= ages.high - 1 < age.high or age.high <= ages.low))

    def includes(self, patient: Patient) -> bool:
        """Whether the patient surely is."""
        age, ages = patient.age, self.ages
        in_ages = not ages or bool(age and ages.low <= age.low and age.high <= ages.high)
        return in_ages and self.sex in (None, patient.sex)


class Rules:
    """The tables, each read when it is first needed."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self.exist = any(knowledge.rows(t) for t in ("combinations", "recodings", "patients"))
        self.facts = lru_cache(maxsize=100_000)(self._facts)

    @cached_property
    def recodings(self) -> Finder[Recoding]:
        """By the diagnosis that they may change."""
        rows = self._rows("recodings", 3, 4)
        return Finder(
            (cell, Recoding(n, _groups(names), Outcome.parse(outcome), says.split()))
            for n, (names, cell, outcome, says) in enumerate(rows)
        )

    @cached_property
    def hosts(self) -> Finder[Combination]:
        """Combinations, by the diagnosis that takes the combination code."""
        return Finder((row[1], rule) for row, rule in self._combinations)

    @cached_property
    def partners(self) -> Finder[Combination]:
        """Combinations, by the other diagnosis."""
        return Finder((row[2], rule) for row, rule in self._combinations)

    @cached_property
    def limits(self) -> Finder[str]:
        """The groups of patients that a code belongs to, as `patients.tsv` writes them."""
        return Finder((cell, group) for group, cell in self._rows("patients", 2, 2))

    @cached_property
    def signs(self) -> Finder[tuple[str, str]]:
        """A circumstance and the kind of sign, such as `shown`, by the codes that are one."""
        return Finder(self._signs, by_words=False)

    @cached_property
    def cues(self) -> list[tuple[str, str, Pattern]]:
        """The same, by words anywhere in a text."""
        return [
            (*sign, any_pattern([condition.needs]))
            for cell, sign in self._signs
            for condition in Condition.parse(cell)
            if condition.needs and not condition.codes
        ]

    @cached_property
    def any_cue(self) -> Pattern:
        """Finds any of the `cues`."""
        return scanning(any_pattern(dict.fromkeys(cue.pattern for _, _, cue in self.cues)))

    @cached_property
    def implied(self) -> dict[str, str]:
        """For a circumstance, the words of a name that it accounts for, such as 妊娠合并."""
        rows = self._of_kind("implied")
        return {name: "|".join(r[1] for r in rows if r[0] == name) for name, _, _ in rows}

    @cached_property
    def prefixes(self) -> list[tuple[str, list[str], Condition]]:
        """A circumstance, the words that it lets a row leave out, and what must come of it."""
        rows = self._of_kind("prefix")
        return [(n, words.split(), c) for n, words, cell in rows for c in Condition.parse(cell)]

    @cached_property
    def joint(self) -> Pattern:
        """Words such as 伴."""
        return any_pattern(cells_by_kind(self._knowledge, "visit_words").get("joint", ()))

    @cached_property
    def quiet(self) -> Pattern:
        """Words such as G2P1, which cast no doubt on their neighbours."""
        return any_pattern(cells_by_kind(self._knowledge, "visit_words").get("quiet", ()))

    @cached_property
    def bits(self) -> Bits:
        """The bits that rows and patients are marked with."""
        of_patients = chain(
            (row[0] for row in self._groups), (row[0] for row in self._about_patients)
        )
        named = ((row[0] for row in self._rows(t, 1, 6)) for t in ("circumstances", "combinations"))
        return Bits(*(list(dict.fromkeys(names)) for names in (of_patients, *named)))

    def check(self) -> None:
        """Refuse a faulty table now, rather than when a text first meets it."""
        for finder in (self.recodings, self.hosts, self.partners, self.limits, self.signs):
            finder.check()
        for pattern in self.implied.values():
            any_pattern([pattern])
        _ = self.any_cue, self.quiet, self.joint, self.prefixes, self.bits, self.facts(Patient())

    def _facts(self, patient: Patient) -> Facts:
        facts = {f"not {cell}" for cell, group in self._groups if group.excludes(patient)}
        for name, kind, group, department in self._about_patients:
            if kind == "possible" and group.excludes(patient):
                facts.add(f"never {name}")
            elif kind == "patient" and group.includes(patient):
                facts.add(f"is {name}")
            elif kind == "patient" and patient.age and not group.excludes(patient):
                facts.add(f"age {name}")
            elif department and department.search(patient.department):
                facts |= set() if group.excludes(patient) else {f"department {name}"}
        return frozenset(facts)

    @cached_property
    def _groups(self) -> list[tuple[str, Group]]:
        cells = dict.fromkeys(row[0] for row in self._rows("patients", 2, 2))
        return [(cell, Group.parse(cell)) for cell in cells]

    @cached_property
    def _about_patients(self) -> list[tuple[str, str, Group, Pattern | None]]:
        groups = [
            (name, kind, Group.parse(cell), None)
            for kind in ("possible", "patient")
            for name, cell, _ in self._of_kind(kind)
        ]
        departments = [
            (name, "department", Group.parse(ages), any_pattern([cell]))
            for name, cell, ages in self._of_kind("department")
        ]
        return [*groups, *departments]

    @cached_property
    def _signs(self) -> list[tuple[str, tuple[str, str]]]:
        kinds = ("shown", "hinted", "mentioned", "disputed")
        return [(cell, (name, kind)) for kind in kinds for name, cell, _ in self._of_kind(kind)]

    @cached_property
    def _combinations(self) -> list[tuple[list[str], Combination]]:
        rows = self._rows("combinations", 5, 6)
        return [(row, _combination(n, row)) for n, row in enumerate(rows)]

    def _of_kind(self, kind: str) -> list[tuple[str, str, str]]:
        rows = self._rows("circumstances", 3, 4)
        return [(name, cell, more) for name, own, cell, more in rows if own == kind]

    def _rows(self, table: str, least: int, most: int) -> list[list[str]]:
        rows = self._knowledge.rows(table)
        for row in rows:
            if not least <= len(row) <= most:
                raise RrnormError(f"A row of {table}.tsv has {len(row)} cells: {' '.join(row)}")
        return [[*row, *[""] * (most - len(row))] for row in (*rows, *self._contexts(table))]

    def _contexts(self, table: str) -> Iterator[list[str]]:
        """A hospital's `contexts.tsv`, words and the codes that they put in doubt, as rules."""
        for number, (words, codes, *_) in enumerate(self._knowledge.rows("contexts"), 1):
            cue = "/" + words.replace(" ", r"\x20").replace("~", r"\x7e")
            if table == "circumstances":
                yield [f"context_{number}", "mentioned", cue]
            elif table == "recodings":
                yield [f"context_{number}", codes, "?"]


def _groups(cell: str) -> list[list[str]]:
    return [group.split("+") for group in cell.split(",")]


def _combination(order: int, row: list[str]) -> Combination:
    name, _, _, outcome, fate, says = row
    if not (found := re.fullmatch("(covered|kept)(?: on (either|the other) side)?", fate)):
        raise RrnormError(f"A partner in combinations.tsv is covered or kept, not '{fate}'.")
    covers, side = found[1] == "covered", found[2] or ""
    return Combination(order, name, Outcome.parse(outcome), covers, side, says.split())

"""Rules as bits, so that Spark and the library can tell at a glance which rows bear on others."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import cycle
from operator import or_
from typing import NamedTuple

from rrnorm_core.errors import RrnormError

WIDTH = 63
"""The bits in a Spark `bigint`. Combinations have the second such word, and all else the first."""
Facts = frozenset[str]
"""All that the rules use of a patient, such as `not 男` or `is newborn`. Rows' facts add up."""
FACT_KINDS = ("not", "never", "is", "age", "department")


class Marks(NamedTuple):
    """Two sets of rules. A rule can act only where one row gives it and another takes it."""

    gives: int
    takes: int

    def meets(self, other: "Marks") -> bool:
        """Whether either can set off a rule that changes the other."""
        return bool(self.gives & other.takes or other.gives & self.takes)

    def joined(self, other: "Marks") -> "Marks":
        """Those of both."""
        return Marks(self.gives | other.gives, self.takes | other.takes)


class PatientMarks(NamedTuple):
    """The rules that some facts bear on."""

    shows: int
    """Those that they set off."""
    sure: int
    """The circumstances that hold, such as `newborn`. The rows that these change may combine."""
    barred: int
    """The circumstances that cannot hold, whatever the rows say."""


class Bits:
    """Each rule's bit. What a fact can be about has one of its own, and the rest may share."""

    def __init__(
        self, of_patients: Sequence[str], circumstances: Sequence[str], combinations: Sequence[str]
    ) -> None:
        if len(of_patients) >= WIDTH:
            raise RrnormError(
                f"The visit rules can have at most {WIDTH - 1} groups of patients and "
                "circumstances that depend on sex, age or department."
            )
        self._of_patients = {name: 1 << n for n, name in enumerate(of_patients)}
        others = [name for name in circumstances if name not in self._of_patients]
        self._circumstances = self._of_patients | _shared(others, len(of_patients), WIDTH)
        self._combinations = _shared(combinations, WIDTH, 2 * WIDTH)
        self._facts = lru_cache(maxsize=10_000)(self._facts_of)

    def of(self, circumstances: Iterable[str], combinations: Iterable[str] = ()) -> int:
        """The bits of some circumstances or groups of patients, and some combinations."""
        bits = [self._circumstances.get(name, 0) for name in circumstances]
        return reduce(or_, [*bits, *(self._combinations[name] for name in combinations)], 0)

    def masks(self, facts: Facts) -> list[int]:
        """The facts, as one number for each of `FACT_KINDS`."""
        pairs = [fact.split(" ", 1) for fact in facts]
        return [self.of(name for own, name in pairs if own == kind) for kind in FACT_KINDS]

    def facts(self, masks: Iterable[int]) -> Facts:
        """The reverse of `masks`."""
        return self._facts(*masks)

    def _facts_of(self, *masks: int) -> Facts:
        return frozenset(
            f"{kind} {name}"
            for kind, mask in zip(FACT_KINDS, masks, strict=True)
            for name, bit in self._of_patients.items()
            if mask & bit
        )

    def patient(self, facts: Facts) -> PatientMarks:
        """What the facts bear on."""
        excluded, never, sure, age, department = self.masks(facts)
        barred = never & ~sure
        return PatientMarks((excluded | sure | age | department) & ~barred, sure, barred)


def _shared(names: Sequence[str], first: int, end: int) -> dict[str, int]:
    return {name: 1 << n for name, n in zip(names, cycle(range(first, end)), strict=False)}

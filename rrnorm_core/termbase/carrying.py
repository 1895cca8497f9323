"""Carry terms from one edition to another, by name and by the hierarchy of codes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz import fuzz, process

from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold

_NEAREST = 8
_NEAR = 50
_ALIKE = 75


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a label lands."""

    term: int | None
    doubtful: tuple[int, ...] = ()
    """Other terms that may be what the label meant."""
    by_hierarchy: bool = False


def nearest(label: str, target: Lookup) -> tuple[int, ...]:
    """The terms whose names are most like a label that the termbase lacks."""
    found = process.extract(
        fold(label), target.folded, scorer=fuzz.ratio, limit=_NEAREST, score_cutoff=_NEAR
    )
    return tuple(term for _, _, term in found)


class Carrier:
    """Editions number their extensions differently, so a code string alone decides nothing."""

    def __init__(self, source: Lookup, target: Lookup) -> None:
        self._source, self._target = source, target
        self._members = _members(target.termbase)
        self._source_members = _members(source.termbase)

    def carry(self, term: int) -> Placement:
        """The target's term of the same name, else the closest in the same subcategory."""
        name, codes = self._source.termbase.names[term], self._source.termbase.codes[term]
        sites = [code for code in codes if not is_morphology(code)]
        same = self._target.by_name(name)
        if same is not None:
            roles = set(map(is_morphology, self._target.termbase.codes[same]))
            if sites or not codes or True in roles:
                return Placement(same)
        if not codes:
            return Placement(None, nearest(name, self._target))
        code = max(sites or codes, key=len)
        if members := self._counterpart(term, subcategory(code)):
            best = self._closest(term, members)
            return Placement(best, tuple(m for m in members if m != best), by_hierarchy=True)
        if not sites:
            return Placement(None, () if same is None else (same,))
        relatives = self._categories.get(category(code), [])
        return Placement(None, (*relatives, *nearest(name, self._target)))

    @cached_property
    def _categories(self) -> dict[str, list[int]]:
        categories: dict[str, list[int]] = defaultdict(list)
        for group, members in self._members.items():
            categories[category(group)] += members
        return categories

    def _counterpart(self, term: int, group: str) -> list[int]:
        """The target's terms for a subcategory, where names show that it means the same."""
        siblings = self._source_members[group]
        names = self._source.termbase.names
        shared = [self._target.by_name(names[sibling]) for sibling in siblings]
        votes = Counter(
            subcategory(code)
            for found in shared
            if found is not None
            for code in self._target.termbase.codes[found]
            if is_morphology(code) == is_morphology(group)
        )
        members = self._members.get(group, [])
        if members and (votes[group] or self._alike(siblings, members, _NEAR)):
            return members
        if votes:
            # The subcategory has moved, as haemorrhoids did from I84 to K64.
            moved = self._members[votes.most_common(1)[0][0]]
            return moved if self._alike([term], moved, _NEAR) else []
        if is_morphology(group):
            return []
        # A bare category in one edition may be divided in the other.
        relatives = self._categories.get(category(group), [])
        if group == category(group) and self._alike([term], relatives, _NEAR):
            return self._members.get(f"{group}.9") or relatives
        return relatives if self._alike([term], relatives, _ALIKE) else []

    def _alike(self, terms: list[int], members: list[int], least: float) -> bool:
        names = [self._target.folded[member] for member in members]
        return any(
            process.extractOne(self._source.folded[t], names, scorer=fuzz.ratio, score_cutoff=least)
            for t in terms
        )

    def _closest(self, term: int, members: list[int]) -> int:
        """Shared characters count for a name, and detail that the label lacks against it."""
        names = self._target.folded
        defaults = [m for m in members if any(map(_is_default, self._target.termbase.codes[m]))]
        label = set(self._source.folded[term])
        # What the subcategory's own name says is true of the label too.
        given = label.union(*(names[member] for member in defaults))

        def closeness(member: int) -> tuple[int, int]:
            name = set(names[member])
            return len(name & label) - len(name - given) + (member in defaults), -len(name)

        return max(members, key=closeness)


def _is_default(code: str) -> bool:
    """Whether a code is its subcategory's own, as `J18.9`, `J18.900` and `I10.x00` are."""
    return code.split("+")[0].removeprefix(subcategory(code)) in ("", "00", ".x", ".x00")


def _members(termbase: Termbase) -> dict[str, list[int]]:
    members = defaultdict(list)
    for term, codes in enumerate(termbase.codes):
        for group in dict.fromkeys(map(subcategory, codes)):
            members[group].append(term)
    return dict(members)

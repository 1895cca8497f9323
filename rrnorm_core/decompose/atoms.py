"""RR-Norm's reconstruction: components become atoms, and unlikely atoms are dropped."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from rrnorm_core.decompose.components import PUNCTUATION, Component
from rrnorm_core.decompose.query import Query
from rrnorm_core.text.patterns import Pattern
from rrnorm_core.text.segments import FULL_STOP

# The rules are loose on purpose. These bounds keep their output linear in the text's length.
_MOST_SITES = 6
_MOST_MODIFIERS = 4
_MOST_SHARERS = 4

_Parts = list[Component]


def project(components: Sequence[Component], offsets: Sequence[int]) -> list[Component]:
    """Move components of an original text onto a text whose characters came from `offsets`."""
    if not offsets:
        return []
    first = bisect_left(components, offsets[0] + 1, key=lambda component: component.end)
    last = bisect_left(components, offsets[-1] + 1, key=lambda component: component.start)
    moved = (
        Component(bisect_left(offsets, c.start), bisect_left(offsets, c.end), c.kind)
        for c in components[first:last]
    )
    return [component for component in moved if component.start < component.end]


def atoms(text: str, components: Sequence[Component], grade: Pattern | None) -> list[Query]:
    """Algorithm 1: the distinct atoms of a text whose components are in order.

    左膝退变伴游离体 gives 左膝退变, 左膝游离体 and 游离体: whether a shared site makes sense is
    left to `fact_check`. A modifier that matches `grade` belongs to the disease before it.
    """
    combiner = _Combiner()
    for component in _with_punctuation(text, components):
        word = text[component.start : component.end]
        if component.kind == "separator":
            combiner.separate(bool(PUNCTUATION.search(word)), bool(FULL_STOP.search(word)))
        elif component.kind == "modifier" and grade and grade.fullmatch(word):
            combiner.add_grade(component)
        elif component.kind != "invalid":
            combiner.add(component)
    combiner.separate(True, True)
    distinct: dict[str, Query] = {}
    for parts in combiner.phrases:
        phrase = _spell(text, parts)
        if phrase and phrase not in distinct:
            start, end = min(part.start for part in parts), max(part.end for part in parts)
            distinct[phrase] = Query(phrase, start, end, "atom")
    return list(distinct.values())


def fact_check(best_similarity: np.ndarray, owner: np.ndarray, threshold: float) -> np.ndarray:
    """Algorithm 2: which atoms to keep, given each one's nearest term and its mention's number.

    A mention none of whose atoms passes keeps them all.
    """
    passed = np.asarray(best_similarity) > threshold
    return passed | ~np.isin(owner, np.asarray(owner)[passed])


class _Combiner:
    """Reads components from left to right. A head is a disease or an operation."""

    def __init__(self) -> None:
        self.phrases: list[_Parts] = []
        self._waiting: _Parts = []  # Sites and modifiers since the last head.
        self._latest: list[_Parts] = []  # The last head's phrases, until punctuation.
        self._shared: list[_Parts] = []  # The sites that the next head may borrow.
        self._sharers = 0
        self._linked = False

    def add(self, component: Component) -> None:
        if component.kind in ("site", "modifier"):
            self._waiting.append(component)
            return
        prefixes = _prefixes(self._waiting)
        if self._has_site():
            self._shared = [_up_to_site(prefix) for prefix in prefixes]
            self._sharers = 0
        elif (self._linked or component.kind == "operation") and self._sharers < _MOST_SHARERS:
            prefixes = [sites + prefixes[0] for sites in self._shared] + prefixes
            self._sharers += 1
        elif self._sharers:
            self._shared = []
        self._latest = [[*prefix, component] for prefix in prefixes]
        self.phrases += self._latest
        self._waiting, self._linked = [], False

    def add_grade(self, grade: Component) -> None:
        # Unlike other modifiers, the 3级 in 高血压3级冠心病 belongs to the head before it.
        follows_head = self._latest and not self._waiting and not self._linked
        self._waiting.append(grade)
        if follows_head:
            self._settle()

    def separate(self, punctuation: bool, full_stop: bool) -> None:
        # In 肝、肺转移 and 急、慢性胃炎 the head is still to come.
        if full_stop or (self._latest and not self._has_site()):
            self._settle()
        self._linked = not punctuation
        if punctuation:
            self._shared, self._latest = [], []

    def _has_site(self) -> bool:
        return any(part.kind == "site" for part in self._waiting)

    def _settle(self) -> None:
        """Place the sites and modifiers that no head follows."""
        if self._has_site():
            prefixes = _prefixes(self._waiting)
            if len(self._latest) == 1 and all(part.kind != "site" for part in self._latest[0]):
                prefixes = [prefix + self._latest[0] for prefix in prefixes] + prefixes[:1]
            self.phrases += prefixes
        elif self._latest:
            for parts in self._latest:
                parts += self._waiting
        elif self._waiting:
            self.phrases.append(self._waiting)
        self._waiting = []


def _prefixes(waiting: _Parts) -> list[_Parts]:
    """One prefix for each site, with the modifiers. Sites that touch may also be one site."""
    if len(waiting) < 2:
        return [waiting]
    modifiers = [part for part in waiting if part.kind == "modifier"][-_MOST_MODIFIERS:]
    sites = [part for part in waiting if part.kind == "site"][-_MOST_SITES:]
    runs: list[_Parts] = []
    for site in sites:
        if runs and runs[-1][-1].end == site.start:
            runs[-1].append(site)
        else:
            runs.append([site])
    choices = [run for run in runs if len(run) > 1] + [[site] for site in sites] or [[]]
    return [sorted(choice + modifiers, key=lambda part: part.start) for choice in choices]


def _up_to_site(prefix: _Parts) -> _Parts:
    """What a later head can borrow: 左膝 from 左膝重度."""
    return prefix[: max(i for i, part in enumerate(prefix) if part.kind == "site") + 1]


def _with_punctuation(text: str, components: Sequence[Component]) -> Iterator[Component]:
    """The components, and as separators the punctuation that an answer left out."""
    position = 0
    for component in components:
        if component.start > position and PUNCTUATION.search(text, position, component.start):
            yield Component(position, component.start, "separator")
        yield component
        position = component.end


def _spell(text: str, parts: _Parts) -> str:
    phrase = ""
    for part in parts:
        spaced = phrase and text[part.start - 1 : part.start] == " " and phrase[-1].isascii()
        phrase += " " * bool(spaced) + text[part.start : part.end]
    return " ".join(phrase.split())

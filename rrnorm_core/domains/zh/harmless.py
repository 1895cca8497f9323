"""Words that do not change a code: sides, grades, stages, levels and remarks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from re import Match

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import ByCode, CodeRanges, is_morphology
from rrnorm_core.text.edges import ByEdge
from rrnorm_core.text.patterns import Pattern, any_pattern
from rrnorm_core.text.spans import Span

Finder = Callable[[str], Match[str] | None]
_SIDES = {"start": "^", "end": "$", "any": "*", "remark": "$^", "grade": "$^"}
"""Where the words of each position may be dropped: at the start, at the end, or anywhere."""


@dataclass(frozen=True, eq=False)
class Modifier:
    """The rows of `harmless.tsv` that share a position, a replacement and their codes."""

    position: str
    replacement: str
    codes: CodeRanges | None
    """Those that the words are harmless for; None is any."""
    expressions: tuple[str, ...]

    @cached_property
    def anywhere(self) -> Pattern:
        """The expressions, the longest first so that a short one seldom hides another."""
        return any_pattern(sorted(self.expressions, key=len, reverse=True))

    @property
    def movable(self) -> bool:
        """Whether a table may put the words at the other end: 重度X as X(重度)."""
        return self.position in ("start", "end", "any") and not self.replacement


class Harmless:
    """The table `harmless.tsv`.

    >>> [match[0] for _, match in Harmless(Knowledge.shipped()).droppable("左侧腮腺炎")]
    ['左侧', '左侧']
    """

    def __init__(self, knowledge: Knowledge) -> None:
        grouped: dict[tuple[str, str, str], list[str]] = {}
        for position, replacement, codes, *expressions in knowledge.rows("harmless"):
            grouped.setdefault((position, replacement, codes), []).extend(filter(None, expressions))
        self._all = [
            Modifier(position, new.strip("-"), None if to == "-" else CodeRanges.parse(to), (*own,))
            for (position, new, to), own in grouped.items()
        ]
        grades = {modifier for modifier in self._all if modifier.position == "grade"}
        sides = [
            _Side(side, [m for m in self._all if side in _SIDES.get(m.position, "") and m in kind])
            for kind in (set(self._all) - grades, grades)
            for side in "^$*"
        ]
        self._sides = [side for side in sides if side.modifiers]

    def droppable(self, text: str) -> Iterator[tuple[Modifier, Match[str]]]:
        """Words at the edge of a text, or listed for any place, that may be dropped."""
        for side in self._sides if text else ():
            for modifier, find in side.finders(text):
                if match := find(text):
                    yield modifier, match

    def spans(self, text: str, codes: Sequence[str], names: str) -> Iterator[Span]:
        """Every stretch that is harmless beside terms with these codes and these joined names."""
        stems = {code[:5] for code in codes if not is_morphology(code)} or {""}
        for modifier in {modifier for stem in stems for modifier in self._by_code.covering(stem)}:
            if modifier.replacement in names:
                for match in modifier.anywhere.finditer(text):
                    yield match.span()

    def is_grade(self, text: str) -> bool:
        """Whether the text is only a grade or a stage of some disease, as ti-rads3类 is."""
        near = self._by_first.at(text[:1])
        return any(m.position == "grade" and m.anywhere.fullmatch(text) for m in near)

    @cached_property
    def _by_code(self) -> ByCode[Modifier]:
        return ByCode((modifier, modifier.codes) for modifier in self._all)

    @cached_property
    def _by_first(self) -> ByEdge[Modifier]:
        return ByEdge((modifier, modifier.expressions) for modifier in self._all)


class _Side:
    """The modifiers for one place in a text: its start (^), its end ($) or anywhere (*)."""

    def __init__(self, side: str, modifiers: list[Modifier]) -> None:
        self._side, self.modifiers = side, modifiers
        self._finder = cache(self._compile)
        self._at: dict[str, list[tuple[Modifier, Finder]]] = {}

    def finders(self, text: str) -> list[tuple[Modifier, Finder]]:
        """Those that the text's characters allow, each with what finds its words."""
        if self._side == "*":
            return [*map(self._finder, sorted(self._edges.anywhere(text)))]
        char = text[0] if self._side == "^" else text[-1]
        if char not in self._at:
            self._at[char] = [*map(self._finder, self._edges.at(char))]
        return self._at[char]

    @cached_property
    def _edges(self) -> ByEdge[int]:
        return ByEdge(enumerate(m.expressions for m in self.modifiers), last=self._side == "$")

    def _compile(self, number: int) -> tuple[Modifier, Finder]:
        modifier = self.modifiers[number]
        pattern = any_pattern(modifier.expressions, "{}$" if self._side == "$" else "{}")
        return modifier, pattern.match if self._side == "^" else pattern.search

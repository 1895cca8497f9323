"""Words that do not change a code: sides, grades, stages, levels and remarks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from re import Match

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import CodeRanges
from rrnorm_core.text.patterns import Pattern, any_pattern
from rrnorm_core.text.spans import Span

_TEMPLATES = {
    "start": ["^{}"],
    "end": ["{}$"],
    "any": ["{}"],
    "remark": ["{}$", "^{}"],
    "grade": ["{}$", "^{}"],
}


@dataclass(frozen=True)
class Modifier:
    """The rows of `harmless.tsv` that share a position, a replacement and their codes."""

    position: str
    replacement: str
    codes: CodeRanges | None
    """Those that the words are harmless for; None is any."""
    expressions: tuple[str, ...]

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The expressions, anchored where such words may stand."""
        return [any_pattern(self.expressions, shape) for shape in _TEMPLATES.get(self.position, ())]

    @cached_property
    def anywhere(self) -> list[Pattern]:
        """Each expression alone and unanchored, so that a short one cannot hide a longer."""
        return [any_pattern([expression]) for expression in self.expressions]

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
        self._plain = [modifier for modifier in self._all if modifier.position != "grade"]
        self._grades = [modifier for modifier in self._all if modifier.position == "grade"]
        self._for_code = lru_cache(maxsize=4096)(self._select)

    def droppable(self, text: str) -> Iterator[tuple[Modifier, Match[str]]]:
        """Words at the edge of a text, or listed for any place, that may be dropped."""
        graded = self._any_grade[0].search(text) or self._any_grade[1].match(text)
        for modifier in self._all if graded else self._plain:
            for pattern in modifier.patterns:
                if match := pattern.search(text):
                    yield modifier, match

    def spans(self, text: str, codes: Sequence[str], names: str) -> Iterator[Span]:
        """Every stretch that is harmless beside terms with these codes and these joined names."""
        for modifier in dict.fromkeys(m for code in codes or [""] for m in self._for_code(code)):
            if modifier.replacement in names:
                for pattern in modifier.anywhere:
                    yield from (match.span() for match in pattern.finditer(text))

    def is_grade(self, text: str) -> bool:
        """Whether the text is only a grade or a stage of some disease, as ti-rads3类 is."""
        return bool(self._any_grade[1].fullmatch(text))

    @cached_property
    def _any_grade(self) -> list[Pattern]:
        """One search for all the grades, since they are many and few texts have any."""
        every = [expression for modifier in self._grades for expression in modifier.expressions]
        return [any_pattern(every, "{}$"), any_pattern(every)]

    def _select(self, code: str) -> list[Modifier]:
        return [m for m in self._all if m.codes is None or m.codes.cover([code])]

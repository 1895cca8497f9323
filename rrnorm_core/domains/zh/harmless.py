"""Words that do not change a code: sides, grades, stages, levels and remarks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import filterfalse, groupby
from re import Match

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import ByCode, CodeRanges, is_morphology
from rrnorm_core.text.patterns import Pattern, any_pattern
from rrnorm_core.text.sieve import Sieve, numbers
from rrnorm_core.text.spans import Span

Finder = Callable[[str], Match[str] | None]
_PLACES = (
    ("^", ("start", "remark")),
    ("$", ("end", "remark")),
    ("*", ("any",)),
    ("^", ("grade",)),
    ("$", ("grade",)),
)
"""In order, the positions whose words may be dropped at the start, at the end, or anywhere."""


@dataclass(frozen=True, eq=False)
class Modifier:
    """The rows of `harmless.tsv` that share a position, a replacement and their codes."""

    position: str
    replacement: str
    codes: CodeRanges | None
    """Those that the words are harmless for; None is any."""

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
        self._rows: list[tuple[Modifier, str]] = []
        for (position, new, to), expressions in grouped.items():
            ranges = None if to == "-" else CodeRanges.parse(to)
            modifier = Modifier(position, new.strip("-"), ranges)
            self._rows += ((modifier, expression) for expression in expressions)
        self._places = [(side, self._at(*positions)) for side, positions in _PLACES]
        self._grades = self._at("grade")
        self._for_any = sum(1 << row for row, (own, _) in enumerate(self._rows) if not own.codes)
        self._pattern = cache(self._compile)
        self._for_stem = cache(lambda stem: sum(self._by_code.covering(stem)))
        self._finders = lru_cache(maxsize=1 << 12)(self._find_finders)

    def droppable(self, text: str) -> Iterator[tuple[Modifier, Match[str]]]:
        """Words at the edge of a text, or listed for any place, that may be dropped."""
        sieve = self._sieve
        if not text or not (held := sieve.within(text)):
            return
        likely = {
            "^": held & sieve.starting(text[0]),
            "$": held & sieve.ending(text[-1]),
            "*": held,
        }
        for side, placed in self._places:
            if rows := likely[side] & placed:
                for modifier, finders in self._finders(side, rows):
                    leftmost = None
                    for find in finders:
                        match = find(text)
                        if match and not (leftmost and leftmost.start() <= match.start()):
                            leftmost = match
                    if leftmost:
                        yield modifier, leftmost

    def spans(self, text: str, codes: Sequence[str], names: str) -> Iterator[Span]:
        """Every stretch that is harmless beside terms with these codes and these joined names."""
        allowed = self._for_any
        for code in filterfalse(is_morphology, codes):
            allowed |= self._for_stem(code[:5])
        for row in numbers(self._sieve.within(text) & allowed):
            if self._rows[row][0].replacement in names:
                yield from map(Match.span, self._pattern(row).finditer(text))

    def is_grade(self, text: str) -> bool:
        """Whether the text is only a grade or a stage of some disease, as ti-rads3类 is."""
        sieve = self._sieve
        rows = self._grades & sieve.starting(text[:1]) & sieve.ending(text[-1:])
        return any(self._pattern(row).fullmatch(text) for row in numbers(rows & sieve.within(text)))

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(expression for _, expression in self._rows)

    @cached_property
    def _by_code(self) -> ByCode[int]:
        grouped = groupby(enumerate(self._rows), lambda row: row[1][0])
        return ByCode(
            (sum(1 << row for row, _ in own), kind.codes) for kind, own in grouped if kind.codes
        )

    def _at(self, *positions: str) -> int:
        """The rows with one of these positions, as a sieve gives them."""
        return sum(1 << row for row, (own, _) in enumerate(self._rows) if own.position in positions)

    def _find_finders(self, side: str, rows: int) -> list[tuple[Modifier, list[Finder]]]:
        """The modifiers of some rows, each with what finds its words on that side."""

        def finder(row: int) -> Finder:
            pattern = self._pattern(row, "{}$") if side == "$" else self._pattern(row)
            return pattern.match if side == "^" else pattern.search

        grouped = groupby(numbers(rows), lambda row: self._rows[row][0])
        return [(modifier, [*map(finder, own)]) for modifier, own in grouped]

    def _compile(self, row: int, template: str = "{}") -> Pattern:
        return any_pattern([self._rows[row][1]], template)

"""Hide identity, phone and record numbers before a text leaves the machine."""

import re
from collections.abc import Iterator
from functools import cache

from rrnorm_core.knowledge import Knowledge

MASK = "*"

_HARMLESS_DIGITS = 3
"""So few digits identify nobody, and most grades, levels and durations have no more."""
_HALF_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | {
    **dict.fromkeys(map(ord, "‐‑‒–—−"), ord("-")),
    **dict.fromkeys(map(ord, "\u3000\u00a0\u200b\u200c\u200d\u2060\ufeff"), ord(" ")),
}
_RUN = re.compile(r"\d+(?:[\W_]{1,6}\d+)*(?:(?<=\d{3})x(?![a-z\d]))?", re.IGNORECASE)
_GROUP = re.compile(r"\d+x?", re.IGNORECASE)
_ALWAYS = (
    r"(?P<secret>[a-z\d._-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z]{2,10}){1,3})",
    r"(?P<secret>(?:[〇零幺一二三四五六七八九][ -]?){6,}+)(?![肋椎胸颈腰])",
    r"(?P<secret>[\ud800-\udfff])",  # Half a surrogate pair cannot be sent at all.
)


def mask(text: str) -> str:
    """The text at the same length, with `*` for each character of a number that may be private.

    Digits are counted across spaces and punctuation, and more than three are hidden unless they
    have a shape in the table `clinical_numbers`.

    >>> mask("气胸00123456，孕38+2周，138 123 45678")
    '气胸********，孕38+2周，*************'
    """
    plain = text.translate(_HALF_WIDTH)
    spans = [match.span("secret") for pattern in _private() for match in pattern.finditer(plain)]
    runs = [run for run in _RUN.finditer(plain) if _digits(run[0]) > _HARMLESS_DIGITS]
    shapes = [match for shape in _clinical() for match in shape.finditer(plain)] if runs else []
    chars = list(text)
    for start, end in [*spans, *(span for run in runs for span in _unexplained(run, shapes))]:
        chars[start:end] = MASK * (end - start)
    return "".join(chars)


def _unexplained(run: re.Match[str], shapes: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """What to hide of a run of digits: all but the clinical numbers at its ends."""
    groups = list(_GROUP.finditer(run.string, *run.span()))

    def covering(group: re.Match[str]) -> list[re.Match[str]]:
        return [s for s in shapes if s.start() <= group.start() and group.end() <= s.end()]

    if sum(_digits(group[0]) for group in groups if not covering(group)) <= _HARMLESS_DIGITS:
        return
    # Part of a private number can look like a date or a list. Only a word beside it vouches for it.
    hidden = [
        group
        for group in groups
        if not any(s.start() < run.start() or s.end() > run.end() for s in covering(group))
    ]
    yield hidden[0].start(), hidden[-1].end()


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


@cache
def _private() -> list[re.Pattern[str]]:
    cues = "|".join(Knowledge.shipped("masking").words("identifier_cues"))
    number = r"[a-z+]{0,6}-?\d(?:[a-z]{0,2}\d|[-/.]\d\d)*"
    cued = rf"(?:{cues})[\W_为是]{{0,6}}?(?P<secret>{number})"
    return [re.compile(pattern, re.IGNORECASE) for pattern in (cued, *_ALWAYS)]


@cache
def _clinical() -> list[re.Pattern[str]]:
    # A shape must hold its numbers whole: it neither starts nor ends inside a longer one.
    before, after = r"(?:(?!\d)|(?<!\d)(?<!\d[-/._]))", r"(?:(?<!\d)|(?![-/._]?\d))"
    return [
        re.compile(f"{before}(?:{shape}){after}", re.IGNORECASE)
        for _, shape in Knowledge.shipped("masking").rows("clinical_numbers")
    ]

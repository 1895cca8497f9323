"""Cuts a text at its list markers, headings and punctuation."""

import re
from collections.abc import Iterator
from enum import IntEnum

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.records import record
from rrnorm_core.text.canonical import Canonical
from rrnorm_core.text.patterns import any_pattern, cells_by_kind, scanning
from rrnorm_core.text.spans import Span

_HAN = "一-鿿"
_NUMERALS = "一二三四五六七八九十"
_MARKER = re.compile(
    rf"(?P<circled>[①-⑳•●◆■★]|(?<![^ \n;,])(?:[a-h]|i{{1,3}}|iv)[.)](?=[{_HAN}]))"
    rf"|(?<![\d.])(?<![a-z])[(\[]?(?P<number>\d{{1,2}}|[{_NUMERALS}])"
    rf"(?P<mark>[)\]][.、]?|[.、:,。]|-(?=[{_HAN}]))?"
)
_MAY_MARK = re.compile(rf"[①-⑳•●◆■★.)\d{_NUMERALS}]")
_NUMBERED_NAME = re.compile(r"\d{1,2} ?(?:[型度级期]|-?三体)")
_COUNTED = re.compile(
    r" ?(?:[型度级期年月周天日次个号岁点分根枚支处区段组胎产°%+\-/、]|余|小时|-?三体|"
    r"[a-z]+\b(?![一-鿿])|[前后]?肋|[指趾跖掌椎]|节段|碳)"
)
_COUNTING = re.compile(r"[第颈胸腰骶孕产左右\-/+~、]")
_BOUNDARY = re.compile(r"[ \n,;。:?查因诊]")
_TYPED_CODE = re.compile(
    r"[(\[]? ?(?:icd-?(?:10)?(?:编码)?[: ]*|(?:疾病|诊断)?编码[: ]*)?"
    r"(?:(?<![a-z0-9])(?:[a-z]\d\d(?:\.[\dx]\d{0,3}(?:x\d{2,3})?|xx?\d\d)(?![\d椎])|m\d{4,6}/\d"
    r"|(?<![^(\[ :,;+\n\-])(?!t1[0-2]|b12)[a-z]\d\d(?![^)\] :,;+*\n]))[+*† ]*)+[)\]]?"
)
_CODE_START = re.compile(r"[a-z]\d\d")
_PUNCTUATION = re.compile(
    r"(?P<stop>[\n。!|]|(?<![a-z0-9])\.|\.(?![a-z0-9]))|(?P<semicolon>;)|(?P<comma>,)"
    r"|(?P<colon>:(?![无否]\b|\(-)|-{{2,}}|→)|(?P<space>(?<![a-z0-9]) | (?![ a-z0-9]))"
)
_BRACKET = re.compile(r"\([^()\n]{1,60}\)|\[[^\[\]\n]{1,60}\]")
_EDGE = " \n,;。.:、/-_~*#·!|=<>@&^$…'"
_LOOSE = frozenset(_EDGE + "()[]")


class Gap(IntEnum):
    """What parts a clause from the one before, weakest first."""

    SPACE = 0
    COLON = 1
    COMMA = 2
    SEMICOLON = 3
    ITEM = 4
    FIRST_ITEM = 5
    STOP = 6


_Cut = tuple[int, int, Gap, str | None]
_GAPS = {gap.name.lower(): gap for gap in Gap}


@record
class Clause:
    """A stretch of the canonical text between two separators."""

    start: int
    end: int
    gap: Gap
    heading: str | None = None
    """The meaning of a heading that stands just before it."""


def trim(part: Canonical) -> Canonical:
    """Without punctuation at the ends, or brackets there that have lost their partners."""
    text = part.text
    if not text or (text[0] not in _LOOSE and text[-1] not in _LOOSE):
        return part
    while True:
        before = len(text)
        text = text.lstrip(_EDGE + ")]")
        if text[:1] in ("(", "[") and not re.search(r"[)\]]", text):
            text = text[1:]
        if len(text) == before:
            break
    start = len(part.text) - len(text)
    text = text.rstrip(_EDGE + "([")
    if "(" not in text and "[" not in text:
        text = text.rstrip(_EDGE + ")]")
    return part if len(text) == len(part.text) else part[start : start + len(text)]


def words_of(whole: Canonical, clause: Clause) -> Canonical:
    """A clause's own words, folded."""
    is_all = clause.end - clause.start == len(whole.text)
    return trim((whole if is_all else whole[clause.start : clause.end]).folded())


def without_codes(whole: Canonical) -> Canonical:
    """The text with blanks in place of the ICD codes typed in it."""
    if not _CODE_START.search(whole.text):
        return whole
    return Canonical(_TYPED_CODE.sub(_blank_code, whole.text), whole.offsets)


def _blank_code(match: re.Match[str]) -> str:
    code = match[0]
    opens, closes = code[0] in "([", code[-1] in ")]"
    if opens and not closes:
        return code[0].ljust(len(code))
    return code[-1].rjust(len(code)) if closes and not opens else " " * len(code)


def _markers(text: str) -> Iterator[tuple[int, int, Gap]]:
    """List markers. A number is one only where it counts nothing: `2.2型糖尿病` is item 2."""
    expected = position = 0
    if not _MAY_MARK.search(text):
        return
    while match := _MARKER.search(text, position):
        start, position = match.span()
        if match["circled"]:
            yield (
                start,
                position,
                Gap.FIRST_ITEM if match[0][:-1] in ("a", "i") or match[0] == "①" else Gap.ITEM,
            )
            continue
        digits = match["number"]
        if expected and digits[0] == str(expected) and re.match("[12]型", text[start + 1 :]):
            number, position = expected, start + 1
        else:
            number = int(digits) if digits.isdigit() else _NUMERALS.index(digits) + 1
            if not _is_marker(text, match, number, expected):
                continue
        expected = number + 1
        yield start, position, Gap.FIRST_ITEM if number == 1 else Gap.ITEM


def _is_marker(text: str, match: re.Match[str], number: int, expected: int) -> bool:
    start, end = match.span()
    mark = match["mark"] or ""
    opens = start == 0 or bool(_BOUNDARY.match(text, start - 1))
    follows = number == expected and not _COUNTING.match(text, max(start - 1, 0))
    if not mark:
        counts = _COUNTED.match(text, end) or not re.match(f" ?[{_HAN}]", text[end : end + 2])
        return match["number"].isdigit() and not counts and (follows or (opens and number == 1))
    if mark == "-":
        return follows or (opens and number == 1)
    if text[end : end + 1].isdigit():
        return (opens or follows or ")" in mark) and bool(_NUMBERED_NAME.match(text, end))
    if mark == "、" and re.match(
        f"[{_NUMERALS}][^{_HAN}]|[{_NUMERALS}][度级期型尖]", text[end : end + 2]
    ):
        return False
    return opens or follows or (number == 1 and mark in (".", ")") and end < len(text))


class ClauseCutter:
    """Finds the clauses of a canonical text."""

    def __init__(self, knowledge: Knowledge) -> None:
        headings = cells_by_kind(knowledge, "headings")
        self._headings = {kind: any_pattern(cells) for kind, cells in headings.items()}
        self._heading = scanning(any_pattern(cell for own in headings.values() for cell in own))

    def cut(self, text: str, opened: list[Span], names: list[Span]) -> list[Clause]:
        """The clauses in order. Nothing is cut in `names`, or in brackets that are not `opened`."""
        if text.isalpha() and not (_MAY_MARK.search(text) or self._heading.search(text)):
            return [Clause(0, len(text), Gap.STOP)]
        cuts: list[_Cut] = []
        closed = set(brackets(text)).difference(opened)
        shielded = {i for span in (*closed, *names) for i in range(*span)}
        for edge in (edge for start, end in names for edge in (start - 1, end)):
            if text[max(edge, 0) : edge + 1] == "、":
                cuts.append((edge, edge + 1, Gap.COMMA, None))
        for start, end in opened:
            cuts += [(start, start + 1, Gap.COLON, None), (end - 1, end, Gap.COMMA, None)]
        for start, end, gap in _markers(text):
            if start not in shielded or brackets(text[start:end]):
                cuts.append((start, end, gap, None))
        cuts += self._heading_cuts(text)
        for match in _PUNCTUATION.finditer(text):
            if match.start() not in shielded:
                cuts.append((*match.span(), _GAPS[match.lastgroup or "stop"], None))
        cuts.append((len(text), len(text), Gap.STOP, None))
        return _between(text, cuts)

    def _heading_cuts(self, text: str) -> Iterator[_Cut]:
        for match in self._heading.finditer(text):
            kind = next(k for k, pattern in self._headings.items() if pattern.fullmatch(match[0]))
            # In 糖尿病家族史:父亲 the words before the colon are a cue, not a heading.
            attached = re.match(f"[{_HAN}]", text[max(match.start() - 1, 0) : match.start()])
            # In 牛皮癣(中医病名) they speak of the name before them.
            if kind == "tcm" and match.start() > 1 and text.startswith((",", ")"), match.end()):
                continue
            if not attached or "诊断" in match[0][2:]:
                yield match.start(), match.end(), Gap.STOP, kind


def _between(text: str, cuts: list[_Cut]) -> list[Clause]:
    clauses = []
    position, gap, heading = 0, Gap.STOP, None
    for start, end, kind, meaning in sorted(cuts, key=lambda cut: (cut[0], -cut[1])):
        if text[position:start].strip():
            clauses.append(Clause(position, start, gap, heading))
            gap, heading = Gap.SPACE, None
        if start >= position:
            gap = kind if kind in (Gap.ITEM, Gap.FIRST_ITEM) else max(gap, kind)
        position = max(position, end)
        heading = (heading or meaning) if meaning == "same" else (meaning or heading)
    return clauses


def brackets(text: str) -> list[Span]:
    """The spans of the innermost pairs of brackets."""
    return [] if text.isalnum() else [match.span() for match in _BRACKET.finditer(text)]

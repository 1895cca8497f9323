"""Reads what a coder entered in a row: "confirm", "no code", or codes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rrnorm_core.coding.decided import Codes, DecidedCode
from rrnorm_core.results import Assertion, Result
from rrnorm_core.review.codebook import Codebook, Pair, listed, plain
from rrnorm_core.review.items import Item
from rrnorm_core.review.wording import ASSERTIONS, spellings
from rrnorm_core.termbase.codes import category, looks_like_code

_GAP = re.compile(r"[\s,;、|#。]*")
_CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9.*†+/:_-]*")
_MARK = re.compile(rf"\s*[\[(【]\s*({'|'.join(ASSERTIONS)})\s*[\])】]", re.IGNORECASE)
_REPLACES = re.compile(
    rf"\s*[\[【](?:{'|'.join(spellings('replaces')).replace('{}', '([0-9]+)')})[\]】]",
    re.IGNORECASE,
)
_END = re.compile(rf"{_MARK.pattern}|{_REPLACES.pattern}|\s*([;\n|]|##|$)", re.IGNORECASE)
_BREAK = re.compile(rf"{_MARK.pattern}|{_REPLACES.pattern}|[\s,;、|#。]|$", re.IGNORECASE)
_CONFIRM, _NOTHING, _BY_TEXT = (
    re.compile(rf"({'|'.join(spellings(key))})(?=[\s,;、|。]|$)", re.IGNORECASE)
    for key in ("confirm", "nothing", "by_text")
)


class EntryError(ValueError):
    """What is wrong with a cell. Codes and terms are quoted; other typing may be a patient's."""

    def __init__(self, fault: str, column: str = "entry") -> None:
        super().__init__(fault)
        self.column = column


class _Given(NamedTuple):
    pair: Pair
    mark: Assertion | None = None
    result: Result | None = None
    """The suggestion that it confirms or replaces."""


def is_by_text(entry: str) -> bool:
    """Whether an entry asks for a phrase's texts to be reviewed one by one."""
    return bool(_BY_TEXT.fullmatch(plain(entry).strip().rstrip(";。")))


def read_entry(entry: str, assertion: str, item: Item, codebook: Codebook) -> Codes:
    """The codes that a row's two cells give its text. Raises `EntryError`."""
    entry, assertion = plain(entry).strip(), plain(assertion).strip().lower()
    if assertion and assertion not in ASSERTIONS:
        raise EntryError("not one of the assertions in the drop-down", "assertion")
    if not entry:
        raise EntryError("empty, although the row has an assertion")
    if _NOTHING.fullmatch(entry.rstrip(";。")):
        return ()
    given = _Scanner(entry, item, codebook).read()
    if fault := codebook.fault([each.pair for each in given]):
        raise EntryError(fault)
    parts = [_parts(each, given, item) for each in given]
    unmarked = [found for each, found in zip(given, parts, strict=True) if not each.mark]
    if assertion and len({found[0].assertion for found in unmarked if len(found) == 1}) > 1:
        raise EntryError(
            "the text's codes differ in assertion, so mark single codes instead: I10 [present]",
            "assertion",
        )
    codes: dict[tuple[Pair, Assertion], DecidedCode] = {}
    for each, found in zip(given, parts, strict=True):
        chosen = each.mark or ASSERTIONS.get(assertion) or _shared_assertion(each.pair, found)
        start, end = min(part.start for part in found), max(part.end for part in found)
        span = (start, end) if start < end else (0, len(item.text))
        codes.setdefault((each.pair, chosen), DecidedCode(*each.pair, chosen, *span))
    return tuple(codes.values())


def _offers(result: Result) -> list[Pair]:
    offers = [(result.code, result.term), *((a.code, a.term) for a in result.alternatives)]
    return [Pair(code, term) for code, term in offers if code and term]


def _parts(given: _Given, together: Sequence[_Given], item: Item) -> list[Result]:
    """The results whose part of the text a code may be for: as few as can be told."""
    if given.result:
        return [given.result]
    code, kept = given.pair.code, {each.pair.code for each in together}
    read = [r for r in item.results if r.status != "not_diagnosis"] or item.results
    replaced = [result for result in read if result.code not in kept]
    guesses = (
        [r for r in read if r.code == code],
        [r for r in replaced if given.pair in _offers(r)],
        [r for r in replaced if r.code and category(r.code) == category(code)],
        replaced,
        read,
    )
    found = next(guess for guess in guesses if guess)
    return [result for result in found if result.assertion == given.mark] or found


def _shared_assertion(pair: Pair, parts: Sequence[Result]) -> Assertion:
    if len(assertions := sorted({part.assertion for part in parts})) > 1:
        marked = " or ".join(f"{pair.code} [{assertion}]" for assertion in assertions)
        raise EntryError(f"the parts of the text differ in assertion; write {marked}")
    return assertions[0]


class _Scanner:
    """Reads from left to right, because a name may hold any separator."""

    def __init__(self, entry: str, item: Item, codebook: Codebook) -> None:
        self._entry, self._item, self._codebook = entry, item, codebook
        self._offered = {pair for result in item.results for pair in _offers(result)}
        self._at = 0
        self._short: list[str] = []
        """A message for each code that is too short, so that one import answers them all."""

    def read(self) -> list[_Given]:
        given: list[_Given] = []
        replacing: list[_Given] = []
        while self._take(_GAP) and self._at < len(self._entry):
            if self._take(_NOTHING) or self._take(_BY_TEXT):
                raise EntryError('"no code" and "text by text" cannot stand beside anything else')
            if self._take(_CONFIRM):
                given += self._confirmed()
            else:
                pair, replaced, mark = self._pair(), self._replaced(), self._take(_MARK)
                each = _Given(pair, ASSERTIONS[mark[1].lower()] if mark else None, replaced)
                (replacing if replaced else given).append(each)
        if self._short:
            raise EntryError(". ".join(self._short))
        if replacing:
            gone = [each.result for each in replacing]
            kept = [_Given(_offers(r)[0], None, r) for r in self._item.suggested if r not in gone]
            in_place = sorted(kept + replacing, key=lambda e: e.result.start if e.result else 0)
            given = in_place + [each for each in given if not each.result]
        if not given:
            raise EntryError("holds no code")
        return given

    def _replaced(self) -> Result | None:
        if not (found := self._take(_REPLACES)):
            return None
        if not 0 < (number := int((found[1] or found[2])[:4])) <= len(self._item.results):
            raise EntryError(f"there is no suggestion {number} to replace")
        return self._item.results[number - 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._entry, self._at):
            self._at = found.end()
        return found

    def _confirmed(self) -> list[_Given]:
        if not self._item.suggested:
            raise EntryError('no code was suggested to confirm; give codes, or "no code"')
        if any(result.term and not result.code for result in self._item.doubted):
            raise EntryError("a suggested term has no code; give all the text's codes")
        return [_Given(_offers(result)[0], None, result) for result in self._item.suggested]

    def _pair(self) -> Pair:
        typed = _CODE.match(self._entry, self._at)
        if typed and (pairs := self._codebook.by_code(typed[0])):
            self._at = typed.end()
            return self._named(pairs) or self._bare(pairs)
        start = self._at
        if pairs := self._codebook.by_name(self._words()):
            return self._only(pairs, "this name has several codes")
        if typed and looks_like_code(typed[0]) and (full := self._codebook.under(typed[0])):
            edition = self._codebook.edition
            self._short.append(f"{typed[0]} is too short for {edition}, which has {listed(full)}")
            if _CODE.match(self._entry[typed.end() : self._at].lstrip(" ,、")):
                self._at = start + len(typed[0])
            return full[0]
        if typed and looks_like_code(typed[0]) and len(typed[0].lstrip("0123456789")) > 0:
            raise EntryError(f"{typed[0][:24]} is not a code of {self._codebook.edition}")
        raise EntryError(f'neither "confirm", "no code", nor in {self._codebook.edition}')

    def _words(self) -> str:
        """Take everything up to a mark or a semicolon."""
        start, end = self._at, _END.search(self._entry, self._at)
        self._at = end.start() if end else len(self._entry)
        return self._entry[start : self._at].strip()

    def _named(self, pairs: list[Pair]) -> Pair | None:
        """The pair whose name follows the code; None if no name does."""
        rest = self._entry[self._at :].lstrip(" \t")
        start = len(self._entry) - len(rest)
        for pair in sorted(pairs, key=lambda pair: -len(pair.term)):
            name = plain(pair.term).strip()
            if rest.startswith(name) and _BREAK.match(rest, len(name)):
                self._at = start + len(name)
                return pair
        following = _CODE.match(rest)
        if _BREAK.match(rest) or (following and looks_like_code(following[0])):
            return None
        terms = {pair.term for pair in self._codebook.by_name(self._words())}
        if named := [pair for pair in pairs if pair.term in terms]:
            return named[0]
        code, term = pairs[0]
        raise EntryError(f"{code} is {term} in {self._codebook.edition}, not the name beside it")

    def _bare(self, pairs: list[Pair]) -> Pair:
        made_for, edition = self._item.results[0].edition, self._codebook.edition
        if made_for != edition and not self._offered.intersection(pairs):
            raise EntryError(
                f"the sheet is for {made_for} and the bundle is {edition}, where {pairs[0].code} "
                f"is {pairs[0].term}; write the name after the code"
            )
        return self._only(pairs, "this code has several terms")

    def _only(self, pairs: list[Pair], fault: str) -> Pair:
        suggested = [pair for r in self._item.suggested for pair in _offers(r)[:1] if pair in pairs]
        if len(set(found := suggested or pairs)) > 1:
            raise EntryError(f"{fault}; write one of: {listed(found)}")
        return found[0]

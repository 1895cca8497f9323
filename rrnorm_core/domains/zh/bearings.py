"""Diagnoses that are plain alone, but whose code the ones beside them may change."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from rrnorm_core.domains.zh.lists import ListItem
from rrnorm_core.domains.zh.matcher import Matcher
from rrnorm_core.domains.zh.spreading import Statement
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.patterns import any_pattern, scanning

_FINDING_END = re.compile(r"[,;。\n ①-⑳]|\d[.、)](?!\d)")


class Endings:
    """Finds the items that may share a word at one end of their list: 脑炎、脑出血后遗症."""

    def __init__(self, matcher: Matcher, wording: Wording) -> None:
        self._matcher, self._wording = matcher, wording

    def sharers(self, items: Sequence[ListItem]) -> Iterator[int]:
        """Their places. A word reaches no further than an item that cannot take it."""
        for place, item in enumerate(items if len(items) > 1 else ()):
            if ending := self._wording.ending.search(item.part.text):
                yield from self._reached(items, range(place - 1, -1, -1), ending[0])
            elif lead := self._wording.late.match(item.part.text):
                yield from self._reached(items, range(place + 1, len(items)), lead[0])

    def _reached(self, items: Sequence[ListItem], places: range, word: str) -> Iterator[int]:
        return takewhile(lambda place: self._takes(items[place], word), places)

    def _takes(self, item: ListItem, word: str) -> bool:
        wording, text = self._wording, item.part.text
        if any(own.search(text) for own in (wording.ending, wording.late, wording.fresh)):
            return False
        index, found = self._matcher.index, item.found
        for stem in (text, index.name(found)) if found else (text,):
            if other := self._matcher.match(stem + word) or self._matcher.match(word + stem):
                return not (found and index.agree([found.terms[0][0], other.terms[0][0]]))
        return bool(wording.late.match(word) and wording.event.search(text))


class Homes:
    """Finds the names whose usual organ is in doubt: 腺肌症 beside 胆囊息肉. See `homes.tsv`."""

    def __init__(self, knowledge: Knowledge) -> None:
        rows = knowledge.rows("homes")
        self._rows = [[any_pattern([cell]) for cell in row] for row in rows]
        self._any = scanning(any_pattern(row[0] for row in rows))

    def is_unsure(self, texts: Sequence[str], place: int) -> bool:
        """Whether one of a text's diagnoses may be in another organ that the text names."""
        text = texts[place]
        return bool(self._any.search(text)) and any(
            name.search(text)
            and not others.search(text)
            and not any(map(own.search, texts[max(place - 1, 0) : place + 2]))
            and any(map(others.search, texts))
            for name, own, others in self._rows
        )


def regraded(wording: Wording, earlier: Sequence[Statement], rest: str) -> list[Statement]:
    """The growths to which the text after them may give another behaviour: 乳癌,病理:原位癌."""
    report = wording.report.match(rest)
    finding = _FINDING_END.split(rest[report.end() if report else 0 :], maxsplit=1)[0]
    lesser = wording.lesser.search(finding)
    if not (report or lesser):
        return []
    growths = [each for each in earlier if wording.growth.search(each.part.text)]
    invades = _invades(wording, finding)
    if lesser and not report:
        # With no label, it is a diagnosis of its own if it names another organ or side.
        siteless = wording.histology.fullmatch(finding, 0, lesser.start())
        growths = [g for g in growths if g.part.text[:2] == finding[:2]] or (
            growths[-1:] if siteless else []
        )
    elif invades or not lesser:
        growths = growths[-1:]
    return [each for each in growths if _invades(wording, each.part.text) != invades]


def _invades(wording: Wording, text: str) -> bool:
    return bool(wording.malignant.search(wording.cleared.sub("", wording.lesser.sub("", text))))

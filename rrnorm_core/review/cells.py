"""What a row shows the coder: evidence, the suggestion and the drop-down."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from rrnorm_core.results import Assertion, Result
from rrnorm_core.review.codebook import Codebook, Pair
from rrnorm_core.review.entries import EntryError, read_entry
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_core.review.wording import Wording

MOST_OPTIONS = 16
_LONGEST_OPTION = 255
"""Excel cuts a longer entry of a drop-down, which would lose codes."""

_Coded = tuple[Pair, Assertion]


def legible(text: str) -> str:
    """Text that a workbook stores as it is: no control characters, and nothing like its escapes."""
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in text)
    # XlsxWriter takes a string in <r> tags for ready-made XML.
    return re.sub(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)|^(?=<r>)", " ", printable)


class Cells:
    """Words an item in one language."""

    def __init__(self, codebook: Codebook, wording: Wording) -> None:
        self._codebook, self._wording = codebook, wording

    def evidence(self, item: Item) -> str:
        """A line for each result: the words that it was read from, and any doubt."""
        return "\n".join(self._evidence(item, result) for result in item.results)

    def suggestion(self, item: Item) -> str:
        """A line for each result, level with its evidence."""
        return "\n".join(
            " ".join(filter(None, [result.code, result.term, self._mark(result.assertion)]))
            if result.term
            else "—"
            for result in item.results
        )

    def options(self, item: Item) -> list[str]:
        """Complete entries, each of which would import."""
        in_turn = zip_longest(*(self._variants(item, result) for result in item.doubted))
        variants = [self._entry(item, found) for found in chain.from_iterable(in_turn) if found]
        entries = dict.fromkeys([self._wording["confirm"], *variants])
        sound = (entry for entry in entries if self._imports(entry, item))
        return [*islice(sound, MOST_OPTIONS - 1), self._wording["nothing"]]

    def _evidence(self, item: Item, result: Result) -> str:
        words = " ".join(item.text[result.start : result.end].split())
        notes = [f"“{words}”"]
        if result.status in (*UNSETTLED, "not_diagnosis") and result.reason:
            notes.append(self._wording.reason(result.reason))
        if result.confidence is not None and result.confidence < 1:
            notes.append(f"{int(result.confidence * 100)}%")
        return " ".join(notes)

    def _mark(self, assertion: Assertion) -> str:
        return "" if assertion == "present" else f"[{self._wording[assertion]}]"

    def _variants(self, item: Item, doubted: Result) -> Iterator[list[_Coded]]:
        """The suggestion with one result replaced by each of its rivals, then without it."""
        others = [
            (Pair(result.code or "", result.term or ""), result.assertion)
            for result in item.suggested
            if result is not doubted
        ]
        rivals = self._codebook.subdivisions(doubted.code)[:MOST_OPTIONS] if doubted.code else []
        rivals += [Pair(rival.code, rival.term) for rival in doubted.alternatives if rival.code]
        for rival in rivals:
            if (rival, doubted.assertion) not in others:
                yield [(rival, doubted.assertion), *others]
        if doubted.term:
            yield others

    def _entry(self, item: Item, codes: Sequence[_Coded]) -> str:
        """With every name if they fit, else with the first only."""
        mixed = len({result.assertion for result in item.results}) > 1
        marks = [f" [{self._wording[assertion]}]" if mixed else "" for _, assertion in codes]
        pairs = [pair for pair, _ in codes]
        named = [f"{code} {term}{mark}" for (code, term), mark in zip(pairs, marks, strict=True)]
        bare = [f"{pair.code}{mark}" for pair, mark in zip(pairs, marks, strict=True)]
        whole = "; ".join(named)
        return whole if len(whole) <= _LONGEST_OPTION else "; ".join(named[:1] + bare[1:])

    def _imports(self, entry: str, item: Item) -> bool:
        try:
            return len(entry) <= _LONGEST_OPTION and bool(
                read_entry(entry, "", item, self._codebook)
            )
        except EntryError:
            return False

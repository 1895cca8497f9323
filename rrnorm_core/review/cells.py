"""What a row shows the coder: its context, evidence, the suggestion and the drop-down."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from rrnorm_core.coding.visit.editor import COMBINED
from rrnorm_core.results import Assertion, Result
from rrnorm_core.review.codebook import Codebook, Pair
from rrnorm_core.review.entries import EntryError, read_entry
from rrnorm_core.review.items import Item
from rrnorm_core.review.wording import Wording
from rrnorm_core.text.canonical import fold

MOST_OPTIONS = 16
_LONGEST_EXAMPLE = 80
_SEXES = ("male", "female")


def legible(text: str) -> str:
    """Text that a workbook stores as it is: no control characters, and nothing like its escapes."""
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in text)
    # XlsxWriter takes a string in <r> tags for ready-made XML.
    return re.sub(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)|^(?=<r>)", " ", printable)


class Cells:
    """Words an item in one language."""

    def __init__(self, codebook: Codebook, wording: Wording) -> None:
        self._codebook, self._wording = codebook, wording

    def context(self, item: Item) -> str:
        """A row's patient and visit, or the texts that a phrase stands in."""
        wording = self._wording
        lines = [
            wording[key] + (wording[value] if key == "sex" and value in _SEXES else value)
            for key, value in item.visit
        ]
        if item.examples != (item.text,):
            lines += [f"• {_around(text, item.text)}" for text in item.examples]
        return "\n".join(lines)

    def evidence(self, item: Item) -> str:
        """A line for each result: the words that it was read from, and any doubt."""
        lines = [self._evidence(item, result) for result in item.results]
        return "\n".join([*_numbered(item, lines), *[self._wording["holds"]] * item.holds])

    def suggestion(self, item: Item) -> str:
        """A line for each result, in the order of its evidence."""
        lines = [
            " ".join(filter(None, [result.code, result.term, self._mark(result.assertion)]))
            if result.term and result.reason != COMBINED
            else "—"
            for result in item.results
        ]
        return "\n".join(_numbered(item, lines))

    def options(self, item: Item) -> list[str]:
        """The drop-down. Each choice would import, and none holds more than one code."""
        wording = self._wording
        last = [wording["nothing"], *[wording["by_text"]] * (item.kind == "phrase")]
        in_turn = zip_longest(*(self._choices(item, result) for result in item.doubted))
        entries = dict.fromkeys([wording["confirm"], *filter(None, chain.from_iterable(in_turn))])
        sound = (entry for entry in entries if self._imports(entry, item))
        return [*islice(sound, MOST_OPTIONS - len(last)), *last]

    def _evidence(self, item: Item, result: Result) -> str:
        words = " ".join(item.text[result.start : result.end].split())
        notes = [f"“{words}”"]
        # A phrase's example may have been held back by other words than its own.
        quoted = (result.reason or "").partition(": ")[2]
        is_own = item.kind != "phrase" or fold(quoted) in fold(item.text)
        if result.reason and result.reason != result.assertion and is_own:
            notes.append(self._wording.reason(result.reason))
        if result.confidence is not None and result.confidence < 1:
            notes.append(f"{int(result.confidence * 100)}%")
        return " ".join(notes)

    def _mark(self, assertion: Assertion) -> str:
        return "" if assertion == "present" else f"[{self._wording[assertion]}]"

    def _choices(self, item: Item, doubted: Result) -> Iterator[str]:
        """A result's rivals. Among a phrase's several suggestions, each alone is a choice too."""
        code, mark = doubted.code, ""
        pairs = self._codebook.under(code)[:MOST_OPTIONS] if self._codebook.is_heading(code) else []
        pairs += [Pair(rival.code, rival.term) for rival in doubted.alternatives if rival.code]
        if _is_numbered(item):
            mark = f" [{self._wording['replaces'].format(item.results.index(doubted) + 1)}]"
        elif len(item.suggested) > 1 and code:
            pairs.insert(0, Pair(code, doubted.term or ""))
        return (f"{pair.code} {pair.term}{mark}" for pair in pairs)

    def _imports(self, entry: str, item: Item) -> bool:
        try:
            return bool(read_entry(entry, "", item, self._codebook))
        except EntryError:
            return False


def _is_numbered(item: Item) -> bool:
    """A whole text may hold many diagnoses, and choosing one code must not drop the others."""
    return item.kind != "phrase" and len(item.results) > 1


def _numbered(item: Item, lines: list[str]) -> list[str]:
    return [f"{n}. {line}" for n, line in enumerate(lines, 1)] if _is_numbered(item) else lines


def _around(text: str, words: str) -> str:
    """A long text, cut down to the part with some words in it."""
    text = " ".join(text.split())
    start = max(min(text.find(words) - _LONGEST_EXAMPLE // 3, len(text) - _LONGEST_EXAMPLE), 0)
    end = start + _LONGEST_EXAMPLE
    return "…" * bool(start) + text[start:end] + "…" * (end < len(text))

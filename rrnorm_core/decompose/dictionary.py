"""Component recognition from the knowledge tables."""

from rrnorm_core.decompose.components import PUNCTUATION, Component, Kind
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.words import WordFinder

WORD_TABLES: dict[Kind, str] = {
    "invalid": "invalid_words",
    "modifier": "modifiers",
    "operation": "operations",
    "disease": "diseases",
    "site": "sites",
    "separator": "separators",
}
"""The table for each kind. A word in two of them takes the later kind."""
_RULE_TABLES: tuple[tuple[Kind, str], ...] = (
    ("modifier", "site_sides"),
    ("modifier", "site_positions"),
    ("disease", "tumours"),
)
"""Tables of the lexicon's rules whose first column is also of one kind."""

_Span = tuple[int, int, Kind | None]


class Dictionary:
    """Covers a text with known words, and gives what is left to its neighbours."""

    def __init__(self, knowledge: Knowledge) -> None:
        kinds: dict[str, Kind | None] = {
            fold(row[0]): kind
            for kind, table in (*_RULE_TABLES, *WORD_TABLES.items())
            for row in knowledge.rows(table)
        }
        for row in knowledge.rows("separators"):
            for word in row[1:]:
                kinds.setdefault(fold(word), None)
        for standard, *others in knowledge.rows("synonyms"):
            if kind := kinds.get(fold(standard)):
                for word in others:
                    kinds.setdefault(fold(word), kind)
        kinds |= dict.fromkeys("()[]{}", "invalid")
        self._kinds = kinds
        self._words = WordFinder(filter(None, kinds), in_numbers=True)

    def recognise(self, text: str) -> list[Component]:
        """Components that cover a folded text."""
        components: list[Component] = []
        position = 0
        for mark in PUNCTUATION.finditer(text):
            components += _absorb(self._spans(text, position, mark.start()))
            position = mark.end()
            components.append(Component(mark.start(), position, "separator"))
        return components + _absorb(self._spans(text, position, len(text)))

    def _spans(self, text: str, start: int, end: int) -> list[_Span]:
        """The words, apart from each other, with the greatest sum of squared lengths."""
        # Each entry is a score and a linked list of words, for the text up to some position.
        best: list[tuple[int, tuple | None]] = [(0, None)]
        for first, stop, word in self._words.occurrences(text[start:end]):
            best += best[-1:] * (stop + 1 - len(best))
            score = best[first][0] + len(word) ** 2
            if score >= best[stop][0]:
                best[stop] = (
                    score,
                    (start + first, start + stop, self._kinds[word], best[first][1]),
                )
        spans: list[_Span] = []
        link = best[-1][1]
        while link:
            first, stop, kind, link = link
            # Between unknown characters, a lone 足 is more likely part of 不足 than a foot.
            after_unknown = first > (link[1] if link else start)
            before_word = stop == end and spans
            if kind and (stop - first > 1 or kind != "site" or before_word or not after_unknown):
                if stop < end:
                    spans.append((stop, end, "invalid" if text[stop:end] == " " else None))
                spans.append((first, stop, kind))
                end = first
        if start < end:
            spans.append((start, end, None))
        return spans[::-1]


def _absorb(spans: list[_Span]) -> list[Component]:
    """Give each unknown stretch a kind. Chinese puts the head last, so it leans rightwards."""
    components: list[Component] = []
    held = None
    for index, (start, end, kind) in enumerate(spans):
        before = components[-1].kind if components else None
        if held is not None:
            start, held = held, None
        if kind is None:
            after = spans[index + 1][2] if index + 1 < len(spans) else None
            if after in ("disease", "operation"):
                held = start
                continue
            short = end - start <= 2
            if short and after in ("site", "modifier"):
                kind = "site" if before == "site" else "modifier"
                joins = before == "site"
            else:
                joins = short and before in ("disease", "operation")
                kind = before if before and joins else "disease"
        else:
            joins = end - start == 1 and kind == before and kind in ("disease", "operation")
        components.append(Component(components.pop().start if joins else start, end, kind))
    return components

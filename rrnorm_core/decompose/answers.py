"""An LLM's list of words and kinds, checked and aligned to its text."""

import json
from itertools import groupby
from pathlib import Path
from typing import Any

from rapidfuzz import fuzz

from rrnorm_core.decompose.components import PUNCTUATION, Component, Kind
from rrnorm_core.errors import RrnormError
from rrnorm_core.text.canonical import canonical, fold

KINDS: dict[str, Kind] = {
    "发病内容": "disease",
    "发病范围": "site",
    "操作内容": "operation",
    "修饰词": "modifier",
    "分割词": "separator",
    "无效内容": "invalid",
}

_LEAST_FAITHFUL = 0.6
"""The share of an answer's letters that must come from the text."""
_FOREIGN_WEIGHT = 4
"""Good models repeat and respell words; poor ones bring in words that the text never had."""
_LEAST_COVERED = 0.4
"""The share of the text's letters that an answer must place."""
_LEAST_SIMILARITY = 65
_LONGEST_SEPARATOR = 4
_TAKEN = "\0"


def align(text: str, answer: Any) -> list[Component] | None:
    """The components that an answer finds in a text, in order; None if it cannot be trusted.

    Models drop, reorder and respell words, so each is sought in the part that is still free.
    Punctuation is always a separator, whatever the answer says.
    """
    words = _words(answer)
    if not words:
        return None
    folded = canonical(text).folded()
    free = folded.text
    owners: list[tuple[int, Kind] | None] = [None] * len(free)
    cursor = 0
    # Exact words go first, so that a respelt one cannot take their place.
    for find in (_find_exactly, _find_nearly):
        for number, (word, kind) in list(words.items()):
            if kind and (span := find(word, free, cursor)):
                start, cursor = span
                owners[start:cursor] = [(number, kind)] * (cursor - start)
                free = free[:start] + _TAKEN * (cursor - start) + free[cursor:]
                del words[number]
    if not _believable(folded.text, free, [word for word, _ in words.values()]):
        return None
    for mark in PUNCTUATION.finditer(folded.text):
        owners[mark.start()] = (-1, "separator")
    components: list[Component] = []
    for owner, run in groupby(zip(owners, folded.offsets, strict=True), key=lambda pair: pair[0]):
        offsets = [offset for _, offset in run]
        # One original character, such as Ⅲ, can fold to several that two words then share.
        start = max(offsets[0], components[-1].end if components else 0)
        if owner and start <= offsets[-1]:
            components.append(Component(start, offsets[-1] + 1, owner[1]))
    return components


def read_answers(path: str | Path) -> dict[str, list[Component]]:
    """Recorded answers by text, from a JSON list of `{"text", "label_result"}`.

    Those that do not fit their text are left out.
    """
    try:
        rows = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise RrnormError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        rows = None
    if not isinstance(rows, list) or not all(
        isinstance(row, dict) and isinstance(row.get("text"), str) and "label_result" in row
        for row in rows
    ):
        raise RrnormError(f"{path} is not a JSON list of objects with text and label_result.")
    return {row["text"]: found for row in rows if (found := align(row["text"], row))}


def write_answers(path: Path, answers: dict[str, list[Component]]) -> None:
    """Record answers for `read_answers`."""
    names = {kind: name for name, kind in KINDS.items()}
    rows = [
        {
            "text": text,
            "label_result": [{"原词": text[p.start : p.end], "类别": names[p.kind]} for p in parts],
        }
        for text, parts in answers.items()
    ]
    path.write_text(json.dumps(rows))


def _words(answer: Any) -> dict[int, tuple[str, Kind | None]]:
    """An answer's folded words by number. One with no believable kind counts against it."""
    items = answer.get("label_result") if isinstance(answer, dict) else answer
    if not isinstance(items, list):
        return {}
    words: dict[int, tuple[str, Kind | None]] = {}
    for number, item in enumerate(items):
        if not isinstance(item, dict) or not isinstance(item.get("原词"), str):
            return {}
        word, kind = fold(item["原词"]), KINDS.get(str(item.get("类别")).strip())
        if kind == "separator" and _letters(word) > _LONGEST_SEPARATOR:
            kind = None
        if word:
            words[number] = (word, kind)
    return words


def _believable(text: str, free: str, unplaced: list[str]) -> bool:
    placed = _letters(text) - _letters(free)
    invented = sum(
        _letters(word) * (_FOREIGN_WEIGHT if set(word).isdisjoint(text) else 1) for word in unplaced
    )
    return placed >= max(_LEAST_FAITHFUL * (placed + invented), _LEAST_COVERED * _letters(text))


def _find_exactly(word: str, free: str, cursor: int) -> tuple[int, int] | None:
    start = free.find(word, cursor)
    if start < 0:
        start = free.find(word)
    return (start, start + len(word)) if start >= 0 else None


def _find_nearly(word: str, free: str, cursor: int) -> tuple[int, int] | None:
    best, span, position = 0.0, None, 0
    for stretch in free.split(_TAKEN):
        if match := stretch and fuzz.partial_ratio_alignment(word, stretch):
            shared = [i for i in range(match.dest_start, match.dest_end) if stretch[i] in word]
            score = fuzz.ratio(word, stretch[shared[0] : shared[-1] + 1]) if shared else 0
            if score >= _LEAST_SIMILARITY and score > best:
                best, span = score, (position + shared[0], position + shared[-1] + 1)
        position += len(stretch) + 1
    return span


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))

"""RR-Norm's knowledge enhancement: other spellings of the terms' parts, distilled from an LLM."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from rrnorm_core.decompose.components import Kind
from rrnorm_core.decompose.dictionary import WORD_TABLES
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.llm.batch import ask_all
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.masking import mask
from rrnorm_core.text.canonical import fold

PROMPT_VERSION = "synonyms-v1"

_WORD = re.compile(r"[^\W\d_][\w' -]{0,29}|\d[\w' -]{0,28}[^\W\d_]")
_NOTHING = ("null", "none", "无", "暂无")
_LEAST_AGREEMENT = 0.3
"""Of the answers that name a word, the share that must offer a synonym."""
_MOST_SYNONYMS = 6
_MOST_MEANINGS = 2


class _NamePart(BaseModel):
    word: str
    kind: Literal["disease", "site", "operation", "modifier"]
    synonyms: list[str] | None = None
    abbreviations: list[str] | None = None


def enhance(
    client: LlmClient, names: Sequence[str], knowledge: Knowledge, cache: Path
) -> dict[str, list[list[str]]]:
    """New rows by table, for `synonyms` and the component word tables, from one call a name.

    In a bundle's knowledge they let `Recogniser.complete` find the parts that an answer left out,
    and `Lexicon.rewrite` replace a doctor's word by the standard one.
    """
    kinds: defaultdict[str, Counter[Kind]] = defaultdict(Counter)
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for parts in ask_all(client, PROMPT_VERSION, [mask(name) for name in names], _read, cache):
        for part in parts or []:
            word = fold(part.word)
            kinds[word][part.kind] += 1
            offered = {fold(other) for other in (part.synonyms or []) + (part.abbreviations or [])}
            votes[word].update(
                other for other in sorted(offered - {word}) if _is_word(other) and len(other) > 1
            )
    agreed = {
        word: [
            other
            for other, count in others.most_common(_MOST_SYNONYMS)
            if count >= _LEAST_AGREEMENT * kinds[word].total()
        ]
        for word, others in sorted(votes.items())
    }
    meanings = Counter(other for others in agreed.values() for other in others)
    # What the hospital's and the package's tables say about a word stands.
    explained = {fold(other) for row in knowledge.rows("synonyms") for other in row[1:]}
    listed = {fold(row[0]) for table in WORD_TABLES.values() for row in knowledge.rows(table)}
    tables: defaultdict[str, list[list[str]]] = defaultdict(list)
    for word, others in agreed.items():
        if new := [o for o in others if o not in explained and meanings[o] <= _MOST_MEANINGS]:
            tables["synonyms"].append([word, *new])
        if word not in listed:
            tables[WORD_TABLES[kinds[word].most_common(1)[0][0]]].append([word])
    return dict(tables)


def _read(name: str, answer: Any) -> list[_NamePart] | None:
    """The well-formed parts that are really in the name; None if there is none."""
    items = answer.get("parts") if isinstance(answer, dict) else answer
    parts = []
    for item in items if isinstance(items, list) else []:
        try:
            part = _NamePart.model_validate(item)
        except ValidationError:
            continue
        if _is_word(fold(part.word)) and fold(part.word) in fold(name):
            parts.append(part)
    return parts or None


def _is_word(folded: str) -> bool:
    return bool(_WORD.fullmatch(folded)) and folded not in _NOTHING

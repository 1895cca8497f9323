"""Reading and rewriting for vocabularies in words, where a text is one phrase."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import cast

from rrnorm_core.decompose.rewrite import Rewrite
from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.match.words import Words
from rrnorm_core.results import Assertion
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.patterns import any_pattern, cells_by_kind
from rrnorm_core.text.segments import Segment

_MOST_VARIANTS = 12
_PART = "site"
"""The rule that joins each item of a list to the words that the items share."""
_MOST_KEPT = {_PART: 10, "synonym": 3, "broader": 2}
_NAMED = 0.8
"""A part of a list must be this like some name."""
_EDGE = " \t\r\n\xa0\u3000,:;."
_WORD = re.compile(r"\S+")


def word_forms(termbase: Termbase, knowledge: Knowledge) -> list[list[str]]:
    """Each term's names as recall knows them; one for all orders of the same words."""
    words = Words(knowledge)
    forms: list[dict[frozenset[str], str]] = [{} for _ in termbase.names]
    for name, term in termbase.synonyms():
        key = words.key(name) or "\0"
        forms[term].setdefault(frozenset(key.split()), key)
    return [list(own.values()) for own in forms]


class PhraseReader:
    """Makes one segment of a text, with its context's abbreviations spelt out."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._words = termbase, Words(knowledge)
        self._context_key = lru_cache(maxsize=64)(self._words.key)
        self._placeholder = any_pattern(knowledge.words("placeholders"), r"(?i){}\W*")
        self._cues = [
            (cast(Assertion, assertion), any_pattern(cells, "(?i){}"))
            for assertion, cells in cells_by_kind(knowledge, "phrase_cues").items()
        ]

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """The text's one reading."""
        start, end = _trimmed(text, 0, len(text))
        assertion: Assertion = "present"
        phrase = text[start:end]
        if phrase.lower() not in self._names:
            if self._placeholder.fullmatch(phrase) or not any(map(str.isalpha, phrase)):
                return [Reading(Segment("", (), 0, len(text), kind="junk"))]
            assertion, start, end = self._without_cues(text, start, end)
        key = self._words.key(text[start:end], context=context)
        # Modified words have no places of their own, so they are spread over the phrase.
        last = max(len(key) - 1, 1)
        offsets = tuple(start + n * (end - start - 1) // last for n in range(len(key)))
        segment = Segment(key, offsets, start, end, assertion, "diagnosis" if key else "junk")
        return [Reading(replace(segment, context=self._context_key(context or "")))]

    @cached_property
    def _names(self) -> set[str]:
        """A name is read whole, although it may begin "Family history of"."""
        return {name.lower() for name, _ in self._termbase.synonyms()}

    def _without_cues(self, text: str, start: int, end: int) -> tuple[Assertion, int, int]:
        assertions: list[Assertion] = []
        for assertion, cue in self._cues:
            if found := cue.search(text[start:end]):
                assertions.append(assertion)
                before = _trimmed(text, start, start + found.start())
                after = _trimmed(text, start + found.end(), end)
                rest = [span for span in (before, after) if span[0] < span[1]]
                start, end = rest[0] if len(rest) == 1 else (start, end)
        return assertions[0] if assertions else "present", start, end


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end].rstrip(_EDGE)
    return start + len(part) - len(part.lstrip(_EDGE)), start + len(part)


def lexicon_for(knowledge: Knowledge, index: TermIndex) -> Lexicon:
    """The lexicon that suits the way in which an index reads."""
    return PhraseLexicon(knowledge, index) if index.words else Lexicon(knowledge, set(index.forms))


class PhraseLexicon(Lexicon):
    """Rewrites whole words: the parts of a list, other wordings, and broader phrases."""

    def __init__(self, knowledge: Knowledge, index: TermIndex) -> None:
        super().__init__(knowledge)
        words = Words(knowledge)
        self._index = index
        self._best = lru_cache(maxsize=4096)(self._select)
        self._conjunctions = set(knowledge.words("conjunctions"))
        self._qualifiers = {words.key(word) for word in knowledge.words("qualifiers")}
        self._wordings: dict[str, list[str]] = {}
        for row in knowledge.rows("word_synonyms"):
            group = [words.key(phrase) for phrase in row]
            for phrase in group:
                self._wordings.setdefault(phrase, []).extend(p for p in group if p != phrase)

    def rewrite(self, folded: str) -> list[Rewrite]:
        """Of each rule's phrases, those most like some name."""
        return list(self._best(folded))

    def _select(self, text: str) -> list[Rewrite]:
        offers = list(dict.fromkeys(self._offers(text)))
        likeness = self._index.similarity([offer.text for offer in offers]) if offers else ()
        best = sorted(zip(likeness, offers, strict=True), key=lambda pair: -pair[0])
        fit = [offer for like, offer in best if offer.rule != _PART or like >= _NAMED]
        return [
            offer
            for rule, most in _MOST_KEPT.items()
            for offer in [offer for offer in fit if offer.rule == rule][:most]
        ]

    def _offers(self, text: str) -> Iterator[Rewrite]:
        for variant in self._variants(text):
            yield Rewrite(variant, 0, len(text), "synonym")
        core = " ".join(word for word in text.split() if word not in self._qualifiers)
        if core and core != text:
            for variant in (core, *self._variants(core)):
                yield Rewrite(variant, 0, len(text), "broader")
        for part, (start, end) in self._parts(text):
            for variant in (part, *self._variants(part)):
                yield Rewrite(variant, start, end, _PART)

    def _variants(self, text: str) -> list[str]:
        """The phrase with one of its words changed for a synonym, then with two."""
        once = list(self._changed(text))[:_MOST_VARIANTS]
        twice = [again for phrase in once for again in self._changed(phrase) if again != text]
        return list(dict.fromkeys(once + twice))[: 3 * _MOST_VARIANTS]

    def _changed(self, text: str) -> Iterator[str]:
        words = text.split()
        for size in (3, 2, 1):
            for at in range(len(words) - size + 1):
                for synonym in self._wordings.get(" ".join(words[at : at + size]), ()):
                    yield " ".join([*words[:at], synonym, *words[at + size :]])

    def _parts(self, text: str) -> Iterator[tuple[str, tuple[int, int]]]:
        """Each item of a list with the words that it may share, and the span of the item."""
        found = list(_WORD.finditer(text))
        words = [match[0] for match in found]
        joints = [at for at, word in enumerate(words) if word in self._conjunctions]
        if not joints or joints[0] == 0 or joints[-1] == len(words) - 1:
            return
        left, right = words[: joints[0]], words[joints[-1] + 1 :]
        first, last = (0, found[len(left) - 1].end()), (found[joints[-1] + 1].start(), len(text))
        for cut in range(1, len(right) + 1):
            yield " ".join(left + right[cut:]), first
            for match in found[: len(left)] if len(left) > 1 and right[cut:] else ():
                yield " ".join([match[0], *right[cut:]]), match.span()
        for cut in range(len(left)):
            yield " ".join(left[:cut] + right), last

"""The words of an operation's name, each with its kind, and what each may be called in a table."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.domains.zh.meanings import Word, covering_words
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.spans import Positions
from rrnorm_core.text.tables import alias_groups, folded_rows
from rrnorm_core.text.words import WordFinder

ACTIONS = ("action", "step")
_UNDER = "下"
_UNLISTED = re.compile(r"(?P<letters>[a-z]+)|(?P<number>\d+)|(?P<character>[^ ()\[\]:.'·])")


class Parse(NamedTuple):
    """A folded text or name, taken apart."""

    text: str
    words: tuple[Word, ...]
    meant: frozenset[str]
    """Its words, with their standard spellings and broader sites."""

    def has(self, spelling: str) -> bool:
        """Whether it says a word. One character must be a whole word: 肾上腺 does not say 肾."""
        return spelling in self.meant or (len(spelling) > 1 and spelling in self.text)

    def of_kind(self, *kinds: str) -> list[Word]:
        """Its words of some kinds."""
        return [word for word in self.words if word.kind in kinds]


class OperationWords:
    """The table `operation_words.tsv`, with the sites and synonyms of the other tables.

    >>> words = OperationWords(Knowledge.shipped("zh_procedure"))
    >>> [word.kind for word in words.phrase("腹腔镜肾部分切除术").words]
    ['scope', 'site', 'extent', 'action', 'filler']
    """

    def __init__(self, knowledge: Knowledge) -> None:
        vocabulary = knowledge.shared(Vocabulary)
        self._sites, self.fused = vocabulary.sites, vocabulary.fused
        self._standards: dict[str, list[str]] = {}
        for table in ("synonyms", "spellings", "covered"):
            for standard, *written in folded_rows(knowledge, table):
                for word in written:
                    self._standards.setdefault(word, []).append(standard)
        for group in alias_groups(knowledge):
            for word in group.every:
                self._standards.setdefault(word, []).extend(group.names)
        self._kinds = dict.fromkeys([*self._sites.standard, *self.fused], "site")
        for kind, *words in folded_rows(knowledge, "operation_words"):
            self._kinds |= dict.fromkeys(words, kind)
        for scope in [word for word, kind in self._kinds.items() if kind == "scope"]:
            # Otherwise 胸腔镜下肺 would hold 下肺.
            self._kinds[scope + _UNDER] = "scope"
            self._standards[scope + _UNDER] = [scope, *self._standards.get(scope, ())]
        others = [*self._standards, *(row[0] for row in folded_rows(knowledge, "modifiers"))]
        self._kinds = dict(self._further(others)) | self._kinds
        self._finder, self._written = WordFinder(self._kinds), WordFinder(self._standards)
        self.phrase = lru_cache(maxsize=1 << 14)(self._phrase)

    def spellings(self, word: str) -> list[str]:
        """The word, and the words that a table may have for it."""
        same = [word, *self._standards.get(word, ())]
        return list(dict.fromkeys(s for each in same for s in self._sites.levels(each)[0]))

    def broader(self, word: str) -> list[str]:
        """The sites that hold this one, the nearest first."""
        return [spelling for level in self._sites.levels(word)[1:] for spelling in level]

    def said(self, phrase: Parse, other: Parse) -> Positions:
        """The places in a phrase whose words the other one says."""
        listed = [word[:3] for word in phrase.words if word.kind != "character"]
        unlisted = [w[:2] for w in phrase.of_kind("character") if w.text in other.text]
        found = [*listed, *self._synonyms(phrase.text, phrase.words)]
        spelt = [word[:2] for word in found if any(map(other.has, self.spellings(word[2])))]
        return Positions.of([*spelt, *unlisted])

    def _further(self, words: list[str]) -> Iterator[tuple[str, str]]:
        """Each synonym that is one word, as 超乳 is and 钢板取出 is not, with its kind."""
        finder = WordFinder(self._kinds)
        for word in words:
            sizes = [len(token.word) for token in finder.longest(word)]
            if max(sizes, default=0) < 2 and sum(sizes) < len(word):
                standard = self._standards.get(word, [""])[0].removesuffix("术")
                kinds = [self._kinds[token.word] for token in finder.longest(standard)]
                yield word, kinds[-1] if kinds else "detail"

    def _phrase(self, text: str) -> Parse:
        words = tuple(covering_words(text, self._finder, self._kinds, _UNLISTED))
        meant = {s for word in words for s in self.spellings(word.text)}
        for _, _, written in self._synonyms(text, words):
            meant.update(self.spellings(written))
        for standard in list(meant):
            if len(standard) > 2 and standard not in self._kinds:
                meant.update(token.word for token in self._finder.longest(standard))
        meant.update(part for word in words for part in self.fused.get(word.text, ()))
        meant.update([site for word in meant for site in self.broader(word)])
        return Parse(text, words, frozenset(meant))

    def _synonyms(self, text: str, words: tuple[Word, ...]) -> list[tuple[int, int, str]]:
        """The synonyms in a text that begin and end where words do."""
        edges = {edge for word in words for edge in word[:2]}
        return [found for found in self._written.occurrences(text) if edges.issuperset(found[:2])]

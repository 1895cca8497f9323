"""The whole words of a Chinese text, and whether a term's name says each of them."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.domains.zh.names import arabic
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.records import maker
from rrnorm_core.text.substrings import SubstringIndex
from rrnorm_core.text.tables import alias_groups, folded_rows
from rrnorm_core.text.words import WordFinder

_LETTERS, _NUMBER = r"[a-z]+", r"\d+(?:\.\d+)?"
_UNLISTED = re.compile(f"(?P<letters>{_LETTERS})|(?P<number>{_NUMBER})|(?P<character>.)", re.S)
_NOT_CHINESE = re.compile(f"{_LETTERS}|{_NUMBER}")


class Word(NamedTuple):
    """A word of the knowledge tables or, failing that, a Latin word, a number or a character."""

    start: int
    end: int
    text: str
    kind: str
    """As in `Vocabulary.kinds`, or `synonym`, `letters`, `number` or `character`."""


_word = maker(Word)


def covering_words(
    text: str, finder: WordFinder, kinds: dict[str, str], unlisted: re.Pattern[str]
) -> Iterator[Word]:
    """The listed words in order, and between them what `unlisted` finds, by its groups' names."""
    reached = 0
    for start, end, word in (*finder.longest(text), (len(text), len(text), "")):
        for found in unlisted.finditer(text, reached, start) if reached < start else ():
            yield _word((*found.span(), found[0], found.lastgroup))
        if word:
            yield _word((start, end, word, kinds[word]))
        reached = end


class Meanings:
    """What the knowledge tables say that a word means.

    The name 子宫颈恶性肿瘤 says 宫颈 and 鳞癌. 胃窦 is within 胃恶性肿瘤, which does not say it.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._vocabulary = vocabulary = knowledge.shared(Vocabulary)
        self._kinds = dict(vocabulary.kinds)
        self._synonyms: dict[str, list[str]] = {}
        for standard, *words in folded_rows(knowledge, "synonyms"):
            for word in words:
                self._synonyms.setdefault(word, []).append(standard)
                self._kinds.setdefault(word, vocabulary.kinds.get(standard, "synonym"))
        self._hierarchies = {
            "site": vocabulary.sites,
            "position": vocabulary.positions,
            "tissue": vocabulary.tissues,
            "disease": vocabulary.diseases,
            "operation": vocabulary.operations,
            "modifier": vocabulary.modifiers,
        }
        self._decisive = {word for row in folded_rows(knowledge, "decisive") for word in row}
        describing = (word for row in folded_rows(knowledge, "descriptors") for word in row)
        self._kinds = dict.fromkeys((*self._decisive, *describing), "modifier") | self._kinds
        self._finder = WordFinder(self._kinds)
        self._levels = lru_cache(maxsize=1 << 14)(self._look_up)
        self._around = lru_cache(maxsize=1 << 12)(self._find_around)

    def words(self, text: str) -> Iterator[Word]:
        """Words that cover a folded text, in order."""
        return covering_words(text, self._finder, self._kinds, _UNLISTED)

    def says(self, word: Word, name: str, every: str) -> bool:
        """Whether a name says the word. `every` joins the names of all the segment's terms."""
        if parts := self._vocabulary.fused.get(word.text):
            # 胫腓骨 is said only if each bone is, by this term or by one beside it.
            bones = [self._levels(part, "site")[0] for part in parts]
            each = all(_holds(every, bone) for bone in bones)
            return word.text in name or (each and any(_holds(name, bone) for bone in bones))
        if word.kind in ("letters", "number"):
            return arabic(word.text) in map(arabic, _NOT_CHINESE.findall(name))
        if word.text in name:
            return True
        spellings = self._levels(word.text, word.kind)[0]
        return _holds(name, spellings) or (
            word.kind == "site" and not self._around(name).isdisjoint(spellings)
        )

    def is_within(self, word: Word, name: str) -> bool:
        """Whether a name says something broader than the word."""
        broader = self._levels(word.text, word.kind)[1:]
        return bool(broader) and any(map(name.__contains__, chain(*broader)))

    def spellings(self, word: Word) -> list[str]:
        """The word's spellings and then those of broader sites, as a table might have them."""
        levels = self._levels(word.text, word.kind)
        return [s for level in (levels if word.kind == "site" else levels[:1]) for s in level]

    def is_fused(self, word: Word) -> bool:
        """Whether one word names several sites, as 胫腓骨 does."""
        return word.text in self._vocabulary.fused

    def has_site(self, word: Word) -> bool:
        """Whether a tumour word implies its site, as 肝细胞癌 does and 腺癌 does not."""
        tumour = self._vocabulary.tumours.get(word.text)
        return bool(tumour and tumour.site)

    def is_alias(self, text: str) -> bool:
        """Whether the text is listed as a name of exactly one diagnosis."""
        return text in self._aliases

    def aliases(self, name: str) -> list[str]:
        """The names of the diagnosis that this one stands for."""
        return self._aliases.get(name, [])

    def is_decisive(self, word: Word) -> bool:
        """Whether the word gives a cause or a circumstance that can move a disease anywhere."""
        spellings = self._levels(word.text, word.kind)[0]
        return not self._decisive.isdisjoint(spellings[:1] if word.kind == "disease" else spellings)

    def is_used(self, words: str) -> bool:
        """Whether the characters stand together in an alias or a starter text."""
        return next(self._usage.holders(words), None) is not None

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        aliases: dict[str, list[str]] = {}
        for names, one_way in alias_groups(self._knowledge):
            for name in names:
                aliases[name] = aliases[name] + names if name in aliases else names
            for name in one_way:
                aliases.setdefault(name, names)
        return aliases

    @cached_property
    def _usage(self) -> SubstringIndex:
        texts = (row[0] for row in self._knowledge.rows("starter"))
        return SubstringIndex([*self._aliases, *texts])

    def _find_around(self, name: str) -> frozenset[str]:
        """The broader sites that a name's own lie in: 跖骨骨折 says 足."""
        sites = (word.text for word in self.words(name.partition("|")[0]) if word.kind == "site")
        return frozenset(s for site in sites for level in self._levels(site, "site") for s in level)

    def _look_up(self, word: str, kind: str) -> list[tuple[str, ...]]:
        """The spellings of a word, then those of each broader word."""
        hierarchy, levels = self._hierarchies.get(kind), [[word, *self._synonyms.get(word, ())]]
        levels[0] += self.aliases(word)
        for spelling in levels[0][:] if hierarchy else ():
            same, *broader = hierarchy.levels(spelling) if hierarchy else [()]
            levels[0] += same
            levels += map(list, broader)
        for spelling in levels[0][:]:
            vocabulary = self._vocabulary
            if tumour := vocabulary.tumours.get(spelling) or vocabulary.behaviours.get(spelling):
                morphology = tumour.morphology.replace("{}", "")
                levels[0] += (
                    self._vocabulary.diseases.levels(tumour.disease)[0] if tumour.disease else ()
                )
                levels[0].append(morphology)
        return [tuple(filter(None, dict.fromkeys(level))) for level in levels]


def _holds(name: str, spellings: tuple[str, ...]) -> bool:
    """Whether a name has a spelling, or all the characters of a Chinese one: 宫颈 in 子宫颈."""
    for spelling in spellings:
        if spelling[0] in name and spelling[-1] in name:
            forms = () if spelling.isascii() else name.split("|")
            if spelling in name or any(map(set(spelling).issubset, forms)):
                return True
    return False

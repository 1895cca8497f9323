"""Accounts for each word of an English phrase: a term says it, it is harmless, or neither."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from rrnorm_core.domains.en.reader import typed
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.accounts import Account, Doubt, Leftover, Vouchable
from rrnorm_core.match.proposal import Match
from rrnorm_core.match.words import Words, split_words
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.patterns import any_pattern, cells_by_kind
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Span

_WORD = re.compile(r"\S+")
_BRACKET = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SHORTEST_SLIP = 7


class _Shape(NamedTuple):
    """A phrase's words, by where they stand: "A with B, without C" is `({a}, {b}, {c})`."""

    head: set[str]
    tail: set[str]
    absent: set[str]

    @property
    def leading(self) -> set[str]:
        return self.head - self.tail - self.absent

    @property
    def present(self) -> set[str]:
        return self.head | self.tail

    @property
    def words(self) -> set[str]:
        return self.present | self.absent


class EnglishAccountant:
    """Compares a phrase with every name of its terms."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._words = termbase, Words(knowledge)
        key = self._words.key
        self._kinds = {key(word): "qualifier" for word in knowledge.words("qualifiers")}
        for kind, words in cells_by_kind(knowledge, "word_kinds").items():
            self._kinds |= dict.fromkeys(map(key, words), kind)
        self._kinds |= dict.fromkeys(map(key, knowledge.words("cue_words")), "cue")
        self._ambiguous = {row[0].lower() for row in knowledge.rows("ambiguous")}
        self._contrasts = [
            (axis, [set(key(cell).split()) for cell in cells])
            for axis, *cells in knowledge.rows("contrasts")
        ]
        self._synonyms = [
            [key(phrase) for phrase in row]
            for table in ("word_synonyms", "icd_words")
            for row in knowledge.rows(table)
        ]
        fillers = cells_by_kind(knowledge, "name_fillers").get("filler", ())
        self._filler = any_pattern(fillers, r"(?i)\b{}\b")
        self._shapes = lru_cache(maxsize=1 << 14)(self._read_names)
        self._names_with = lru_cache(maxsize=1 << 10)(self._search)

    def contradiction(self, match: Match) -> str | None:
        """See `Accountant`. A term is as good as the best of the names most like the text."""
        segment = match.segments[0]
        text = self._shape(self._words.expand(typed(segment), segment.context))
        names = self._shapes(match.term)
        most = max(len(name.words & text.words) for name in names)
        nearest = [name for name in names if len(name.words & text.words) == most]
        reasons = [self._conflict(text, name, guessed=not match.whole) for name in nearest]
        if all(reasons):
            return f"contradiction_{reasons[0]}"
        if (
            match.whole
            or match.implied
            or any(not self._unsaid(name.present, text.words) for name in names)
        ):
            return None
        return "unstated_detail"

    def ambiguity(self, match: Match) -> Span | None:
        """See `Accountant`. One that the context or `abbreviations.tsv` spells out is gone."""
        words = _WORD.finditer(match.segments[0].text)
        telling = [word for word in words if word[0] not in self._kinds]
        return telling[0].span() if len(telling) == 1 and telling[0][0] in self._ambiguous else None

    def account(self, segment: Segment, matches: Sequence[Match]) -> Account:
        """See `Accountant`."""
        words = list(_WORD.finditer(segment.text))
        every = {word[0] for word in words}
        own = [
            self._said(every, match.term)
            | {w[0] for w in words if match.vouched and self._is_vouched(w, segment, match)}
            for match in matches
        ]
        said = set[str]().union(*own)
        left = [w for w in words if w[0] not in said and self._kinds.get(w[0]) != "harmless"]
        unknown = next((word.span() for word in left if not self._is_known(word[0])), None)
        against = [
            Leftover(Doubt.UNKNOWN, unknown) if unknown else self._against(match, its, left)
            for match, its in zip(matches, own, strict=True)
        ]
        named = any(word[0] not in self._kinds for word in words)
        return Account(
            against,
            unknown,
            stands=named and bool(said),
            harmless=bool(words) and not left and not said,
            separate=named and not said,
        )

    def vouchable(self, segment: Segment) -> Vouchable:
        """See `Accountant`."""
        words = [word for word in _WORD.finditer(segment.text) if not self._is_guarded(word[0])]
        harmless = (word.span() for word in words if word[0] not in self._vocabulary)
        return Vouchable.of(segment, [word.span() for word in words], list(harmless))

    def _is_guarded(self, word: str) -> bool:
        return word in self._ambiguous or self._kinds.get(word) in ("cue", "decisive")

    def _is_vouched(self, word: re.Match[str], segment: Segment, match: Match) -> bool:
        places = segment.offsets[slice(*word.span())]
        return match.vouched.issuperset(places) and not self._is_guarded(word[0])

    def _against(self, match: Match, said: set[str], left: list[re.Match[str]]) -> Leftover | None:
        """The gravest of the words that no term says."""
        if span := self.ambiguity(match):
            return Leftover(Doubt.AMBIGUOUS, span)
        for word in left:
            if word[0] in self._ambiguous:
                return Leftover(Doubt.AMBIGUOUS, word.span())
            if self._kinds.get(word[0]) != "qualifier":
                return Leftover(Doubt.UNEXPLAINED, word.span())
        core = said & set[str]().union(*(name.words for name in self._shapes(match.term)))
        for word in left:
            if any(self._has_rival(word[0], core or said, match.term)):
                return Leftover(Doubt.QUALIFIER, word.span())
        return None

    def _has_rival(self, qualifier: str, core: set[str], term: int) -> Iterator[bool]:
        """For each name with the qualifier, whether it is another term's and has the core too."""
        for name, other in self._names_with(qualifier):
            likely = other != term and all(word[:4] in name for word in core)
            yield likely and {qualifier, *core}.issubset(self._words.key(name).split())

    def _conflict(self, text: _Shape, name: _Shape, guessed: bool) -> str | None:
        """The axis on which a name and a text disagree."""
        both = ((text, name), (name, text))
        if all(self._meet(a.leading, b.words - b.head) for a, b in both):
            return "order"
        if any(self._meet(a.absent - a.present, b.present - b.absent) for a, b in both):
            return "negation"
        for axis, values in self._contrasts if guessed else ():
            given, named = ([v for v in values if v & shape.present] for shape in (text, name))
            if given and named and not any(value in named for value in given):
                return axis
        return None

    def _meet(self, words: set[str], others: set[str]) -> bool:
        return bool(words and others) and self._unsaid(words, others) != words

    def _said(self, words: set[str], term: int) -> set[str]:
        """Those of some words that a name of the term has."""
        named = set[str]().union(*(name.words for name in self._shapes(term)))
        named |= set(self._words.key(self._termbase.names[term]).split())
        return words - self._unsaid(words, named)

    def _unsaid(self, words: set[str], others: set[str]) -> set[str]:
        """The words that the others have neither as they are, nor as synonyms, nor misspelt."""
        left = words - others
        for group in self._synonyms if left else ():
            phrases = [set(phrase.split()) for phrase in group]
            if any(phrase <= others for phrase in phrases):
                left = left.difference(*(phrase for phrase in phrases if phrase <= words))
        return {word for word in left if not any(self._is_slip(word, other) for other in others)}

    def _is_slip(self, first: str, second: str) -> bool:
        """Whether one is the other misspelt. Two real words, as ileum and ilium, are no slip."""
        near = min(len(first), len(second)) >= _SHORTEST_SLIP and OSA.distance(first, second) < 2
        return near and not (first in self._vocabulary and second in self._vocabulary)

    def _is_known(self, word: str) -> bool:
        if word in self._kinds:
            return self._kinds[word] != "cue"
        return word in self._ambiguous or word in self._vocabulary

    def _shape(self, text: str) -> _Shape:
        (_, head), *others = self._words.parts(text)
        tail = {word for pivot, words in others if pivot != "without" for word in words}
        absent = {word for pivot, words in others if pivot == "without" for word in words}
        return _Shape(set(head), tail, absent)

    def _read_names(self, term: int) -> list[_Shape]:
        """Each name of a term, less its fillers, with and without its brackets."""
        names = [self._filler.sub("", name) for name in self._names[term]]
        return [*map(self._shape, dict.fromkeys([*names, *(_BRACKET.sub("", n) for n in names)]))]

    def _search(self, word: str) -> list[tuple[str, int]]:
        lower = ((name.lower(), term) for name, term in self._termbase.synonyms())
        return [(name, term) for name, term in lower if word in name]

    @cached_property
    def _names(self) -> list[list[str]]:
        names: list[list[str]] = [[] for _ in self._termbase.names]
        for name, term in self._termbase.synonyms():
            names[term].append(name)
        return names

    @cached_property
    def _vocabulary(self) -> set[str]:
        """Every word of the table's names and of the synonyms."""
        spelt = set(" ".join(name for name, _ in self._termbase.synonyms()).split())
        words = set(split_words(" ".join(spelt)))
        synonyms = (word for group in self._synonyms for phrase in group for word in phrase.split())
        return {*synonyms, *(key for word in words for key in self._words.key(word).split())}

"""Standard wordings for what a doctor wrote."""

from collections.abc import Collection, Iterator
from functools import cached_property

from rrnorm_core.decompose.query import RULES, Query
from rrnorm_core.domains.zh.lexicon.actions import Actions
from rrnorm_core.domains.zh.lexicon.patterns import Patterns
from rrnorm_core.domains.zh.lexicon.phrases import SiteRules
from rrnorm_core.domains.zh.lexicon.vocabulary import Names, Vocabulary
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.tables import alias_groups, folded_rows
from rrnorm_core.text.words import Token, WordFinder

_CONTEXT = 7
"""How many characters on each side of a synonym may belong to the same name."""
_OPENING, _CLOSING = 3, 2
_SITELESS = ("损伤", "烧伤")


class Lexicon:
    """The knowledge tables as rules over folded text.

    Give `names`, the termbase's folded name forms, and each rule offers the finest of its
    spellings that this edition has. Without them it offers its first spelling.

    >>> lexicon = Lexicon(Knowledge.shipped(), {"胃恶性肿瘤", "腺癌"})
    >>> [rewrite.text for rewrite in lexicon.rewrite("胃窦腺癌")]
    ['胃恶性肿瘤', '腺癌']
    """

    def __init__(self, knowledge: Knowledge, names: Collection[str] | None = None) -> None:
        self._names = Names(names)
        self.vocabulary = knowledge.shared(Vocabulary)
        self._knowledge = knowledge
        self._aliases = {name: g.names for g in alias_groups(knowledge) for name in g.names}
        self._synonyms: dict[str, list[str]] = {}
        for standard, *words in folded_rows(knowledge, "synonyms"):
            for word in words:
                self._synonyms.setdefault(word, []).append(standard)
        self._alias_finder = WordFinder(self._aliases)
        self._synonym_finder = WordFinder(self._synonyms)
        self._patterns = Patterns(knowledge)
        self._suggestions = Patterns(knowledge, "suggestions")
        self._phrases = SiteRules(self.vocabulary, self._names)
        self._actions = Actions(knowledge, self.vocabulary, self._names)

    def rewrite(self, folded: str) -> list[Query]:
        """Distinct phrases for parts of a text, in the order of `RULES`."""
        aliases = self._alias_finder.longest(folded)
        rewrites = [
            *map(self._by_alias, aliases),
            *self._by_pattern(folded),
            *self._phrases.rewrite(folded, aliases),
            *self._actions.rewrite(folded),
        ]
        wholes = [rewrite for rewrite in rewrites if rewrite.source in ("alias", "tumour")]
        owners = {at: whole for whole in wholes for at in range(whole.start, whole.end)}
        others = (*self._by_one_way_alias(folded), *self._by_synonym(folded))
        rewrites += [r for r in others if not _part_of(r, owners.get(r.start))]
        # 损伤 says nothing beside 左膝外伤, whose site has a term of its own.
        if any(r.source in ("site", "broader") or r.loose for r in rewrites):
            rewrites = [r for r in rewrites if r.text not in _SITELESS or r.start == 0]
        distinct: dict[str, Query] = {}
        for rewrite in sorted(rewrites, key=lambda rewrite: RULES.index(rewrite.source)):
            distinct.setdefault(rewrite.text, rewrite)
        return list(distinct.values())

    def _by_alias(self, token: Token) -> Query:
        row = self._aliases[token.word]
        return Query(self._names.choose(row) or row[0], *token[:2], "alias")

    def _by_one_way_alias(self, text: str) -> Iterator[Query]:
        """These may say more than their names, so the other rules still read the same words."""
        finder, names = self._one_way
        for start, end, word in finder.longest(text):
            if name := self._names.choose(names[word]):
                yield Query(name, start, end, "alias")

    @cached_property
    def _one_way(self) -> tuple[WordFinder, dict[str, list[str]]]:
        names = {alias: g.names for g in alias_groups(self._knowledge) for alias in g.one_way}
        return WordFinder(names), names

    def _by_pattern(self, text: str) -> Iterator[Query]:
        for patterns, loose in ((self._patterns, False), (self._suggestions, True)):
            for spellings, start, end in patterns.find(text):
                if phrase := self._names.choose(spellings):
                    yield Query(phrase, start, end, "pattern", loose)

    def _by_synonym(self, text: str) -> Iterator[Query]:
        """Names that one change of word makes, and each segment with all its words changed."""
        offset = 0
        for segment in text.split(";"):
            tokens = self._synonym_finder.longest(segment)
            for token in tokens:
                if found := self._name_around(segment, token):
                    yield Query(found[0], offset + found[1], offset + found[2], "synonym")
            if tokens:
                yield Query(self._plain(segment, tokens), offset, offset + len(segment), "plain")
            offset += len(segment) + 1

    def _name_around(self, text: str, token: Token) -> tuple[str, int, int] | None:
        """The longest name that the standard word makes with the characters beside it."""
        if (names := self._names.known) is None:
            return None
        ends = range(token.end, min(token.end + _CONTEXT, len(text)) + 1)
        (openings, closings), found = self._edges, []
        for standard in self._synonyms[token.word]:
            afters = [
                (after, end)
                for end in ends
                if (after := standard + text[token.end : end])[-_CLOSING:] in closings
            ]
            found += [
                (before + after, start, end)
                for start in range(max(token.start - _CONTEXT, 0), token.start + 1 if afters else 0)
                if ((before := text[start : token.start]) + standard)[:_OPENING] in openings
                for after, end in afters
                if before + after in names
            ]
        best = max(found, key=lambda name: name[2] - name[1], default=None)
        if best is None or best[2] - best[1] < 2 or text[best[1] : best[2]] in names:
            return None
        return best

    @cached_property
    def _edges(self) -> tuple[set[str], set[str]]:
        """How names begin, in up to `_OPENING` characters, and end, in up to `_CLOSING`."""
        names = self._names.known or ()
        first, last = {name[:_OPENING] for name in names}, {name[-_CLOSING:] for name in names}
        return (
            {chars[:size] for chars in first for size in range(1, _OPENING + 1)},
            {chars[-size:] for chars in last for size in range(1, _CLOSING + 1)},
        )

    def _plain(self, text: str, tokens: list[Token]) -> str:
        pieces, reached = [], 0
        for start, end, word in tokens:
            pieces += [text[reached:start], self._synonyms[word][0]]
            reached = end
        return "".join(pieces) + text[reached:]


def _part_of(rewrite: Query, whole: Query | None) -> bool:
    """Whether a rewrite reads only a piece of a longer name: 肝癌 in 转移性肝癌."""
    if whole is None or rewrite.end > whole.end:
        return False
    return rewrite.end - rewrite.start < whole.end - whole.start

"""Builds names of operations from what was done, where, and by which route."""

import re
from collections.abc import Iterator
from itertools import takewhile

from rrnorm_core.decompose.query import Query
from rrnorm_core.domains.zh.lexicon.vocabulary import Names, Vocabulary
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.tables import folded_rows
from rrnorm_core.text.words import Token, WordFinder

_REACH = 8
"""A site that ends more characters before an action than this is not its site."""


class Actions:
    """The rows of `actions.tsv`, with the sites and routes that their spellings take."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary, names: Names) -> None:
        self._rows = [_compile(row) for row in knowledge.rows("actions")]
        self._routes = {word: prefixes for word, *prefixes in folded_rows(knowledge, "routes")}
        self._route_finder = WordFinder(self._routes)
        sites = [*vocabulary.sites.standard, *vocabulary.fused]
        self._site_finder = WordFinder(sites if self._rows else ())
        self._vocabulary, self._names = vocabulary, names

    def rewrite(self, text: str) -> Iterator[Query]:
        """For each action, the finest name that the edition has."""
        found = [(m, spellings) for action, spellings in self._rows for m in action.finditer(text)]
        if not found:
            return
        routes = self._route_finder.longest(text)
        sites = self._sites(text, routes)
        for match, spellings in found:
            # A route holds for the operations listed after it, until the surgeon opens up.
            named = [r.word for r in reversed(routes) if r.start < match.end() or _noted(r, text)]
            ways = takewhile(bool, map(self._routes.__getitem__, named))
            prefixes = [*(prefix for way in ways for prefix in way), ""]
            nowhere = [Token(match.start(), match.start(), "")]
            for site in _before(match, sites) if "{}" in spellings[0] else nowhere:
                places = self._vocabulary.fused.get(site.word, (site.word,))
                phrases = [*filter(None, (self._name(p, prefixes, spellings) for p in places))]
                start = min(match.start(), site.start)
                yield from (Query(phrase, start, match.end(), "operation") for phrase in phrases)
                if phrases:
                    break

    def _sites(self, text: str, routes: list[Token]) -> list[Token]:
        """Less a route's own site (经尿道), and one that only holds the site before (股骨骨折)."""
        inside, sites = {route.end for route in routes}, list[Token]()
        for site in self._site_finder.longest(text):
            follows = sites and sites[-1].end >= site.start - 1
            if site.end not in inside and not (
                follows and self._vocabulary.sites.within(sites[-1].word, site.word)
            ):
                sites.append(site)
        return sites

    def _name(self, place: str, prefixes: list[str], spellings: list[str]) -> str | None:
        return self._names.choose(
            prefix + spelling.replace("{}", word)
            for level in self._vocabulary.sites.levels(place)
            for prefix in prefixes
            for spelling in spellings
            for word in level
        )


def _noted(route: Token, text: str) -> bool:
    """Whether a route is in brackets, where it may follow its operation."""
    return text.endswith("(", 0, route.start)


def _before(match: re.Match[str], sites: list[Token]) -> Iterator[Token]:
    """The sites that an action holds or follows with no punctuation between, the nearest first."""
    for site in reversed(sites):
        between = match.string[site.end : match.start()]
        if site.end < match.end() and len(between) <= _REACH and (not between or between.isalnum()):
            yield site


def _compile(row: list[str]) -> tuple[re.Pattern[str], list[str]]:
    try:
        action, first, *others = row
        return re.compile(action), [*map(fold, (first, *others))]
    except (ValueError, re.error) as error:
        raise RrnormError(
            f"actions.tsv: the row for {row[0]} needs a regular expression and spellings ({error})."
        ) from None

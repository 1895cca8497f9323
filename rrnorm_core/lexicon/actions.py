"""Builds names of operations from what was done, where, and by which route."""

import re
from collections.abc import Iterator

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.lexicon.rewrite import Names, Rewrite
from rrnorm_core.lexicon.vocabulary import Token, Vocabulary, WordFinder, folded_rows
from rrnorm_core.text.canonical import fold

_REACH = 8
"""A site that ends more characters before an action than this is not its site."""


class Actions:
    """The rows of `actions.tsv`, with the sites and routes that their spellings take."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary, names: Names) -> None:
        self._rows = [_compile(row) for row in knowledge.rows("actions")]
        self._routes = {word: prefixes for word, *prefixes in folded_rows(knowledge, "routes")}
        self._route_finder = WordFinder(self._routes)
        self._vocabulary, self._names = vocabulary, names

    def rewrite(self, text: str) -> Iterator[Rewrite]:
        """For each action, the finest name that the edition has."""
        matches = [(m, spellings) for action, spellings in self._rows for m in action.finditer(text)]
        if not matches:
            return
        vocabulary, routes = self._vocabulary, self._route_finder.longest(text)
        sites = [
            token
            for token in vocabulary.tokens(text)
            if vocabulary.kinds[token.word] == "site"
            and not any(route.start <= token.start < route.end for route in routes)
        ]
        for match, spellings in matches:
            # A route named once holds for the operations listed after it.
            earlier = [route.word for route in reversed(routes) if route.start < match.end()]
            prefixes = [*(prefix for word in earlier for prefix in self._routes[word]), ""]
            site = _site_of(match, sites) if "{}" in spellings[0] else None
            for place in vocabulary.fused.get(site.word, (site.word,)) if site else ("",):
                phrase = self._names.choose(
                    prefix + spelling.replace("{}", word)
                    for level in vocabulary.sites.levels(place)
                    for prefix in prefixes
                    for spelling in spellings
                    for word in level
                    if word or "{}" not in spelling
                )
                if phrase:
                    start = min(match.start(), site.start) if site else match.start()
                    yield Rewrite(phrase, start, match.end(), "operation")


def _site_of(match: re.Match[str], sites: list[Token]) -> Token | None:
    """The last site that the action follows or holds, with no punctuation between them."""
    site = next((site for site in reversed(sites) if site.end < match.end()), None)
    between = match.string[site.end : match.start()] if site else ""
    return site if len(between) <= _REACH and (not between or between.isalnum()) else None


def _compile(row: list[str]) -> tuple[re.Pattern[str], list[str]]:
    try:
        action, first, *others = row
        return re.compile(action), [*map(fold, (first, *others))]
    except (ValueError, re.error) as error:
        raise RrnormError(
            f"actions.tsv: the row for {row[0]} needs a regular expression and spellings ({error})."
        ) from None

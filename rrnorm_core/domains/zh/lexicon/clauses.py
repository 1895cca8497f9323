"""Groups a text's words into clauses: a disease, tumour or operation, with its places."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.text.words import Token

_HEADS = ("disease", "tumour", "operation")
_LONGEST_GAP = 5
"""A site is not tied to a word that lies more unknown characters away than this."""
_MOST_PLACES = 6
_NO_HEAD = Token(0, 0, "")


class Place(NamedTuple):
    """A site as a clause names it: 左, 胫骨, 远端."""

    site: str
    start: int
    side: str = ""
    positions: tuple[str, ...] = ()
    tissue: str = ""


@dataclass(slots=True)
class HeadClause:
    """A head word and what describes it."""

    start: int
    head: Token = _NO_HEAD
    places: list[Place] = field(default_factory=list)
    modifiers: list[str] = field(default_factory=list)
    side: str = ""
    placed: int = 0
    """Where the last word of its places ends."""
    unknown: int = 0
    """How many characters between its words are in no table."""


def clauses(text: str, vocabulary: Vocabulary) -> list[HeadClause]:
    """The clauses in order. Places after the last head go to it if it has none: 鳞癌(宫颈)."""
    found: list[HeadClause] = []
    clause, reached = None, 0
    for token in vocabulary.tokens(text):
        kind, gap = vocabulary.kinds[token.word], token.start - reached
        if clause is None or gap > _LONGEST_GAP:
            clause, gap = HeadClause(token.start), 0
        clause.unknown += gap
        reached = token.end
        if kind in _HEADS:
            clause.head = token
            found.append(clause)
        elif kind != "stop":
            _describe(clause, token, kind, vocabulary)
            continue
        clause = None
    if clause and found and not found[-1].places and clause.start - found[-1].head.end <= 1:
        found[-1].places = clause.places
        found[-1].unknown += 1
    return found


def _describe(clause: HeadClause, token: Token, kind: str, vocabulary: Vocabulary) -> None:
    word, places = token.word, clause.places
    if kind != "modifier":
        clause.placed = token.end
    if kind == "side":
        clause.side = word
    elif kind == "modifier":
        clause.modifiers = [*clause.modifiers[-2:], word]
    elif kind == "site" or (not places and word in vocabulary.sites.standard):
        for site in vocabulary.fused.get(word, (word,)):
            _add_site(clause, Place(site, token.start, clause.side), vocabulary)
    elif kind == "position":
        places[:] = [p._replace(positions=(*p.positions[:1], word)) for p in places]
    elif places and places[-1].tissue and word in vocabulary.sites.standard:
        _add_site(clause, Place(word, token.start), vocabulary)
    else:
        places[:] = [p._replace(tissue=p.tissue or word) for p in places]


def _add_site(clause: HeadClause, place: Place, vocabulary: Vocabulary) -> None:
    """Keep the finer of two sites where one lies in the other: 左手示指."""
    within = vocabulary.sites.within
    if clause.places and not (last := clause.places[-1]).tissue:
        if within(last.site, place.site) and last.side == place.side:
            return
        if within(place.site, last.site):
            place = place._replace(start=clause.places.pop().start)
    clause.places[:] = [*clause.places[1 - _MOST_PLACES :], place]


def spell(place: Place, vocabulary: Vocabulary) -> Iterator[list[str]]:
    """The ways to write a place: the place itself, then ever broader ones."""
    tissues = vocabulary.tissues.levels(place.tissue)[0] if place.tissue else ("",)
    parts = [vocabulary.positions.levels(position)[0] for position in place.positions]
    positions = [spelling for spellings in parts for spelling in spellings]
    if len(parts) > 1:
        positions.insert(0, "".join(spellings[0] for spellings in parts))
    sides = (*vocabulary.sides.get(place.side, ()), "")
    for sites in vocabulary.sites.levels(place.site):
        yield [
            side + site + position + tissue
            for position in (*positions, "")
            for side in sides
            for site in sites
            for tissue in tissues
        ]
    if place.tissue:
        yield from map(list, vocabulary.tissues.levels(place.tissue))

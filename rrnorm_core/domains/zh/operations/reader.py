"""Reads a list of operations, whose items bear on each other more than diagnoses do."""

from dataclasses import replace
from functools import cached_property

from rrnorm_core.domains.zh.homophones import Homophones
from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.domains.zh.wording import bare
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import category
from rrnorm_core.text.tables import folded_rows
from rrnorm_core.text.words import Token, WordFinder


class OperationReader(Reader):
    """Gives each segment the list as its context, and proposes what the list makes likely.

    In 腹腔镜胆囊切除术+阑尾切除术 the appendix probably came out by the same route, and beside
    ERCP, EST is a sphincterotomy. After 中转开腹 the operation was an open one.
    A coder confirms each.
    """

    def __init__(self, index: NameIndex, homophones: Homophones, knowledge: Knowledge) -> None:
        super().__init__(index, homophones, knowledge)
        self._routes = {word: ways for word, *ways in folded_rows(knowledge, "routes")}
        self._meanings = {word: names for word, *names in folded_rows(knowledge, "ambiguous")}

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """The readings of a text, in order. There is always at least one."""
        readings = super().read(text)
        done = ";".join(r.segment.text for r in readings if r.segment.assertion == "present")
        opened = not all(self._routes[r.word] for r in self._route_finder.longest(done)[-1:])
        ways: list[str] = []
        for place, reading in enumerate(readings):
            segment = reading.segment
            routes = self._route_finder.longest(segment.text)
            found = self._meant(reading, readings)
            if routes and segment.assertion == "present":
                ways = self._routes[routes[-1].word]
                if opened and self._routes[routes[0].word]:
                    found = self._without_routes(segment.text, routes)
            elif reading.terms and not found:
                found = next(filter(None, (self._index.find(w + segment.text) for w in ways)), None)
            if found and found.terms != reading.terms:
                doubted = reading.doubted or segment.text not in self._meanings
                reading = Reading(segment, found.terms, Method.SHARED, doubted=doubted)
            if len(readings) > 1 and segment.assertion == "present":
                reading = replace(reading, segment=replace(segment, context=done))
            readings[place] = reading
        return readings

    def _without_routes(self, text: str, routes: list[Token]) -> Found | None:
        """The open operation: 胆囊切除术 for 腹腔镜下胆囊切除术(中转开腹)."""
        for route in reversed(routes):
            text = text[: route.start] + text[route.end :].removeprefix("下")
        return self._index.find(bare(text))

    def _meant(self, reading: Reading, readings: list[Reading]) -> Found | None:
        """An ambiguous abbreviation's meaning in the category of another item, else its first."""
        text, termbase = reading.segment.text, self._index.termbase
        if text not in self._meanings or text in map(str.lower, termbase.aliases):
            return None
        terms = (r.terms[0][0] for r in readings if r.terms and r is not reading)
        beside = {category(code) for term in terms for code in termbase.codes[term]}
        meanings = list(filter(None, map(self._index.find, self._meanings[text])))
        near = (m for m in meanings if beside.intersection(map(category, self._index.codes(m))))
        return next(near, meanings[0] if meanings else None)

    @cached_property
    def _route_finder(self) -> WordFinder:
        return WordFinder(self._routes)

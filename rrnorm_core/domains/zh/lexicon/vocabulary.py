"""The lexicon's words, and where they stand in a text."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.tables import folded_rows
from rrnorm_core.text.words import WordFinder


class Taxonomy:
    """Words with their other spellings (`=standard`) and their broader words."""

    def __init__(self, rows: Iterable[list[str]]) -> None:
        self.standard: dict[str, str] = {}
        self._broader: dict[str, list[str]] = {}
        self._spellings: dict[str, list[str]] = {}
        self._levels: dict[str, list[tuple[str, ...]]] = {}
        for word, *cells in rows:
            self.standard.setdefault(word, word)
            for cell in filter(None, cells):
                if cell.startswith("="):
                    self.standard[word] = cell[1:]
                    self._spellings.setdefault(cell[1:], []).append(word)
                else:
                    self._broader.setdefault(word, []).append(cell)

    def levels(self, word: str) -> list[tuple[str, ...]]:
        """The word's spellings, the standard first; then each broader word's, nearest first."""
        if word not in self._levels:
            standards = [self.standard.get(word, word)]
            for known in standards:
                for broader in self._broader.get(known, ()):
                    if (standard := self.standard.get(broader, broader)) not in standards:
                        standards.append(standard)
            self._levels[word] = [(s, *self._spellings.get(s, ())) for s in standards]
        return self._levels[word]

    def within(self, word: str, broader: str) -> bool:
        """Whether the first word means the second, or something narrower."""
        standard = self.standard.get(broader, broader)
        return any(level[0] == standard for level in self.levels(word))


@dataclass(frozen=True, slots=True)
class Names:
    """The folded names of an edition, if they are known."""

    known: Collection[str] | None

    def has(self, spelling: str) -> bool:
        """Whether the spelling is known to be a name."""
        return self.known is not None and spelling in self.known

    def choose(self, spellings: Iterable[str]) -> str | None:
        """The first spelling that is a name; simply the first, if the names are not known."""
        if self.known is not None:
            spellings = filter(self.known.__contains__, spellings)
        return next(iter(spellings), None)


class Tumour(NamedTuple):
    """What a tumour word says."""

    disease: str = ""
    """The word of `diseases` that follows the site in a term, if the behaviour is known."""
    morphology: str = ""
    site: str = ""
    """Where such a tumour is when the text names no site."""
    metastasis: str = ""
    """For a word such as 转移, the morphology that has spread if the text names none."""


class Vocabulary:
    """The words that rules build phrases from."""

    def __init__(self, knowledge: Knowledge) -> None:
        def rows(table: str) -> list[list[str]]:
            return folded_rows(knowledge, table)

        self.sites = Taxonomy(rows("sites"))
        self.positions = Taxonomy(rows("site_positions"))
        self.tissues = Taxonomy(rows("site_tissues"))
        self.diseases = Taxonomy(rows("diseases"))
        self.operations = Taxonomy(rows("operations"))
        self.modifiers = Taxonomy(rows("modifiers"))
        self.sides = {row[0]: tuple(row[1:]) for row in rows("site_sides")}
        self.fused = {row[0]: tuple(row[1:]) for row in rows("site_fusions")}
        self.tumours = {row[0]: Tumour(*row[1:5]) for row in rows("tumours")}
        self.behaviours = {row[0]: Tumour(*row[1:3]) for row in rows("tumour_behaviours")}
        # A word in several tables takes the kind that comes last here.
        kinds: dict[str, Iterable[str]] = {
            "modifier": [*self.modifiers.standard, *self.behaviours],
            "side": self.sides,
            "site": [*self.sites.standard, *self.fused],
            "position": self.positions.standard,
            "tissue": self.tissues.standard,
            "disease": self.diseases.standard,
            "operation": self.operations.standard,
            "tumour": self.tumours,
            "stop": [";"],
        }
        self.kinds = {word: kind for kind, words in kinds.items() for word in words}
        self.tokens = WordFinder(self.kinds).longest

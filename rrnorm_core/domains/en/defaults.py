"""The code that an ICD table means by a bare name, such as M10.9 for "gout"."""

import re
from collections.abc import Iterator
from pathlib import Path

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.words import EVERY, Replacements, Words
from rrnorm_core.termbase.hierarchy import Hierarchy
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.patterns import any_pattern, cells_by_kind

_FOLDER = "defaults"
_ICD = re.compile(r"[A-Z]\d[\dA-Z](?:\.?[\dA-Z]{1,4})?[+*†]?")
_ENCOUNTER = re.compile(r"(?i)(?:initial|subsequent) encounter|, sequela$")
_BRACKET = re.compile(r" ?\([^()]*\)| ?\[[^\[\]]*\]")
# A last "without" and what it governs, but no words after that: ", right ear" or "in remission".
_WITHOUT = re.compile(
    r",? (?:not intractable|without (?:(?!\b(?:with|without|in|due)\b)[^,])+(?:,.*, and \w+)?)$"
)
_MOST_STEPS = 3


def is_icd(termbase: Termbase) -> bool:
    """Whether most codes are shaped like ICD-10's, with or without the dot."""
    shaped = sum(any(map(_ICD.fullmatch, codes)) for codes in termbase.codes)
    return shaped > len(termbase) / 2


class DefaultNames:
    """Finds reportable names that add to a text only words such as "unspecified".

    Where a text is silent ICD also assumes "without", so such a name is the next choice.
    """

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._words = termbase, Words(knowledge)
        fillers = cells_by_kind(knowledge, "name_fillers").get("filler", ())
        self._filler = any_pattern(fillers, r"(?i),? ?\b{}\b")
        key = self._words.key
        self._reworded = Replacements([*map(key, row)] for row in knowledge.rows("icd_words"))
        self._usual = {
            key(other, EVERY): name
            for name, *others in knowledge.rows("icd_names")
            for other in others
        }
        self._index: LevelDictionary | None = None

    def save(self, folder: Path) -> None:
        """Write the index into a reader's folder."""
        folder.mkdir(exist_ok=True)
        self._indexed().save(folder / _FOLDER)

    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""
        self._index = LevelDictionary.load(folder / _FOLDER)

    def find(self, text: str, before: str = "") -> int | None:
        """The one term for a text. `before` opens the name, as "family history of" does."""
        index = self._indexed()
        for wording in self._wordings(text):
            for spelling in (wording, self._in_icd_words(wording)):
                terms = index.rows[index.equal(self._words.key(f"{before} {spelling}", EVERY))]
                if len(terms):
                    return int(terms[0]) if len(terms) == 1 else None
        return None

    def _wordings(self, text: str) -> Iterator[str]:
        """The text and its usual names: "diabetes", "diabetes mellitus" and so on."""
        for _ in range(_MOST_STEPS):
            yield text
            if not (text := self._usual.get(self._words.key(text, EVERY), "")):
                return

    def _in_icd_words(self, text: str) -> str:
        parts = self._words.parts(text)
        return " ".join(" ".join([pivot, *self._reworded(words)]) for pivot, words in parts)

    def _indexed(self) -> LevelDictionary:
        if self._index is None:
            hierarchy, best = Hierarchy(self._termbase), dict[str, tuple[int, list[int]]]()
            for term, name in enumerate(self._termbase.names):
                if _ENCOUNTER.search(name) or hierarchy.choices(term)[0].fault == "heading":
                    continue
                for dropped, spelling in self._spellings(name):
                    key = self._words.key(spelling, EVERY)
                    if key not in best or dropped < best[key][0]:
                        best[key] = dropped, []
                    if dropped == best[key][0]:
                        best[key][1].append(term)
            entries = [(key, term) for key, (_, terms) in best.items() for term in terms]
            self._index = LevelDictionary.of(entries)
        return self._index

    def _spellings(self, name: str) -> Iterator[tuple[int, str]]:
        """Ever barer spellings of a name, each with how much it has lost."""
        yield 0, name
        brackets = _BRACKET.findall(name)
        for kept in {"", *brackets}:
            bare = self._filler.sub("", _keeping(kept, name))
            for dropped in range(1, _MOST_STEPS + 2):
                if bare != name:
                    yield dropped, bare
                bare, cuts = _WITHOUT.subn("", bare)
                if not cuts:
                    break


def _keeping(bracket: str, name: str) -> str:
    return _BRACKET.sub(lambda found: found[0] if found[0] == bracket else "", name)

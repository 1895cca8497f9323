"""A code table as synthesis sees it: which term a spelling means, and how common each term is."""

from itertools import accumulate
from random import Random

from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import is_icd_10, is_morphology
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import name_forms
from rrnorm_core.text.tables import alias_groups, folded_rows

_FAMILIAR, _COMMON, _PLAIN, _UNLIKELY, _HEADING = 25, 6, 4, 0.1, 0.3
_SHORT = 5


class WordLists:
    """The word lists of `synthesis.tsv`, drawn from with one seeded generator."""

    def __init__(self, knowledge: Knowledge, seed: int) -> None:
        self.random = Random(seed)
        self._words: dict[str, list[str]] = {}
        for purpose, *words in folded_rows(knowledge, "synthesis"):
            self._words.setdefault(purpose, []).extend(words)

    def words(self, purpose: str) -> list[str]:
        """All the words for a purpose."""
        return self._words.get(purpose, [])

    def pick(self, purpose: str, probability: float = 1) -> str:
        """One word for a purpose, with the given probability; else nothing."""
        words = self.words(purpose)
        return self.random.choice(words) if words and self.happens(probability) else ""

    def happens(self, probability: float) -> bool:
        """True with the given probability."""
        return self.random.random() < probability


class Catalogue:
    """The terms' spellings and weights."""

    def __init__(
        self, termbase: Termbase, knowledge: Knowledge, vocabulary: Vocabulary, lists: WordLists
    ) -> None:
        self.forms = [name_forms(name, knowledge) for name in termbase.names]
        self.terms: dict[str, int] = {}
        """The term that each spelling means. A term's own name outranks another's short form."""
        for term, forms in enumerate(self.forms):
            self.terms.setdefault(forms[0], term)
        for term, forms in enumerate(self.forms):
            for form in forms[1:]:
                self.terms.setdefault(form, term)

        self.aliases: dict[int, list[str]] = {}
        for alias, term in termbase.aliases.items():
            self.aliases.setdefault(term, []).append(fold(alias))
        for group in (group for group in alias_groups(knowledge) if len(group.names) > 1):
            if known := [self.terms[name] for name in group.names if name in self.terms]:
                others = [name for name in group.names if name not in self.terms]
                self.aliases.setdefault(known[0], []).extend(others)
                self.terms.update(dict.fromkeys(others, known[0]))

        self._vocabulary, self._lists = vocabulary, lists
        self._common = {self.terms.get(name) for name in lists.words("common")}
        weights = (self._weight(term, codes) for term, codes in enumerate(termbase.codes))
        self._cumulative = list(accumulate(weights))

    def draw(self) -> int:
        """A term, about as often as doctors might mean it."""
        return self._lists.random.choices(range(len(self.forms)), cum_weights=self._cumulative)[0]

    def _weight(self, term: int, codes: list[str]) -> float:
        name, code = self.forms[term][0], max(codes, key=len, default="")
        weight = min(1, _SHORT / max(len(name), 1)) ** 2
        if term in self._common:
            weight *= _COMMON * _FAMILIAR
        elif term in self.aliases:
            weight *= _FAMILIAR
        elif sum(len(token.word) for token in self._vocabulary.tokens(name)) == len(name):
            weight *= _PLAIN
        if any(word in name for word in self._lists.words("unlikely")):
            weight *= _UNLIKELY
        if code.lower().startswith(tuple(self._lists.words("unlikely_codes"))):
            weight *= _UNLIKELY
        if is_morphology(code) or (is_icd_10(code) and len(code) <= len("A00.0")):
            weight *= _HEADING
        return weight

"""Builds term-like phrases from clauses: site and disease, tumour, metastasis, operation."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from rrnorm_core.lexicon.clauses import Clause, Place, clauses, spell
from rrnorm_core.lexicon.rewrite import Rewrite
from rrnorm_core.lexicon.vocabulary import Tumour, Vocabulary

Choose = Callable[[Iterable[str]], str | None]
"""Picks the spelling to offer from those that a rule proposes, best first."""

_LONGEST_HISTOLOGY = 14


class Phrases:
    """The rules that join a site to what is wrong with it."""

    def __init__(self, vocabulary: Vocabulary, choose: Choose) -> None:
        self._vocabulary = vocabulary
        self._choose = choose
        self._phrase = lru_cache(maxsize=1 << 16)(self._find_phrase)

    def rewrite(self, text: str) -> Iterator[Rewrite]:
        """A phrase for each place of each clause, and the tumours' morphologies."""
        found = clauses(text, self._vocabulary)
        earlier: list[Place] = []
        for clause in found:
            yield from self._sited(clause, earlier)
            earlier = clause.places or earlier
        yield from self._morphologies(text, [c for c in found if self._is_tumour(c)])

    def _is_tumour(self, clause: Clause) -> bool:
        return clause.head.word in self._vocabulary.tumours

    def _behaviour(self, clause: Clause) -> Tumour | None:
        """What a modifier such as 转移性 or 交界性 makes of the clause's tumour."""
        behaviours = self._vocabulary.behaviours
        return next((behaviours[m] for m in clause.modifiers if m in behaviours), None)

    def _sited(self, clause: Clause, earlier: list[Place]) -> Iterator[Rewrite]:
        head, places = clause.head.word, clause.places
        kind = self._vocabulary.kinds[head]
        rule = "broader" if clause.unknown or not places else "site"
        if kind == "tumour":
            tumour = self._vocabulary.tumours[head]
            head = (self._behaviour(clause) or tumour).disease
            rule = "metastasis" if "{}" in tumour.morphology else "tumour"
            if tumour.site and not places:
                places = [Place(tumour.site, clause.head.start, clause.side)]
            if rule == "metastasis":
                earlier = []
        elif kind == "operation":
            rule = "operation"
        if not head:
            return
        for place in places or earlier:
            key = place._replace(start=0)
            if found := self._phrase(key, head, tuple(clause.modifiers)):
                phrase, exact = found
                start = min(place.start, clause.start) if place is (places or earlier)[0] else None
                yield Rewrite(
                    phrase,
                    place.start if start is None else start,
                    max(clause.head.end, place.start + 1),
                    "broader" if rule == "site" and not exact else rule,
                )

    def _find_phrase(
        self, place: Place, head: str, modifiers: tuple[str, ...]
    ) -> tuple[str, bool] | None:
        """The finest phrase on offer, and whether it keeps the site and the head as they are."""
        vocabulary = self._vocabulary
        operation = vocabulary.kinds.get(head) == "operation"
        heads = (vocabulary.operations if operation else vocabulary.diseases).levels(head)
        modifiers = tuple(vocabulary.modifiers.standard.get(m, m) for m in modifiers)
        places = list(spell(place, vocabulary))
        for head_level, spellings in enumerate(heads):
            words = spellings if head_level else dict.fromkeys((head, *spellings))
            shapes = _shapes(words, modifiers)
            for site_level, sites in enumerate(places):
                phrase = self._choose(a + site + b for a, b in shapes for site in sites)
                if phrase:
                    return phrase, head_level == site_level == 0
        return None

    def _morphologies(self, text: str, tumours: list[Clause]) -> Iterator[Rewrite]:
        """Each tumour's morphology. A named histology stands for a bare 癌 in the same text."""
        named = [self._histology(text, clause) for clause in tumours]
        primary = ""
        for clause, name in zip(tumours, named, strict=True):
            if "{}" in name:
                spellings = [name.replace("{}", n) for n in (primary, primary[-1:]) if n]
                spellings.append(self._vocabulary.tumours[clause.head.word].site)
            elif len(name) == 1 and any(len(n) > 1 and n.endswith(name) for n in named[:8]):
                continue
            else:
                behaviour = self._behaviour(clause)
                spellings = (
                    [behaviour.morphology.replace("{}", name), name] if behaviour else [name]
                )
                primary = name
            if name and (phrase := self._choose(filter(None, spellings))):
                rule = "metastasis" if "{}" in name else "morphology"
                yield Rewrite(phrase, clause.head.start, clause.head.end, rule)

    def _histology(self, text: str, clause: Clause) -> str:
        return self._vocabulary.tumours[clause.head.word].morphology


def _shapes(heads: Iterable[str], modifiers: tuple[str, ...]) -> list[tuple[str, str]]:
    """What may stand before and after the site in a term, the fullest wording first."""
    bare = [head.rpartition("{}")[::2] for head in heads]
    qualified = [
        shape
        for modifier in modifiers
        for before, after in bare
        for shape in ((modifier + before, after), (before, modifier + after))
    ]
    return [*qualified, *bare]

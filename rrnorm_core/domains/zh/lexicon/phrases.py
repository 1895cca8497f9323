"""Builds term-like phrases from clauses: site and disease, tumour, metastasis, operation."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from rrnorm_core.decompose.query import Query
from rrnorm_core.domains.zh.lexicon.clauses import HeadClause, Place, clauses, spell
from rrnorm_core.domains.zh.lexicon.vocabulary import Names, Tumour, Vocabulary
from rrnorm_core.text.words import Token

_LONGEST_HISTOLOGY = 14


class SiteRules:
    """The rules that join a site to what is wrong with it."""

    def __init__(self, vocabulary: Vocabulary, names: Names) -> None:
        self._vocabulary = vocabulary
        self._names = names
        self._phrase = lru_cache(maxsize=1 << 13)(self._find_phrase)

    def rewrite(self, text: str, names: Sequence[Token]) -> Iterator[Query]:
        """A phrase for each place of each clause, and the tumours' morphologies.

        A head that is only part of one of `names` says nothing more: 肌瘤 in 子宫肌瘤.
        """
        covering = {at: name for name in names for at in range(name.start, name.end)}
        earlier: list[Place] = []
        tumours = []
        for clause in clauses(text, self._vocabulary):
            head = clause.head
            name = covering.get(head.start, head)
            # In 右乳恶性肿瘤放疗, the name 恶性肿瘤放疗 leaves the site unsaid.
            sited = clause.places and name.start == head.start
            if name == head or name.end < head.end or sited:
                yield from self._sited(clause, earlier)
                if head.word in self._vocabulary.tumours:
                    tumours.append(clause)
            earlier = clause.places or earlier
        yield from self._morphologies(text, tumours)

    def _behaviour(self, clause: HeadClause) -> Tumour | None:
        """What a modifier such as 转移性 or 交界性 makes of the clause's tumour."""
        behaviours = self._vocabulary.behaviours
        return next((behaviours[m] for m in clause.modifiers if m in behaviours), None)

    def _sited(self, clause: HeadClause, earlier: list[Place]) -> Iterator[Query]:
        head, places = clause.head.word, clause.places
        rule = self._vocabulary.kinds[head]
        if tumour := self._vocabulary.tumours.get(head):
            head = (self._behaviour(clause) or tumour).disease
            if tumour.site and not places:
                places = [Place(tumour.site, clause.head.start, clause.side)]
            if tumour.metastasis:
                rule, earlier = "metastasis", []
        for number, place in enumerate(places or earlier if head else ()):
            if found := self._phrase(place._replace(start=0), head, tuple(clause.modifiers)):
                phrase, exact = found
                plain = "site" if exact and places and not clause.unknown else "broader"
                start = min(place.start, clause.head.start if number else clause.start)
                end = max(clause.head.end, clause.placed)
                yield Query(phrase, start, end, plain if rule == "disease" else rule)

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
                phrase = self._names.choose([f"{a}{s}{b}" for a, b in shapes for s in sites])
                if phrase:
                    return phrase, head_level == site_level == 0
        return None

    def _morphologies(self, text: str, tumours: list[HeadClause]) -> Iterator[Query]:
        """Each tumour's morphology. A named histology stands for a bare 癌 in the same text."""
        named = [self._histology(text, clause) for clause in tumours]
        refined = {name[-1] for name in named if len(name) > 1}
        primary = ""
        for clause, name in zip(tumours, named, strict=True):
            tumour, rule = self._vocabulary.tumours[clause.head.word], "morphology"
            if tumour.metastasis:
                origins = filter(None, (primary, primary[-1:], tumour.metastasis))
                spellings, rule = [name.replace("{}", o) for o in origins], "metastasis"
            elif name and name not in refined:
                behaviour = self._behaviour(clause) or Tumour(morphology=name)
                spellings, primary = [behaviour.morphology.replace("{}", name), name], name
            else:
                continue
            if phrase := self._names.choose(spellings):
                yield Query(phrase, clause.head.start, clause.head.end, rule)

    def _histology(self, text: str, clause: HeadClause) -> str:
        """The table's longest name that ends in the tumour word, else the word's morphology."""
        head, tumour = clause.head, self._vocabulary.tumours[clause.head.word]
        if tumour.metastasis:
            return tumour.morphology
        first = max(clause.placed * (clause.placed <= head.start), head.end - _LONGEST_HISTOLOGY)
        longer = (text[start : head.end] for start in range(first, head.start))
        return next(filter(self._names.has, longer), tumour.morphology)


def _shapes(heads: Iterable[str], modifiers: tuple[str, ...]) -> list[tuple[str, str]]:
    """What may stand before and after the site in a term, the fullest wording first."""
    bare = [head.rpartition("{}")[::2] for head in heads]
    paired = ["".join(modifiers[-2:])] if len(modifiers) > 1 else []
    qualified = [
        shape
        for modifier in (*paired, *reversed(modifiers))
        for before, after in bare
        for shape in ((modifier + before, after), (before, modifier + after))
    ]
    return [*qualified, *bare]

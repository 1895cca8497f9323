"""Tumours, and states after an operation, that are plain enough to code with no review."""

from rrnorm_core.domains.zh.lexicon.clauses import HeadClause, Place, clauses, spell
from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.tables import folded_rows
from rrnorm_core.text.words import WordFinder

_LONGEST_TEXT = 30


class SureTumours:
    """Reads one organ with one tumour word, such as 右肺上叶低分化腺癌iv期."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._tumours = WordFinder(vocabulary.tumours)
        self._organs: dict[str, list[str]] = {}
        for row in folded_rows(knowledge, "tumour_organs"):
            for tumour in row[0].split("/"):
                self._organs.setdefault(tumour, []).extend(row[1:])
        self._asides = {word for row in folded_rows(knowledge, "tumour_asides") for word in row}

    def read(self, text: str) -> list[tuple[str, ...]]:
        """The spellings of the site's tumour, then of its morphology; none if in any doubt."""
        may_be = len(text) <= _LONGEST_TEXT and self._tumours.may_occur(text)
        if not may_be or not (clause := self._only_clause(text)):
            return []
        vocabulary, (place,) = self._vocabulary, clause.places
        word = clause.head.word
        tumour = vocabulary.tumours[word]
        organs = self._organs.get(word if tumour.metastasis else tumour.morphology, ())
        chain = [level[0] for level in vocabulary.sites.levels(place.site)]
        organ = next((site for site in chain if site in organs), None)
        if not organ or not tumour.disease:
            return []
        # A site may widen as far as the organ, never past it.
        sites = [
            spelling
            for site, spellings in zip(chain, spell(place, vocabulary), strict=True)
            if vocabulary.sites.within(site, organ)
            for spelling in spellings
        ]
        heads = vocabulary.diseases.levels(tumour.disease)[0]
        morphology = tumour.morphology.replace("{}", tumour.metastasis)
        # A table may have the doctor's own longer word, as well as the standard one.
        own = (word,) if len(word) > len(morphology) else ()
        return [tuple(site + head for site in sites for head in heads), (*own, morphology)]

    def _only_clause(self, text: str) -> HeadClause | None:
        """The text's one tumour at one place, if every other character is accounted for."""
        vocabulary = self._vocabulary
        tokens = vocabulary.tokens(text)
        if sum([len(token.word) for token in tokens]) != len(text):
            return None
        kinds = [vocabulary.kinds[token.word] for token in tokens]
        if kinds.count("tumour") != 1:
            return None
        head = kinds.index("tumour")
        for index, token in enumerate(tokens):
            # A tissue is the site only where it comes first: 骨转移, but not 乳腺皮肤癌.
            site = kinds[index] == "site" or (not index and token.word in vocabulary.sites.standard)
            placing = index < head and (site or kinds[index] == "side")
            if not (index == head or placing or token.word in self._asides):
                return None
        clause = clauses(text, vocabulary)[0]
        if not clause.places and (own := vocabulary.tumours[tokens[head].word].site):
            clause.places.append(Place(own, clause.start, clause.side))
        return clause if len(clause.places) == 1 and kinds.count("side") < 2 else None


class SureStates:
    """Reads one site with one past operation that leaves no implant, such as 左侧输卵管结扎术后."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._plain = set(knowledge.words("plain_operations"))

    def read(self, text: str) -> list[str]:
        """The spellings of the state, the finest first; none if in any doubt."""
        if not (self._plain and text.endswith("术后")) or len(text) > _LONGEST_TEXT:
            return []
        vocabulary = self._vocabulary
        *places, head = tokens = vocabulary.tokens(text)
        kinds = [vocabulary.kinds[token.word] for token in places]
        whole = sum(len(token.word) for token in tokens) == len(text)
        if not whole or kinds not in (["site"], ["side", "site"]):
            return []
        if vocabulary.operations.standard.get(head.word) not in self._plain:
            return []
        sites = vocabulary.sites.levels(places[-1].word)[:2]
        heads = vocabulary.operations.levels(head.word)
        return [site + level[0] for level in heads for spellings in sites for site in spellings]

"""Tumour diagnoses that are plain enough to code with no review."""

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.lexicon.clauses import Clause, clauses, spell
from rrnorm_core.lexicon.vocabulary import Vocabulary, folded_rows

_LONGEST_TEXT = 30


class SureTumours:
    """Reads one organ with one tumour word, such as 右肺上叶低分化腺癌iv期."""

    def __init__(self, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._organs: dict[str, list[str]] = {}
        for row in folded_rows(knowledge, "tumour_organs"):
            for tumour in row[0].split("/"):
                self._organs.setdefault(tumour, []).extend(row[1:])
        self._asides = {word for row in folded_rows(knowledge, "tumour_asides") for word in row}

    def read(self, text: str) -> list[tuple[str, ...]]:
        """The spellings of the site's tumour, then of its morphology; none if in any doubt."""
        if len(text) > _LONGEST_TEXT or not (clause := self._only_clause(text)):
            return []
        vocabulary, (place,) = self._vocabulary, clause.places
        word = clause.head.word
        tumour = vocabulary.tumours[word]
        # A site may widen as far as the organ, never past it.
        chain = [level[0] for level in vocabulary.sites.levels(place.site)]
        organs = self._organs.get(tumour.morphology, ())
        depth = next((depth for depth, site in enumerate(chain, 1) if site in organs), 0)
        if not depth or place.tissue:
            return []
        sites = [site for level in list(spell(place, vocabulary))[:depth] for site in level]
        morphologies = (word, tumour.morphology) if len(word) > 2 else (tumour.morphology,)
        heads = vocabulary.diseases.levels(tumour.disease)[0]
        return [tuple(site + head for site in sites for head in heads), morphologies]

    def _only_clause(self, text: str) -> Clause | None:
        """The text's one tumour at one place, if every other character is accounted for."""
        vocabulary = self._vocabulary
        tokens = vocabulary.tokens(text)
        kinds = [vocabulary.kinds[token.word] for token in tokens]
        if kinds.count("tumour") != 1 or sum(len(t.word) for t in tokens) != len(text):
            return None
        head = kinds.index("tumour")
        placing = ("side", "site", "position")
        for index, (token, kind) in enumerate(zip(tokens, kinds, strict=True)):
            if not (
                index == head or token.word in self._asides or (index < head and kind in placing)
            ):
                return None
        clause = clauses(text, vocabulary)[0]
        return clause if len(clause.places) == 1 and kinds.count("side") < 2 else None

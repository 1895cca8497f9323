"""The English domain."""

from collections.abc import Sequence
from pathlib import Path

from rrnorm_core.domains import icd
from rrnorm_core.domains.en.accountant import EnglishAccountant
from rrnorm_core.domains.en.lexicon import PhraseLexicon
from rrnorm_core.domains.en.reader import PhraseReader
from rrnorm_core.domains.en.synthesis import synthesise_phrases
from rrnorm_core.domains.protocol import Domain, Nearest
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.words import EVERY, Words
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.ngrams import Grams


class English(Domain):
    """Single phrases such as "Wilson disease", read by words, with the document around them."""

    name, unit = "en", "word"
    one_phrase = reads_context = True
    grade = None
    # Words recur far less than characters do, so the rankers would sooner learn them by heart.
    ngram_weight, dropout, leaves = 0.2, 0.85, 10
    ngrams = staticmethod(Grams.of_words)
    code_features = staticmethod(icd.code_features)
    synthesise = staticmethod(synthesise_phrases)

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._words = knowledge, Words(knowledge)

    @staticmethod
    def suits(termbase: Termbase) -> bool:
        return True

    def build_reader(self, termbase: Termbase, folder: Path | None = None) -> PhraseReader:
        reader = PhraseReader(termbase, self._knowledge)
        if folder:
            reader.save(folder)
        return reader

    def load_reader(self, termbase: Termbase, folder: Path) -> PhraseReader:
        reader = PhraseReader(termbase, self._knowledge)
        reader.load(folder)
        return reader

    def accountant(self, termbase: Termbase) -> EnglishAccountant:
        return EnglishAccountant(termbase, self._knowledge)

    def forms(self, termbase: Termbase) -> list[list[str]]:
        forms: list[dict[str, str]] = [{} for _ in termbase.names]
        for name, term in termbase.synonyms():
            # One form for all the orders of its words that mean the same.
            forms[term].setdefault(self._words.key(name, EVERY), self.form(name) or "\0")
        return [list(own.values()) for own in forms]

    def form(self, text: str) -> str:
        return self._words.key(text)

    def lexicon(self, forms: Sequence[str], nearest: Nearest) -> PhraseLexicon:
        return PhraseLexicon(self._knowledge, nearest)

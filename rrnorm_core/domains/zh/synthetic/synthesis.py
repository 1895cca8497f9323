"""Labelled texts made from the code table, to train the ranker when there are no labels."""

from collections.abc import Callable

from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.domains.zh.synthetic.catalogue import Catalogue, WordLists
from rrnorm_core.domains.zh.synthetic.paraphrase import Paraphraser
from rrnorm_core.domains.zh.synthetic.templates import Templates
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Example, Termbase

_DIAGNOSES_IN_A_TEXT = {1: 58, 2: 30, 3: 8, 4: 3, 6: 1}


def synthesise(termbase: Termbase, knowledge: Knowledge, count: int, seed: int) -> list[Example]:
    """Texts as doctors might write them, each with its right terms. One seed gives one list."""
    if not count or not len(termbase):
        return []
    writer = _Writer(termbase, knowledge, seed)
    return [writer.example() for _ in range(count)]


class _Writer:
    def __init__(self, termbase: Termbase, knowledge: Knowledge, seed: int) -> None:
        self._lists = lists = WordLists(knowledge, seed)
        self._vocabulary = vocabulary = knowledge.shared(Vocabulary)
        self._catalogue = catalogue = Catalogue(termbase, knowledge, vocabulary, lists)
        self._lexicon = Lexicon(knowledge, catalogue.terms)
        self._paraphraser = Paraphraser(catalogue, knowledge, vocabulary, lists)
        templates = Templates(catalogue, self._lexicon, self._paraphraser, lists)
        self._kinds: dict[Callable[[], Example], float] = {self._term: 66}
        for kind, purpose, weight in (
            (templates.tumour, "malignancy", 14),
            (templates.growth, "growth", 4),
            (templates.lesion, "lesion", 12),
            (templates.circumstance, "circumstance", 4),
            (templates.absent, "lesion_site", 8),
        ):
            if lists.words(purpose):
                self._kinds[kind] = weight

    def example(self) -> Example:
        lists = self._lists
        sizes = _DIAGNOSES_IN_A_TEXT
        size = lists.random.choices([*sizes], [*sizes.values()])[0]
        # Without joining words, a domain's texts are taken to hold one term each.
        write = self._common if size > 1 and lists.happens(0.15 * min(size, 4)) else self._piece
        pieces = [write() for _ in range(size if lists.words("joiner") else 1)]
        joiner = lists.pick("joiner", 0.55)
        text = pieces[0].text + "".join(
            (joiner if lists.happens(0.7) else lists.pick("joiner", 0.55)) + piece.text
            for piece in pieces[1:]
        )
        text = lists.pick("opening", 0.08) + text + lists.pick("aside", 0.15)
        if lists.happens(0.08):
            text += self._abbreviation()
        return Example(text, tuple(dict.fromkeys(t for piece in pieces for t in piece.terms)))

    def _piece(self) -> Example:
        (kind,) = self._lists.random.choices([*self._kinds], [*self._kinds.values()])
        piece = kind()
        return piece if piece.terms or (piece.text and self._lists.happens(0.5)) else self._term()

    def _common(self) -> Example:
        """One of a list of everyday diagnoses, as it is usually typed."""
        term = self._catalogue.terms.get(text := self._lists.pick("common"))
        if term is None:
            return self._term()
        if self._lists.happens(0.4):
            text = self._lists.random.choice(self._catalogue.aliases.get(term) or [text])
        return Example(text, (term,))

    def _abbreviation(self) -> str:
        """Letters that mean nothing here, however like a known abbreviation."""
        size = self._lists.random.randint(2, 5)
        text = "".join(self._lists.pick("letters") for _ in range(size))
        return "" if text in self._catalogue.terms else text

    def _term(self) -> Example:
        """A reworded term. If the rewording is itself a name, that term is the right one."""
        catalogue, pick = self._catalogue, self._lists.pick
        term = catalogue.draw()
        text = self._paraphraser.write(term)
        term = catalogue.terms.get(text, term)
        text = pick("before", 0.15) + text
        term = catalogue.terms.get(text, term)
        tokens = self._vocabulary.tokens(text)
        if tokens and self._vocabulary.kinds[tokens[0].word] == "site":
            text = pick("side", 0.35) + text
        terms = [catalogue.terms.get(text, term)]
        # A coder adds the morphology to a tumour's site, and the site to its morphology.
        tumours = [r for r in self._lexicon.rewrite(text) if r.source in ("tumour", "morphology")]
        if len(tumours) == 2:
            terms = [catalogue.terms[rewrite.text] for rewrite in tumours]
        return Example(text + pick("after", 0.2), tuple(terms))

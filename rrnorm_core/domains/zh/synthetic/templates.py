"""Synthetic diagnoses that earn several labels by convention: tumours, injuries, operations."""

from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.domains.zh.synthetic.catalogue import Catalogue, WordLists
from rrnorm_core.domains.zh.synthetic.paraphrase import Paraphraser
from rrnorm_core.termbase.termbase import Example

_CONVENTIONS = ("alias", "pattern", "tumour", "morphology", "metastasis", "operation")


class Templates:
    """Writes a text such as 左肺腺癌术后伴骨转移, labelled by most of the lexicon's rewrites."""

    def __init__(
        self, catalogue: Catalogue, lexicon: Lexicon, paraphraser: Paraphraser, lists: WordLists
    ) -> None:
        self._catalogue, self._lexicon = catalogue, lexicon
        self._paraphraser, self._lists = paraphraser, lists
        vocabulary = lexicon.vocabulary
        self._sites = list(vocabulary.sites.standard)
        self._tumours = [word for word, t in vocabulary.tumours.items() if not t.metastasis]

    def tumour(self) -> Example:
        """A malignancy, with its stage, treatment and spread."""
        pick, happens = self._lists.pick, self._lists.happens
        text = self._site("tumour_site") + pick("tumour_grade", 0.3) + self._tumour("malignancy")
        text += pick("tumour_stage", 0.25) + pick("operation", 0.2) + pick("tumour_care", 0.3)
        if happens(0.2):
            sites = [self._site("spread_site") for _ in range(1 + happens(0.3))]
            spread = pick("site_joiner", 0.6).join(sites) + pick("spread")
            text = text + pick("joiner", 0.5) + spread if happens(0.8) else spread
        return self._labelled(text, _CONVENTIONS)

    def growth(self) -> Example:
        """A benign tumour."""
        pick = self._lists.pick
        text = self._site("growth_site") + pick("inside", 0.25) + self._tumour("growth")
        return self._labelled(text + pick("operation", 0.08), _CONVENTIONS)

    def lesion(self) -> Example:
        """An injury or other lesion at one or two sites, for which the table may have no term."""
        pick, happens = self._lists.pick, self._lists.happens
        kind = self._lists.random.choice(("injury", "injury", "fracture", "lesion", "lesion"))
        sites = [self._site(f"{kind}_site") for _ in range(1 + happens(0.15))]
        text = pick("site_joiner", 0.6).join(sites) + pick("inside", 0.2) + pick(kind)
        return self._labelled(text + pick("operation", 0.08), (*_CONVENTIONS, "site", "broader"))

    def absent(self) -> Example:
        """A term moved to another site. The term itself is then wrong, however like the text."""
        vocabulary = self._lexicon.vocabulary
        name = self._catalogue.forms[self._catalogue.draw()][-1]
        sites = [t for t in vocabulary.tokens(name) if vocabulary.kinds[t.word] == "site"]
        site = self._lists.pick("lesion_site")
        if not sites or not site or vocabulary.sites.within(site, sites[0].word):
            return Example("", ())
        text = name[: sites[0].start] + site + name[sites[0].end :]
        if text in self._catalogue.terms:
            return Example(text, (self._catalogue.terms[text],))
        return self._labelled(text, (*_CONVENTIONS, "site", "broader"))

    def circumstance(self) -> Example:
        """A pregnancy, a grade or an operation."""
        pick = self._lists.pick
        if self._lists.happens(0.3):
            return self._labelled(self._site("tumour_site") + pick("operation"), _CONVENTIONS)
        text = pick("circumstance").replace("{}", str(self._lists.random.randint(5, 41)))
        return self._labelled(text, _CONVENTIONS)

    def _site(self, purpose: str) -> str:
        lists = self._lists
        site = lists.pick(purpose)
        if self._sites and lists.happens(0.06):
            site = lists.random.choice(self._sites)
        elif lists.happens(0.35):
            site = self._paraphraser.narrower("site", site)
        return lists.pick("side", 0.35) + site + lists.pick("position", 0.1)

    def _tumour(self, purpose: str) -> str:
        if self._tumours and self._lists.happens(0.2):
            return self._lists.random.choice(self._tumours)
        return self._lists.pick(purpose)

    def _labelled(self, text: str, rules: tuple[str, ...]) -> Example:
        kept = [
            rewrite.text
            for rewrite in self._lexicon.rewrite(text)
            if rewrite.source in rules
            and self._lists.happens(0.6 if rewrite.source == "broader" else 0.9)
        ]
        terms = self._catalogue.terms
        return Example(text, tuple(terms[name] for name in kept if name in terms))

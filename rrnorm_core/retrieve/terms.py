"""The termbase, indexed for recall and described for the ranker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.domains.protocol import Domain
from rrnorm_core.io.arrays import Stored, StoredAs
from rrnorm_core.retrieve.lexical import LexicalIndex, gram_weights
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.sparse import indicator, row_of, spread, tf_idf
from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.ngrams import COLUMNS, UNIGRAMS, Grams
from rrnorm_core.text.words import WordFinder

NEAREST, CONTAINED = 8, 12
"""Forms recalled for each query by cosine, and for each mention by how much of them it holds."""
_FORM_FEATURES = ("form_length", "is_alias", "name_to_form_length", "rarest_ngram")
_TERM_FEATURES = (
    "is_morphology",
    "has_code",
    "forms",
    "codes",
    "category_size",
    "subcategory_size",
)


@dataclass(frozen=True)
class TermIndex(Stored):
    """Every form of every term. A term's forms lie together, its own name first."""

    forms: list[str]
    term: np.ndarray
    """The term of each form."""
    first_form: np.ndarray
    """Where each term's forms begin, and where the last ones end."""
    grams: csr_matrix
    characters: csr_matrix
    """For each term, the characters of its shortest early form: its name without the fillers."""
    weight: np.ndarray
    ends: np.ndarray
    """Columns of each form's first character, last character, first pair and last pair."""
    form_features: Annotated[np.ndarray, StoredAs("form_traits")]
    term_features: Annotated[np.ndarray, StoredAs("term_traits")]
    category: np.ndarray
    subcategory: np.ndarray
    morphology: np.ndarray
    coded: np.ndarray
    nearest: LexicalIndex
    contained: LexicalIndex
    domain: Annotated[Domain, StoredAs(None)]

    @classmethod
    def build(cls, termbase: Termbase, domain: Domain) -> "TermIndex":
        """Index each term under the forms that the domain gives it."""
        term_forms = domain.forms(termbase)
        forms = [form for spellings in term_forms for form in spellings]
        sizes = np.array([len(spellings) for spellings in term_forms])
        term, place = spread(sizes)
        found = domain.ngrams(forms)
        grams = found.matrix()
        weight = gram_weights(grams, domain.ngram_weight)
        lengths = np.array([len(form) for form in forms])
        names = np.array([len(name) for name in termbase.names])
        frequency = np.bincount(grams.indices, minlength=COLUMNS)[grams.indices]
        rarest = np.minimum.reduceat(frequency, grams.indptr[:-1])
        codes = [max(codes, key=len, default="") for codes in termbase.codes]
        categories = _numbered([category(code) if code else "" for code in codes])
        subcategories = _numbered([subcategory(code) if code else "" for code in codes])
        morphology = np.array([is_morphology(code) for code in codes])
        coded = np.array([bool(code) for code in codes])
        form_features = [
            np.log1p(lengths),
            place > 0,
            np.log(names[term] / lengths),
            np.log(rarest),
        ]
        term_features = [
            morphology,
            coded,
            np.log1p(sizes),
            np.log1p([len(codes) for codes in termbase.codes]),
            np.log1p(np.bincount(categories)[categories] * coded),
            np.log1p(np.bincount(subcategories)[subcategories] * coded),
            *np.array([[*domain.code_features(code).values()] for code in codes]).T,
        ]
        return cls(
            forms=forms,
            term=term,
            first_form=np.concatenate([[0], np.cumsum(sizes)]),
            grams=grams,
            characters=domain.ngrams([min(f[:2], key=len) for f in term_forms], 1).matrix(),
            weight=weight,
            ends=_ends(found, lengths),
            form_features=np.stack(form_features, axis=1).astype(np.float32),
            term_features=np.stack(term_features, axis=1).astype(np.float32),
            category=categories,
            subcategory=subcategories,
            morphology=morphology,
            coded=coded,
            nearest=LexicalIndex.build(grams, weight),
            contained=LexicalIndex.build(grams, weight, exponent=0.85),
            domain=domain,
        )

    def __len__(self) -> int:
        return len(self.category)

    def recall(self, queries: Queries, threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Mentions and the forms that look like them."""
        nearest = self.nearest.search(queries.grams, NEAREST, threads)
        contained = self.contained.search(queries.pooled, CONTAINED, threads)
        mention = np.concatenate([queries.mention[row_of(nearest)], row_of(contained)])
        return mention, np.concatenate([nearest.indices, contained.indices])

    def similarity(self, phrases: Sequence[str]) -> np.ndarray:
        """The cosine of each phrase with its nearest form."""
        grams = self.domain.ngrams(phrases).matrix()
        best = self.nearest.search(grams, 1) @ np.ones(len(self.forms), np.float32)
        return best / np.sqrt(grams @ self.weight)

    def forms_of(self, terms: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """These terms' first forms, or all, end to end: each one's place in `terms`, and itself."""
        first = self.first_form[terms]
        owner, place = spread(np.clip(self.first_form[terms + 1] - first, 0, most))
        return owner, first[owner] + place

    def term_forms(self, term: int) -> Sequence[str]:
        """One term's forms."""
        return self.forms[self.first_form[term] : self.first_form[term + 1]]

    def features(self, form: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """The named features of some forms and of their terms, whatever the mention."""
        yield from zip(_FORM_FEATURES, self.form_features[form].T, strict=True)
        names = (*_TERM_FEATURES, *self.domain.code_features(""))
        yield from zip(names, self.term_features[self.term[form]].T, strict=True)

    def names_in(self, text: str) -> Iterator[tuple[str, int]]:
        """Each occurrence of a form in a text, with each term that has the form."""
        finder, terms = self._by_form
        return ((form, term) for _, _, form in finder.occurrences(text) for term in terms[form])

    @cached_property
    def names(self) -> list[str]:
        """Each term's own name, as a form."""
        return [self.forms[form] for form in self.first_form[:-1]]

    @cached_property
    def term_grams(self) -> csr_matrix:
        """Term by n-gram: how many of the term's forms have it."""
        forms = np.arange(len(self.term))
        return indicator(self.term, forms, (len(self), len(forms))) @ self.grams

    @cached_property
    def form_words(self) -> csr_matrix:
        """Form by word: the word's share of the form's weight."""
        words = self.grams[:, :UNIGRAMS]
        weight = self.weight[:UNIGRAMS]
        return tf_idf(words, weight, words @ weight)

    @cached_property
    def _by_form(self) -> tuple[WordFinder, dict[str, list[int]]]:
        terms: dict[str, list[int]] = {}
        for form, term in zip(self.forms, self.term.tolist(), strict=True):
            terms.setdefault(form, []).append(term)
        return WordFinder(terms), terms


def _numbered(groups: list[str]) -> np.ndarray:
    """A number for each distinct group; zero for none."""
    return np.unique(["", *groups], return_inverse=True)[1][1:].astype(np.int32)


def _ends(found: Grams, lengths: np.ndarray) -> np.ndarray:
    ends = np.zeros((len(lengths), 4), np.int32)
    at_end = found.position + found.length == lengths[found.text]
    for side, there in enumerate((found.position == 0, at_end)):
        # Pairs are listed after characters, so they overwrite the stand-in for a one-letter form.
        ends[found.text[there], 2 + side] = found.column[there]
        single = there & (found.column < UNIGRAMS)
        ends[found.text[single], side] = found.column[single]
    return ends

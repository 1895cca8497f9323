"""The termbase, indexed for recall and described for the ranker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.io.arrays import Stored
from rrnorm_core.retrieve.lexical import LexicalIndex, gram_weights
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.sparse import CHARACTERS, COLUMNS, Grams, revalued, row_of, spread
from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.words import WordFinder

NEAREST, CONTAINED = 12, 20
"""Forms recalled for each query by cosine, and for each mention by how much of them it holds."""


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
    form_traits: np.ndarray
    term_traits: np.ndarray
    category: np.ndarray
    subcategory: np.ndarray
    morphology: np.ndarray
    coded: np.ndarray
    nearest: LexicalIndex
    contained: LexicalIndex
    words: bool = False
    """Whether the forms are read by words, as `Grams.of` explains."""

    @classmethod
    def build(
        cls, termbase: Termbase, term_forms: Sequence[Sequence[str]], words: bool = False
    ) -> "TermIndex":
        """Index the folded spellings of each term."""
        forms = [form for spellings in term_forms for form in spellings]
        sizes = np.array([len(spellings) for spellings in term_forms])
        term, place = spread(sizes)
        found = Grams.of(forms, words=words)
        grams = found.matrix()
        weight = gram_weights(grams, words)
        lengths = np.array([len(form) for form in forms])
        names = np.array([len(name) for name in termbase.names])
        frequency = np.bincount(grams.indices, minlength=COLUMNS)[grams.indices]
        rarest = np.minimum.reduceat(frequency, grams.indptr[:-1])
        codes = [max(codes, key=len, default="") for codes in termbase.codes]
        categories = _numbered([category(code) if code else "" for code in codes])
        subcategories = _numbered([subcategory(code) if code else "" for code in codes])
        morphology = np.array([is_morphology(code) for code in codes])
        coded = np.array([bool(code) for code in codes])
        form_traits = [np.log1p(lengths), place > 0, np.log(names[term] / lengths), np.log(rarest)]
        term_traits = [
            morphology,
            coded,
            np.log1p(sizes),
            np.log1p([len(codes) for codes in termbase.codes]),
            np.log1p(np.bincount(categories)[categories] * coded),
            np.log1p(np.bincount(subcategories)[subcategories] * coded),
            *np.array([_code_traits(code) for code in codes]).T,
        ]
        return cls(
            forms=forms,
            term=term,
            first_form=np.concatenate([[0], np.cumsum(sizes)]),
            grams=grams,
            characters=Grams.of([min(f[:2], key=len) for f in term_forms], 1, words).matrix(),
            weight=weight,
            ends=_ends(found, lengths),
            form_traits=np.stack(form_traits, axis=1).astype(np.float32),
            term_traits=np.stack(term_traits, axis=1).astype(np.float32),
            category=categories,
            subcategory=subcategories,
            morphology=morphology,
            coded=coded,
            nearest=LexicalIndex.build(forms, weight, words=words),
            contained=LexicalIndex.build(forms, weight, power=0.85, words=words),
            words=words,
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
        grams = Grams.of(phrases, words=self.words).matrix()
        best = self.nearest.search(grams, 1) @ np.ones(len(self.forms), np.float32)
        return best / np.sqrt(grams @ self.weight)

    def forms_of(self, terms: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """These terms' first forms, or all, end to end: each one's place in `terms`, and itself."""
        first = self.first_form[terms]
        owner, place = spread(np.clip(self.first_form[terms + 1] - first, 0, most))
        return owner, first[owner] + place

    def names_in(self, text: str) -> Iterator[tuple[str, int]]:
        """Each occurrence of a form in a text, with each term that has the form."""
        finder, terms = self._by_form
        return ((form, term) for _, _, form in finder.occurrences(text) for term in terms[form])

    @cached_property
    def form_words(self) -> csr_matrix:
        """Form by word: the word's share of the form's weight."""
        words = self.grams[:, :CHARACTERS]
        weight = self.weight[:CHARACTERS]
        return revalued(words, weight[words.indices] / (words @ weight)[row_of(words)])

    @cached_property
    def _by_form(self) -> tuple[WordFinder, dict[str, list[int]]]:
        terms: dict[str, list[int]] = {}
        for form, term in zip(self.forms, self.term.tolist(), strict=True):
            terms.setdefault(form, []).append(term)
        return WordFinder(terms), terms


def _numbered(groups: list[str]) -> np.ndarray:
    """A number for each distinct group; zero for none."""
    return np.unique(["", *groups], return_inverse=True)[1][1:].astype(np.int32)


def _code_traits(code: str) -> tuple[float, ...]:
    """What a code's shape says: its chapter, its depth, and whether it is a group's default."""
    main = code.partition("+")[0]
    head, _, tail = main.replace("xx", ".x").partition(".")
    serial = "".join(filter(str.isdigit, tail[1:]))
    return (
        ord(head[0]) - 64 if head[:1].isalpha() else 0,
        len(tail),
        tail.startswith(("9", "x")),
        tail.startswith("8"),
        np.log1p(int(serial[:2] or 0)),
        "*" in code,
    )


def _ends(found: Grams, lengths: np.ndarray) -> np.ndarray:
    ends = np.zeros((len(lengths), 4), np.int32)
    at_end = found.position + found.length == lengths[found.text]
    for side, there in enumerate((found.position == 0, at_end)):
        # Pairs are listed after characters, so they overwrite the stand-in for a one-letter form.
        ends[found.text[there], 2 + side] = found.column[there]
        single = there & (found.column < CHARACTERS)
        ends[found.text[single], side] = found.column[single]
    return ends

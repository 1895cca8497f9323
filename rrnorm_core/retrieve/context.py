"""What the document around a phrase says of the terms, for vocabularies in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.retrieve.sparse import Grams, group_max, row_of, strongest, values_at
from rrnorm_core.retrieve.terms import TermIndex

_PROPOSED = 3
_SHORTEST_NAME = 4
"""Shorter forms, such as "as" and "all", are mostly not the abbreviations that they spell."""


@dataclass(frozen=True)
class Surroundings:
    """The contexts of a batch. A mention with none has only its own words."""

    named: csr_matrix
    """Mention by term: how often the context names it, in words that the mention lacks."""
    words: csr_matrix

    @classmethod
    def of(cls, mentions: Sequence[Mention], index: TermIndex) -> "Surroundings":
        """Read the contexts."""
        contexts = [mention.readings[0].segment.context for mention in mentions]
        names = {context: list(index.names_in(context)) for context in set(contexts)}
        places = [
            (owner, term)
            for owner, mention in enumerate(mentions)
            for name, term in names[contexts[owner]]
            if len(name) >= _SHORTEST_NAME and name not in mention.text
        ]
        rows, terms = np.array(places, np.int64).reshape(-1, 2).T
        ones = np.ones(len(rows), np.float32)
        texts = [f"{m.text} {context}" for m, context in zip(mentions, contexts, strict=True)]
        return cls(
            named=csr_matrix((ones, (rows, terms)), (len(mentions), len(index))),
            words=Grams.of(texts, 1, words=True).matrix(),
        )

    def recall(self) -> np.ndarray:
        """Mentions (first row) and the terms that their contexts name most (second row)."""
        most = strongest(self.named, _PROPOSED)
        return np.stack([row_of(most), most.indices])

    def measures(self, mention: np.ndarray, term: np.ndarray, index: TermIndex) -> list[np.ndarray]:
        """How often each term is named, and the largest share of a form's words that is there."""
        pair, form = index.forms_of(term)
        forms = index.form_words[form]
        row = row_of(forms)
        there = values_at(self.words, mention[pair[row]], forms.indices)
        shares = np.bincount(row, forms.data * there, len(pair))
        times = values_at(self.named, mention, term)
        return [np.log1p(times), times > 0, group_max(pair, shares, len(term))]

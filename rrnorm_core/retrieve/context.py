"""What the document around a phrase says of the terms, for a domain that reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_matrix

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.match.words import SHORTEST_NAME
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import group_max, row_of, strongest, values_at

_PROPOSED = 3


@dataclass(frozen=True)
class ContextTerms:
    """The terms that a batch's contexts name: "It causes Wilson's disease" offers one for ATP7B."""

    named: csr_matrix
    """Mention by term: how often the context names it, in words that the mention lacks."""
    words: csr_matrix

    @classmethod
    def of(cls, mentions: Sequence[Mention], index: TermIndex) -> "ContextTerms":
        """Read the contexts."""
        form = cache(index.domain.form)
        contexts = [form(mention.readings[0].segment.context) for mention in mentions]
        names = {context: list(index.names_in(context)) for context in set(contexts)}
        places = [
            (owner, term)
            for owner, mention in enumerate(mentions)
            for name, term in names[contexts[owner]]
            if len(name) >= SHORTEST_NAME and name not in mention.text
        ]
        rows, terms = np.array(places, np.int64).reshape(-1, 2).T
        ones = np.ones(len(rows), np.float32)
        texts = [f"{m.text} {context}" for m, context in zip(mentions, contexts, strict=True)]
        return cls(
            named=csr_matrix((ones, (rows, terms)), (len(mentions), len(index))),
            words=index.domain.ngrams(texts, 1).matrix(),
        )

    def recall(self) -> np.ndarray:
        """Mentions (first row) and the terms that their contexts name most (second row)."""
        most = strongest(self.named, _PROPOSED)
        return np.stack([row_of(most), most.indices])

    def features(
        self, mention: np.ndarray, term: np.ndarray, index: TermIndex
    ) -> Iterator[tuple[str, np.ndarray]]:
        """How often each term is named, and the largest share of a form's words that is there."""
        pair, form = index.forms_of(term)
        forms = index.form_words[form]
        row = row_of(forms)
        there = values_at(self.words, mention[pair[row]], forms.indices)
        shares = np.bincount(row, forms.data * there, len(pair))
        times = values_at(self.named, mention, term)
        yield "context_mentions", np.log1p(times)
        yield "context_names_term", times > 0
        yield "context_word_share", group_max(pair, shares, len(term))

"""Dense recall where a text is one phrase: a whole phrase against every synonym of every term."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.neural.recall import UNRANKED, DenseRecall, with_dense
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve import positions

_DEPTH, _ADDED = 24, 6
"""Forms recalled for a phrase, and the most terms of theirs that join its candidates."""


@dataclass(frozen=True)
class SynonymRecall(DenseRecall):
    """Its index has a vector for each form. Windows would only find the shortest synonyms."""

    def widen(
        self, mentions: Sequence[Mention], candidates: Candidates
    ) -> tuple[Candidates, np.ndarray]:
        """The ranker's candidates, ordered by mention, with those that it missed; and features."""
        tokens = self.encoder.backbone.tokenize([mention.text for mention in mentions])
        vectors = self.encoder.vectors(tokens, self.runtime)
        near = self.index.term[self.dense.search(vectors, _DEPTH)[1]]
        cuts = np.searchsorted(candidates.mention, np.arange(len(mentions) + 1))
        parts, features = [], []
        for number, mention in enumerate(mentions):
            ranked = candidates[cuts[number] : cuts[number + 1]]
            nearest = np.array([*dict.fromkeys(near[number].tolist())][:_ADDED])
            added = nearest[~np.isin(nearest, ranked.term)]
            first = np.zeros(len(added), np.int64)
            whole = positions.span(first, first + len(mention.text))
            parts.append(with_dense(ranked, number, nearest, added, whole))
            features.append(self._features(vectors[number], parts[-1]))
        return Candidates.join(parts), np.concatenate(features)

    def _features(self, vector: np.ndarray, own: Candidates) -> np.ndarray:
        """The ranker's view, and the cosines with a term's best, own and average form."""
        owner, forms = self.index.forms_of(own.term)
        _, starts, sizes = np.unique(owner, return_index=True, return_counts=True)
        cosines = self.dense.vectors(forms) @ vector
        best, ranker = np.maximum.reduceat(cosines, starts), np.maximum(own.logit, UNRANKED)
        mean = np.add.reduceat(cosines, starts) / sizes
        views = [ranker, ranker - ranker.max(), ranker == UNRANKED, np.log(sizes)]
        return np.column_stack([*views, best, best - best.max(), cosines[starts], mean])

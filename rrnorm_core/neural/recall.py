"""Dense recall, and what the encoder says of each candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import log_softmax

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.neural.listing import TermInfo
from rrnorm_core.neural.networks import Networks
from rrnorm_core.neural.tokens import Tokens, tokenize
from rrnorm_core.neural.windows import BAR, FINE, SCALE, pool, windows
from rrnorm_core.rank.candidates import Candidates, Retriever
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.text.spans import Positions

_BY_WINDOWS, _BY_SYNONYMS = (6, 4), (24, 6)
"""How many vectors each search returns, and the most terms that join a mention's candidates."""
UNRANKED = -6.0
"""The ranker's logit for a term that it did not propose, and the lowest that counts."""


@dataclass(frozen=True)
class DenseRecall:
    """Searches each window of a mention among the terms' names.

    Where a text is one phrase, windows would only find the shortest synonyms. The index then has a
    vector for each form, and the whole phrase is searched.
    """

    networks: Networks
    index: TermIndex
    info: TermInfo

    def widen(
        self, mentions: Sequence[Mention], candidates: Candidates
    ) -> tuple[Candidates, np.ndarray]:
        """The ranker's candidates, ordered by mention, with those that it missed; and features."""
        tokens = tokenize(self.networks.tokenizer, [mention.text for mention in mentions])
        cuts = np.searchsorted(candidates.mention, np.arange(len(mentions) + 1))
        ranked = [candidates[start:end] for start, end in pairwise(cuts)]
        search = self._by_synonyms if self.index.domain.one_phrase else self._by_windows
        parts, features = zip(*search(mentions, tokens, ranked), strict=True)
        return Candidates.join(parts), np.concatenate(features)

    def _by_windows(
        self, mentions: Sequence[Mention], tokens: list[Tokens], ranked: list[Candidates]
    ) -> Iterator[tuple[Candidates, np.ndarray]]:
        states, (depth, most) = self.networks.states(tokens), _BY_WINDOWS
        for n, near in enumerate(self.networks.dense.nearest(states, depth)):
            added = near[~np.isin(near, ranked[n].term)][:most]
            vectors = self.networks.dense.vectors(np.concatenate([ranked[n].term, added]))
            cosines = pool(states[n], FINE) @ vectors.T
            best = windows(len(tokens[n]), FINE)[cosines[:, len(ranked[n]) :].argmax(axis=0)]
            evidence = []
            for term, (first, last) in zip(added, best, strict=True):
                # What the name shares with its best window, else the whole window.
                inside = range(tokens[n].spans[first, 0], tokens[n].spans[last - 1, 1])
                shared = [at for at in inside if mentions[n].text[at] in self.index.names[term]]
                evidence.append(Positions.of((at, at + 1) for at in shared or inside))
            own = _joined(ranked[n], n, near, added, evidence)
            # The encoder favours terms that it was taught, so how far to trust it depends on that.
            ranker, uses = np.maximum(own.logit, UNRANKED), self.info.uses[own.term]
            flags = [ranker == UNRANKED, uses > 0, np.log1p(uses), self.index.morphology[own.term]]
            seen = _window_features(cosines)
            crossed = [flag * score for flag in flags for score in (ranker, seen[:, 0])]
            yield own, np.column_stack([ranker, np.maximum(ranker, 0), seen, *flags, *crossed])

    def _by_synonyms(
        self, mentions: Sequence[Mention], tokens: list[Tokens], ranked: list[Candidates]
    ) -> Iterator[tuple[Candidates, np.ndarray]]:
        """The features are the ranker's, and the cosines with a term's best, own and mean form."""
        vectors = np.concatenate([pool(states) for states in self.networks.states(tokens)])
        depth, most = _BY_SYNONYMS
        for n, terms in enumerate(self.index.term[self.networks.dense.search(vectors, depth)[1]]):
            near = np.array([*dict.fromkeys(terms.tolist())][:most])
            added = near[~np.isin(near, ranked[n].term)]
            whole = Positions.span(0, len(mentions[n].text))
            own = _joined(ranked[n], n, near, added, [whole] * len(added))
            owner, forms = self.index.forms_of(own.term)
            _, starts, sizes = np.unique(owner, return_index=True, return_counts=True)
            cosines = self.networks.dense.vectors(forms) @ vectors[n]
            best, ranker = np.maximum.reduceat(cosines, starts), np.maximum(own.logit, UNRANKED)
            mean = np.add.reduceat(cosines, starts) / sizes
            views = [ranker, ranker - ranker.max(), ranker == UNRANKED, np.log(sizes)]
            yield own, np.column_stack([*views, best, best - best.max(), cosines[starts], mean])


def _joined(
    ranked: Candidates, mention: int, near: np.ndarray, added: np.ndarray, evidence: list[Positions]
) -> Candidates:
    """One mention's candidates and the `added` ones, with those in `near` flagged as dense."""
    zeros, logit = np.zeros(len(added), np.int64), np.full(len(added), UNRANKED, np.float32)
    places = np.fromiter(map(int, evidence), np.uint64)
    new = Candidates(zeros + mention, added, logit, zeros, places, zeros.astype(np.uint8))
    both = Candidates.join([ranked, new])
    both.retrievers[np.isin(both.term, near)] |= Retriever.DENSE.value
    return both


def _window_features(cosines: np.ndarray) -> np.ndarray:
    """From the cosines of a mention's windows, the whole first, with its candidates."""
    logits = SCALE * (cosines - BAR)
    best = logits.max(axis=0)
    shares = log_softmax(np.pad(logits, ((0, 0), (0, 1))), axis=1)[:, :-1]
    columns = {
        "best_window": best,
        "best_window_above_bar": np.maximum(best, 0),
        "whole_behind_best_window": logits[0] - best,
        "behind_leader": best - best.max(),
        "best_log_share": shares.max(axis=0),
        "best_share": np.exp(shares.max(axis=0)),
        "mean_share": np.exp(shares).mean(axis=0),
        "share_of_whole": np.exp(shares[0]),
        "rank": np.log1p(np.argsort(np.argsort(-best, kind="stable"))),
    }
    return np.column_stack([*columns.values()])

"""Dense recall, and what the encoder says of each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.neural.listing import TermInfo
from rrnorm_core.neural.networks import Networks
from rrnorm_core.neural.tokens import Tokens, tokenize
from rrnorm_core.neural.windows import BAR, FINE, SCALE, pool, windows
from rrnorm_core.rank.candidates import Candidates, Retriever
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks, spread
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
        states = self.networks.states(tokens)
        if self.index.domain.one_phrase:
            return self._by_synonyms(mentions, states, candidates)
        return self._by_windows(mentions, tokens, states, candidates)

    def _by_windows(
        self,
        mentions: Sequence[Mention],
        tokens: list[Tokens],
        states: list[np.ndarray],
        ranked: Candidates,
    ) -> tuple[Candidates, np.ndarray]:
        dense, (depth, most) = self.networks.dense, _BY_WINDOWS
        found, added = self._joined(ranked, dense.nearest(states, depth), most)
        features = []
        for n, rows in enumerate(_rows(found, len(mentions))):
            cosines = pool(states[n], FINE) @ dense.vectors(found.term[rows]).T
            features.append(_window_features(cosines))
            best = windows(len(tokens[n]), FINE)[cosines.argmax(axis=0)]
            for row in rows.start + np.flatnonzero(added[rows]):
                # What the name shares with its best window, else the whole window.
                (first, last), name = best[row - rows.start], self.index.names[found.term[row]]
                inside = range(tokens[n].spans[first, 0], tokens[n].spans[last - 1, 1])
                shared = [at for at in inside if mentions[n].text[at] in name]
                found.evidence[row] = int(Positions.of((at, at + 1) for at in shared or inside))
        # The encoder favours terms that it was taught, so how far to trust it depends on that.
        ranker, uses = np.maximum(found.logit, UNRANKED), self.info.uses[found.term]
        flags = [ranker == UNRANKED, uses > 0, np.log1p(uses), self.index.morphology[found.term]]
        seen = np.concatenate(features)
        crossed = [flag * score for flag in flags for score in (ranker, seen[:, 0])]
        return found, np.column_stack([ranker, np.maximum(ranker, 0), seen, *flags, *crossed])

    def _by_synonyms(
        self, mentions: Sequence[Mention], states: list[np.ndarray], ranked: Candidates
    ) -> tuple[Candidates, np.ndarray]:
        """The features are the ranker's, and the cosines with a term's best, own and mean form."""
        dense, (depth, most) = self.networks.dense, _BY_SYNONYMS
        vectors = np.concatenate([pool(part) for part in states])
        nearest = self.index.term[dense.search(vectors, depth)[1]].tolist()
        near = [np.array([*dict.fromkeys(terms)][:most]) for terms in nearest]
        found, added = self._joined(ranked, near, most)
        wholes = np.array([int(Positions.span(0, len(each.text))) for each in mentions], np.uint64)
        found.evidence[added] = wholes[found.mention[added]]
        features = []
        for vector, rows in zip(vectors, _rows(found, len(mentions)), strict=True):
            owner, forms = self.index.forms_of(found.term[rows])
            _, starts, sizes = np.unique(owner, return_index=True, return_counts=True)
            cosines, ranker = dense.vectors(forms) @ vector, np.maximum(found.logit[rows], UNRANKED)
            best = np.maximum.reduceat(cosines, starts)
            mean = np.add.reduceat(cosines, starts) / sizes
            views = [ranker, ranker - ranker.max(), ranker == UNRANKED, np.log(sizes)]
            features.append(
                np.column_stack([*views, best, best - best.max(), cosines[starts], mean])
            )
        return found, np.concatenate(features)

    def _joined(
        self, ranked: Candidates, near: list[np.ndarray], most: int
    ) -> tuple[Candidates, np.ndarray]:
        """The candidates with the first `most` new ones of each mention's `near`; which are new.

        All in `near` are flagged as dense. The new ones have no evidence yet.
        """
        owner, place = spread(np.array([len(terms) for terms in near]))
        terms, count = np.concatenate(near), len(self.index)
        found, known = owner * count + terms, ranked.mention.astype(np.int64) * count + ranked.term
        new = np.flatnonzero(~np.isin(found, known))
        new = new[ranks(owner[new], -place[new]) < most]
        logit, zeros = np.full(len(new), UNRANKED, np.float32), np.zeros(len(new), np.int64)
        empty = (zeros, zeros.astype(np.uint64), zeros.astype(np.uint8))
        both = Candidates.join([ranked, Candidates(owner[new], terms[new], logit, *empty)])
        both.retrievers[np.isin(both.mention * count + both.term, found)] |= Retriever.DENSE.value
        order = np.argsort(both.mention, kind="stable")
        return both[order], order >= len(ranked)


def _rows(candidates: Candidates, mentions: int) -> list[slice]:
    cuts = np.searchsorted(candidates.mention, np.arange(mentions + 1)).tolist()
    return [slice(*ends) for ends in pairwise(cuts)]


def _window_features(cosines: np.ndarray) -> np.ndarray:
    """From the cosines of a mention's windows, the whole first, with its candidates."""
    logits = SCALE * (cosines - BAR)
    best = logits.max(axis=0)
    # Each window shares itself among the candidates and the bar, whose logit is 0.
    shares = logits - np.log1p(np.exp(logits).sum(axis=1, keepdims=True))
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
    return np.array([*columns.values()]).T

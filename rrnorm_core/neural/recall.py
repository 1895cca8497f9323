"""Dense recall, and what the encoder says of each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.neural.backbone import Tokens
from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.encoder import BAR, FINE, SCALE, Encoder, pool, windows
from rrnorm_core.neural.listing import TermInfo
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.rank.candidates import Candidates, Retriever
from rrnorm_core.retrieve.terms import TermIndex

DEPTH, ADDED = 6, 4
"""Terms recalled for each window, and the most that join a mention's candidates."""
UNRANKED = -6.0
"""The ranker's logit for a term that it did not propose, and the lowest that counts."""


@dataclass(frozen=True)
class DenseRecall:
    """The encoder with its index."""

    encoder: Encoder
    dense: DenseIndex
    index: TermIndex
    info: TermInfo
    runtime: Runtime

    def widen(
        self, mentions: Sequence[Mention], candidates: Candidates
    ) -> tuple[Candidates, np.ndarray]:
        """The ranker's candidates, ordered by mention, with those that it missed; and features."""
        tokens = self.encoder.backbone.tokenize([mention.text for mention in mentions])
        states = self.encoder.states(tokens, self.runtime)
        near = self.dense.nearest(states, DEPTH)
        cuts = np.searchsorted(candidates.mention, np.arange(len(mentions) + 1))
        parts, features = [], []
        for number, mention in enumerate(mentions):
            ranked = candidates[cuts[number] : cuts[number + 1]]
            added = near[number][~np.isin(near[number], ranked.term)][:ADDED]
            terms = np.concatenate([ranked.term, added])
            cosines = pool(states[number], FINE).numpy() @ self.dense.vectors(terms).T
            best = cosines[:, len(ranked) :].argmax(axis=0)
            evidence = self._evidence(mention, tokens[number], added, best)
            parts.append(with_dense(ranked, number, near[number], added, evidence))
            features.append(_features(cosines))
        widened = Candidates.join(parts)
        return widened, self._with_terms(widened, np.concatenate(features))

    def _evidence(
        self, mention: Mention, tokens: Tokens, terms: np.ndarray, window: np.ndarray
    ) -> np.ndarray:
        """The positions that each term's name shares with its best window, else the window."""
        evidence = []
        for term, (first, last) in zip(terms, windows(len(tokens), FINE)[window], strict=True):
            inside = range(tokens.spans[first, 0], tokens.spans[last - 1, 1])
            name = self.index.forms[self.index.first_form[term]]
            shared = [at for at in inside if mention.text[at] in name]
            evidence.append(sum(1 << at for at in shared or inside))
        return np.array(evidence, np.uint64)

    def _with_terms(self, candidates: Candidates, features: np.ndarray) -> np.ndarray:
        """The encoder favours terms that it was taught, so how far to trust it depends on that."""
        ranker, uses = np.maximum(candidates.logit, UNRANKED), self.info.uses[candidates.term]
        morphology = self.index.morphology[candidates.term]
        traits = [ranker == UNRANKED, uses > 0, np.log1p(uses), morphology]
        crossed = [trait * score for trait in traits for score in (ranker, features[:, 0])]
        return np.column_stack([ranker, np.maximum(ranker, 0), features, *traits, *crossed])


def with_dense(
    ranked: Candidates, mention: int, near: np.ndarray, added: np.ndarray, evidence: np.ndarray
) -> Candidates:
    """One mention's candidates and the `added` ones, with those in `near` flagged as dense."""
    zeros = np.zeros(len(added), np.int64)
    logit, flags = np.full(len(added), UNRANKED, np.float32), zeros.astype(np.uint8)
    both = Candidates.join(
        [ranked, Candidates(zeros + mention, added, logit, zeros, evidence, flags)]
    )
    both.retrievers[np.isin(both.term, near)] |= Retriever.DENSE.value
    return both


def _features(cosines: np.ndarray) -> np.ndarray:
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

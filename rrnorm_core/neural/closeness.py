"""Dense recall, and what the encoder says of each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.neural.backbone import Tokens
from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.encoder import BAR, FINE, SCALE, Encoder, pool, windows
from rrnorm_core.neural.listing import TermNotes
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.rank.candidates import Candidates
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
    notes: TermNotes
    runtime: Runtime

    def widen(
        self, mentions: Sequence[Mention], candidates: Candidates
    ) -> tuple[Candidates, np.ndarray]:
        """The ranker's candidates, ordered by mention, with those that it missed; and measures."""
        tokens = self.encoder.backbone.tokenize([mention.text for mention in mentions])
        states = self.encoder.states(tokens, self.runtime)
        near = self.dense.nearest(states, DEPTH)
        cuts = np.searchsorted(candidates.mention, np.arange(len(mentions) + 1))
        parts, measures = [], []
        for number, mention in enumerate(mentions):
            ranked = candidates[cuts[number] : cuts[number + 1]]
            added = near[number][~np.isin(near[number], ranked.term)][:ADDED]
            terms = np.concatenate([ranked.term, added])
            cosines = pool(states[number], FINE).numpy() @ self.dense.vectors(terms).T
            best = cosines[:, len(ranked) :].argmax(axis=0)
            parts += [ranked, self._found(number, mention, tokens[number], added, best)]
            measures.append(_measures(cosines))
        widened = Candidates.join(parts)
        return widened, self._with_traits(widened, np.concatenate(measures))

    def _found(
        self, number: int, mention: Mention, tokens: Tokens, terms: np.ndarray, window: np.ndarray
    ) -> Candidates:
        """New candidates. The evidence is what a name shares with its window, else the window."""
        evidence = []
        for term, (first, last) in zip(terms, windows(len(tokens), FINE)[window], strict=True):
            inside = range(tokens.spans[first, 0], tokens.spans[last - 1, 1])
            name = self.index.forms[self.index.first_form[term]]
            shared = [at for at in inside if mention.text[at] in name]
            evidence.append(sum(1 << at for at in shared or inside))
        return Candidates(
            mention=np.full(len(terms), number),
            term=terms,
            logit=np.full(len(terms), UNRANKED, np.float32),
            query=np.zeros(len(terms), np.int64),
            evidence=np.array(evidence, np.uint64),
        )

    def _with_traits(self, candidates: Candidates, measures: np.ndarray) -> np.ndarray:
        """The encoder favours terms that it was taught, so how far to trust it depends on that."""
        ranker, lessons = (
            np.maximum(candidates.logit, UNRANKED),
            self.notes.lessons[candidates.term],
        )
        traits = [
            ranker == UNRANKED,
            lessons > 0,
            np.log1p(lessons),
            self.index.morphology[candidates.term],
        ]
        crossed = [trait * score for trait in traits for score in (ranker, measures[:, 0])]
        return np.column_stack([ranker, np.maximum(ranker, 0), measures, *traits, *crossed])


def _measures(cosines: np.ndarray) -> np.ndarray:
    """From the cosines of a mention's windows, the whole first, with its candidates."""
    logits = SCALE * (cosines - BAR)
    best = logits.max(axis=0)
    shares = log_softmax(np.pad(logits, ((0, 0), (0, 1))), axis=1)[:, :-1]
    columns = [
        best,
        np.maximum(best, 0),
        logits[0] - best,
        best - best.max(),
        shares.max(axis=0),
        np.exp(shares.max(axis=0)),
        np.exp(shares).mean(axis=0),
        np.exp(shares[0]),
        np.log1p(np.argsort(np.argsort(-best, kind="stable"))),
    ]
    return np.column_stack(columns)

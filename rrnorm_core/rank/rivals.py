"""Each candidate beside the others of its mention. This takes the place of predicting a count."""

import numpy as np
from scipy.special import expit

from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.sparse import ranks, spread
from rrnorm_core.retrieve.terms import TermIndex

FINALISTS, _ALWAYS, _FLOOR = 24, 5, -5.0


def finalists(candidates: Candidates) -> np.ndarray:
    """The rows that are worth a second look, by mention and best first."""
    rank = ranks(candidates.mention, candidates.logit)
    kept = np.flatnonzero((rank < _ALWAYS) | ((rank < FINALISTS) & (candidates.logit > _FLOOR)))
    return kept[np.lexsort((rank[kept], candidates.mention[kept]))]


def rival_measures(candidates: Candidates, index: TermIndex) -> np.ndarray:
    """Measures for candidates that are ordered by mention, best first."""
    mention, term, evidence = candidates.mention, candidates.term, candidates.evidence
    chance = expit(candidates.logit)
    sizes = np.bincount(mention)
    rank = spread(sizes)[1]
    leader = np.arange(len(rank)) - rank
    own, place = spread(sizes[mention])
    other = leader[own] + place
    starts = np.cumsum(sizes[mention]) - sizes[mention]
    rival, better = chance[other] * (other != own), chance[other] * (other < own)

    size = np.maximum(positions.count(evidence), 1)
    common = positions.count(evidence[own] & evidence[other])
    of_own, of_other = common / size[own], common / size[other]
    same_role = index.morphology[term[own]] == index.morphology[term[other]]
    letters = index.characters[term]
    shared = np.asarray(letters[own].multiply(letters[other]).sum(axis=1)).ravel()
    length = np.diff(letters.indptr)
    relations = [
        same_role,
        ~same_role,
        of_own * same_role,
        of_other * same_role,
        of_own * ~same_role,
        (of_own == 1) & (of_other < 1) & same_role,
        (of_own < 1) & (of_other == 1) & same_role,
        (of_own == 1) & (of_other == 1) & same_role,
        (candidates.query[own] == candidates.query[other]) & same_role,
        _same(index.category[term], own, other),
        _same(index.subcategory[term], own, other),
        shared / length[own],
        shared / length[other],
        shared == length[own],
        shared == length[other],
    ]
    columns = [candidates.logit, rank, candidates.logit - candidates.logit[leader]]
    for relation in relations:
        strongest = np.maximum.reduceat(rival * relation, starts)
        columns += [strongest, chance - strongest]
    columns += [np.add.reduceat(rival * relation, starts) for relation in relations[:3]]
    for likely in (better > 0, better > 0.3, rival > 0.3):
        taken = np.bitwise_or.reduceat(evidence[other] * (likely & same_role), starts)
        fresh = positions.count(evidence & ~taken)
        columns += [fresh, fresh / size]
    return np.array(columns, np.float32).T


def _same(group: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (group[own] == group[other]) & (group[own] > 0)

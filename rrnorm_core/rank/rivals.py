"""Each candidate beside the others of its mention. This takes the place of predicting a count."""

import numpy as np
from scipy.special import expit

from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks, spread

FINALISTS, _ALWAYS, _FLOOR = 24, 5, -5.0


def finalists(candidates: Candidates) -> np.ndarray:
    """The rows that are worth a second look, by mention and best first."""
    rank = ranks(candidates.mention, candidates.logit)
    kept = np.flatnonzero((rank < _ALWAYS) | ((rank < FINALISTS) & (candidates.logit > _FLOOR)))
    return kept[np.lexsort((rank[kept], candidates.mention[kept]))]


def rival_features(candidates: Candidates, index: TermIndex) -> dict[str, np.ndarray]:
    """Named features for candidates that are ordered by mention, best first.

    For 胃溃疡伴出血, the candidate 胃溃疡 learns here that a likelier rival explains all its words.
    """
    mention, term, evidence = candidates.mention, candidates.term, candidates.evidence
    probability = expit(candidates.logit)
    sizes = np.bincount(mention)
    rank = spread(sizes)[1]
    leader = np.arange(len(rank)) - rank
    own, place = spread(sizes[mention])
    other = leader[own] + place
    starts = np.cumsum(sizes[mention]) - sizes[mention]
    rival, better = probability[other] * (other != own), probability[other] * (other < own)

    size = np.maximum(positions.count(evidence), 1)
    common = positions.count(evidence[own] & evidence[other])
    of_own, of_other = common / size[own], common / size[other]
    same_role = index.morphology[term[own]] == index.morphology[term[other]]
    letters = index.characters[term]
    shared = np.asarray(letters[own].multiply(letters[other]).sum(axis=1)).ravel()
    length = np.diff(letters.indptr)
    relations = {
        "same_role": same_role,
        "other_role": ~same_role,
        "covering": of_own * same_role,
        "covered": of_other * same_role,
        "covering_in_other_role": of_own * ~same_role,
        "wider": (of_own == 1) & (of_other < 1) & same_role,
        "narrower": (of_own < 1) & (of_other == 1) & same_role,
        "same_evidence": (of_own == 1) & (of_other == 1) & same_role,
        "same_query": (candidates.query[own] == candidates.query[other]) & same_role,
        "same_category": _same(index.category[term], own, other),
        "same_subcategory": _same(index.subcategory[term], own, other),
        "sharing_own_name": shared / length[own],
        "sharing_its_name": shared / length[other],
        "longer_name": shared == length[own],
        "shorter_name": shared == length[other],
    }
    logit = candidates.logit
    columns = {"logit": logit, "rank": rank, "behind_leader": logit - logit[leader]}
    for name, relation in relations.items():
        best = np.maximum.reduceat(rival * relation, starts)
        columns |= {f"best_rival_{name}": best, f"lead_over_{name}": probability - best}
    for name in ("same_role", "other_role", "covering"):
        columns[f"all_rivals_{name}"] = np.add.reduceat(rival * relations[name], starts)
    likely = {"better": better > 0, "better_and_likely": better > 0.3, "likely": rival > 0.3}
    for name, counted in likely.items():
        taken = np.bitwise_or.reduceat(evidence[other] * (counted & same_role), starts)
        fresh = positions.count(evidence & ~taken)
        columns |= {f"left_by_{name}": fresh, f"share_left_by_{name}": fresh / size}
    return columns


def _same(group: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (group[own] == group[other]) & (group[own] > 0)

"""Ranked candidates as plain values, one list for each mention."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.text.spans import Positions


class Option(NamedTuple):
    """A candidate, with the positions in its mention that it explains."""

    term: int
    probability: float
    evidence: Positions


Ranked = tuple[Mention, list[Option]]


def options(
    mentions: Sequence[Mention], candidates: Candidates, calibration: Calibration
) -> list[list[Option]]:
    """Each mention's candidates, best first."""
    found: list[list[Option]] = [[] for _ in mentions]
    likely = calibration.probabilities(candidates.logit)
    columns = (candidates.mention, candidates.term, likely, candidates.query, candidates.evidence)
    for owner, term, probability, slot, bits in zip(*(c.tolist() for c in columns), strict=True):
        if not bits:  # Remembered from labels, with no character in common.
            query = mentions[owner].queries[slot]
            bits = Positions.span(query.start, query.end)
        found[owner].append(Option(term, probability, Positions(bits)))
    return found


def by_text(
    texts: int, mentions: Sequence[Mention], candidates: Candidates, calibration: Calibration
) -> list[list[Ranked]]:
    """For each of so many texts, its mentions with their options."""
    ranked: list[list[Ranked]] = [[] for _ in range(texts)]
    for mention, offered in zip(mentions, options(mentions, candidates, calibration), strict=True):
        ranked[mention.row].append((mention, offered))
    return ranked


def explained(chosen: Iterable[Option]) -> Positions:
    """The positions that any of some options explains."""
    return Positions.union(option.evidence for option in chosen)

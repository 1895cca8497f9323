"""What the judge is shown of a text that would wait for a coder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rrnorm_core.coding.gate import Gate
from rrnorm_core.llm.masking import mask
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.rank.options import Ranked
from rrnorm_core.results import Method, Result
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import ranks, row_of
from rrnorm_core.text.segments import Segment

_BEST, _FOR_EACH_SEGMENT, _MOST = 14, 5, 40
_AROUND = 120
"""Characters of a context that are sent from its start, and from each side of the text."""


class Offer(NamedTuple):
    """A candidate, and how likely the ranker or a level thinks it."""

    term: int
    probability: float


@dataclass(frozen=True, slots=True)
class Case:
    """One doubtful text. Its words are masked."""

    text: str
    context: str
    settled: tuple[int, ...]
    """The terms that the gate accepts as they are. No verdict changes them."""
    chosen: tuple[int, ...]
    """The other terms that were proposed."""
    offers: tuple[Offer, ...]
    """Best first."""
    open: tuple[str, ...] = ()
    """The segments that wait for a coder."""

    @classmethod
    def from_values(cls, values: Sequence[Any]) -> Self:
        """What `astuple` gave, after a journey through JSON."""
        text, context, settled, chosen, offers, *words = values
        offered = tuple(Offer(*offer) for offer in offers)
        return cls(text, context, tuple(settled), tuple(chosen), offered, tuple(*words))


def needs_coder(result: Result) -> bool:
    """Whether a result waits for someone to choose or confirm its code."""
    return result.status == "review" or result.reason == "no_candidate"


def is_judged(segment: Segment) -> bool:
    """Whether the judge may name a term for a segment. A denial is never its business."""
    return segment.kind == "diagnosis" and segment.assertion != "negated"


def case_of(
    proposal: Proposal, ranked: Sequence[Ranked], gate: Gate, index: TermIndex
) -> Case | None:
    """The case, if the gate would leave any of the text for a coder."""
    # Under the rule that counts suspected diagnoses, so that one verdict serves both rules.
    results = gate.results(proposal, "inpatient")
    waiting = [r for r in results if needs_coder(r) and r.assertion != "negated"]
    if not waiting:
        return None
    by_name = gate.coder.termbase.by_name
    accepted = (by_name[r.term] for r in results if r.term and r.status == "accepted")
    settled = tuple(dict.fromkeys(accepted))
    chosen = [m for m in proposal.matches if m.term not in settled and is_judged(m.segments[0])]
    chosen = [match for match in chosen if match.method != Method.DECISION]
    segments = [
        segment
        for segment in (reading.segment for reading in proposal.readings)
        if any(segment.start < result.end and result.start < segment.end for result in waiting)
    ]
    likely = _offered(ranked, chosen, waiting)
    # The ranker keeps few candidates where it is confident, which is just where it may be blind.
    for term in _lookalikes([segment.text for segment in segments], index):
        if len(likely.keys() - settled) < _BEST + 2 * len(segments):
            likely.setdefault(term, 0.0)
    masked = mask(proposal.text)
    # An operation's context is only the list that it stands in, which is the text itself.
    document = proposal.readings[0].segment.context if index.domain.one_phrase else ""
    offers = [Offer(term, round(p, 3)) for term, p in likely.items() if term not in settled]
    return Case(
        text=masked,
        context=_excerpt(document, proposal.text),
        settled=settled,
        chosen=tuple(dict.fromkeys(match.term for match in chosen)),
        offers=tuple(sorted(offers, key=lambda offer: -offer.probability)),
        open=tuple(masked[segment.start : segment.end] for segment in segments),
    )


def _offered(
    ranked: Sequence[Ranked], chosen: Sequence[Match], waiting: Sequence[Result]
) -> dict[int, float]:
    """The proposed terms, the best candidates for each doubtful stretch, and the best of all."""
    options = sorted(_options(ranked), key=lambda option: (-option[0].probability, option[0].term))
    every = dict(offer for offer, _ in reversed(options))
    terms = [match.term for match in chosen]
    for match in chosen:
        if match.whole:
            every.setdefault(match.term, match.confidence or 0.5)
        terms += [term for term, _ in match.alternatives if term not in every]
    stretches = [range(result.start, result.end) for result in waiting]
    for stretch in stretches:
        near = (offer.term for offer, places in options if not places.isdisjoint(stretch))
        terms += list(near)[:_FOR_EACH_SEGMENT]
    terms += [offer.term for offer, _ in options[:_BEST]]
    most = max(_MOST, len(chosen))
    return {term: every.get(term, 0.0) for term in list(dict.fromkeys(terms))[:most]}


def _lookalikes(phrases: Sequence[str], index: TermIndex) -> list[int]:
    """The terms whose names are most like each phrase, the phrases taking turns."""
    if not phrases:
        return []
    found = index.nearest.search(index.domain.ngrams(phrases).matrix(), 2 * _BEST)
    terms = index.term[found.indices]
    by_term = np.lexsort((terms, row_of(found)))
    place = ranks(row_of(found)[by_term], found.data[by_term].round(4))
    return list(terms[by_term][np.argsort(place, kind="stable")].tolist())


def _options(ranked: Sequence[Ranked]) -> Iterator[tuple[Offer, set[int]]]:
    """Each candidate, with the places in the original text that it explains."""
    for mention, offered in ranked:
        if mention.assertion != "negated":
            for term, probability, evidence in offered:
                yield Offer(term, probability), {mention.offsets[at] for at in evidence}


def _excerpt(context: str, text: str) -> str:
    """A document's opening, and the words around the text's first use, which may define it."""
    at, masked = max(context.find(text), 0), mask(context) if context else ""
    start, end = max(at - _AROUND, 0), at + len(text) + _AROUND
    return masked[:end] if start <= _AROUND else f"{masked[:_AROUND]} … {masked[start:end]}"

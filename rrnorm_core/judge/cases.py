"""What the judge is shown of a text that would wait for a coder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from rrnorm_core.coding.gate import Gate
from rrnorm_core.llm.masking import mask
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.rank.choice import Ranked
from rrnorm_core.results import Method, Result
from rrnorm_core.text.segments import Segment

_BEST, _FOR_EACH_SEGMENT, _MOST = 14, 5, 40
_AROUND = 120
"""Characters of a context that are sent from its start, and from each side of the text."""


class Offer(NamedTuple):
    """A candidate, and how likely the ranker or a level thinks it. The judge is not told that."""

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

    @classmethod
    def from_values(cls, values: Sequence[Any]) -> Self:
        """What `astuple` gave, after a journey through JSON."""
        text, context, settled, chosen, offers = values
        return cls(text, context, tuple(settled), tuple(chosen), tuple(Offer(*o) for o in offers))


def needs_coder(result: Result) -> bool:
    """Whether a result waits for someone to choose or confirm its code."""
    return result.status == "review" or result.reason == "no_candidate"


def is_judged(segment: Segment) -> bool:
    """Whether the judge may name a term for a segment. A denial is never its business."""
    return segment.kind == "diagnosis" and segment.assertion != "negated"


def case_of(proposal: Proposal, ranked: Sequence[Ranked], gate: Gate) -> Case | None:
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
    likely = _offered(ranked, chosen, waiting)
    offers = [Offer(term, round(p, 3)) for term, p in likely.items() if term not in settled]
    return Case(
        text=mask(proposal.text),
        context=_excerpt(proposal.readings[0].segment.context, proposal.text),
        settled=settled,
        chosen=tuple(dict.fromkeys(match.term for match in chosen)),
        offers=tuple(sorted(offers, key=lambda o: (-o.probability, o.term))),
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

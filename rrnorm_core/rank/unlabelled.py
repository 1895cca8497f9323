"""Corrects a ranker that saw too few real labels of its edition, or none.

It cannot tell equivalent names apart. It trusts the lexicon's rules too little, and a likeness of
characters too much. The shares here are of its threshold for choosing a term.
"""

from collections.abc import Sequence

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.options import Option, explained
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.equivalents import closest
from rrnorm_core.termbase.termbase import Termbase

BEST_GUESS_SHARE = 0.85
"""For a term that no rule offers, in a segment that nothing else explains."""
LEAST_SHARE = 0.15
_BY_RULE = {"pattern": LEAST_SHARE, "site": 0.5, "alias": 0.7}


def with_closest_names(
    mention: Mention, offered: list[Option], least: float, index: TermIndex, termbase: Termbase
) -> list[Option]:
    """The options, where each of at least this probability has its closest equivalent's term."""
    offered = list(offered)
    for place, option in enumerate(offered):
        if option.probability < least:
            break
        forms, rest = set(index.term_forms(option.term)), enumerate(offered[place:], place)
        same = {o.term: n for n, o in rest if not forms.isdisjoint(index.term_forms(o.term))}
        words = "".join(mention.text[at] for at in option.evidence)
        other = same[term := closest(list(same), words, termbase)]
        offered[other] = offered[other]._replace(term=option.term)
        offered[place] = option._replace(term=term)
    return offered


def with_underrated(
    mention: Mention,
    free: list[Option],
    chosen: list[Option],
    index: TermIndex,
    calibration: Calibration,
) -> list[Option]:
    """Add what a rule offers or the text spells out, unless a sure term explains its words."""
    choose, accept = calibration.choose, calibration.accept or 1
    sure = explained(option for option in free if option.probability >= accept)
    for option in free:
        if LEAST_SHARE * choose <= option.probability < choose and option.evidence.without(sure):
            alone = not option.evidence.overlaps(explained(chosen))
            if option.probability >= choose * share(mention, index.term_forms(option.term), alone):
                chosen = [*chosen, _fullest(option, free, index) if alone else option]
    return list(dict.fromkeys(chosen))


def _fullest(option: Option, free: list[Option], index: TermIndex) -> Option:
    """A likelier term that says this one and more, as 脑动脉瘤破裂 does 脑动脉瘤; else itself."""
    own = set(index.term_forms(option.term)[0])
    fuller = (
        other
        for other in free
        if other.probability > option.probability
        and other.evidence.without(option.evidence)
        and not option.evidence.without(other.evidence)
        and own.issubset(index.term_forms(other.term)[0])
    )
    return next(fuller, option)


def share(mention: Mention, forms: Sequence[str], alone: bool) -> float:
    """The share that a term with these forms needs. It is `alone` if no other claims its words."""
    sources = {query.source for query in mention.queries if query.text in forms}
    if alone and ("alias" in sources or any(form in mention.text for form in forms)):
        return LEAST_SHARE
    return min((_BY_RULE.get(source, 1) for source in sources), default=1)

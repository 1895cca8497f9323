"""What a ranker that never saw real labels gets wrong, as shares of its threshold for choosing.

It trusts the lexicon's rules too little, and a likeness of characters too much.
"""

from collections.abc import Sequence

from rrnorm_core.decompose.mentions import Mention

LEAST_SHARE = 0.15
BEST_GUESS_SHARE = 0.85
"""For a term that no rule offers, in a segment that nothing else explains."""
_BY_RULE = {"pattern": LEAST_SHARE, "site": 0.5, "alias": 0.7}


def share(mention: Mention, forms: Sequence[str], alone: bool) -> float:
    """The share that a term with these forms needs. It is `alone` if no other claims its words."""
    sources = {query.source for query in mention.queries if query.text in forms}
    if alone and ("alias" in sources or any(form in mention.text for form in forms)):
        return LEAST_SHARE
    return min((_BY_RULE.get(source, 1) for source in sources), default=1)

"""Finds the names that a hospital's coders read otherwise than the sure levels do."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from rrnorm_core.match.reading import CHECKED, Reading
from rrnorm_core.results import Method
from rrnorm_core.termbase.termbase import Example

_TOLERATED = 0.1
"""Coders leave out or mistake about this share of any name. That, or one row, is no dispute."""


def disputes(
    rows: Iterable[tuple[Example, Sequence[Reading]]], meaning: Callable[[int], Hashable] = int
) -> dict[str, list[str]]:
    """See `Calibration.disputed`. `rows` has each labelled text with its readings.

    A label agrees with a reading if their terms have the same `meaning`.
    """
    seen: Counter[tuple[int, str]] = Counter()
    against: Counter[tuple[int, str]] = Counter()
    for example, readings in rows:
        meant = {*map(meaning, (*example.terms, *example.doubtful))}
        for reading in readings:
            if reading.method not in CHECKED or reading.segment.assertion in ("negated", "family"):
                continue
            # A rule is one convention for all the texts that it reads as a term.
            name = reading.segment.text if reading.method == Method.ALIAS else ""
            for terms in reading.terms:
                seen[terms[0], name] += 1
                against[terms[0], name] += meant.isdisjoint(map(meaning, terms))
    found = defaultdict(list)
    for (term, name), count in seen.items():
        if against[term, name] > max(_TOLERATED * count, 1):
            found[str(term)].append(name)
    return dict(found)

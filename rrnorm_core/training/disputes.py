"""Finds the names that a hospital's coders read otherwise than the sure levels do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from rrnorm_core.match.reading import CHECKED, Reading
from rrnorm_core.results import Method
from rrnorm_core.termbase.termbase import Example

_TOLERATED = 0.1
"""Coders leave out or mistake about this share of any name. That, or one row, is no dispute."""


def disputes(rows: Iterable[tuple[Example, Sequence[Reading]]]) -> dict[str, list[str]]:
    """See `Calibration.disputed`. `rows` has each labelled text with its readings."""
    seen: Counter[tuple[int, str]] = Counter()
    against: Counter[tuple[int, str]] = Counter()
    for example, readings in rows:
        for reading in readings:
            if reading.method not in CHECKED or reading.segment.assertion in ("negated", "family"):
                continue
            # A rule is one convention for all the texts that it reads as a term.
            name = reading.segment.text if reading.method == Method.ALIAS else ""
            for terms in reading.terms:
                seen[terms[0], name] += 1
                against[terms[0], name] += not {*example.terms, *example.doubtful} & {*terms}
    found = defaultdict(list)
    for (term, name), count in seen.items():
        if against[term, name] > max(_TOLERATED * count, 1):
            found[str(term)].append(name)
    return dict(found)

"""Chooses the decisions that would finish the most rows."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from rrnorm_core.coding.decided import Decided, Kind
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Method, Result
from rrnorm_core.review.decisions import Subject
from rrnorm_core.review.doubts import Doubts, Place
from rrnorm_core.review.items import UNSETTLED, Item, is_from_visit
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.text.canonical import fold

_EXAMPLES = 3
_Use = tuple[Item, Place | None]
"""A waiting text or row, and where the phrase stands in it."""


@dataclass(frozen=True)
class Plan:
    """What to ask, the most useful first, and what answering all of it would finish."""

    items: list[Item]
    texts: int
    rows: int


class Planner:
    """Plans for some waiting texts and rows, given what is decided already.

    >>> Planner(normalizer, ledger, waiting).plan(500).rows
    """

    def __init__(
        self,
        normalizer: Normalizer,
        ledger: Ledger,
        waiting: Iterable[Item],
        coded_at: datetime | None = None,
    ) -> None:
        """The items' results show the decisions made until `coded_at`; by default, all."""
        self._normalizer, self._decided = normalizer, ledger.decided()
        self._waiting: list[tuple[Item, set[Subject]]] = []
        self._uses: dict[Subject, list[tuple[int, Place | None]]] = defaultdict(list)
        doubts = Doubts(normalizer, ledger, coded_at)
        traced = [(item, doubts.needs(item)) for item in waiting]
        shared: Counter[Subject] = Counter()
        for item, found in traced:
            shared.update({s: item.rows for ways in found for way in ways for s in way})
        for item, found in traced:
            # A segment's parts are worth more decisions than its whole only if others share them.
            cheapest = (min(ways, key=lambda w: sum(1 / shared[s] for s in w)) for ways in found)
            needs = {subject: place for way in cheapest for subject, place in way.items()}
            for subject, place in needs.items():
                self._uses[subject].append((len(self._waiting), place))
            self._waiting.append((item, set(needs)))

    def finished_by(self, decisions: int) -> int:
        """How many rows the best decisions would finish."""
        return sum(item.rows for item, _ in self._finished(self._chosen(decisions)))

    def plan(self, limit: int) -> Plan:
        """At most `limit` items. Each counts the rows that it finishes, with the others' help."""
        chosen = self._chosen(limit)
        finished = self._finished(chosen)
        rows: Counter[Subject] = Counter()
        for item, needs in finished:
            rows.update(dict.fromkeys(needs, item.rows))
        ordered = sorted(chosen, key=lambda subject: -rows[subject])
        items = [replace(self._item(subject), rows=rows[subject]) for subject in ordered]
        texts = {item.text for item, _ in finished}
        return Plan(self._for_anyone(items), len(texts), sum(item.rows for item, _ in finished))

    def _finished(self, chosen: Sequence[Subject]) -> list[tuple[Item, set[Subject]]]:
        decided = set(chosen)
        return [(item, needs) for item, needs in self._waiting if needs and needs <= decided]

    def _chosen(self, limit: int) -> list[Subject]:
        """Greedily. A text's rows are shared among its open phrases, and count less if many."""
        remaining = [set(needs) for _, needs in self._waiting]
        worth = {
            subject: sum(self._worth(n, len(remaining[n])) for n, _ in uses)
            for subject, uses in self._uses.items()
        }
        places = {subject: place for place, subject in enumerate(worth)}
        heap = [(-value, places[subject], subject) for subject, value in worth.items()]
        heapq.heapify(heap)
        chosen: dict[Subject, None] = {}
        while heap and len(chosen) < limit:
            if (subject := heapq.heappop(heap)[2]) in chosen:
                continue
            chosen[subject] = None
            for n, _ in self._uses[subject]:
                others = remaining[n]
                others.discard(subject)
                for other in others:
                    worth[other] += self._worth(n, len(others)) - self._worth(n, len(others) + 1)
                    heapq.heappush(heap, (-worth[other], places[other], other))
        return list(chosen)

    def _worth(self, waiting: int, open_phrases: int) -> float:
        return self._waiting[waiting][0].rows / open_phrases**2

    def _item(self, subject: Subject) -> Item:
        uses = [(self._waiting[n][0], place) for n, place in self._uses[subject]]
        uses.sort(key=lambda use: (-use[0].rows, len(use[0].text)))
        item, place = min(uses, key=_unusualness)
        if place is None:
            return item
        phrase, typed = subject[1], item.text[place.start : place.end]
        is_plain = _bare(fold(typed)) == _bare(phrase.removeprefix("tcm:"))
        words = typed if is_plain else phrase.removeprefix("tcm:")
        return Item(
            words,
            _asked(
                [_within(r, place, is_plain, len(words)) for r in place.results(item)], "phrase"
            ),
            kind="phrase",
            phrase=phrase,
            examples=tuple(each.text for each, _ in uses[:_EXAMPLES]),
            holds=any(place.holds for _, place in uses if place),
        )

    def _for_anyone(self, items: list[Item]) -> list[Item]:
        """Code afresh the words whose suggestion may rest on more than themselves."""
        due = [item.text for item in items if _is_borrowed(item)]
        coded = self._normalizer.normalize(due, decided=Decided(self._decided.phrases))
        fresh = dict(zip(due, coded, strict=True))
        return [
            replace(item, results=_asked(fresh[item.text], item.kind))
            if _is_borrowed(item)
            else item
            for item in items
        ]


def _is_borrowed(item: Item) -> bool:
    """Whether its results come from a visit, or from the local model's view of a longer text."""
    if item.kind == "row":
        return False
    if not item.results or any(map(is_from_visit, item.results)):
        return True
    is_guess = all(result.method == Method.RANKER for result in item.results)
    return is_guess and item.kind == "phrase" and item.text not in item.examples


def _asked(results: list[Result], kind: Kind) -> list[Result]:
    """Every code of a phrase is in question, and each text gives it its own assertion."""
    if kind != "phrase":
        return results
    return [
        replace(r, assertion="present", status=r.status if r.status in UNSETTLED else "review")
        for r in results
    ]


def _unusualness(use: _Use) -> tuple[bool, bool, int]:
    """The best example affirms the phrase, has little beside it, and met no visit rule."""
    item, place = use
    is_cued = place is not None and place.assertion != "present"
    return any(map(is_from_visit, item.results)), is_cued, len(item.text)


def _within(result: Result, place: Place, is_plain: bool, length: int) -> Result:
    """An example's result as one of the phrase alone."""
    start, end = max(result.start - place.start, 0), min(result.end - place.start, length)
    span = {"start": start, "end": end} if is_plain else {"start": 0, "end": length}
    return replace(result, **span)  # type: ignore[arg-type]


def _bare(words: str) -> str:
    return "".join(filter(str.isalnum, words))

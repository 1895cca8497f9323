"""Scores a bundle on labelled texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rrnorm_core.batching import BATCH
from rrnorm_core.evaluation.figures import Pair, f1_interval, figures, percent, predicts
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import TEXT_LIMIT, Result
from rrnorm_core.termbase.codes import is_morphology, looks_like_code, subcategory
from rrnorm_core.termbase.labels import LabelledText
from rrnorm_core.termbase.lookup import Lookup

By = Literal["term", "subcategory"]
DEPTHS = (10, 20, 40)


@dataclass(frozen=True)
class Evaluation:
    """The figures, and one record for each row that is not wholly right."""

    figures: dict[str, Any]
    errors: list[dict[str, Any]]


def evaluate(normalizer: Normalizer, rows: Sequence[LabelledText], by: By = "term") -> Evaluation:
    """Compare a bundle's results with labels. A label that the bundle lacks counts as missed.

    With `by="subcategory"`, codes are compared at four characters and morphology is left out, so
    the labels may be codes of another edition.
    """
    keys = _Keys(normalizer, by)
    texts = [row.text for row in rows]
    results = normalizer.normalize(texts, contexts=[row.context for row in rows])
    golds = [keys.of_labels(row.labels) for row in rows]
    pairs = [(gold, keys.of_results(found)) for gold, found in zip(golds, results, strict=True)]
    accepted = [
        (gold, keys.of_results([r for r in found if r.status == "accepted"]))
        for gold, found in zip(golds, results, strict=True)
    ]
    seen = set(keys.of_terms(np.flatnonzero(normalizer.ranker.memory.term_counts).tolist()))
    ranked = [keys.of_terms(terms) for terms in _ranked_terms(normalizer, texts)]
    summary = {
        **figures(pairs),
        "f1_interval": f1_interval(pairs),
        "accepted": figures(accepted),
        "hit_rate": {
            str(depth): percent(
                sum(gold <= set(terms[:depth]) for gold, terms in zip(golds, ranked, strict=True)),
                len(rows),
            )
            for depth in DEPTHS
        },
        "by_label_count": _by_label_count(pairs),
        "by_label_seen": {
            "seen": figures([(gold & seen, found & seen) for gold, found in pairs]),
            "unseen": figures([(gold - seen, found - seen) for gold, found in pairs]),
        },
        "curve": _curve(golds, results, keys),
    }
    errors = [
        {
            "row": number,
            "text": text,
            "labels": sorted(gold),
            "missed": sorted(gold - found),
            "wrong": sorted(found - gold),
            "not_recalled": sorted(gold - found - set(terms)),
        }
        for number, (text, (gold, found), terms) in enumerate(
            zip(texts, pairs, ranked, strict=True), 1
        )
        if gold != found
    ]
    return Evaluation(summary, errors)


class _Keys:
    """Puts labels, terms and results in the form in which they are compared."""

    def __init__(self, normalizer: Normalizer, by: By) -> None:
        self._normalizer, self._by = normalizer, by
        self._lookup = Lookup(normalizer.termbase)

    def of_terms(self, terms: Sequence[int]) -> list[str]:
        if self._by == "term":
            return [self._normalizer.termbase.names[term] for term in terms]
        choices = self._normalizer.coder.hierarchy.choices
        return _subcategories([choices(term)[0].code for term in terms])

    def of_labels(self, labels: Sequence[str]) -> set[str]:
        keys: set[str] = set()
        for label in labels:
            if self._by == "subcategory" and looks_like_code(label):
                keys.update(_subcategories([label]))
            else:
                term = self._lookup.find(label)
                keys.update([label] if term is None else self.of_terms([term]))
        return keys

    def of_results(self, results: Sequence[Result]) -> set[str]:
        scored = [result for result in results if predicts(result)]
        if self._by == "term":
            return {result.term or "" for result in scored}
        return set(_subcategories([result.code for result in scored]))


def _subcategories(codes: Sequence[str | None]) -> list[str]:
    return list(dict.fromkeys(subcategory(c) for c in codes if c and not is_morphology(c)))


def _ranked_terms(normalizer: Normalizer, texts: list[str]) -> list[list[int]]:
    """Each text's terms, best first: the sure ones, the finalists, then the rest recalled."""
    ranked = []
    for at in range(0, len(texts), BATCH):
        batch = [text if len(text) < TEXT_LIMIT else "" for text in texts[at : at + BATCH]]
        readings, mentions, finalists, _ = normalizer.analyse(batch)
        terms = [[t for r in row for group in r.terms for t in group] for row in readings]
        for candidates in (finalists, normalizer.ranker.recalled(mentions)):
            for n in np.argsort(-candidates.logit, kind="stable"):
                terms[mentions[candidates.mention[n]].row].append(int(candidates.term[n]))
        ranked += [list(dict.fromkeys(row)) for row in terms]
    return ranked


def _by_label_count(pairs: Sequence[Pair]) -> dict[str, dict[str, float]]:
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(str(len(pair[0])) if len(pair[0]) < 4 else "4+", []).append(pair)
    return {name: figures(groups[name]) for name in sorted(groups)}


def _curve(
    golds: Sequence[set[str]], results: Sequence[Sequence[Result]], keys: _Keys
) -> list[dict[str, float]]:
    """Precision, and the share of labels covered, of the results above each confidence."""
    points = []
    for threshold in (n / 100 for n in (*range(0, 90, 5), *range(90, 100))):
        above = [
            keys.of_results([r for r in f if (r.confidence or 0) >= threshold]) for f in results
        ]
        if any(above):
            found = figures(list(zip(golds, above, strict=True)))
            points.append(
                {
                    "confidence": threshold,
                    "precision": found["precision"],
                    "recall": found["recall"],
                }
            )
    return points

"""Carries the starter set, the shipped texts with model-written labels, to a build's code table."""

from collections import defaultdict

from rrnorm_core.decompose.query import Rewriter
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.carrying import Carrier, Placement
from rrnorm_core.termbase.codes import category, is_morphology
from rrnorm_core.termbase.equivalents import closest
from rrnorm_core.termbase.labels import LabelledText, placed_example
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.termbase import Example, Termbase

_LEAST_COVERED = 0.8
"""A table with fewer of the set's categories is a part of ICD-10, or another classification."""
_CONVENTIONS = ("tumour", "morphology", "metastasis", "operation", "pattern")
"""The rules that can give a second term for the same words, which the set leaves out."""
_TREATED = "后"


def starter_examples(
    knowledge: Knowledge, termbase: Termbase, index: TermIndex, lexicon: Rewriter
) -> list[Example]:
    """The table `starter` in this table's terms; none unless it is an edition of ICD-10.

    A row is a text and its labels: `胆囊小结石`, `K80.2 胆囊结石`.
    """
    rows = [LabelledText(text, tuple(labels)) for text, *labels in knowledge.rows("starter")]
    labels = list(dict.fromkeys(label for row in rows for label in row.labels))
    wanted = {category(label.partition(" ")[0]) for label in labels}
    covered = wanted.intersection(category(code) for codes in termbase.codes for code in codes)
    if not covered or len(covered) < _LEAST_COVERED * len(wanted):
        return []
    named: dict[str, list[int]] = defaultdict(list)
    for form, term in zip(index.forms, index.term.tolist(), strict=True):
        named[form].append(term)
    places = _places(labels, termbase, index, named)
    examples = (placed_example(row, places) for row in rows)
    return [_with_conventions(e, termbase, index, lexicon, named) for e in examples if not e.lost]


def _places(
    labels: list[str], termbase: Termbase, index: TermIndex, named: dict[str, list[int]]
) -> dict[str, Placement]:
    """By name, else by an alias within the category, else by the hierarchy of codes."""
    codes, _, names = zip(*(label.partition(" ") for label in labels), strict=True)
    source = Termbase("starter", list(names), [[code] for code in codes])
    carrier = Carrier(Lookup(source), Lookup(termbase))
    places = {}
    for number, label in enumerate(labels):
        place = carrier.carry(number)
        synonyms = [
            term
            for term in named.get(index.domain.form(names[number]), ())
            if category(codes[number]) in map(category, termbase.codes[term])
        ]
        if synonyms and (place.term is None or place.by_hierarchy or place.term in synonyms):
            place = Placement(closest(synonyms, names[number].lower(), termbase))
        places[label] = Placement(place.term, (*place.doubtful, *synonyms))
    return places


def _with_conventions(
    example: Example,
    termbase: Termbase,
    index: TermIndex,
    lexicon: Rewriter,
    named: dict[str, list[int]],
) -> Example:
    """Add a tumour's morphology, a status such as 胃术后, and the cancer in 胃癌术后吻合口瘘.

    Those rules' other terms are spared: they count as neither right nor wrong.
    """
    terms, doubtful = list(example.terms), list(example.doubtful)
    has_tumour = any(code.startswith("C") for term in terms for code in termbase.codes[term])
    for rewrite in lexicon.rewrite(index.domain.form(example.text)):
        if rewrite.source in _CONVENTIONS and rewrite.text in named:
            term = closest(named[rewrite.text], rewrite.text, termbase)
            treated = rewrite.source == "tumour" and not has_tumour and _TREATED in example.text
            letters = ("Z", "C") if treated else "Z"
            added = any(is_morphology(c) or c.startswith(letters) for c in termbase.codes[term])
            (terms if added and not rewrite.loose else doubtful).append(term)
    right = dict.fromkeys(terms)
    return Example(example.text, tuple(right), tuple(t for t in doubtful if t not in right))

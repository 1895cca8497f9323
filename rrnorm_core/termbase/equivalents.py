"""Chooses among a table's names for one thing, where no labels say which its coders use."""

from collections.abc import Sequence

from rapidfuzz.distance import Indel

from rrnorm_core.termbase.codes import category, subcategory
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.forms import without_synonyms


def is_heading(codes: Sequence[str]) -> bool:
    """Whether a term stands only at a category or subcategory, such as `R63.0` above `R63.001`."""
    return all(code.rstrip(".x*+") == subcategory(code) for code in codes)


def closest(terms: Sequence[int], words: str, termbase: Termbase) -> int:
    """In the first term's category: a full code before a heading, then the name most like `words`.

    For 上感 that is 上呼吸道感染, though 急性上呼吸道感染 comes first.
    """
    if len(terms) == 1:
        return terms[0]
    home = set(map(category, termbase.codes[terms[0]]))

    def merit(term: int) -> tuple[bool, bool, float]:
        codes, name = termbase.codes[term], without_synonyms(termbase.names[term]).lower()
        divided = any(code != category(code) for code in codes)
        return not is_heading(codes), divided, Indel.normalized_similarity(name, words)

    near = (t for t in terms if home.intersection(map(category, termbase.codes[t])))
    return max(near, key=merit, default=terms[0])

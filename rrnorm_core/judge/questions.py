"""A case as the message that is sent."""

import hashlib
import json
from collections.abc import Sequence

from rrnorm_core.coding.coder import Coder
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.precedents import Precedent
from rrnorm_core.llm.masking import mask

_PROMPTS = {
    "zh_diagnosis": "judge-diagnoses-v2",
    "zh_procedure": "judge-procedures-v2",
    "en": "judge-english-v2",
}
_LEAST_TOLD = 0.15


def prompt_version(domain: str) -> str:
    """The name of a domain's prompt in `rrnorm_prompts`."""
    return _PROMPTS[domain]


def question(case: Case, coder: Coder, precedents: Sequence[Precedent] = ()) -> str:
    """One JSON object, so that whatever a text says, it stays inside its own string."""
    names = coder.termbase.names

    def coded(term: int) -> str:
        return f"{coder.hierarchy.choices(term)[0].code or '-'} {names[term]}"

    # A rule can have a term chosen that the ranker underrates.
    likely = {term: max(p, 0.5) if term in case.chosen else p for term, p in case.offers}
    chances = {names[term]: round(p, 1) for term, p in likely.items() if p >= _LEAST_TOLD}
    parts = {
        "text": case.text,
        "context": case.context,
        "settled": [names[term] for term in case.settled],
        "open": case.open if case.settled else (),
        "candidates": [coded(offer.term) for offer in case.offers],
        "chances": chances,
        "precedents": [[mask(row.text), *(names[t] for t in row.terms)] for row in precedents],
    }
    given = {name: part for name, part in parts.items() if part}
    return json.dumps(given, ensure_ascii=False, separators=(",", ":"))


def question_key(case: Case, coder: Coder) -> str:
    """Equal for cases that one verdict answers.

    The candidates' order and chances are left out, as are the precedents: neither a rebuild that
    shuffles the same candidates nor a coder's decision on another text is worth paying again for.
    """
    names = coder.termbase.names
    terms = (case.settled, [offer.term for offer in case.offers])
    parts = [
        case.text,
        case.context,
        coder.edition,
        *(sorted(names[t] for t in ts) for ts in terms),
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

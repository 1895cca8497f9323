"""Pregnancy, birth, childhood and injury: what shows them, and the codes that they call for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rrnorm_core.coding.visit.conditions import Diagnosis, Support
from rrnorm_core.coding.visit.editor import MAY_CHANGE, NO_TERM, Editor
from rrnorm_core.coding.visit.marks import Facts
from rrnorm_core.coding.visit.rules import Recoding, Rules
from rrnorm_core.coding.visit.terms import Terms
from rrnorm_core.icd import category
from rrnorm_core.results import Method, Result
from rrnorm_core.text.canonical import Canonical, canonical, fold


class Sign(NamedTuple):
    """Something that speaks for or against a circumstance."""

    circumstance: str
    support: Support | None
    """None if it disputes the circumstance."""
    why: str
    """The words, or the patient's columns that tell of it."""
    row: int | None = None


def signs_of_patient(facts: Facts) -> Iterator[Sign]:
    """What age and department say."""
    for fact in sorted(facts):
        kind, name = fact.split(" ", 1)
        if kind == "is":
            yield Sign(name, Support.SURE, "sex and age")
        elif kind in ("age", "department"):
            yield Sign(name, Support.HINTED, kind)


def signs_of_code(rules: Rules, diagnosis: Diagnosis) -> Iterator[Sign]:
    """What a diagnosis's code says: O26.9 shows a pregnancy."""
    for (name, kind), support in rules.signs.find(diagnosis).items():
        yield Sign(name, _support(kind, support), diagnosis.words, diagnosis.row)


def signs_in_words(rules: Rules, text: str, results: Sequence[Result]) -> Iterator[Sign]:
    """What a row says that need have no code, such as 出生3天 or 车祸."""
    if not rules.any_cue.search(fold(text)):
        return
    folded = canonical(text).folded()
    cues = [(name, kind, m) for name, kind, cue in rules.cues for m in cue.finditer(folded.text)]
    understood = _is_understood(rules, folded, [found.span() for _, _, found in cues], results)
    for name, kind, found in cues:
        start, end = folded.offsets[found.start()], folded.offsets[found.end() - 1] + 1
        there = [r for r in results if r.start < end and start < r.end]
        denied = any(r.assertion != "present" or r.status == "error" for r in there)
        # Within an accepted term's name, as 外伤 in 脑外伤后综合征, the code has the say.
        named = any(r.status == "accepted" and found[0] in fold(r.term or "") for r in there)
        if not denied and not (named and kind in ("shown", "hinted")):
            support = Support.SURE if understood else Support.STATED
            yield Sign(name, _support(kind, support), found[0])


def _support(kind: str, support: Support) -> Support | None:
    return {"shown": support, "disputed": None}.get(kind, Support.HINTED)


def _is_understood(
    rules: Rules, folded: Canonical, cues: list[tuple[int, int]], results: Sequence[Result]
) -> bool:
    """Whether every word of a text is a cue, a settled diagnosis or harmless."""
    spans = [*cues, *(found.span() for found in rules.quiet.finditer(folded.text))]
    settled = [r for r in results if r.status in ("accepted", "excluded")]
    return all(
        not (char.isalpha() or char == "?")
        or any(start <= at < end for start, end in spans)
        or any(r.start <= folded.offsets[at] < r.end for r in settled)
        for at, char in enumerate(folded.text)
    )


def holding(signs: Sequence[Sign], facts: Facts) -> dict[str, Sign]:
    """The best sign of each circumstance that may hold."""
    disputed = {sign.circumstance for sign in signs if sign.support is None}
    best: dict[str, Sign] = {}
    for sign in signs:
        name = sign.circumstance
        if not sign.support or (f"never {name}" in facts and f"is {name}" not in facts):
            continue
        if (name in disputed and sign.row is not None) or f"never {name}" in facts:
            sign = sign._replace(support=Support.HINTED)
        if name not in best or (sign.support or 0) > (best[name].support or 0):
            best[name] = sign
    return best


class Recoder:
    """Applies `recodings.tsv`."""

    def __init__(self, rules: Rules, terms: Terms, editor: Editor) -> None:
        self._rules, self._terms, self._editor = rules, terms, editor

    def apply(
        self, diagnosis: Diagnosis, holds: dict[str, Sign], beside: Sequence[Diagnosis]
    ) -> Diagnosis | None:
        """Recode or doubt a diagnosis. Returns its former self if that is to stay as well."""
        met = [
            (rule, group)
            for rule in self._rules.recodings.find(diagnosis)
            for group in rule.circumstances
            if group[0] in holds and all(map(holds.__contains__, group))
        ]
        if not met:
            return None
        options = [
            (rule, min(map(holds.__getitem__, group), key=lambda sign: sign.support or 0))
            for rule, group in sorted(met, key=lambda pair: pair[0].order)
        ]
        firm = [(rule, sign) for rule, sign in options if sign.support != Support.HINTED]
        first = (firm or options)[0][0]
        sign = max((s for rule, s in options if rule is first), key=lambda s: s.support or 0)
        return self._follow(first, sign, diagnosis, beside)

    def _follow(
        self, rule: Recoding, sign: Sign, diagnosis: Diagnosis, beside: Sequence[Diagnosis]
    ) -> Diagnosis | None:
        outcome, former, editor = rule.outcome, diagnosis.result, self._editor
        note = f"{sign.circumstance}: {sign.why}"
        target = outcome.target(former.code)
        if not target:
            if outcome.doubts:
                editor.doubt(diagnosis, MAY_CHANGE, note)
            return None
        if target.startswith("Z") and sign.row == diagnosis.row and former.method == Method.RANKER:
            return None  # The ranker chose this state with the sign before it, as its labels would.
        codes = (each.result.code or "" for each in beside if each.words == diagnosis.words)
        if any(code.startswith(target) for code in codes):
            return None
        implied = self._rules.implied.get(sign.circumstance, "")
        term = self._terms.find(target, [diagnosis.names], rule.says, implied)
        # A mere heading of the same category says no more than the term that it would replace.
        lacks = not term or (term.choice.fault and category(target) == former.category)
        if sign.support == Support.HINTED or lacks or not term:
            editor.doubt(diagnosis, NO_TERM if lacks else MAY_CHANGE, note, term)
            return None
        unsure = outcome.doubts or sign.support != Support.SURE
        editor.recode(diagnosis, term, note, MAY_CHANGE if unsure else None)
        stays = outcome.adds and former.code and (not term.named or "+" in former.code)
        return Diagnosis(diagnosis.row, former, diagnosis.words) if stays else None

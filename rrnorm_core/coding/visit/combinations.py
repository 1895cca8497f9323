"""Diagnoses that ICD-10 gives one code: 胆囊结石 and 急性胆囊炎 are K80.0."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from rrnorm_core.coding.visit.conditions import Diagnosis, Finder, Support
from rrnorm_core.coding.visit.editor import MAY_CHANGE, NO_TERM, Editor
from rrnorm_core.coding.visit.rules import Combination, Rules
from rrnorm_core.coding.visit.terms import Term, Terms

_SIDE = re.compile("[左右双两]")
_Fits = dict[Diagnosis, dict[Combination, Support]]
MayPair = Callable[[Diagnosis, Diagnosis], bool]


class Combiner:
    """Applies `combinations.tsv`. The host takes the combination code; the other is its partner."""

    def __init__(self, rules: Rules, terms: Terms, editor: Editor) -> None:
        self._rules, self._terms, self._editor = rules, terms, editor

    def apply(self, diagnoses: Sequence[Diagnosis], may_pair: MayPair) -> None:
        """Apply each rule that two of the diagnoses meet, in the table's order."""
        done = -1
        while True:
            present = [each for each in diagnoses if each.is_present]
            hosts = _fits(self._rules.hosts, present)
            if not any(hosts.values()):
                return
            partners = _fits(self._rules.partners, present)
            met = _rules_in(hosts) & _rules_in(partners)
            before = [each.result for each in present]
            for rule in sorted((r for r in met if r.order > done), key=lambda r: r.order):
                done = rule.order
                self._apply(rule, hosts, partners, may_pair)
                if any(each.result is not old for each, old in zip(present, before, strict=True)):
                    break
            else:
                return

    def _apply(self, rule: Combination, hosts: _Fits, partners: _Fits, may_pair: MayPair) -> None:
        covered: dict[Diagnosis, Diagnosis] = {}
        doubted: dict[Diagnosis, Diagnosis] = {}
        holders: dict[str | None, Diagnosis] = {}
        for host in (each for each, fits in hosts.items() if rule in fits):
            own = {
                each: fits[rule]
                for each, fits in partners.items()
                if rule in fits and each is not host and may_pair(host, each)
                if rule.side == "either" or _are_opposite(host, each) == bool(rule.side)
            }
            if not own or host in covered or host in doubted:
                continue
            code = host.result.code or ""
            if host.is_fixed and not code.startswith(rule.outcome.target(code) or ""):
                continue
            if not host.is_fixed:
                self._join(rule, host, own)
            if rule.covers:
                settled = host.is_sure and not rule.outcome.doubts
                (covered if settled else doubted).update(dict.fromkeys(own, host))
            if rule.outcome.code and host.is_sure:  # Two hosts may have come to one term.
                first = holders.setdefault(host.result.code, host)
                covered |= {} if first is host else {host: first}
        for partner, host in (doubted | covered).items():
            if partner.is_fixed or partner in holders.values():
                continue
            if partner in covered and partner.is_sure:
                self._editor.cover(partner, f"{rule.name}: {host.result.term}")
            elif partner.is_sure:
                self._editor.doubt(partner, MAY_CHANGE, f"{rule.name}: {host.words}")

    def _join(self, rule: Combination, host: Diagnosis, partners: dict[Diagnosis, Support]) -> None:
        """Give the host the code that it has with these partners, as far as they bear it out."""
        partner = max(partners, key=partners.__getitem__)
        support, outcome = partners[partner], rule.outcome
        note = f"{rule.name}: {partner.words}"
        target = outcome.target(host.result.code)
        if not target:
            if outcome.doubts:
                self._editor.doubt(host, MAY_CHANGE, note)
            return
        term = self._term(rule, target, host, partner)
        if support == Support.HINTED or not term:
            self._editor.doubt(host, MAY_CHANGE if term else NO_TERM, note, term)
            if term and rule.covers and not outcome.doubts and host.given.status == "accepted":
                # The partner waits for a coder in any case, so the code is proposed in its place.
                self._editor.recode(partner, term, f"{rule.name}: {host.words}", MAY_CHANGE)
            return
        unsure = outcome.doubts or support != Support.SURE
        self._editor.recode(host, term, note, MAY_CHANGE if unsure else None)
        if rule.covers:
            host.names += partner.names
            confidences = [c for c in (host.result.confidence, partner.result.confidence) if c]
            host.result = replace(host.result, confidence=min(confidences, default=None))

    def _term(
        self, rule: Combination, target: str, host: Diagnosis, partner: Diagnosis
    ) -> Term | None:
        both = rule.covers or rule.outcome.needs_both
        named, said = ([partner.names], []) if both else ([], partner.names)
        term = self._terms.find(target, [host.names, *named], [*rule.says, *said], "")
        return None if term and rule.outcome.needs_both and term.named < 2 else term


def _fits(finder: Finder[Combination], diagnoses: Sequence[Diagnosis]) -> _Fits:
    return {each: finder.find(each) for each in diagnoses}


def _rules_in(fits: _Fits) -> set[Combination]:
    return {rule for own in fits.values() for rule in own}


def _are_opposite(first: Diagnosis, second: Diagnosis) -> bool:
    """Whether one is on the left and one on the right, as 左输尿管结石 and 右肾积水 are."""
    sides = [set(_SIDE.findall(each.words)) for each in (first, second)]
    return sides in ([{"左"}, {"右"}], [{"右"}, {"左"}])

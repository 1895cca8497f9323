"""Settles the results of a visit's rows together."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.status import DecidedBy, rules_of
from rrnorm_core.coding.visit import circumstances
from rrnorm_core.coding.visit.circumstances import Recoder, Sign
from rrnorm_core.coding.visit.combinations import Combiner
from rrnorm_core.coding.visit.completion import Completer, SureReader, is_incomplete
from rrnorm_core.coding.visit.conditions import REMEMBERED, Diagnosis, Support
from rrnorm_core.coding.visit.editor import AGE_CONFLICT, SEX_CONFLICT, Editor
from rrnorm_core.coding.visit.marks import Facts, Marks
from rrnorm_core.coding.visit.rules import Group, Rules
from rrnorm_core.coding.visit.terms import Terms
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Method, Result, Suspected
from rrnorm_core.text.canonical import fold

_BREAK = r"[,;。、:+\s，；：]"
_NO_FACTS: Facts = frozenset()


class Row(NamedTuple):
    """A diagnosis cell and the results of its text."""

    text: str
    results: tuple[Result, ...]

    def __hash__(self) -> int:
        return hash(self.text)


class VisitStage:
    """The rules that read more than one diagnosis, or the patient.

    >>> texts = ["胆囊结石", "急性胆囊炎"]
    >>> rows = [Row(text, tuple(own)) for text, own in zip(texts, normalizer.normalize(texts))]
    >>> [(r.code, r.status) for results in normalizer.visit_stage.settle(rows) for r in results]
    [('K80.000', 'accepted'), ('K81.000', 'excluded')]
    """

    def __init__(self, coder: Coder, knowledge: Knowledge, read: SureReader) -> None:
        self.rules = Rules(knowledge)
        self._completer = Completer(self.rules, read)
        self._coder = coder
        self._editor = Editor(coder)
        self._signs_in_words = lru_cache(maxsize=1 << 11)(self._read_signs)  # Its keys are large.
        self._words = lru_cache(maxsize=REMEMBERED)(self._read_words)

    def settle_text(self, text: str, results: list[Result]) -> list[Result]:
        """The results of a text as a visit of one row."""
        rules = self.rules
        if not rules.exist or (len(results) == 1 and not rules.any_cue.search(fold(text))):
            return results
        if len(results) == 1 and results[0].term == text:  # Its words are its term's, and no sign.
            return results
        return self.settle([Row(text, tuple(results))])[0]

    def row(self, text: str, results: Sequence[Result], flagged: bool, suspected: Suspected) -> Row:
        """A row, given whether it is `flagged` as suspected and the rule for such diagnoses."""
        return Row(text, tuple(self._editor.as_flagged(r, flagged, suspected) for r in results))

    def marks(self, row: Row) -> Marks:
        """The rules that a row can set off, and those that can change it."""
        rules, diagnoses = self.rules, self._diagnoses(0, row)
        options = list(self._completer.options(row.text)) if is_incomplete(*row) else []
        diagnoses += [Diagnosis(0, result, row.text) for _, result in options if result]
        present = [each for each in diagnoses if each.is_present]
        signs = [sign for each in present for sign in circumstances.signs_of_code(rules, each)]
        signs += self._signs_in_words(row)
        gives = [sign.circumstance for sign in signs if sign.support]
        # A dispute matters only beside a sign, so it goes with those that take the circumstance.
        takes = [sign.circumstance for sign in signs if not sign.support]
        takes += [name for name, _ in options]
        later: list[str] = []  # Codes that the row may come to have, and then combine under.
        for each in diagnoses:
            groups, recodings = self._groups(each), list(rules.recodings.find(each))
            targets = [code for r in recodings if (code := r.outcome.target(each.result.code))]
            if groups:  # What is recoded to escape a conflict can be recoded again.
                recodings += [rule for code in targets for rule in rules.recodings.by_code(code)]
            takes += groups
            takes += [name for r in recodings for names in r.circumstances for name in names]
            later += targets
        partners, hosts = (
            [rule.name for each in present for rule in finder.find(each)]
            + [rule.name for code in later for rule in finder.by_code(code)]
            for finder in (rules.partners, rules.hosts)
        )
        return Marks(rules.bits.of(gives, partners), rules.bits.of(takes, hosts))

    def settle(self, rows: Sequence[Row], facts: Facts = _NO_FACTS) -> list[list[Result]]:
        """Each row's results, given the others and the facts about the patient."""
        by_row = [self._diagnoses(n, row) for n, row in enumerate(rows)]
        everything = [each for own in by_row for each in own]
        conflicts = [each for each in everything if facts and self._conflicts(each, facts)]
        sound = [each for each in everything if each not in conflicts] if conflicts else everything
        signs = [*circumstances.signs_of_patient(facts), *self._signs(rows, sound, conflicts)]
        holds = circumstances.holding(signs, facts)
        if holds and (completed := [self._completed(row, holds) for row in rows]) != list(rows):
            return self.settle(completed, facts)
        self._combine(sound)
        added: dict[Diagnosis, Diagnosis | None] = {}
        if holds:
            changeable = (each for each in sound if each.is_open and not each.is_fixed)
            # Words that no term explains get a code only if no coded result of theirs takes it.
            for each in sorted(changeable, key=lambda d: not d.result.code):
                own = holds
                if _is_decided(each):  # Its coder has read the rest of its text.
                    own = circumstances.holding([s for s in signs if s.row != each.row], facts)
                added[each] = self._recoder.apply(each, own, by_row[each.row])
            if any(each.result.code != each.given.code for each in added):
                self._combine(sound)
        if all(each.result is each.given for each in everything):
            return [list(row.results) for row in rows]
        self._count_once([each for each in sound if each.result.code != each.given.code], sound)
        return [_results(row, own, added) for row, own in zip(rows, by_row, strict=True)]

    def _completed(self, row: Row, holds: dict[str, Sign]) -> Row:
        sure = any(sign.support == Support.SURE for sign in holds.values())
        result = self._completer.complete(row.text, holds) if sure and is_incomplete(*row) else None
        return Row(row.text, (result,)) if result else row

    def _combine(self, diagnoses: list[Diagnosis]) -> None:
        if len(diagnoses) > 1:
            self._combiner.apply(diagnoses, lambda a, b: a.row != b.row or not _is_decided(a))

    def _count_once(self, recoded: list[Diagnosis], diagnoses: list[Diagnosis]) -> None:
        """In a pregnancy, 贫血 adds nothing to 妊娠合并贫血."""
        for each in (each for each in reversed(recoded) if each.is_sure):
            others = (d.result for d in diagnoses if d is not each and d.is_sure and d.is_present)
            if any(other.code == each.result.code for other in others):
                self._editor.cover(each, f"repeat: {each.result.term}")

    def _signs(
        self, rows: Sequence[Row], sound: list[Diagnosis], conflicts: list[Diagnosis]
    ) -> list[Sign]:
        rules, faulty = self.rules, {each.row for each in conflicts}
        coded = [s for d in sound if d.is_present for s in circumstances.signs_of_code(rules, d)]
        worded = [
            sign._replace(row=n)
            for n, row in enumerate(rows)
            if n not in faulty
            for sign in self._signs_in_words(row)
        ]
        return coded + worded

    def _read_signs(self, row: Row) -> list[Sign]:
        return list(circumstances.signs_in_words(self.rules, *row))

    def _conflicts(self, diagnosis: Diagnosis, facts: Facts) -> bool:
        """Doubt a code that cannot be this patient's, and say whether it is one."""
        if not self._excluding(diagnosis, facts):
            return False
        if not diagnosis.is_fixed:
            # The words may have a code that can be: a man's 盆腔脓肿 is K65.0.
            holds = circumstances.holding([*circumstances.signs_of_patient(facts)], facts)
            self._recoder.apply(diagnosis, holds, [diagnosis])
        if cell := self._excluding(diagnosis, facts):
            reason = SEX_CONFLICT if Group.parse(cell).sex else AGE_CONFLICT
            self._editor.doubt(diagnosis, reason, f"only for: {cell}")
        return bool(cell)

    def _excluding(self, diagnosis: Diagnosis, facts: Facts) -> str | None:
        return next((cell for cell in self._groups(diagnosis) if f"not {cell}" in facts), None)

    def _groups(self, diagnosis: Diagnosis) -> list[str]:
        """The groups of patients that its code, or the asterisk code in it, belongs to."""
        result = diagnosis.result
        if result.assertion == "family" or "家族" in (result.term or ""):
            return []
        if DecidedBy.CONFLICT_SEEN in rules_of(result):
            return []
        groups = list(self.rules.limits.find(diagnosis))
        if asterisk := (result.code or "").partition("+")[2]:
            manifestation = Diagnosis(0, replace(result, code=asterisk), diagnosis.words)
            groups += self.rules.limits.find(manifestation)
        return groups

    def _diagnoses(self, number: int, row: Row) -> list[Diagnosis]:
        found = [
            Diagnosis(number, r, self._words(row.text, r.start, r.end, r.status == "accepted"))
            for r in row.results
            if r.role == "diagnosis"
        ]
        return [each for each in found if each.is_open]

    def _read_words(self, text: str, start: int, end: int, is_sure: bool) -> str:
        """A guess may rest on part of a diagnosis, so it gets the words as far as the breaks."""
        if is_sure:
            return fold(text[start:end])
        before, after = self._break.split(text[:start])[-1], self._break.split(text[end:])[0]
        return fold(before + text[start:end] + after)

    @cached_property
    def _break(self) -> re.Pattern[str]:
        return re.compile(f"{_BREAK}|{self.rules.joint.pattern}")

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self._coder.termbase, self._coder.hierarchy, self.rules.joint)

    @cached_property
    def _combiner(self) -> Combiner:
        return Combiner(self.rules, self._terms, self._editor)

    @cached_property
    def _recoder(self) -> Recoder:
        return Recoder(self.rules, self._terms, self._editor)


def _is_decided(diagnosis: Diagnosis) -> bool:
    """Whether a coder decided its whole text. Whoever decided a phrase saw no more than that."""
    result = diagnosis.result
    return result.method == Method.DECISION and DecidedBy.PHRASE not in rules_of(result)


def _results(
    row: Row, diagnoses: list[Diagnosis], added: dict[Diagnosis, Diagnosis | None]
) -> list[Result]:
    """The row's results in their order, each followed by its additional code, if it has one."""
    now = {id(each.given): each for each in diagnoses}
    results = []
    for result in row.results:
        each = now.get(id(result))
        results.append(each.result if each else result)
        if each and (former := added.get(each)):
            results.append(former.result)
    return results

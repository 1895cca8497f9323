"""Codes the training texts as a bundle would, each with what was learnt from the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rrnorm_core.coding.gate import Gate
from rrnorm_core.evaluation.figures import predicts
from rrnorm_core.judge.cases import Case, case_of
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.match.reading import Reading
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.choice import Chooser, Guess
from rrnorm_core.rank.options import Ranked, by_text
from rrnorm_core.results import Result
from rrnorm_core.termbase.codes import category, subcategory
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.training.disputes import disputes
from rrnorm_core.training.fitting import MEMORY_FOLDS, TrainingSet, fold_of


class TrialResult(NamedTuple):
    """A result, the match that it came from, and how far its text's labels bear it out."""

    result: Result
    match: Match
    right: bool
    right_subcategory: bool
    right_category: bool

    @property
    def ranked(self) -> bool:
        """Its confidence is the ranker's: it is a guess, or a sure reading that labels contest."""
        return isinstance(self.match, Guess)


@dataclass(frozen=True)
class Trial:
    """The training set with its readings and its out-of-fold candidates."""

    chooser: Chooser
    gate: Gate
    data: TrainingSet
    readings: Sequence[Sequence[Reading]]
    candidates: Candidates
    typed: Sequence[str] = ()
    """The labelled texts as they were typed, where the training set has them rewritten."""

    def disputed(self, without: int | None = None) -> dict[str, list[str]]:
        """What the hospital's labels dispute, those of one fold aside."""
        rows = (row for row in range(self.data.labelled) if self._folds[row] != without)
        read = ((self.data.examples[row], self.readings[row]) for row in rows)
        return disputes(read, self._subcategory if self.data.carried else int)

    def _subcategory(self, term: int) -> str:
        return subcategory(max(self.chooser.termbase.codes[term], key=len, default=""))

    def run(self, calibration: Calibration, rows: Sequence[int]) -> list[list[TrialResult]]:
        """For each row, the results that its labels can judge."""
        return [self._outcomes(*each[:3]) for each in self._proposals(calibration, rows)]

    def cases(self, calibration: Calibration, rows: Sequence[int]) -> Iterator[Case | None]:
        """What the judge would be shown of each row."""
        for _, _, proposal, ranked in self._proposals(calibration, rows):
            yield case_of(proposal, ranked, self.gate, self.chooser.ranker.index)

    def _proposals(
        self, calibration: Calibration, rows: Sequence[int]
    ) -> Iterator[tuple[Example, Chooser, Proposal, list[Ranked]]]:
        examples, mentions = self.data.examples, self.data.mentions
        wanted = np.isin([mention.row for mention in mentions], rows)
        candidates = self.candidates[wanted[self.candidates.mention]]
        ranked = by_text(len(examples), mentions, candidates, calibration)
        choosers = [
            replace(self.chooser, calibration=replace(calibration, disputed=self.disputed(fold)))
            for fold in range(MEMORY_FOLDS)
        ]
        for row in rows:
            chooser = choosers[self._folds[row]]
            text = self.typed[row] if row < len(self.typed) else examples[row].text
            proposal = chooser.propose(text, self.readings[row], ranked[row])
            yield examples[row], chooser, proposal, ranked[row]

    def _outcomes(
        self, example: Example, chooser: Chooser, proposal: Proposal
    ) -> list[TrialResult]:
        termbase = chooser.termbase
        matches = {(termbase.names[match.term], match.start): match for match in proposal.matches}
        codes = [code for term in example.terms for code in termbase.codes[term]]
        # A label that has no code here may be in any category.
        unplaced = example.lost or not all(termbase.codes[term] for term in example.terms)
        outcomes = []
        for result in filter(predicts, self.gate.results(proposal)):
            match = matches.get((result.term or "", result.start))
            if match is None or match.term in example.doubtful:
                continue
            code, right = result.code or "", match.term in example.terms
            outcomes.append(
                TrialResult(
                    replace(result, sure_code=None) if unplaced else result,
                    match,
                    right,
                    right or subcategory(code) in map(subcategory, codes),
                    right or category(code) in map(category, codes),
                )
            )
        return outcomes

    @cached_property
    def _folds(self) -> list[int]:
        return [fold_of(example.context or example.text) for example in self.data.examples]

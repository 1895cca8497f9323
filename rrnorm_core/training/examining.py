"""Sets the judge's exam from the out-of-fold candidates, and gathers its precedents."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from rrnorm_core.judge.exam import EXAM_ROWS, FEWEST_EXAM_ROWS, Exam, ExamRow, in_exam_order
from rrnorm_core.judge.precedents import Precedent, source_of
from rrnorm_core.judge.records import Records
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.training.inputs import Inputs
from rrnorm_core.training.trial import Trial


def judge_records(
    inputs: Inputs, trial: Trial, calibration: Calibration, held_out: np.ndarray
) -> Records:
    """An exam on the `held_out` labelled rows or, if too few are doubtful, on the starter set."""
    data = trial.data
    examples = [*inputs.examples, *data.examples[data.labelled : data.labelled + data.starter]]

    def exam_rows(rows: Iterable[int]) -> list[ExamRow]:
        numbers = {examples[row]: row for row in rows}
        chosen = in_exam_order(numbers)
        cases = trial.cases(calibration, [numbers[example] for example in chosen])
        found = (ExamRow.of(c, example) for c, example in zip(cases, chosen, strict=True) if c)
        return list(islice(found, EXAM_ROWS))

    carried = bool(inputs.config.labels_termbase)
    exam = Exam(exam_rows(held_out.tolist()), "subcategory" if carried else "term")
    if len(exam.rows) < FEWEST_EXAM_ROWS:
        exam = Exam(exam_rows(range(data.labelled, len(examples))), "subcategory")
    return Records(exam, _precedents(inputs.examples))


def _precedents(examples: Sequence[Example]) -> list[Precedent]:
    """Not a row that lost a label, which would show the judge what to leave out."""
    whole = (example for example in examples if not example.lost)
    return list(
        dict.fromkeys(Precedent(e.text, e.terms, source_of(e.text, e.context)) for e in whole)
    )

"""A bundle's side of the judge: it words the questions, sets the exam and grades it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from rrnorm_core.bundle.manifest import INPUTS
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.exam import (
    EXAM_ROWS,
    FEWEST_EXAM_ROWS,
    Exam,
    ExamRow,
    Grade,
    grade,
    in_exam_order,
)
from rrnorm_core.judge.precedents import Precedent, Precedents, source_of
from rrnorm_core.judge.questions import prompt_version, question
from rrnorm_core.judge.records import RECORDS, Records
from rrnorm_core.judge.verdicts import Verdict
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.termbase.codes import subcategory
from rrnorm_core.termbase.labels import LabelledText, place_labels, read_labels
from rrnorm_core.termbase.lookup import Lookup
from rrnorm_core.termbase.termbase import Example

_STEP = 256


class Examiner:
    """`decided` are coders' decisions, which serve as precedents beside the bundle's labels."""

    def __init__(
        self, normalizer: Normalizer, config: LlmConfig, decided: Sequence[LabelledText] = ()
    ) -> None:
        self._normalizer, self._config, self._decided = normalizer, config, decided
        self.prompt_version = prompt_version(normalizer.domain.name)

    def question(self, case: Case, source: int | None = None) -> str:
        """The message for a case, with no precedent from `source`."""
        return question(case, self._normalizer.coder, self._precedents.of(case, source))

    @property
    def exam_rows(self) -> Sequence[ExamRow]:
        """None, if there are too few to show anything."""
        return self._exam.rows if len(self._exam.rows) >= FEWEST_EXAM_ROWS else ()

    def grade(self, verdicts: Sequence[Verdict | None]) -> Grade:
        """The grade for the verdicts on `exam_rows`."""
        if not verdicts:
            return Grade()
        normalizer = self._normalizer
        answers = [
            normalizer.judge_stage.finder.findings(row.case, verdict) if verdict else None
            for row, verdict in zip(self._exam.rows, verdicts, strict=True)
        ]
        target = normalizer.manifest.settings.target_precision
        return grade(self._exam, answers, normalizer.coder, target)

    @cached_property
    def _records(self) -> Records:
        return Records.load(self._normalizer.folder / INPUTS / RECORDS)

    @cached_property
    def _precedents(self) -> Precedents:
        lookup = Lookup(self._normalizer.termbase)
        found = [(row, [lookup.find(label) for label in row.labels]) for row in self._decided]
        decided = [
            Precedent(row.text, tuple(t for t in terms if t is not None), source_of(row.text, None))
            for row, terms in found
            if None not in terms
        ]
        return Precedents([*decided, *self._records.precedents], self._normalizer.ranker.index)

    @cached_property
    def _exam(self) -> Exam:
        """The user's own rows, else those that the build held out, else the starter set."""
        if self._config.exam:
            return Exam(self._rows(read_labels(self._config.exam.expanduser())))
        if len(self._records.exam.rows) >= FEWEST_EXAM_ROWS:
            return self._records.exam
        return Exam(self._rows(self._starter()), "subcategory")

    def _starter(self) -> list[LabelledText]:
        """Its labels, such as `K80.2 胆囊结石`, as any name that this table has under the code."""
        termbase, choices = self._normalizer.termbase, self._normalizer.coder.hierarchy.choices
        under = {subcategory(choices(t)[0].code or ""): n for t, n in enumerate(termbase.names)}

        def name(label: str) -> str:
            code, _, own = label.partition(" ")
            return own if own in termbase.by_name else under.get(code, own)

        rows = self._normalizer.knowledge.rows("starter")
        return [LabelledText(text, tuple(map(name, labels))) for text, *labels in rows]

    def _rows(self, labelled: Sequence[LabelledText]) -> list[ExamRow]:
        _, examples, _ = place_labels(labelled, self._normalizer.termbase)
        return list(islice(self._doubtful(in_exam_order(examples)), EXAM_ROWS))

    def _doubtful(self, examples: Sequence[Example]) -> Iterator[ExamRow]:
        for at in range(0, len(examples), _STEP):
            part = examples[at : at + _STEP]
            cases = self._normalizer.cases([e.text for e in part], [e.context for e in part])
            for example, case in zip(part, cases, strict=True):
                if case:
                    yield ExamRow.of(case, example)

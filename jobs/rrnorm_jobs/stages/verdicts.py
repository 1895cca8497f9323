"""Asking the judge. The `verdicts` table remembers every good answer, the exam's too."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from rrnorm_core.examiner import Examiner
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.exam import Grade
from rrnorm_core.judge.questions import question_key
from rrnorm_core.judge.verdicts import Verdict
from rrnorm_jobs.config import JobConfig, JobLlmConfig
from rrnorm_jobs.review.store import driver_normalizer, frame_of, read_ledger
from rrnorm_jobs.spark.frames import row_count
from rrnorm_jobs.stages.asking import Asker, commonest_first, stop_if_fatal
from rrnorm_jobs.tables.output import Output
from rrnorm_jobs.tables.runs import Run

log = logging.getLogger(__name__)

_SCHEMA = "question_key string, model string, prompt_version string, text string, verdict string"


class _Question(NamedTuple):
    key: str
    case: Case
    text: str | None = None
    """The source's text, by which a purge finds the verdict. An exam row has none."""
    source: int | None = None


class Verdicts:
    """One model's verdicts. The driver words the questions, because it has the precedents."""

    def __init__(self, output: Output, config: JobConfig, llm: JobLlmConfig) -> None:
        self._output, self._llm = output, llm
        normalizer = driver_normalizer(config)
        self._coder = normalizer.coder
        self.examiner = Examiner(normalizer, llm, read_ledger(output).labels())

    def stored(self) -> DataFrame:
        """One `verdict` for each `question_key`, even if an ousted job stored another."""
        version = self.examiner.prompt_version
        return (
            self._output.read("verdicts", _SCHEMA)
            .where((F.col("model") == self._llm.model) & (F.col("prompt_version") == version))
            .groupBy("question_key")
            .agg(F.min("verdict").alias("verdict"))
        )

    def exam(self) -> list[tuple[_Question, Verdict | None]]:
        """The exam's questions, with the verdicts that are stored."""
        rows = self.examiner.exam_rows
        keys = [question_key(row.case, self._coder) for row in rows]
        found = self.stored().where(F.col("question_key").isin(keys)).collect() if keys else []
        known = {key: Verdict.model_validate_json(verdict) for key, verdict in found}
        return [
            (_Question(key, row.case, source=row.source), known.get(key))
            for key, row in zip(keys, rows, strict=True)
        ]

    def examine(self, run: Run) -> Grade:
        """Ask what the model has not answered of its exam, and grade it."""
        exam = self.exam()
        if new := [question for question, verdict in exam if not verdict]:
            log.info("The judge sits its exam")
            self._ask(run, len(new), lambda first, last: new[first : last + 1])
            exam = self.exam()
        return self.examiner.grade([verdict for _, verdict in exam])

    def ask(self, run: Run, cases: DataFrame) -> None:
        """Get the missing verdicts for rows of `text`, `rows`, `question_key` and `case`."""
        unanswered = (
            cases.where(F.col("question_key").isNotNull())
            .join(self.stored(), "question_key", "left_anti")
            .groupBy("question_key")
            .agg(F.min(F.struct("text", "case")).alias("first"), F.sum("rows").alias("rows"))
            .select("question_key", "first.case", "first.text", "rows")
        )
        pending = self._output.stage("unjudged", commonest_first(unanswered, "question_key"))

        def chunk(first: int, last: int) -> list[_Question]:
            rows = pending.where(F.col("number").between(first, last)).orderBy("number").collect()
            return [_Question(key, Case.from_values(json.loads(c)), t) for key, c, t, *_ in rows]

        self._ask(run, row_count(pending), chunk)

    def _ask(self, run: Run, total: int, chunk: Callable[[int, int], Sequence[_Question]]) -> None:
        spark, examiner = self._output.spark, self.examiner
        asked: dict[int, _Question] = {}

        def questions(first: int, last: int) -> DataFrame:
            asked.clear()
            asked.update(enumerate(chunk(first, last), first))
            rows = (
                {"number": n, "text": examiner.question(q.case, q.source)} for n, q in asked.items()
            )
            return frame_of(spark, rows, "number int, text string")

        def commit(answers: list[Row]) -> None:
            own = {"model": self._llm.model, "prompt_version": examiner.prompt_version}
            pairs = ((asked[row.number], row.answer) for row in answers)
            rows = ({"question_key": q.key, "text": q.text, "verdict": v} | own for q, v in pairs)
            self._output.append("verdicts", frame_of(spark, rows, _SCHEMA))

        failures = Asker(self._llm, run, examiner.prompt_version).ask(total, questions, commit)
        run.judge_failures = dict(Counter(run.judge_failures) + failures)
        stop_if_fatal(failures)

"""A normalizer that consults an LLM, for the library and the command line."""

import hashlib
import json
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from rrnorm_core.decompose.asking import component_tokens, recognise
from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.mentions import Answers
from rrnorm_core.errors import RrnormError
from rrnorm_core.examiner import Examiner
from rrnorm_core.judge.asking import ask_judge, judge_tokens
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.exam import Grade
from rrnorm_core.judge.questions import question_key
from rrnorm_core.judge.verdicts import Verdict
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.llm.failures import FATAL
from rrnorm_core.llm.usage import Usage
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.termbase.labels import read_labels


class Consultant:
    """One normalizer's endpoint. Limits and caps hold for its life, and no answer is paid twice.

    >>> normalizer = Normalizer.load("bundle")
    >>> consultant = Consultant.attach(normalizer, "llm.yaml")
    >>> normalizer.normalize(["右乳浸润性癌伴腋窝淋巴结转移"])
    >>> print(consultant.grade, consultant.usage)
    """

    def __init__(self, normalizer: Normalizer, config: LlmConfig, dry_run: bool) -> None:
        self.config, self.dry_run, self.usage = config, dry_run, Usage()
        self._normalizer, self._examiner = normalizer, Examiner(normalizer, config)
        self._components: dict[str, list[Component] | None] = {}
        self._verdicts: dict[str, Verdict | None] = {}
        self._grade: Grade | None = None

    @classmethod
    def attach(
        cls,
        normalizer: Normalizer,
        llm: LlmConfig | Mapping[str, Any] | str | Path,
        *,
        dry_run: bool = False,
    ) -> Self:
        """Have the normalizer use an endpoint from now on.

        `llm` is a YAML file with an `llm` section, or that section. With `dry_run` no call is made:
        results are local, and `usage` counts what would have been asked.
        """
        config = LlmConfig.of_file(llm) if isinstance(llm, str | Path) else LlmConfig.parse(llm)
        consultant = cls(normalizer, config, dry_run)
        normalizer.ask_components = consultant.components if config.decompose else None
        normalizer.judge = consultant if config.judge else None
        return consultant

    @property
    def grade(self) -> Grade:
        """The exam's outcome. The model sits it now, unless this user has its grade already."""
        if self._grade is None:
            self._grade = self._kept_grade() or self._sit_exam()
        return self._grade

    def components(self, texts: Sequence[str]) -> Answers:
        """The LLM's components for each text, or None."""
        new = [text for text in dict.fromkeys(texts) if text not in self._components]
        if self.dry_run:
            self.usage.expect("decompose", map(component_tokens, new))
            self._components |= dict.fromkeys(new)
        elif new:
            for answer in recognise(self._client, new):
                self._count("decompose", answer.requests, answer.tokens, answer.failure)
                if not answer.failure:
                    self._components[answer.text] = answer.components
        return [self._components.get(text) for text in texts]

    def verdicts(self, cases: Sequence[Case]) -> list[Verdict | None]:
        """The verdict on each case, or None. A model that failed its exam is not asked."""
        if self.grade.standing == "none":
            return [None] * len(cases)
        keys = [question_key(case, self._normalizer.coder) for case in cases]
        new = {
            key: case for key, case in zip(keys, cases, strict=True) if key not in self._verdicts
        }
        found = self._ask("judge", [self._examiner.question(case) for case in new.values()])
        self._verdicts |= {k: v for k, v in zip(new, found, strict=True) if v or self.dry_run}
        return [self._verdicts.get(key) for key in keys]

    def remarks(self) -> Iterable[str]:
        """What the user should know once the texts are coded."""
        if self.dry_run:
            return [f"No call was made. The run would take {self.usage}"]
        return [*([str(self._grade)] if self._grade else []), f"The LLM took {self.usage}"]

    @cached_property
    def _grade_file(self) -> Path:
        """Named after all that calls for a new exam. It holds figures, and no text."""
        config, version = self.config, self._examiner.prompt_version
        rows = read_labels(config.exam.expanduser()) if config.exam else ()
        model = [config.base_url, config.model, config.extra_body]
        key = json.dumps([self._normalizer.bundle_id, version, model, repr(rows)], sort_keys=True)
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rrnorm", "grades")
        return cache / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.1.json"

    def _kept_grade(self) -> Grade | None:
        with suppress(OSError, ValueError):
            return Grade.model_validate_json(self._grade_file.read_bytes())
        return None

    def _sit_exam(self) -> Grade:
        rows = self._examiner.exam_rows
        verdicts = self._ask("exam", [self._examiner.question(r.case, r.source) for r in rows])
        if self.dry_run and verdicts:  # Count the questions that a pass would lead to.
            return Grade(standing="suggests")
        grade = self._examiner.grade(verdicts)
        if verdicts and grade.complete:
            with suppress(OSError):  # It is then only sat again.
                self._grade_file.parent.mkdir(parents=True, exist_ok=True)
                self._grade_file.write_text(grade.model_dump_json())
        return grade

    def _ask(self, purpose: str, questions: Sequence[str]) -> list[Verdict | None]:
        version = self._examiner.prompt_version
        if self.dry_run or not questions:
            self.usage.expect(purpose, (judge_tokens(version, each) for each in questions))
            return [None] * len(questions)
        verdicts = []
        for verdict, failure, requests, tokens in ask_judge(self._client, version, questions):
            self._count(purpose, requests, tokens, failure)
            verdicts.append(verdict)
        return verdicts

    def _count(self, purpose: str, requests: int, tokens: int, failure: str | None) -> None:
        if failure in FATAL:
            raise RrnormError(FATAL[failure])
        self.usage.add(purpose, requests, tokens, failure)

    @cached_property
    def _client(self) -> LlmClient:
        client = LlmClient(self.config)
        weakref.finalize(self, client.close)
        return client

"""The task that asks the LLM for one partition's components or verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from rrnorm_core.errors import RrnormError
from rrnorm_core.llm.config import LlmConfig
from rrnorm_udfs.values import components_json, text_of, worker_error

if TYPE_CHECKING:
    from rrnorm_core.llm.client import LlmClient

ANSWER_SCHEMA = "number int, answer string, failure string, requests int, tokens bigint"


@dataclass(frozen=True)
class AskPartition:
    """For `mapInPandas`, from a `number` and a `text` (UTF-8 bytes) to `ANSWER_SCHEMA`."""

    config: LlmConfig
    share: int
    """How many tasks divide the limits and caps."""
    api_key: str | None = field(repr=False)
    """Travels inside the task, so that it is in no Spark setting. None reads the environment."""
    prompt_version: str

    def __call__(self, batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Ask for the whole partition at once, so that calls overlap across Arrow's batches."""
        from rrnorm_core.llm.client import LlmClient

        texts = {
            number: text_of(text) or ""
            for batch in batches
            for number, text in zip(batch["number"], batch["text"], strict=True)
        }
        if not (numbers := sorted(texts)):  # The commonest first, in case a cap is reached.
            return
        try:
            with LlmClient(self.config, share=self.share, api_key=self.api_key) as client:
                answers = list(self._answers(client, [texts[number] for number in numbers]))
        except RrnormError as error:
            raise worker_error(str(error)) from None
        frame = pd.DataFrame(answers, columns=["answer", "failure", "requests", "tokens"])
        yield frame.assign(number=numbers)

    def _answers(self, client: "LlmClient", texts: list[str]) -> Iterator[tuple]:
        from rrnorm_core.decompose.asking import PROMPT_VERSION, recognise
        from rrnorm_core.judge.asking import ask_judge

        if self.prompt_version == PROMPT_VERSION:
            for each in recognise(client, texts):
                yield components_json(each.components), each.failure, each.requests, each.tokens
        else:
            for verdict, *cost in ask_judge(client, self.prompt_version, texts):
                yield verdict and verdict.model_dump_json(exclude_defaults=True), *cost

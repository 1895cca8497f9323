"""The task that asks the LLM for one partition's components."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from rrnorm_core.errors import RrnormError
from rrnorm_core.llm.config import LlmConfig
from rrnorm_udfs.values import components_json, text_of, worker_error

ANSWER_SCHEMA = "number int, components string, failure string, requests int, tokens bigint"


@dataclass(frozen=True)
class AskPartition:
    """For `mapInPandas`, from a `number` and a `text` (UTF-8 bytes) to `ANSWER_SCHEMA`."""

    config: LlmConfig
    share: int
    """How many tasks divide the limits and caps."""
    api_key: str | None = field(repr=False)
    """Travels inside the task, so that it is in no Spark setting. None reads the environment."""

    def __call__(self, batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Ask for the whole partition at once, so that calls overlap across Arrow's batches."""
        from rrnorm_core.decompose.asking import recognise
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
                answers = list(recognise(client, [texts[number] for number in numbers]))
        except RrnormError as error:
            raise worker_error(str(error)) from None
        yield pd.DataFrame(
            {
                "number": numbers,
                "components": [components_json(answer.components) for answer in answers],
                "failure": [answer.failure for answer in answers],
                "requests": [answer.requests for answer in answers],
                "tokens": [answer.tokens for answer in answers],
            }
        )

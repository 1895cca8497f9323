"""Putting many questions to the LLM from Spark tasks, a chunk at a time."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from rrnorm_core.llm.failures import FATAL, STOPPED
from rrnorm_jobs.config import JobLlmConfig
from rrnorm_jobs.errors import EndpointError
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.asking import ANSWER_SCHEMA, AskPartition

log = logging.getLogger(__name__)


def commonest_first(pending: DataFrame, tie_breaker: str) -> DataFrame:
    """With a `number` by falling `rows`, so that a spending cap buys the most rows."""
    order = Window.partitionBy(F.lit(0)).orderBy(F.desc("rows"), tie_breaker)
    return pending.withColumn("number", F.row_number().over(order) - 1)


@dataclass(frozen=True)
class Asker:
    """Asks with one prompt, within what the run has left of its caps."""

    config: JobLlmConfig
    run: Run
    prompt_version: str

    def ask(
        self,
        total: int,
        questions: Callable[[int, int], DataFrame],
        commit: Callable[[list[Row]], None],
    ) -> Counter[str]:
        """Ask them all, and count the failures.

        `questions` gives those from one `number` to another, each as a `text`. `commit` stores a
        chunk's good answers, as rows of `number` and `answer`, before the next is asked.
        """
        run, failures = self.run, Counter[str]()
        for first in range(0, total, self.config.chunk_size):
            size = min(self.config.chunk_size, total - first)
            log.info("Asking the LLM: texts %d to %d of %d", first + 1, first + size, total)
            answers = self._ask_chunk(questions(first, first + size - 1), size)
            run.llm_texts += sum(answer.requests > 0 for answer in answers)
            run.llm_calls += sum(answer.requests for answer in answers)
            run.llm_tokens += sum(answer.tokens for answer in answers)
            failures.update(answer.failure for answer in answers if answer.failure)
            if good := [answer for answer in answers if not answer.failure]:
                commit(good)
            if stop := min(STOPPED & failures.keys(), default=None):
                failures[stop] += total - first - size
                break
        return failures

    def _ask_chunk(self, chunk: DataFrame, size: int) -> list[Row]:
        """Collected, since a chunk is small, and any second action on the frame would pay again."""
        config = self.config
        left = {
            name: max(cap - spent, 0)
            for name, cap, spent in [
                ("max_requests", config.max_requests, self.run.llm_calls),
                ("max_tokens", config.max_tokens, self.run.llm_tokens),
            ]
            if cap is not None
        }
        tasks = max(min(config.tasks, size, config.concurrency or size, *left.values()), 1)
        key = config.read_api_key() if config.send_key else None
        # A client never sends a burst, not even a new one, so the limits also hold across chunks.
        ask = AskPartition(config.model_copy(update=left), tasks, key, self.prompt_version)
        texts = chunk.select("number", F.col("text").cast("binary").alias("text"))
        return texts.repartition(tasks).mapInPandas(ask, ANSWER_SCHEMA).collect()


def stop_if_fatal(failures: Counter[str]) -> None:
    """End the run on a failure that only the user can mend."""
    if fatal := min(FATAL.keys() & failures.keys(), default=None):
        raise EndpointError(f"{FATAL[fatal]} Nothing was published; the answers so far are kept.")

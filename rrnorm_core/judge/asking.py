"""Putting questions to the judge, and what that would cost."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rrnorm_core.judge.verdicts import Verdict
from rrnorm_core.llm.client import LlmClient, expected_tokens

_ANSWER_TOKENS = 120


class Ruling(NamedTuple):
    """A verdict, or the code (see `failures`) for why the LLM gave none, and the cost."""

    verdict: Verdict | None
    failure: str | None
    requests: int
    tokens: int


def ask_judge(client: LlmClient, prompt_version: str, questions: Iterable[str]) -> Iterator[Ruling]:
    """A ruling for each question, in order, while later calls are under way."""

    def ruling(question: str) -> Ruling:
        reply = client.ask(prompt_version, question, _ANSWER_TOKENS)
        verdict = None if reply.failure else Verdict.read(reply.value)
        failure = reply.failure or ("bad_answer" if verdict is None else None)
        return Ruling(verdict, failure, reply.requests, reply.tokens)

    return client.map(ruling, questions)


def judge_tokens(prompt_version: str, question: str) -> int:
    """About what one question and its verdict take."""
    return expected_tokens(prompt_version, question, _ANSWER_TOKENS)

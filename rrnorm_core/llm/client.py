"""Questions to an LLM: paced, retried and overlapped."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from tenacity import Retrying, retry_if_result, wait_exponential, wait_random

from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.llm.endpoint import Endpoint
from rrnorm_core.llm.failures import Failure
from rrnorm_core.llm.limits import Throttle
from rrnorm_core.llm.prompt import Messages, json_in, messages

_Item = TypeVar("_Item")
_Value = TypeVar("_Value")

_PASSING = ("rate_limited", "timeout", "unreachable", "server_error")
_BACKOFF = wait_exponential(multiplier=0.5, max=20) + wait_random(0, 0.25)
_READ_AHEAD = 10_000
"""Enough items to keep the calls going behind one that stalls."""


@dataclass(frozen=True, slots=True)
class Reply:
    """The JSON that a question got, or why it got none, and what that cost."""

    value: Any = field(default=None, repr=False)
    failure: Failure | None = None
    requests: int = 0
    tokens: int = 0


def expected_tokens(prompt_version: str, question: str, answer: int | None = None) -> int:
    """About a token for a Chinese character. By default the answer quotes each word, with a tag."""
    sent = sum(len(message["content"].encode()) for message in messages(prompt_version, question))
    return sent // 3 + (6 * len(question) + 30 if answer is None else answer)


class LlmClient:
    """A client for one endpoint. `share` is the number of clients that divide limits and caps.

    with LlmClient(config) as client:
        answers = list(recognise(client, texts))
    """

    def __init__(self, config: LlmConfig, *, share: int = 1, api_key: str | None = None) -> None:
        self.config = config
        whole = config.concurrency or min(max(math.ceil(config.requests_per_minute / 20), 4), 512)
        self._concurrency = max(whole // share, 1)
        self._endpoint = Endpoint(config, api_key or config.read_api_key())
        self._throttle = Throttle(config, share)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Send no more, and drop the connections."""
        self._throttle.stop("cancelled")
        self._endpoint.close()

    def ask(self, prompt_version: str, question: str, answer_tokens: int | None = None) -> Reply:
        """Put one question, which the caller has masked. A failure is returned, never raised."""
        request = messages(prompt_version, question)
        # The throttle corrects this from the server's counts.
        size = expected_tokens(prompt_version, question, answer_tokens)
        attempts: list[Reply] = []

        def attempt() -> Reply:
            attempts.append(self._attempt(request, size))
            return attempts[-1]

        def worth_retrying(reply: Reply) -> bool:
            # At temperature 0, an answer that is unreadable twice will stay so.
            unreadable = sum(earlier.failure == "not_json" for earlier in attempts)
            passing = reply.failure in _PASSING or (reply.failure == "not_json" and unreadable < 2)
            return passing and len(attempts) < self.config.max_attempts

        retrying = Retrying(
            retry=retry_if_result(worth_retrying), wait=_BACKOFF, sleep=self._throttle.sleep
        )
        last = retrying(attempt)
        return replace(
            last,
            failure=last.failure and (self._throttle.stopped or last.failure),
            requests=sum(reply.requests for reply in attempts),
            tokens=sum(reply.tokens for reply in attempts),
        )

    def map(
        self, work: Callable[[_Item], _Value], items: Iterable[_Item]
    ) -> Generator[_Value, None, None]:
        """Run `work`, which calls `ask`, on many items at once, and yield in their order.

        Leaving the loop early stops the client, so that nothing unwanted is paid for.
        """
        pool = ThreadPoolExecutor(self._concurrency, thread_name_prefix="rrnorm-llm")
        pending: deque[Future[_Value]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                while pending and (len(pending) >= _READ_AHEAD or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            if pending:
                self._throttle.stop("cancelled")
            pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, request: Messages, size: int) -> Reply:
        """One try, sent again at once for as long as the server only objects to optional fields."""
        requests = tokens = 0
        while True:
            reserved = self._throttle.enter(size)
            if isinstance(reserved, str):
                return Reply(None, reserved, requests, tokens)
            sent = time.monotonic()
            outcome = self._endpoint.send(request)
            requests += 1
            tokens += self._throttle.leave(outcome, size, reserved, sent)
            if not outcome.adapted:
                break
        value = None if outcome.failure else json_in(outcome.content)
        failure = outcome.failure or ("not_json" if value is None else None)
        return Reply(value, failure, requests, tokens)

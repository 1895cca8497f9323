"""When a request may go out: rate limits, spending caps and the outage breaker."""

import math
import random
import threading
import time

from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.llm.endpoint import Attempt
from rrnorm_core.llm.failures import FATAL, Failure

_HEADROOM = 0.98
"""The share of a limit that is used, as the network bunches evenly spaced requests a little."""
_HEAD_START = 0.2
"""Seconds that the first request has to itself, so that a bad key costs one call."""
_PAUSE = 1.0
_LONGEST_PAUSE = 120.0
_QUOTA_STRIKES = 3
_OUTAGE_FAILURES = 8
_OUTAGE_REST = 30.0
_PATIENCE: dict[Failure | None, float] = {
    "unreachable": 5.0,
    "timeout": 5.0,
    "server_error": 5.0,
    "rejected": 0.0,
    "rate_limited": 60.0,
}
"""For each failure that can mean an outage, the seconds that it must last to be one."""


class Throttle:
    """One client's part of the limits. Threads call `enter` before a request, `leave` after it.

    Each request waits for its own cost to pass since the last one, or since the throttle was made.
    No credit is saved up, so neither a new client nor an idle one can send a burst.
    """

    def __init__(self, config: LlmConfig, share: int) -> None:
        minute = 60 * share / _HEADROOM
        self._request_seconds = minute / config.requests_per_minute
        self._token_seconds = minute / (config.tokens_per_minute or math.inf)
        self._requests_left, self._tokens_left = (
            math.inf if cap is None else cap // share
            for cap in (config.max_requests, config.max_tokens)
        )
        # Where tokens are limited, the first answer must show what a request costs.
        counts_tokens = config.tokens_per_minute or config.max_tokens
        self._head_start = min(config.timeout_seconds, 5) if counts_tokens else _HEAD_START
        self._token_ratio = 1.0
        self._reserved = 0
        self._queue = threading.Lock()
        self._changed = threading.Condition()
        # Clients that start together must not keep time together.
        self._phase = random.SystemRandom().random() * (1 - 1 / share)
        self._last = time.monotonic()
        self._alone_until = self._paused_until = self._open_until = 0.0
        self._worked = self._struck = self._failing_since = -math.inf
        self._failures = self._strikes = 0
        self.stopped: Failure | None = None

    def enter(self, size: int) -> int | Failure:
        """Wait for a turn. Returns the tokens set aside, or why the request may not be sent."""
        with self._queue, self._changed:
            while True:
                now = time.monotonic()
                tokens = math.ceil(size * self._token_ratio)
                if refusal := self._refusal(now, tokens):
                    return refusal
                gap = max(self._request_seconds, tokens * self._token_seconds)
                due = max(
                    self._last + gap * (1 + self._phase), self._paused_until, self._alone_until
                )
                if tokens + self._reserved > self._tokens_left:
                    self._changed.wait()
                elif now < due:
                    self._changed.wait(due - now)
                else:
                    break
            # A late wake-up is made good, but by less than one request.
            self._last = max(due, now - gap / 2)
            self._alone_until, self._head_start, self._phase = now + self._head_start, 0, 0
            self._requests_left -= 1
            self._reserved += tokens
            return tokens

    def leave(self, outcome: Attempt, size: int, reserved: int, sent: float) -> int:
        """Learn from the outcome of a request sent at time `sent`. Returns the tokens spent."""
        spent = reserved if outcome.tokens is None else outcome.tokens
        with self._changed:
            self._reserved -= reserved
            self._tokens_left -= spent
            self._last += max(spent - reserved, 0) * self._token_seconds
            if outcome.tokens:
                ratio = outcome.tokens / size
                weight = 1 if self._worked == -math.inf else 0.1
                self._token_ratio += weight * (ratio - self._token_ratio)
            self._alone_until = 0
            self._watch(outcome, sent, time.monotonic())
            self._changed.notify_all()
        return spent

    def stop(self, failure: Failure) -> None:
        """Let no more requests out."""
        with self._changed:
            self.stopped = self.stopped or failure
            self._changed.notify_all()

    def sleep(self, seconds: float) -> None:
        """Wait before a retry, but no longer than a retry is possible."""
        with self._changed:
            self._changed.wait_for(lambda: self._refusal(time.monotonic(), 0), seconds)

    def _refusal(self, now: float, tokens: int) -> Failure | None:
        if self.stopped:
            return self.stopped
        if self._requests_left < 1 or tokens > self._tokens_left:
            return "cap"
        return "outage" if now < self._open_until else None

    def _watch(self, outcome: Attempt, sent: float, now: float) -> None:
        if outcome.failure is None:
            self._worked, self._failures, self._strikes = now, 0, 0
        elif outcome.failure in FATAL:
            self.stop(outcome.failure)
        if outcome.retry_after is not None and outcome.retry_after > _LONGEST_PAUSE:
            self._open_until = now + outcome.retry_after
        elif outcome.retry_after is not None or outcome.failure == "rate_limited":
            pause = _PAUSE if outcome.retry_after is None else outcome.retry_after
            self._paused_until = max(self._paused_until, now + pause)
        # A request that was already out when another succeeded says nothing about the server now.
        if sent < self._worked or outcome.adapted or outcome.failure not in _PATIENCE:
            return
        if outcome.quota and sent > self._struck:
            self._struck, self._strikes = now, self._strikes + 1
            if self._strikes >= _QUOTA_STRIKES:
                self.stop("no_credit")
        if not self._failures:
            self._failing_since = sent
        self._failures += 1
        lasted = now - self._failing_since
        if self._failures >= _OUTAGE_FAILURES and lasted >= _PATIENCE[outcome.failure]:
            self._open_until = max(self._open_until, now + _OUTAGE_REST)

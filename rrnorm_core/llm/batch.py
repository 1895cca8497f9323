"""Many questions for a build: each is paid for once, however often the build is restarted."""

import hashlib
import json
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from rrnorm_core.errors import RrnormError
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.failures import FATAL

_Value = TypeVar("_Value")
_FORMAT = 1
_log = logging.getLogger(__name__)


def ask_all(
    client: LlmClient,
    prompt_version: str,
    questions: Sequence[str],
    read: Callable[[str, Any], _Value | None],
    cache: Path,
) -> list[_Value | None]:
    """For each masked question, what `read` makes of it and its answer; None for a failure.

    An answer that `read` accepts is appended to a file in `cache` as soon as it arrives. A bad
    key, spent credit or a wrong endpoint raises RrnormError.
    """
    path = cache / f"{prompt_version}.{_FORMAT}.jsonl"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        # The answers quote patients' texts, so only the owner may read them.
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise RrnormError(f"Cannot keep LLM answers in {cache}: {error.strerror}.") from None
    failures: Counter[str] = Counter()
    lock = threading.Lock()
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        stored = _stored(file.readall())

        def answer(question: str) -> _Value | None:
            key = hashlib.sha256(json.dumps([client.config.model, question]).encode()).hexdigest()
            if key in stored and (value := read(question, stored[key])) is not None:
                return value
            reply = client.ask(prompt_version, question)
            if reply.failure in FATAL:
                raise RrnormError(FATAL[reply.failure])
            value = None if reply.failure else read(question, reply.value)
            with lock:
                if value is None:
                    failures[reply.failure or "bad_answer"] += 1
                else:
                    # The line break leads, so that a line torn by a kill spoils no other.
                    file.write(b"\n" + json.dumps({key: reply.value}).encode())
            return value

        distinct = list(dict.fromkeys(questions))
        with closing(client.map(answer, distinct)) as values:
            found = dict(zip(distinct, values, strict=True))
    if failures:
        _log.warning(
            "The LLM left %d of %d questions (%s) unanswered: %s. The next build asks them again.",
            failures.total(),
            len(distinct),
            prompt_version,
            ", ".join(f"{count} {failure}" for failure, count in failures.most_common()),
        )
    return [found[question] for question in questions]


def _stored(lines: bytes) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    for line in lines.splitlines():
        with suppress(ValueError, TypeError):
            stored.update(json.loads(line))
    return stored

"""Many questions for a build: each is paid for once, however often the build is restarted."""

import hashlib
import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from rrnorm_core.errors import RrnormError
from rrnorm_core.llm.cache import AnswerCache
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.failures import FATAL

_Value = TypeVar("_Value")
_log = logging.getLogger(__name__)


def ask_all(
    client: LlmClient,
    prompt_version: str,
    questions: Sequence[str],
    read: Callable[[str, Any], _Value | None],
    cache: Path,
) -> list[_Value | None]:
    """For each masked question, what `read` makes of it and its answer; None for a failure.

    An answer that `read` accepts is kept in `cache` as soon as it arrives. A bad key, spent credit
    or a wrong endpoint raises RrnormError.
    """
    failures: Counter[str] = Counter()
    lock = threading.Lock()
    with closing(AnswerCache(cache, prompt_version)) as stored:

        def answer(question: str) -> _Value | None:
            key = hashlib.sha256(json.dumps([client.config.model, question]).encode()).hexdigest()
            known = stored.get(key)
            if known is not None and (value := read(question, known)) is not None:
                return value
            reply = client.ask(prompt_version, question)
            if reply.failure in FATAL:
                raise RrnormError(FATAL[reply.failure])
            value = None if reply.failure else read(question, reply.value)
            if value is not None:
                stored.add(key, reply.value)
                return value
            with lock:
                failures[reply.failure or "bad_answer"] += 1
            return None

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

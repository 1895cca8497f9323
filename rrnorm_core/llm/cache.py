"""The answers that a build has paid for."""

import json
import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError

_FORMAT = 1


class AnswerCache:
    """One prompt's answers by key, in a folder. Safe to share between threads.

    A Databricks volume refuses appends, and keeps a file only once it is closed. So each new answer
    gets a file of its own, and `close` joins the files into one.
    """

    def __init__(self, folder: Path, prompt_version: str) -> None:
        self._folder, self._stem = folder, f"{prompt_version}.{_FORMAT}"
        self._answers: dict[str, Any] = {}
        self._lock = threading.Lock()
        with self._explained():
            folder.mkdir(parents=True, exist_ok=True)
            self._files = sorted(folder.glob(f"{self._stem}.*jsonl"), key=os.path.getmtime)
            for line in (line for path in self._files for line in path.read_bytes().splitlines()):
                with suppress(ValueError, TypeError, RecursionError):  # A kill can tear a line.
                    self._answers.update(json.loads(line))
        self._files.append(self._write({}))  # Fail now, not after the first answer is paid for.

    def get(self, key: str) -> Any:
        """An answer, or None."""
        return self._answers.get(key)

    def add(self, key: str, answer: Any) -> None:
        """Keep an answer, so that it outlives a kill."""
        path = self._write({key: answer})
        with self._lock:
            self._answers[key] = answer
            self._files.append(path)

    def close(self) -> None:
        """Join the files."""
        with self._lock, self._explained():
            parts, self._files = self._files, [self._write(self._answers)]
            for path in parts:
                path.unlink(missing_ok=True)

    def _write(self, answers: dict[str, Any]) -> Path:
        path = self._folder / f"{self._stem}.{uuid.uuid4().hex}.jsonl"
        # The answers quote patients' texts, so only the owner may read them.
        with (
            self._explained(),
            open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            for key, answer in answers.items():
                file.write(json.dumps({key: answer}).encode() + b"\n")
        return path

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RrnormError(
                f"Cannot keep LLM answers in {self._folder}: {error.strerror}."
            ) from None

"""Telling the user why Spark failed, without its message, which can quote rows.

All that is repeated comes from an exception's class and fields, or is a fixed phrase. Nothing is
taken from a message for its shape: `[HIV_POS]` in a text looks just like one of Spark's conditions.
"""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.errors import FailedError, debugging
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.values import WORKER_ERROR, WORKER_REFUSAL

_DEPTH = 12
_DENIED = re.compile(
    "Permission denied|Read-only file system|Operation not permitted|Not a directory"
    "|Mkdirs failed|AccessDenied|AccessControlException|ParentNotDirectory|CANNOT_CREATE_LOG_PATH"
)
_FULL = re.compile("No space left on device|Disk quota exceeded")
_FROM_WORKER = re.compile(
    rf"^\s*(?:RuntimeError: ({WORKER_ERROR}|{WORKER_REFUSAL})(.+)"
    r"|ModuleNotFoundError: (No module named '[\w.]+'))",
    re.MULTILINE,
)
_REMOTE_CAUSE = re.compile(r"^Caused by: (?:org|com|java|io|oracle)\.[\w.]+\.(\w+)", re.MULTILINE)
_LASTING_STATES = ("0A", "21", "22", "23", "42")
"""Spark's SQLSTATE classes for what is wrong with the data or the query."""
_PASSING_STATES = ("08", "40", "53", "55P03", "57", "70100", "HYT")
"""A database's for a lost connection, a deadlock, a lack of resources, a shutdown or a timeout."""
_PASSING_KINDS = re.compile(
    "Concurrent|CONCURRENT|_CHANGED|ALREADY_EXISTS|FILE_NOT_|FileNotFound|Timeout|Socket|Connect(ion)?Exc"
    "|SQLTransient|SQLRecoverable|OutOfMemory"
)


@dataclass
class _Facts:
    """What can be told of an exception and its causes."""

    kinds: list[str]
    """Names of classes, Spark's conditions, and fixed phrases."""
    states: list[str] = field(default_factory=list)
    file: str | None = None
    """One that Spark could not read."""
    database: str | None = None
    """The SQLSTATE of a database's error; empty if it gave none."""
    refusal: str | None = None
    """A task's own `RrnormError`."""


def failure(action: str, error: BaseException, output: str | None = None) -> RrnormError:
    """The error to report: exit code 2 if the fault will last, and 1 if it may pass."""
    if isinstance(error, RrnormError):
        return error
    facts = _facts(error)
    if facts.refusal:
        return RrnormError(facts.refusal)
    told = f"{action} failed: {_described(facts, error)}."
    more = "For the full message, which may quote patients' rows, set RRNORM_DEBUG=1."
    if cause := _lasting_cause(facts, output):
        return RrnormError(f"{told} {cause} Running again will not help. {more}")
    return FailedError(f"{told} It is safe to run again. {more}")


@contextmanager
def failures_told(action: str, output: str | None = None) -> Iterator[None]:
    """Raise the `failure` in place of an exception."""
    try:
        yield
    except Exception as error:
        if debugging() or isinstance(error, RrnormError):
            raise
        raise failure(action, error, output) from None


def without_data(error: BaseException) -> str:
    """The kinds of error in a failure, where it surfaced, and any file that could not be read."""
    facts = _facts(error)
    return _described(facts, error) + (f", reading {facts.file}" if facts.file else "")


def _described(facts: _Facts, error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = (f for f in reversed(frames) if "rrnorm_" in f.filename and f.filename != __file__)
    return ", ".join(dict.fromkeys(facts.kinds)) + next((f" in {f.name}()" for f in ours), "")


def _lasting_cause(facts: _Facts, output: str | None) -> str | None:
    kinds = " ".join(facts.kinds)
    # Java reports a file that it may not open as not found.
    if _DENIED.search(kinds) and facts.database is None:
        access = f"read {facts.file}" if facts.file else f"write {output or 'there'}"
        return f"The storage denies access. Check that this user can {access}."
    if _PASSING_KINDS.search(kinds) or _FULL.search(kinds):
        return None
    if facts.database is not None:
        return None if facts.database.startswith(_PASSING_STATES) else "The database refused."
    if facts.file and re.search("TYPE_MISMATCH|SchemaColumnConvert", kinds):
        return f"A column of {facts.file} has another type than in the other files."
    if facts.file:
        return f"The file {facts.file} cannot be read."
    if "No module named" in kinds:
        return "Install rrnorm in the executors' Python."
    if any(state.startswith(_LASTING_STATES) for state in facts.states):
        return "A value in the source, or a condition on it, is at fault."
    return None


def _facts(error: BaseException) -> _Facts:
    facts, message = _Facts([type(error).__name__]), ""
    # Each question goes to the JVM, whose death may be the very failure.
    with suppress(Exception):
        message = str(error)
        java = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
        if java is not None:
            message += _ask_java(java, facts)
        elif hasattr(error, "getSqlState"):  # Spark Connect sends only the outermost's fields.
            _ask_spark(error, facts)
            facts.kinds += _REMOTE_CAUSE.findall(message)
            if any(re.search("SQL(Server)?Exception", kind) for kind in facts.kinds):
                facts.database = ""
    facts.kinds += _DENIED.findall(message) + _FULL.findall(message)
    if "PythonException" in facts.kinds and (found := _FROM_WORKER.search(message)):
        facts.kinds.append(found[2] or found[3])
        facts.refusal = found[2] if found[1] == WORKER_REFUSAL else None
    return facts


def _ask_java(java: Any, facts: _Facts) -> str:
    """Note the facts of a Java exception and its causes. Returns their messages."""
    messages = []
    for _ in range(_DEPTH):
        facts.kinds.append(java.getClass().getSimpleName())
        messages.append(java.getMessage() or "")
        methods = dir(java)
        if "getSqlState" in methods:
            _ask_spark(java, facts)
        elif "getSQLState" in methods:
            facts.database = java.getSQLState() or facts.database or ""
            codes = {"SQLSTATE": java.getSQLState(), "error code": java.getErrorCode()}
            facts.kinds += [f"{name} {code}" for name, code in codes.items() if code]
        if (java := java.getCause()) is None:
            break
    return "\n".join(["", *messages])


def _ask_spark(error: Any, facts: _Facts) -> None:
    newer = "getCondition" in dir(error)
    if condition := error.getCondition() if newer else error.getErrorClass():
        facts.kinds.append(condition)
        facts.states.append(error.getSqlState() or "")
        if re.search("READ_FILE|_LEGACY_ERROR_TEMP_206[34]", condition):
            named = error.getMessageParameters()
            path = named.get("path") or named.get("file") or named.get("filePath")
            facts.file = unquote(path) if path else facts.file


def stage_failure(config: JobConfig, record: Run, error: BaseException) -> RrnormError:
    """The `failure` of the stage that a run had reached."""
    stage = next(reversed(record.stage_seconds), "start")
    return failure(f"The stage '{stage}'", error, config.output.path or config.output.schema_name)

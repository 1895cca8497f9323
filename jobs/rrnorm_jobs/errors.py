"""Why a run stopped, each with the exit code that a scheduler sees.

A plain `RrnormError` (exit code 2) is a fault in the configuration or the input.
"""

import os
import re
import traceback

from rrnorm_core.errors import RrnormError


class FailedError(RrnormError):
    """Spark or the storage failed. Running again is safe and may be enough."""

    exit_code = 1


class BusyError(RrnormError):
    """Another job holds the output."""

    exit_code = 3


class ShrunkError(RrnormError):
    """The source is far smaller than the output, and nobody has confirmed it."""

    exit_code = 4


class EndpointError(RrnormError):
    """The endpoint refuses every request: a bad key, spent credit or an unknown model."""

    exit_code = 5


class FallbackError(RrnormError):
    """The run was published, but with more fallbacks than `llm.max_fallback_share`."""

    exit_code = 6


_KINDS = re.compile(
    r"\[([A-Z][A-Z0-9]*(?:[_.][A-Z0-9]+)+)\]"  # Spark's error classes
    r"|\b([A-Z]\w+(?:Exception|Error))\b"
    r"|(No module named '[\w.]+'|No space left on device|Permission denied)"
    r"|rrnorm worker: (.+)"
)


def debugging() -> bool:
    """Whether the user asked for Spark's own errors and log, which can quote rows."""
    return os.environ.get("RRNORM_DEBUG") == "1"


def without_data(error: BaseException) -> str:
    """The kinds of error in a failure and where it surfaced. Spark's own message can quote rows."""
    kinds = [type(error).__name__, *("".join(found) for found in _KINDS.findall(str(error)))]
    frames = traceback.extract_tb(error.__traceback__)
    place = next((f" in {f.name}()" for f in reversed(frames) if "rrnorm_" in f.filename), "")
    return ", ".join(list(dict.fromkeys(kinds))[:8]) + place

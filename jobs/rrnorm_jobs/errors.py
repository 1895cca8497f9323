"""Why a run stopped, each with the exit code that a scheduler sees.

A plain `RrnormError` (exit code 2) is a fault in the configuration or the input.
"""

import os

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


def debugging() -> bool:
    """Whether the user asked for Spark's own errors and log, which can quote rows."""
    return os.environ.get("RRNORM_DEBUG") == "1"

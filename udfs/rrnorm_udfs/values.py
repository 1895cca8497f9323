"""Texts, components and errors as they cross between Spark and Python."""

import json
import traceback
from pathlib import Path

from rrnorm_core.decompose.components import Component
from rrnorm_core.errors import RrnormError

WORKER_ERROR = "rrnorm worker: "
WORKER_REFUSAL = "rrnorm refuses: "


def worker_refusal(error: RrnormError) -> RuntimeError:
    """A fault that the user can mend, in the form from which the driver raises it again."""
    return RuntimeError(f"{WORKER_REFUSAL}{error}")


def worker_error(cause: str) -> RuntimeError:
    """An error whose cause, which must quote no text, the driver repeats to the user."""
    return RuntimeError(f"{WORKER_ERROR}{cause}")


def cause_of(error: Exception) -> str:
    """An exception's kind and place. Its own message may quote a text."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"


def text_of(value: object) -> str | None:
    """The text in a binary cell. Spark's strings may hold invalid UTF-8, which Arrow refuses."""
    return value.decode(errors="replace") if isinstance(value, bytes | bytearray) else None


def components_json(components: list[Component] | None) -> str | None:
    """Components as the `answers` table stores them."""
    if components is None:
        return None
    return json.dumps([[part.start, part.end, part.kind] for part in components])


def components_of(value: object) -> list[Component] | None:
    """The components in a cell that `components_json` wrote, or None for a null."""
    return [Component(*part) for part in json.loads(value)] if isinstance(value, str) else None

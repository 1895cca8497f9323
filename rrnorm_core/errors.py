"""The errors that users are meant to read."""

import re
from importlib.util import find_spec

_EXTRAS = {
    "spark": ("pyspark", "pandas"),
    "neural": ("torch", "transformers", "faiss", "onnx", "onnxruntime"),
}
FLOORS = {"torch": (2, 6), "transformers": (4, 50)}
"""A cluster brings its own of these, so pip may never have checked them."""


class RrnormError(Exception):
    """A fault that the user can mend. The message names the cause and holds no patient text."""

    exit_code = 2


def require_extra(extra: str) -> None:
    """Stop with the install command if an optional dependency is absent or too old."""
    if missing := [name for name in _EXTRAS[extra] if find_spec(name) is None]:
        raise RrnormError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not found). "
            f'In the rrnorm folder, run: pip install ".[{extra}]"'
        )
    for name in filter(FLOORS.__contains__, _EXTRAS[extra]):
        _require_floor(name)


def _require_floor(name: str) -> None:
    from importlib.metadata import version

    found = version(name)
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < FLOORS[name]:
        wanted = " and ".join(f"{each} {major}.{minor}" for each, (major, minor) in FLOORS.items())
        raise RrnormError(
            f"This needs at least {wanted}, and {name} is {found} here. Upgrade it, or use a "
            "`fast` bundle. On Databricks, choose Runtime 16.4 ML or later."
        )

"""The errors that users are meant to read."""

from importlib.util import find_spec

_EXTRAS = {"spark": ("pyspark", "pandas"), "neural": ("torch", "transformers", "faiss")}


class RrnormError(Exception):
    """A fault that the user can mend. The message names the cause and holds no patient text."""

    exit_code = 2


def require_extra(extra: str) -> None:
    """Stop with the install command if an optional dependency is absent."""
    if missing := [name for name in _EXTRAS[extra] if find_spec(name) is None]:
        raise RrnormError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not found). "
            f'In the rrnorm folder, run: pip install ".[{extra}]"'
        )

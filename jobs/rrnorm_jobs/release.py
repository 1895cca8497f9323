"""Telling one release from another by what it holds, so that no one need raise a number."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

_PACKAGES = ("rrnorm_core", "rrnorm_udfs", "rrnorm_jobs", "rrnorm_prompts")


@cache
def release_digest() -> str:
    """A hash of rrnorm's code and shipped knowledge, the same wherever they are installed."""
    digest = sha256()
    for package in _PACKAGES:
        for name, content in _contents(files(package), package):
            digest.update(name.encode() + sha256(content).digest())
    return digest.hexdigest()


def _contents(folder: Traversable, name: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name == "__pycache__" or entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _contents(entry, f"{name}/{entry.name}")
        else:
            # Git on Windows checks the same release out with other line ends.
            yield f"{name}/{entry.name}", entry.read_bytes().replace(b"\r\n", b"\n")

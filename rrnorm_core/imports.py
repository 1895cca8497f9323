"""Imports a library without the optional ones that it would import in turn."""

import sys
import threading
from importlib import import_module
from types import ModuleType

QUIET = "rrnorm-quiet"
"""The name of a thread that imports nothing."""
_lock = threading.Lock()
_copies: dict[str, ModuleType] = {}


def import_without(package: str, *optional: str) -> ModuleType:
    """A package as it is where the `optional` ones are not installed, unless it is in use already.

    LightGBM imports pandas and scikit-learn if it finds them. That takes up to a second and 100 MB,
    and predicting needs neither. The copy is private: a later `import lightgbm` gets the whole.
    Hiding them would fail another thread's import, so beside one nothing is hidden.
    """
    with _lock:
        if package in _copies:
            return _copies[package]
        hidden = [name for name in optional if name not in sys.modules]
        alone = sum(thread.name != QUIET for thread in threading.enumerate()) == 1
        if package in sys.modules or not (hidden and alone):
            return import_module(package)
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            return _copies.setdefault(package, import_module(package))
        finally:
            own = [name for name in list(sys.modules) if name.partition(".")[0] == package]
            for name in (*hidden, *own):
                del sys.modules[name]

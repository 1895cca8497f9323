"""Code free-text diagnoses.

>>> from rrnorm_core import Normalizer
>>> Normalizer.load("bundle").normalize(["左膝退变伴游离体"])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rrnorm_core.consulting import Consultant
    from rrnorm_core.errors import RrnormError
    from rrnorm_core.normalizer import Normalizer
    from rrnorm_core.results import Result
    from rrnorm_core.training.build import build
    from rrnorm_core.training.config import BuildConfig

__all__ = ["BuildConfig", "Consultant", "Normalizer", "Result", "RrnormError", "build"]

# Imported on first use, so that `rrnorm --help` does not wait for the numeric libraries.
_HOMES = {
    "BuildConfig": "training.config",
    "Consultant": "consulting",
    "Normalizer": "normalizer",
    "Result": "results",
    "RrnormError": "errors",
    "build": "training.build",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

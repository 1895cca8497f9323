"""Small values, of which coding makes hundreds for each text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar, dataclass_transform

T = TypeVar("T")
Named = TypeVar("Named", bound=tuple)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass that the type checker keeps frozen. `frozen=True` takes four times as long."""
    return dataclass(slots=True, unsafe_hash=True)(cls)


def maker(cls: type[Named]) -> Callable[[tuple], Named]:
    """What makes a named tuple from a plain one, in a third of the time that its class takes."""
    return partial(tuple.__new__, cls)

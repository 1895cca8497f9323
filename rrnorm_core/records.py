"""Small values, of which coding makes hundreds for each text."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass that the type checker keeps frozen. `frozen=True` takes four times as long."""
    return dataclass(slots=True, unsafe_hash=True)(cls)

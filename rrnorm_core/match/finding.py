"""What a configured level says of a segment."""

from dataclasses import dataclass

from rrnorm_core.domains.zh.reader import Reading


@dataclass(frozen=True, slots=True)
class Finding(Reading):
    """A reading by a configured level."""

    confidence: float | None = None
    ambiguous: bool = False
    runners_up: tuple[int, ...] = ()

"""The terms of one edition."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Termbase:
    """A term is a distinct name, known everywhere by its position in `names`."""

    edition: str
    names: list[str]
    codes: list[list[str]]
    """Each term's codes as the table spells them; none for a kept unknown label."""
    aliases: dict[str, int] = field(default_factory=dict)
    """Further names: the table's own synonyms and the hospital's."""
    shared: dict[str, list[int]] = field(default_factory=dict)
    """The table's synonyms that are no alias, because they name more than one term."""
    headings: list[str] = field(default_factory=list)
    """The codes that the table itself marks as not to be reported."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def by_name(self) -> dict[str, int]:
        """The term for each exact name."""
        return {name: term for term, name in enumerate(self.names)}

    def synonyms(self) -> Iterator[tuple[str, int]]:
        """Every name with each term that it may mean, the terms' own names first."""
        yield from ((name, term) for term, name in enumerate(self.names))
        yield from self.aliases.items()
        yield from ((name, term) for name, terms in self.shared.items() for term in terms)

    def save(self, path: Path) -> None:
        """Write as JSON."""
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        path.write_text(json.dumps(values, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Termbase":
        """Read what `save` wrote."""
        return cls(**json.loads(path.read_bytes()))


@dataclass(frozen=True, slots=True)
class Example:
    """A text and its right terms."""

    text: str
    terms: tuple[int, ...]
    doubtful: tuple[int, ...] = ()
    """Terms that may be right, for a label that the termbase lacks: never taught as wrong."""
    lost: int = 0
    """How many labels could not be placed in the termbase."""
    context: str | None = None

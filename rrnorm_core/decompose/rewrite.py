"""What the lexicon offers for a part of a text."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

RULES = (
    "alias",
    "pattern",
    "tumour",
    "morphology",
    "metastasis",
    "operation",
    "site",
    "synonym",
    "broader",
    "plain",
)
"""Where two rules offer one phrase, the earlier names it."""


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A standard-sounding phrase for `text[start:end]`, and the rule that made it."""

    text: str
    start: int
    end: int
    rule: str


@dataclass(frozen=True, slots=True)
class Names:
    """The folded names of an edition, if they are known."""

    known: Container[str] | None

    def has(self, spelling: str) -> bool:
        """Whether the spelling is known to be a name."""
        return self.known is not None and spelling in self.known

    def choose(self, spellings: Iterable[str]) -> str | None:
        """The first spelling that is a name; simply the first, if the names are not known."""
        if self.known is not None:
            spellings = filter(self.known.__contains__, spellings)
        return next(iter(spellings), None)

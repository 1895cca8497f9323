"""The phrases that are looked up for a mention."""

from typing import NamedTuple, Protocol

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
"""A lexicon's rules. Where two offer one phrase, the earlier names it."""
SOURCES = ("mention", "segment", "atom", *RULES)


class Query(NamedTuple):
    """A phrase to look up for `mention[start:end]`, and which of `SOURCES` wrote it.

    胃窦腺癌 has itself, and `Query("胃恶性肿瘤", 0, 4, "tumour")` among others.
    """

    text: str
    start: int
    end: int
    source: str
    loose: bool = False
    """The rule only suggests the phrase, and does not account for the words."""

    @property
    def rewritten(self) -> bool:
        """Whether a lexicon wrote it, where the others keep the doctor's words."""
        return self.source in RULES


class Rewriter(Protocol):
    """A domain's lexicon."""

    def rewrite(self, folded: str) -> list[Query]:
        """Phrases in the code table's wording, for parts of a text."""

"""What the lexicon offers for a part of a text."""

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

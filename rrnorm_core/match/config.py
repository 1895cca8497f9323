"""Levels, as a build's configuration spells them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag

from rrnorm_core.match.reading import CHECKED
from rrnorm_core.match.words import Modification
from rrnorm_core.settings import Settings


class Level(Settings):
    """One way to look a segment up."""

    name: str = Field(min_length=1)
    """The `method` of its results."""
    modify: tuple[Modification, ...] = ("lower_case",)
    dictionary: Literal["labelled", "seen", "termbase"] = "termbase"
    """The labelled texts, the names of the terms that labels use, or the names of all terms."""
    query: Literal["all_words", "any_word"] = "any_word"
    """Which of the segment's words a name must have to be scored."""
    matcher: Literal["exact", "fuzzy", "ensemble", "attention"] = "exact"
    min_score: float = Field(0, ge=0, le=1)
    """A segment whose best name scores less goes on to the next level."""
    disambiguation: Literal["majority", "similarity", "context"] | None = None
    """How to settle a tie between terms. With none, the segment goes on to the next level."""
    takes_over: float | None = Field(None, ge=0, le=1)
    """Also retry earlier levels' results that were ambiguous or less confident than this."""

    @property
    def trained(self) -> bool:
        """Whether its matcher learns from labels."""
        return self.matcher in ("ensemble", "attention")


def _kind(value: Any) -> str:
    return "built_in" if isinstance(value, str) else "level"


Step = Annotated[
    Annotated[Literal["sure", "ranker"], Tag("built_in")] | Annotated[Level, Tag("level")],
    Discriminator(_kind),
]


def _check(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    names = [step.name for step in steps if isinstance(step, Level)]
    if taken := sorted({"sure", "ranker", *CHECKED}.intersection(names)):
        raise ValueError(f"`{taken[0]}` is the name of a built-in level; choose another")
    names += [step for step in steps if isinstance(step, str)]
    if not names or len(set(names)) < len(names):
        raise ValueError("list at least one level, and give each a name of its own")
    if "ranker" in steps[:-1]:
        raise ValueError("`ranker` reads whatever is left, so it must come last")
    return steps


Steps = Annotated[tuple[Step, ...], AfterValidator(_check)]


class Matching(Settings):
    """How texts are read, and the levels that they pass through."""

    unit: Literal["character", "word"] = "character"
    """Read as the domains of this unit do: in segments by characters, or as one phrase by words."""
    levels: Steps | None = None
    """By default the domain's."""
    choose: float | None = Field(None, gt=0, lt=1)
    """A candidate this likely becomes a result. By default, whatever gives the best F1."""
    last_resort: float | None = Field(None, ge=0, le=1)
    """A text with no likelier result gets the ranker's best candidate, if it is this likely."""

    @property
    def steps(self) -> tuple[Step, ...]:
        """The levels in order; the built-in ones if neither the build nor its domain lists any."""
        return self.levels or ("sure", "ranker")

    @property
    def own_levels(self) -> list[Level]:
        """The levels that are not built in."""
        return [step for step in self.steps if isinstance(step, Level)]

    @property
    def levels_read_context(self) -> bool:
        """Whether one of them reads the document around a text."""
        levels = self.own_levels
        return any("abbreviations" in n.modify or n.disambiguation == "context" for n in levels)

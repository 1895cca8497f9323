"""Statements, and how far the cue of one reaches over the others."""

from dataclasses import dataclass, field
from itertools import pairwise

from rrnorm_core.domains.zh.clauses import Gap
from rrnorm_core.domains.zh.cues import Cues
from rrnorm_core.domains.zh.matcher import Matcher
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.text.canonical import Canonical
from rrnorm_core.text.segments import Kind

_SPREADING = {"negated", "family", "other"}
_MAY_SPREAD = _SPREADING | {"dismissed", "uncertain", "history"}
MARKED = (Gap.ITEM, Gap.FIRST_ITEM)
CLOSING = {"dismissed", "uncertain", "resolved"}


@dataclass(slots=True)
class Statement:
    """A stretch of text without cues, which may still be a list."""

    part: Canonical
    gap: Gap
    kind: Kind = "diagnosis"
    before: set[str] = field(default_factory=set)
    """Meanings that hold for all of it."""
    after: set[str] = field(default_factory=set)
    """Meanings of the cues that follow it."""
    doubted: bool = False
    """A cue in another clause may be meant for this one too."""
    set_off: bool = False
    """The cue after it has a clause of its own."""
    own_history: bool = False
    """The cue after it ends the name of a history, which may be the last item's alone."""
    ongoing: bool = False
    headed: bool = False
    """A heading has said which medicine it belongs to."""
    item: int = 0
    """See `Segment.item`."""


class Spreader:
    """Gives a cue's meaning to the statements that it surely governs, and doubts those it may."""

    def __init__(self, matcher: Matcher, wording: Wording, cues: Cues) -> None:
        self._matcher, self._wording, self._cues = matcher, wording, cues

    def spread(self, statements: list[Statement]) -> None:
        """Change a text's statements in place."""
        self._spread_forward(statements)
        self._spread_back(statements)
        _mark_suspects(statements)
        self._doubt_beside_lone_cues(statements)
        _doubt_cited_items(statements)
        self._doubt_feared(statements)

    def _doubt_feared(self, statements: list[Statement]) -> None:
        """In 恐惧症(狂犬病) the patient has only the fear."""
        for first, second in pairwise(statements):
            if second.gap == Gap.COLON and self._wording.fear.search(first.part.text):
                second.doubted = True

    def _spread_forward(self, statements: list[Statement]) -> None:
        """Carry a cue that stands before a diagnosis over commas, where it surely or may reach."""
        opener = None
        for place, statement in enumerate(statements):
            closes = bool(statement.after & {"history", "family"})
            if statement.gap > Gap.COMMA or "present" in statement.before:
                opener = None
            if statement.before & _MAY_SPREAD:
                opener = None if closes else place
            elif opener is not None and not statement.before:
                meanings = statements[opener].before
                lasts = meanings == {"history"} and self._wording.lasting.search(
                    statement.part.text
                )
                statement.doubted |= not lasts
                # 否认高血压,糖尿病,冠心病病史: the closing 病史 shows how far the denial goes.
                if closes and meanings & _SPREADING:
                    for member in statements[opener + 1 : place + 1]:
                        member.before = member.before | (meanings & _SPREADING)
                        member.doubted = False
                    opener = None

    def _spread_back(self, statements: list[Statement]) -> None:
        """高血压,糖尿病均无: 均 reaches over commas, surely if its own clause is no list.

        It may reach further, and so may a cue that has a clause of its own: 肺结核,肺癌,已排除.
        """
        meanings: set[str] = set()
        sure = reaching = False
        for statement in reversed(statements):
            if "all" in statement.after:
                meanings, reaching = statement.after, True
                sure = not self._wording.list.search(statement.part.text)
            elif statement.before or statement.after:
                meanings = set()
            elif sure and meanings:
                statement.after = meanings
            else:
                statement.doubted |= reaching
            reaching |= statement.set_off
            if statement.gap > Gap.COMMA:
                meanings = set()

    def _doubt_beside_lone_cues(self, statements: list[Statement]) -> None:
        """A cue on its own line, or after words that are no diagnosis, may be a neighbour's."""
        for first, second in pairwise(statements):
            if second.gap <= Gap.COMMA and second.after & CLOSING:
                first.doubted |= not self._may_stand(second.part.text)
            if second.gap <= Gap.COMMA and "negated" in second.before and not first.before:
                # 骨折,未见骨折线 denies the word that its host ends with.
                head = self._wording.vague.match(second.part.text)
                first.doubted |= head is not None and first.part.text.endswith(head[0])
            if second.gap not in MARKED and second.item in (0, first.item):
                first.doubted |= second.kind == "junk" and self._cues.is_cue(second.part.text)
                second.doubted |= first.kind == "junk" and self._cues.is_cue(first.part.text)

    def _may_stand(self, text: str) -> bool:
        shapes = (self._wording.complete, self._wording.vague)
        return self._matcher.is_name(text) or any(shape.fullmatch(text) for shape in shapes)


def _mark_suspects(statements: list[Statement]) -> None:
    """腹痛待查:阑尾炎 names a suspect, and what follows a suspect may be another."""
    reach = None
    for previous, statement in pairwise(statements):
        queried = previous.after & {"query", "cause"}
        if queried and statement.gap in (Gap.COLON, Gap.FIRST_ITEM):
            statement.before = statement.before | {"uncertain"}
            reach = Gap.COMMA if statement.gap == Gap.COLON else Gap.ITEM
        elif reach is not None and statement.gap <= reach:
            statement.doubted = True
        else:
            statement.doubted |= bool(queried) and statement.gap == Gap.SPACE
            reach = None


def _doubt_cited_items(statements: list[Statement]) -> None:
    """A cue on bare numbers speaks of the items with those numbers: (2、3待排)."""
    if any(
        s.kind == "junk" and s.part.text[:1].isdigit() and (s.before or s.after) for s in statements
    ):
        for statement in statements:
            statement.doubted |= bool(statement.item)

"""Finds the words that deny, doubt or date a diagnosis, and what each of them governs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rrnorm_core.domains.zh.clauses import brackets, trim
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import Canonical, fold
from rrnorm_core.text.patterns import any_word

_MEANINGS = "negated dismissed uncertain family other history resolved query cause present none"
_BACKWARD = ("after", "end", "named")
_REACH = 80
_ADVERBS = 6
_CARRIED = {"negated", "dismissed", "family", "other", "history"}


@dataclass(slots=True)
class Scope:
    """A stretch of a clause, with the meanings of the cues on each side of it."""

    part: Canonical
    before: set[str] = field(default_factory=set)
    after: set[str] = field(default_factory=set)
    """Also holds "all" if the cue says that it is for every member of a list."""
    doubted: bool = False
    """The cue between it and the next may be meant for either: 肺炎待排高血压."""


class Cues:
    """The cue table."""

    def __init__(
        self, knowledge: Knowledge, wording: Wording, is_name: Callable[[str], bool]
    ) -> None:
        self._cues: dict[str, tuple[str, str]] = {}
        self._links = []
        for meaning, position, *words in knowledge.rows("cues"):
            if meaning not in _MEANINGS.split():
                raise RrnormError(f"cues.tsv: '{meaning}' is not one of: {_MEANINGS}.")
            if position == "link":
                self._links += words
            else:
                self._cues.update(dict.fromkeys(map(fold, words), (meaning, position)))
        self._cue = any_word(self._cues)
        self._link = any_word(self._links)
        self._wording = wording
        self._is_name = is_name

    def scopes(self, clause: Canonical) -> list[Scope]:
        """The clause without its cues. A clause of cues alone gives one scope with no text."""
        text = clause.text
        scopes: list[Scope] = []
        pending: set[str] = set()
        start = position = 0
        if past := self._wording.past.match(text):
            pending.add("history")
            start = position = self._skip_links(text, past.end())
        while match := self._cue.search(text, position):
            meaning, side = self._cues[match[0]]
            position = match.end()
            if meaning == "none":
                continue
            left = self._left(clause[start : match.start() + 1], side)
            right = trim(clause[position : position + _REACH]).text
            attached = bool(left.text) and not text[: match.start()].rstrip("([").endswith("、")
            closes = attached and self._closes_item(side, text[position - 1 :])
            if not self._applies(side, left.text, match[0], "" if closes else right):
                position = match.start() + 1
                continue
            backward = closes or side in _BACKWARD or self._ends(right)
            if left.text:
                bracketed = attached and text.startswith((")", "]"), position)
                both = bracketed or (side == "either" and not self._is_diagnosis(right))
                torn = side == "either" and text[match.start() - 1].isalnum()
                scope = Scope(left, pending, doubted=torn and not self._is_finding(left.text))
                scopes.append(self._closed(scope, meaning, match[0]) if backward or both else scope)
                pending = self._next(pending, meaning, backward, text[position:])
            elif backward and scopes and not pending - _CARRIED:
                scopes[-1].after.add(meaning)
            else:
                pending = pending | {meaning}
            if closes:
                position += text.startswith((")", "]"), position)
                joint = self._wording.joint.match(text, position)
                position = joint.end() if joint else position
            start = position = self._skip_links(text, position)
        rest = self._content(clause[start:]) if start else clause
        if (waits := self._wording.pending.search(rest.text)) and waits.start():
            scope = Scope(trim(rest[: waits.start()]), pending)
            scopes.append(self._closed(scope, "uncertain", waits[0]))
        elif not scopes or not self._wording.is_blank(rest.text):
            scopes.append(Scope(rest, pending))
        return scopes

    def is_cue(self, text: str) -> bool:
        """Whether the text is one cue and no more."""
        return self._cues.get(text, ("none",))[0] not in ("none", "present")

    def only_cues(self, clause: Canonical) -> str | None:
        """For a clause that holds nothing but cues, the position of the last one."""
        found = self._cue.findall(clause.text)
        if not found and not self._wording.past.match(clause.text):
            return None
        scopes = self.scopes(clause)
        if scopes[0].part.text or not scopes[0].before:
            return None
        return self._cues[found[-1]][1] if found else "start"

    def _closed(self, scope: Scope, meaning: str, cue: str) -> Scope:
        """The scope with the cue that follows it, less the 尚 or 均 that leads up to that cue."""
        part = scope.part
        adverbs = self._wording.adverbs.search(part.text, max(len(part.text) - _ADVERBS, 1))
        cut = adverbs.start() if adverbs and not self._is_name(part.text) else len(part.text)
        every = {"all"} if self._wording.all.search(part.text[cut:] + cue) else set()
        return Scope(trim(part[:cut]), scope.before, {meaning} | every)

    def _skip_links(self, text: str, position: int) -> int:
        """Past 患有 in 父亲患有, but not past 有 in 排除有机磷中毒."""
        while (link := self._link.match(text, position)) and not (
            self._is_name(text[position:]) and not self._is_name(text[link.end() :])
        ):
            if (cue := self._cue.match(text, position)) and cue.end() > link.end():
                break
            position = link.end()
        return position

    def _left(self, part: Canonical, side: str) -> Canonical:
        """The words before a cue, given with its first character, which 冠心病史 shares."""
        item = part.text.rpartition("、")[2]
        shared = side == "after" and item[-1:].isalpha() and self._is_name(item)
        return self._content(part if shared else part[:-1])

    def _content(self, part: Canonical) -> Canonical:
        part = trim(part)
        if brackets(part.text) == [(0, len(part.text))]:
            part = part[1:-1]
        return part[:0] if self._wording.is_aside(part.text) else part

    def _closes_item(self, side: str, rest: str) -> bool:
        """Whether a cue ends its item, as in 肺癌(待排)、肺炎. `rest` has its last character."""
        if rest[0] == ")" and side in _BACKWARD:
            return True
        if rest[1:2] in (")", "]"):
            return bool(self._wording.joint.match(rest, 2))
        return bool(self._wording.joint.match(rest, 1)) and (side == "either" or rest[1] == "、")

    def _ends(self, right: str) -> bool:
        """Whether what follows a cue is no diagnosis for it to govern."""
        return right[:1] in "?([" or self._wording.is_aside(right) or self._wording.is_blank(right)

    def _is_finding(self, text: str) -> bool:
        return bool(self._wording.finding.search(text))

    def _is_diagnosis(self, right: str) -> bool:
        first = self._cue.split(right.partition("、")[0])[0]
        wording = self._wording
        shapes = (wording.complete, wording.vague, wording.trailing, wording.leading)
        return self._is_name(first) or any(shape.fullmatch(first) for shape in shapes)

    def _applies(self, side: str, left: str, cue: str, right: str) -> bool:
        item = left.rpartition("、")[2] if left else ""
        following = right.partition("、")[0]
        if side == "start":
            return not left and not (right and self._is_name(cue + following))
        if side == "end":
            return self._ends(right)
        if side == "named":
            return not right and self._is_name(item)
        if side == "after" or not right:
            return side != "weak"
        if side == "weak" and left:
            ended = self._wording.complete.fullmatch(item) or self._is_name(item)
            return len(right) > 1 and bool(ended or self._is_name(following))
        return not (cue[0] != "、" and self._is_name(item + cue + following))

    def _next(self, pending: set[str], meaning: str, backward: bool, rest: str) -> set[str]:
        """The meanings that hold for the words after a cue."""
        if not backward:
            return {meaning} | (pending & {"family", "other"} if meaning != "present" else set())
        if self._wording.list.match(rest.lstrip(")]")):
            return pending & _CARRIED
        if meaning in ("query", "cause"):
            return {"uncertain"}
        # 肺癌可能伴骨转移, 胃癌?(低分化腺癌): what depends on a doubted diagnosis is doubted too.
        depends = rest[:1] in "([" or self._wording.complication.match(rest.lstrip(")]"))
        return {meaning} - {"history", "resolved"} if rest and depends else set()

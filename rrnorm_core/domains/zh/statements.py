"""Turns a text into statements: clauses that are whole, with the cues that govern them."""

import re
from dataclasses import replace
from itertools import zip_longest

from rrnorm_core.domains.zh.bearings import regraded
from rrnorm_core.domains.zh.clauses import Clause, ClauseCutter, Gap, brackets, trim, words_of
from rrnorm_core.domains.zh.cues import Cues, Scope
from rrnorm_core.domains.zh.labels import Labels
from rrnorm_core.domains.zh.matcher import Matcher
from rrnorm_core.domains.zh.outline import Outline
from rrnorm_core.domains.zh.spreading import CLOSING, MARKED, Spreader, Statement
from rrnorm_core.domains.zh.wording import Wording, bare
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Method
from rrnorm_core.text.canonical import Canonical, fold
from rrnorm_core.text.segments import Kind
from rrnorm_core.text.spans import Span

_STRETCH = re.compile(r"[^、,;\n]+")
_MOST_JOINED = 6
_LONGEST_GLUED = 120


class Statements:
    """Cuts a text, mends the cuts that fell inside a diagnosis, and spreads the cues."""

    def __init__(self, matcher: Matcher, wording: Wording, knowledge: Knowledge) -> None:
        self._matcher = matcher
        self._wording = wording
        self._cutter = ClauseCutter(knowledge)
        self._cues = Cues(knowledge, wording, matcher.is_name)
        self._labels = Labels(matcher, wording, self._cues)
        self._spreader = Spreader(matcher, wording, self._cues)

    def read(self, whole: Canonical) -> list[Statement]:
        """The statements of a canonical text, in order."""
        pairs = brackets(whole.text)
        opened = [span for span in pairs if self._stands_apart(whole, span)]
        clauses = self._cutter.cut(whole.text, opened, self._listed_names(whole))
        ends: set[int] = set()
        starts = list(self._labels.bracketed(whole, clauses)) if pairs else []
        if len(clauses) > 1:
            ends = self._labels.ends(whole, clauses)
            clauses = self._glue(whole, self._join_names(whole, clauses))
        statements = self._under_headings(whole, clauses, starts, ends)
        if len(statements) > 1:
            self._spreader.spread(statements)
        return statements

    def _under_headings(
        self, whole: Canonical, clauses: list[Clause], starts: list[int], ends: set[int]
    ) -> list[Statement]:
        """Each clause's statements, with their item and what the lines above make of them."""
        statements: list[Statement] = []
        outline = Outline()
        for clause in clauses:
            outline.enter(clause)
            if starts and any(clause.start <= start < clause.end for start in starts):
                outline.govern(alone=whole.text[: clause.end].rstrip().endswith("]"))
            part = words_of(whole, clause)
            for earlier in statements if clause.heading == "final" else ():
                earlier.doubted = True
            if statements and self._wording.ongoing.search(part.text):
                statements[-1].ongoing = True
            late = self._wording.aftermath.search(part.text)
            if statements:
                self._doubt_earlier(statements, late, whole.text[clause.start : clause.end + 40])
            if statements and clause.gap not in MARKED and self._blames(part):
                statements[-1].doubted = True
            self._share_ending(statements, clause.gap, part.text)
            labels = whole.text.startswith(":", clause.end)
            if labels and self._wording.is_aside(part.text) and not self._cues.is_cue(part.text):
                continue
            for statement in self._clause(part, clause.gap, outline.heading):
                text = statement.part.text
                lasts = outline.lapsed == "history" and self._wording.lasting.search(text)
                statement.doubted |= bool(outline.lapsed) and not lasts
                statement.doubted |= outline.governed or whole.text.startswith("→", clause.end)
                statement.headed = outline.headed
                reaches = self._wording.reference.search(text) or (
                    labels and clause.gap not in MARKED
                )
                statement.item = 0 if reaches or _cites_item(whole.text, clause) else outline.item
                if clause.heading and statement.kind == "junk":
                    statement.item = outline.new_item()  # 其他诊断:无 bears on nothing else.
                if late and late.start():
                    self._doubt_event(statement)
                statements.append(statement)
            if (ends and any(clause.start < end <= clause.end for end in ends)) or (
                clause is not clauses[-1] and self._wording.subject.search(part.text)
            ):
                outline.govern()
        return statements

    def _doubt_earlier(self, earlier: list[Statement], late: re.Match | None, rest: str) -> None:
        """A clause may begin by dating or replacing what stands before it."""
        if late and not late.start():
            for statement in earlier[-1:] if "年" in late[0] else earlier:
                self._doubt_event(statement)
        if self._wording.revising.match(rest):
            earlier[-1].doubted = True
        for statement in regraded(self._wording, earlier, rest):
            statement.doubted = True

    def _share_ending(self, earlier: list[Statement], gap: Gap, text: str) -> None:
        """An ending that a comma sets off may close a whole list: 脑出血,脑梗死,恢复期."""
        if "," in text and self._wording.late.match(text.rpartition(",")[2]):
            for statement in reversed(earlier):
                if gap > Gap.COMMA:
                    break
                if not self._wording.fresh.search(statement.part.text):
                    self._doubt_event(statement)
                gap = statement.gap

    def _blames(self, part: Canonical) -> bool:
        """Whether a clause gives the cause of the one before, as in 皮疹,药物不良反应."""
        if not self._wording.blaming.fullmatch(bare(part.text)):
            return False
        return not any("negated" in scope.before for scope in self._cues.scopes(part))

    def _doubt_event(self, statement: Statement) -> None:
        """Words such as 2015年 or 遗留 may mean that a fracture or a stroke is long over."""
        text, wording = statement.part.text, self._wording
        if wording.event.search(text) and not (statement.before or statement.after):
            statement.doubted |= not (wording.lasting.search(text) or wording.over.search(text))

    def _stands_apart(self, whole: Canonical, span: Span) -> bool:
        """Whether a bracket holds a statement of its own, as in 肺结节(肺癌待排)."""
        inner = whole[span[0] + 1 : span[1] - 1].folded()
        if self._wording.is_tcm(inner.text):
            return True
        scopes = self._cues.scopes(inner)
        cued = any(scope.part.text and (scope.before or scope.after) for scope in scopes)
        cued |= bool(self._wording.apart.fullmatch(inner.text))
        start = max(span[0] - _LONGEST_GLUED, 0)
        before = _STRETCH.findall(whole.text, start, span[0])[-1:] or [""]
        if self._wording.umbrella.fullmatch(before[0].lstrip("0123456789. ")):
            cued |= all(map(self._matcher.is_name, _STRETCH.findall(inner.text)))
        cued |= bool(self._wording.fear.search(before[0])) and self._matcher.is_name(inner.text)
        return cued and not self._matcher.index.find(fold(before[0] + whole.text[slice(*span)]))

    def _listed_names(self, whole: Canonical) -> list[Span]:
        """Names in a list parted by 、 that a comma or a cue inside them would tear."""
        if "、" not in whole.text:
            return []
        stretches = [match.span() for match in _STRETCH.finditer(whole.text)]
        names: list[Span] = []
        for first, (start, _) in enumerate(stretches):
            for _, end in reversed(stretches[first : first + _MOST_JOINED]):
                if (not names or names[-1][1] < start) and self._is_fragile(whole[start:end]):
                    names.append((start, end))
        return names

    def _is_fragile(self, part: Canonical) -> bool:
        if not self._matcher.index.find(fold(part.text)):
            return False
        return "," in part.text or any(scope.before for scope in self._cues.scopes(part))

    def _join_names(self, whole: Canonical, clauses: list[Clause]) -> list[Clause]:
        """Undo the cuts that fell inside a name of the table."""
        joined, first = [], 0
        while first < len(clauses):
            last = first
            for other in range(first + 1, min(first + _MOST_JOINED, len(clauses))):
                if clauses[other].heading or clauses[other].gap == Gap.STOP:
                    break
                span = replace(clauses[first], end=clauses[other].end)
                found = self._matcher.index.find(words_of(whole, span).text)
                if found and not self._is_list(whole, clauses[first : other + 1]):
                    last = other
            joined.append(replace(clauses[first], end=clauses[last].end))
            first = last + 1
        return joined

    def _is_list(self, whole: Canonical, clauses: list[Clause]) -> bool:
        """高血压 脑出血 is two diagnoses, though it would be one without the space."""
        texts = [words_of(whole, clause).text for clause in clauses]
        return all(clause.gap != Gap.COMMA for clause in clauses[1:]) and all(
            len(text) > 1
            and self._matcher.is_name(text)
            and not self._wording.vague.fullmatch(text)
            for text in texts
        )

    def _glue(self, whole: Canonical, clauses: list[Clause]) -> list[Clause]:
        """Put each fragment with the clause that it leans on."""
        glued = [clauses[0]]
        for clause, following in zip_longest(clauses[1:], clauses[2:]):
            last = glued[-1]
            near = clause.gap <= Gap.SEMICOLON and clause.end - last.start < _LONGEST_GLUED
            left, right = words_of(whole, last), words_of(whole, clause)
            followed = following is not None and following.gap <= Gap.COLON
            if not self._wording.is_remark(right.text) and (side := self._cues.only_cues(right)):
                leans = _cue_leans_back(side, clause.gap, followed)
            elif not followed and self._qualifies(right):
                leans = not self._cues.only_cues(left) and not self._wording.is_blank(left.text)
            elif clause.gap == Gap.COMMA and self._cues.only_cues(left) == "start":
                # In 烧伤,五年前,瘢痕 nothing says which of the two is dated.
                leans = last.gap > Gap.SEMICOLON and not right.text.startswith(("现", "目前"))
            else:
                leans = near and self._leans(left, right, clause.gap)
            if near and leans:
                glued[-1] = replace(last, end=clause.end)
            else:
                glued.append(clause)
        return glued

    def _qualifies(self, part: Canonical) -> bool:
        """Whether a clause only says what kind the one before is, as in 心肌梗死,陈旧性."""
        if not self._wording.qualifier.fullmatch(part.text) or self._matcher.is_name(part.text):
            return False
        return self._cues.scopes(part)[0].part.text == part.text

    def _leans(self, left: Canonical, right: Canonical, gap: Gap) -> bool:
        wording, is_name = self._wording, self._matcher.is_name
        if not left.text or not right.text:
            return False
        if gap == Gap.SEMICOLON or wording.is_tcm(right.text):
            return False
        if self._matcher.harmless.is_grade(bare(right.text)) and not is_name(right.text):
            return left.text[-1] != "?"
        if gap <= Gap.COLON and self._opens(left):
            return True
        if self._cues.only_cues(left) in ("start", "before"):
            return True
        if is_name(right.text) and not wording.vague.fullmatch(right.text):
            return False
        if wording.is_aside(right.text) or wording.is_blank(right.text):
            return False
        if wording.vague.fullmatch(right.text):
            return gap <= Gap.COLON or is_name(f"{left.text}伴{right.text}")
        plain = self._cues.scopes(right)[0].part.text == right.text and left.text[-1] != "?"
        return plain and bool(
            wording.trailing.fullmatch(right.text) or is_name(left.text + right.text)
        )

    def _opens(self, left: Canonical) -> bool:
        """Whether a clause is only the beginning of a diagnosis."""
        if self._matcher.is_name(left.text):
            return False
        if len(left.text) == 1 or self._wording.leading.fullmatch(left.text):
            return not self._wording.is_blank(left.text)
        return self._cues.only_cues(left) in ("start", "before", "either", "weak")

    def _clause(self, part: Canonical, gap: Gap, heading: str) -> list[Statement]:
        wording = self._wording
        if wording.is_blank(part.text):
            opens = not part.text or (not part.offsets[0] and part.text.strip("0").isdigit())
            return (
                []
                if opens or wording.is_date_or_number(part.text)
                else [Statement(part, gap, "junk")]
            )
        found = self._matcher.match(part.text)
        named = found is not None and found.method != Method.HOMOPHONE
        if not named and wording.is_remark(part.text):
            return []
        if wording.is_placeholder(part.text):
            return [Statement(part, gap, "junk")]
        statements = []
        affirmed = {"present"} if wording.affirming.match(part.text) else set()
        for scope in [Scope(part, affirmed)] if named else self._cues.scopes(part):
            for piece, kind in self._kinds(scope.part, heading):
                before = scope.before | ({heading} - {"present", "tcm"})
                statement = Statement(piece if piece.text else part, gap, kind, before, scope.after)
                outgrown = "history" in before and wording.childhood.match(part.text)
                statement.doubted = heading == "tcm" or bool(outgrown) or scope.doubted
                statement.ongoing = bool(wording.ongoing.search(part.text))
                statement.own_history = bool(wording.own_history.search(part.text))
                statements.append(statement)
                gap = Gap.SPACE
        if statements and statements[-1].after & CLOSING:
            _, *later = re.split("[,;]", part.text)
            statements[-1].set_off = bool(later) and self._cues.is_cue(later[-1].strip("()"))
        return statements

    def _kinds(self, part: Canonical, heading: str) -> list[tuple[Canonical, Kind]]:
        """The part as a diagnosis, as traditional medicine, or as one followed by the other."""
        wording, text = self._wording, part.text
        if wording.is_blank(text):
            return [(part, "junk")]
        found = self._matcher.match(text)
        if heading == "tcm" and (not found or wording.tcm_shared.fullmatch(text)):
            return [(part, "tcm")]
        if (
            found
            and found.method == Method.EXACT
            and not (heading == "tcm" and wording.is_tcm(text))
        ):
            return [(part, "diagnosis")]
        start = None if found else wording.syndrome_start(text)
        for cut in range(start, len(text) - 2) if start else ():
            western = trim(part[:cut])
            if self._matcher.is_name(western.text) and wording.is_tcm(text[cut:]):
                return [(western, "diagnosis"), (part[cut:], "tcm")]
        return [(part, "tcm" if wording.is_tcm(text) else "diagnosis")]


def _cites_item(text: str, clause: Clause) -> bool:
    """Whether a clause follows a circled number that was used before: ①肺炎②痛风,①已否定."""
    sign = text[max(clause.start - 1, 0) : clause.start]
    return "①" <= sign <= "⑳" and text.find(sign) < clause.start - 1


def _cue_leans_back(side: str, gap: Gap, followed: bool) -> bool:
    """Whether a lone cue governs the clause before: 肺癌 待排, not 胸痛,考虑 冠心病."""
    if side == "either":
        return not followed or gap == Gap.SPACE
    return side in ("after", "end") or (side == "before" and not followed)

"""Accounts for each word of an operation: its route, site, extent, means and actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rrnorm_core.domains.zh.harmless import Harmless
from rrnorm_core.domains.zh.meanings import Word
from rrnorm_core.domains.zh.operations.rivals import OperationRivals
from rrnorm_core.domains.zh.operations.words import ACTIONS, OperationWords, Parse
from rrnorm_core.domains.zh.vetoes import UNSTATED, Vetoes
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.accounts import Account, Doubt, Leftover, Vouchable
from rrnorm_core.match.proposal import Match
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import CodeRanges
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Positions, Span
from rrnorm_core.text.tables import folded_rows

INCLUDED = "included_in_other"
"""Another operation of the list, or one code for both, may already cover this one."""
_UNLISTED = ("character", "letters", "number")
_GUARDED = ("decisive", "choice", "after", "converted", "scope", "extent")
_ONE_SIDE, _MIRROR = "单侧", str.maketrans("左右", "右左")


@dataclass(slots=True, eq=False)
class _Line:
    """One word of a segment, and what explains it."""

    word: Word
    said: list[bool]
    """For each match, whether its term says the word."""
    harmless: bool
    listed: bool = False
    """A joining word follows it, and no action: 肝 in 肝、脾切除术."""

    @property
    def open(self) -> bool:
        return not self.harmless and not any(self.said)

    @property
    def acts(self) -> bool:
        return self.word.kind in ACTIONS and not self.harmless


_Clause = list[_Line]


class OperationAccountant:
    """Every action needs a term. Any other known word is weighed against the code table."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._knowledge = termbase, knowledge
        self._harmless, self._wording = knowledge.shared(Harmless), knowledge.shared(Wording)
        self._ambiguous = {row[0] for row in folded_rows(knowledge, "ambiguous")}
        self._cue_characters = set("".join(knowledge.words("cue_characters")))
        self._approaches = CodeRanges(tuple((c, c) for c in knowledge.words("approach_codes")))
        self._local_aliases = {fold(alias): term for alias, term in termbase.aliases.items()}

    def ambiguity(self, match: Match) -> Span | None:
        """See `Accountant`. A hospital may settle an abbreviation by making it its own alias."""
        text = match.segments[0].text
        if self._local_aliases.get(text) == match.term:
            return None
        words = self._words.phrase(text)
        sited = any(map(self._rivals.name(match.term).has, _texts(words.of_kind("site"))))
        found = (word[:2] for word in words.words if word.text in self._ambiguous)
        return None if sited else next(found, None)

    def contradiction(self, match: Match) -> str | None:
        """See `Accountant`. A segment's context is the whole list that it stands in."""
        evidence, context = ";".join(s.text for s in match.segments), match.segments[0].context
        name = self._termbase.names[match.term]
        if not context and (name == evidence or self._local_aliases.get(evidence) == match.term):
            return None
        own, whole = self._words.phrase(evidence), self._words.phrase(context or evidence)
        if self._has_other_route(match.term, own, whole):
            return "contradiction_route"
        if _ONE_SIDE in name and evidence.translate(_MIRROR) in set(context.split(";")) - {
            evidence
        }:
            return "contradiction_side"
        _, _, denied = name.partition("不伴")
        sites = _texts(self._words.phrase(denied).of_kind("site"))
        if any(whole.has(spelling) for site in sites for spelling in self._words.spellings(site)):
            return "contradiction_negation"
        if context and self._is_included(match.term, own, whole):
            return INCLUDED
        # The 下 of 镜下 is no opposite of 上.
        plain = (words.replace("镜下", "镜") for words in (name, evidence))
        if reason := self._vetoes.reason(*plain, guessed=False):
            return reason
        guessed = not (match.whole or match.implied)
        return UNSTATED if guessed and self._rivals.unstated(match.term, whole) else None

    def account(self, segment: Segment, matches: Sequence[Match]) -> Account:
        """See `Accountant`."""
        text = self._words.phrase(segment.text)
        clauses = self._clauses(text, segment, matches)
        lines = [line for clause in clauses for line in clause]
        unknown = next(filter(None, (self._unknown(text.text, c) for c in clauses)), None)
        against = [
            Leftover(Doubt.UNKNOWN, unknown) if unknown else self._against(n, m, text, clauses)
            for n, m in enumerate(matches)
        ]
        acts, said = any(line.acts for line in lines), any(any(line.said) for line in lines)
        joined = any(len(match.segments) > 1 for match in matches)
        return Account(
            against,
            unknown,
            [span for clause in clauses for span in _unmatched(clause)],
            stands=acts and (joined or not self._wording.vague.fullmatch(text.text)),
            harmless=all(line.harmless and not any(line.said) for line in lines),
            separate=acts and not said,
        )

    def vouchable(self, segment: Segment) -> Vouchable:
        """See `Accountant`."""
        words = [
            word
            for word in self._words.phrase(segment.text).words
            if word.kind not in _GUARDED and word.text not in self._cue_characters | self._ambiguous
        ]
        return Vouchable.of(segment, words, [word for word in words if word.kind in _UNLISTED])

    def _has_other_route(self, term: int, own: Parse, whole: Parse) -> bool:
        """Whether the surgeon opened up after all, or a scope serves the list's other items."""
        name = self._rivals.name(term)
        if name.of_kind("scope"):
            return bool(whole.of_kind("converted") or own.of_kind("open")) and not name.of_kind(
                "open"
            )
        if own.of_kind("scope", "open") or whole.of_kind("converted"):
            return False
        scopes = (self._words.spellings(word.text) for word in whole.of_kind("scope"))
        return any(self._rivals.has_rival(term, spelt, whole, slack=1) for spelt in scopes)

    def _is_included(self, term: int, own: Parse, whole: Parse) -> bool:
        """Whether it was only the way in to another item, or one code stands for both items."""
        others = [w for w in whole.of_kind("action", "site") if not own.has(w.text)]
        if self._approaches.cover(self._termbase.codes[term]):
            return any(word.kind == "action" for word in others)
        name = self._rivals.name(term)
        return any(
            self._rivals.has_rival(term, self._words.spellings(word.text), whole, joined=True)
            for word in others
            if not name.has(word.text)
        )

    def _clauses(self, text: Parse, segment: Segment, matches: Sequence[Match]) -> list[_Clause]:
        """The segment's words, cut after each operation."""
        said = [self._words.said(text, self._rivals.name(match.term)) for match in matches]
        for n, match in enumerate(matches):
            if match.method == Method.JUDGE:
                places = (p for p, at in enumerate(segment.offsets) if at in match.vouched)
                said[n] = Positions.union([said[n], Positions.of((p, p + 1) for p in places)])
        harmless = Positions.of(self._harmless.spans(text.text, [], ""))
        clauses: list[_Clause] = [[]]
        for word in text.words:
            place, clause = Positions.span(word.start, word.end), clauses[-1]
            calm = word.kind == "filler" or not place.without(harmless)
            acted = any(line.acts for line in clause)
            more = any(other.start >= word.end for other in text.of_kind(*ACTIONS))
            if word.kind == "joint" and not calm:
                if acted and more:
                    clauses.append([])
                elif clause and more:
                    clause[-1].listed = True
                continue
            for line in clause if word.kind == "after" else ():
                if line.acts:  # An earlier operation, which only says why this one is done.
                    line.said, line.harmless = [False] * len(matches), True
            clause.append(_Line(word, [not place.without(own) for own in said], calm))
            if word.text == "术" and acted and more and not place.overlaps(harmless):
                clauses.append([])
        return [clause for clause in clauses if clause]

    def _unknown(self, text: str, clause: _Clause) -> Span | None:
        """The first words that no table knows, or that cannot follow an action."""
        last = max((line.word.start for line in clause if line.acts), default=len(text))
        sites = (line.word.start for line in clause if line.word.kind == "site")
        inside = (min(sites, default=last), last)
        strange = [
            line.word
            for before, line in zip([None, *clause], clause, strict=False)
            if not line.harmless and not self._is_known(text, line, before, inside)
        ]
        for first, second in pairwise(strange):
            if first.end < second.start:
                return strange[0].start, first.end
        return (strange[0].start, strange[-1].end) if strange else None

    def _is_known(self, text: str, line: _Line, before: _Line | None, inside: Span) -> bool:
        """`inside` runs from the first site to the last action, where words mostly name parts."""
        word = line.word
        cued, trails = word.text in self._cue_characters, word.start > inside[1]
        if word.kind not in _UNLISTED:
            # 后 is a place in 后纵隔, but a time in 止血后 and 感染控制后.
            timed = trails or (before and before.word.kind in (*ACTIONS, "character"))
            return not (cued and timed)
        if word.kind != "character":
            return any(line.said) or word.text in self._ambiguous
        if any(line.said) and not cued:
            return True
        if inside[0] < word.start < inside[1] and not cued:
            return self._rivals.is_clinical(word.text)
        pairs = (text[max(word.start - 1, 0) : word.end], text[word.start : word.end + 1])
        found = any(len(pair) == 2 and self._rivals.is_clinical(pair) for pair in pairs)
        return found and (any(line.said) if cued else not trails)

    def _against(
        self, place: int, match: Match, text: Parse, clauses: list[_Clause]
    ) -> Leftover | None:
        """The first words of the term's own clauses that may change its code."""
        own = [c for c in clauses if any(line.acts and line.said[place] for line in c)]
        if not own and text.of_kind(*ACTIONS, "after"):
            return Leftover(Doubt.UNEXPLAINED, (0, len(text.text)))
        if span := self.ambiguity(match) if len(match.segments) == 1 else None:
            return Leftover(Doubt.AMBIGUOUS, span)
        converted = bool(text.of_kind("converted"))
        for line in (line for clause in own or clauses for line in clause):
            word = line.word
            shared = any(line.said) and word.kind not in ("scope", "extent")
            if line.harmless or line.said[place] or shared or (converted and word.kind == "scope"):
                continue
            if doubt := self._doubt(line, match.term, text):
                return Leftover(doubt, word[:2])
        return None

    def _doubt(self, line: _Line, term: int, text: Parse) -> Doubt | None:
        word, name = line.word, self._rivals.name(term)
        if word.kind in ("action", "decisive", "choice"):
            return Doubt.UNEXPLAINED
        if word.kind in _UNLISTED:
            return None
        spellings = self._words.spellings(word.text)
        if word.kind == "site":
            broader = self._words.broader(word.text)
            if parts := self._words.fused.get(word.text):
                spellings += parts
            beside = any(site.start == word.end for site in text.of_kind("site"))
            listed = line.listed or (beside and self._rivals.is_operated(word.text, term))
            # Chinese puts what is operated on just before the action.
            acted_on = any(action.start == word.end for action in text.of_kind(*ACTIONS))
            if not any(map(name.has, broader)) and (listed or parts or acted_on):
                return Doubt.UNEXPLAINED
            spellings += [site for site in broader if not name.has(site)]
        if word.kind == "scope" and self._rivals.is_done_by(spellings, term):
            return Doubt.QUALIFIER
        slack = int(word.kind == "extent")
        return Doubt.QUALIFIER if self._rivals.has_rival(term, spellings, text, slack) else None

    # Each of these is made on first use: a text that is a plain name needs none.

    @cached_property
    def _words(self) -> OperationWords:
        return OperationWords(self._knowledge)

    @cached_property
    def _rivals(self) -> OperationRivals:
        return OperationRivals(self._termbase, self._knowledge, self._words)

    @cached_property
    def _vetoes(self) -> Vetoes:
        return Vetoes(self._knowledge)


def _texts(words: list[Word]) -> list[str]:
    return [word.text for word in words]


def _unmatched(clause: _Clause) -> list[Span]:
    """The clause, if it names an operation that no term says."""
    acts = [line for line in clause if line.acts]
    lost = acts and not any(any(line.said) for line in acts)
    return [(clause[0].word.start, clause[-1].word.end)] if lost else []

"""Accounts for each word of a Chinese segment: a term says it, it is harmless, or neither."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from rrnorm_core.domains.zh.harmless import Harmless
from rrnorm_core.domains.zh.lines import (
    HEADS,
    Line,
    borrowers,
    contested,
    glosses,
    is_led_by_unlisted,
    near,
    open_runs,
    span_of,
)
from rrnorm_core.domains.zh.meanings import Meanings, Word
from rrnorm_core.domains.zh.rivals import Rivals
from rrnorm_core.domains.zh.vetoes import Vetoes
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.accounts import Account, Doubt, Leftover, Vouchable
from rrnorm_core.match.proposal import Match
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import CodeRanges, category
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import name_forms
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Positions, Span
from rrnorm_core.text.tables import folded_rows

_PUNCTUATION = frozenset("()[],:;、.'· ")
_DASH = re.compile(r"(?<=\w)-(?=[^\W\d])")
_LATIN = re.compile(r"[a-z]+")
_RESIDUAL = re.compile(r"\w+\.[89]")


class ChineseAccountant:
    """The accountant for diagnoses and operations in Chinese."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge) -> None:
        self._termbase, self._knowledge = termbase, knowledge
        self._harmless, self._wording = knowledge.shared(Harmless), knowledge.shared(Wording)
        self._rivals = knowledge.shared(Rivals, termbase)
        self._ambiguous = {row[0] for row in folded_rows(knowledge, "ambiguous")}
        self._cue_characters = set("".join(knowledge.words("cue_characters")))
        self._unvouchable = set(knowledge.words("unvouchable"))
        ranges = knowledge.rows("code_ranges")
        self._events = CodeRanges(tuple((a, b) for kind, a, b in ranges if kind == "event"))
        self._category = cache(self._find_category)
        self._spelt = lru_cache(maxsize=1 << 15)(self._spell)

    def contradiction(self, match: Match) -> str | None:
        """See `Accountant`. A hospital's own alias is never contradicted."""
        name, evidence = self._termbase.names[match.term], ";".join(s.text for s in match.segments)
        if name == evidence or match.method == Method.HISTORY:
            return None
        guessed = not (match.whole or match.implied) and match.method != Method.RULE
        reason = self._vetoes.reason(name, evidence, guessed=guessed)
        if not reason and self._wording.dated.search(evidence):
            is_fresh = self._events.cover(self._termbase.codes[match.term])
            reason = "contradiction_course" if is_fresh else None
        return None if reason and self._local_aliases.get(evidence) == match.term else reason

    def ambiguity(self, match: Match) -> Span | None:
        """See `Accountant`. A hospital may settle an abbreviation by making it its own alias."""
        text = match.segments[0].text
        if text in self._ambiguous:
            settled = self._local_aliases.get(text) == match.term
            return None if settled else (0, len(text))
        letters = _LATIN.search(text)
        if not letters or letters[0] not in self._ambiguous:
            return None
        # Beside nothing but a grade, as in 重度AS, the abbreviation is all the evidence there is.
        rest = text.replace(letters[0], "", 1)
        named = any(rest[at : at + 2] in self._spelt(match.term) for at in range(len(rest) - 1))
        return None if named or self._meanings.is_alias(text) else letters.span()

    def account(self, segment: Segment, matches: Sequence[Match]) -> Account:
        """See `Accountant`."""
        text = segment.text
        lines = self._lines(segment, matches)
        if text in self._ambiguous:
            return Account([Leftover(Doubt.AMBIGUOUS, (0, len(text)))] * len(matches))
        # A sign alone, such as /, joins nothing: it is a form's answer.
        sign = segment.kind == "junk" and not lines and not text.isalnum() and "+" not in text
        if sign and text:
            whole = Leftover(Doubt.UNKNOWN, (0, len(text)))
            return Account([whole] * len(matches), whole.span, stands=False)
        runs = open_runs(lines)
        unknown = self._unknown(text, runs)
        against = [
            Leftover(Doubt.UNKNOWN, unknown)
            if unknown
            else self._against(place, matches, lines, text)
            for place in range(len(matches))
        ]
        # 继发于 before a name ties it to its neighbour.
        leading = (run for run in runs if run[0] is lines[0] and not self._is_other(text, run))
        edges = {Leftover(Doubt.UNEXPLAINED, span_of(run)) for run in leading}
        dangles = not edges.isdisjoint(against) or any(
            line.open and self._meanings.is_decisive(line.word) for line in lines[-1:]
        )
        said = any(any(line.said) for line in lines)
        # Words that no table lists may be a verb that governs a list: 注意 in 注意肺炎、心肌炎.
        dangles |= said and all(against) and is_led_by_unlisted(lines)
        return Account(
            against,
            unknown,
            [span_of(run) for run in runs if self._is_diagnosis(text, run)],
            stands=not dangles and self._stands(text, lines, matches),
            harmless=not runs and not said,
            separate=not said and any(self._is_separate(line) for line in lines),
            cause=bool(self._wording.cause.search(text)),
        )

    def vouchable(self, segment: Segment) -> Vouchable:
        """See `Accountant`."""
        meanings = self._meanings
        words = [word for word in meanings.words(segment.text) if not self._is_guarded(word)]
        idle = [word for word in words if word.kind not in HEADS and not meanings.is_decisive(word)]
        return Vouchable.of(segment, words, idle)

    def _is_guarded(self, word: Word) -> bool:
        """阴道 holds a guarded character too, but the tables know what it means."""
        parts = word.text if word.kind in ("character", "synonym") else ""
        return word.text in self._ambiguous or not self._unvouchable.isdisjoint([word.text, *parts])

    def _lines(self, segment: Segment, matches: Sequence[Match]) -> list[Line]:
        text, meanings = segment.text, self._meanings
        names = [self._spelt(match.term) for match in matches]
        every = "|".join(names)
        joints = Positions.of(map(re.Match.span, self._wording.joint.finditer(text)))
        lines, clause, listed, named = [], 0, False, list(zip(matches, names, strict=True))
        for word in meanings.words(text):
            start, end, written, _ = word
            joins = joints and not Positions.span(start, end) & ~joints
            if joins and not self._wording.choice.match(text, start):
                clause, listed = clause + 1, bool(self._wording.list.match(text, start))
                continue
            if written in _PUNCTUATION or (written[0] == "-" and _DASH.match(text, start)):
                continue
            at, said, exact = segment.offsets[start:end], [], []
            for match, name in named:
                sure = (match.vouched.issuperset(at) and self._may_vouch(match, word, at[-1])) or (
                    _reaches(match, segment, at) and self._says(word, name, text, every)
                )
                exact.append(sure)
                said.append(sure or meanings.is_within(word, name))
            lines.append(Line(word, clause, said, exact, listed, True not in said))
        if any(line.open for line in lines) or (
            lines and len(matches) > 1 and meanings.is_decisive(lines[-1].word)
        ):
            codes = [code for match in matches for code in self._termbase.codes[match.term]]
            self._mark_harmless(text, lines, codes, every)
        return lines

    def _may_vouch(self, match: Match, word: Word, last: int) -> bool:
        """`last` is the place of the word's last character in the original text."""
        if match.method == Method.JUDGE and self._meanings.is_decisive(word):
            # A cause must lead its disease, and have no name of its own: 放射性肺炎 is not 肺炎.
            rival = self._rivals.doubt(match.term, self._meanings.spellings(word))
            return not self._disease(match) or (last + 1 < match.end and not rival)
        # A rule of the lexicon cannot tell which meaning an ambiguous word has.
        return match.method != Method.RANKER or word.text not in self._ambiguous

    def _says(self, word: Word, name: str, text: str, every: str) -> bool:
        if word.text in self._ambiguous and word.text.isascii():
            return word.text in _LATIN.findall(name.partition("|")[0])
        if word.kind == "character" and word.text in self._cue_characters:
            # 排 in 肺炎已排 is not explained by 排尿困难, unless a neighbour is there too.
            pairs = (text[max(word.start - 1, 0) : word.end], text[word.start : word.end + 1])
            return any(len(pair) == 2 and pair in name for pair in pairs)
        return self._meanings.says(word, name, every)

    def _mark_harmless(self, text: str, lines: list[Line], codes: list[str], names: str) -> None:
        # The expressions are written for text without brackets and commas.
        kept = [at for at, char in enumerate(text) if char not in "()[],: "]
        plain = text if len(kept) == len(text) else "".join([text[at] for at in kept])
        spans = self._harmless.spans(plain, codes, names)
        others = ~Positions.of(
            [(kept[start], kept[end - 1] + 1) for start, end in spans if end > start]
        )
        placed = False
        for line in lines:
            word = line.word
            line.harmless = not Positions.span(word.start, word.end) & others
            # 远端 only narrows the site before it; the table is asked later whether that matters.
            line.harmless |= word.kind == "position" and placed
            line.open &= not line.harmless
            placed = word.kind in ("site", "tissue", "position", "tumour") and not line.open

    def _unknown(self, text: str, runs: list[list[Line]]) -> Span | None:
        """The first run of open words that holds one which no table or name knows."""
        for run in runs:
            strange = [line for line in run if not self._is_known(text, line.word)]
            if strange and not self._wording.is_tcm(text[slice(*span_of(run))]):
                return strange[0].word.start, strange[-1].word.end
        return None

    def _is_known(self, text: str, word: Word) -> bool:
        """Whether a table lists the word, or it stands among its neighbours in some diagnosis."""
        cued = not self._cue_characters.isdisjoint(word.text)
        if word.kind not in ("character", "letters", "number") and not (
            cued and word.kind == "synonym"
        ):
            return True
        if word.kind in ("letters", "number") or not word.text.isalpha():
            return word.text in self._ambiguous or (
                len(word.text) > 2 and self._meanings.is_alias(word.text)
            )
        size = max(len(word.text), 3 if cued else 2)
        starts = range(max(word.end - size, 0), min(word.start, len(text) - size) + 1)
        return any(self._is_clinical(text[start : start + size]) for start in starts)

    def _is_clinical(self, words: str) -> bool:
        return self._rivals.is_clinical(words) or self._meanings.is_used(words)

    def _against(
        self, place: int, matches: Sequence[Match], lines: list[Line], text: str
    ) -> Leftover | None:
        """The gravest words of the segment for one match."""
        match, qualifier = matches[place], list[Line]()
        # The judge quotes whole phrases, so the words of its terms overlap: 鼻腔、鼻窦息肉.
        if len(matches) > 1 and not any(m.method == Method.JUDGE and m.confident for m in matches):
            kinds = [self._disease(other) for other in matches]
            rivals = [
                n for n, kind in enumerate(kinds) if kind and kinds[place] not in (None, kind)
            ]
            if taken := borrowers(place, lines) or contested(place, rivals, lines):
                return Leftover(Doubt.UNEXPLAINED, span_of(taken))
            diseases = [n for n, kind in enumerate(kinds) if kind and kinds[place]]
            if gloss := glosses(place, diseases, lines, text):
                return Leftover(Doubt.UNEXPLAINED, span_of(gloss))
        own = [at for at, line in enumerate(lines) if line.said[place]]
        if not own and any(line.open for line in lines):
            return Leftover(Doubt.UNEXPLAINED, span_of(lines))
        runs, last = open_runs(lines), own[-1] if own else 0
        for at in near(lines, own) if own else range(len(lines)):
            line, follows = lines[at], at > last
            if line.exact[place]:
                run, doubt = [line], None
            else:
                run = next((run for run in runs if line in run), [line])
                doubt = self._doubt(line, match, follows)
            # In 腺瘤,癌变 the last word changes the first, whichever term says it.
            if (
                follows
                and line is lines[-1]
                and self._disease(match)
                and not line.harmless
                and self._meanings.is_decisive(line.word)
            ):
                doubt = Doubt.UNEXPLAINED
            if doubt and doubt != Doubt.QUALIFIER:
                return Leftover(doubt, span_of(run))
            qualifier = qualifier or (run if doubt else [])
        return Leftover(Doubt.QUALIFIER, span_of(qualifier)) if qualifier else None

    def _doubt(self, line: Line, match: Match, follows: bool) -> Doubt | None:
        """What a word near a term, which the term does not say, means for it."""
        word, codes = line.word, self._termbase.codes[match.term]
        own = self._doubt_alone(word, codes, follows) if line.open else None
        if own in (Doubt.AMBIGUOUS, Doubt.UNEXPLAINED) or word.kind in ("character", "number"):
            return own
        # 化学治疗 beside 肺癌 is a state, which the other term's words do not change.
        if not line.open and not self._disease(match) and codes[:1] >= ["A"]:
            return None
        loosely = not (any(line.exact) or line.harmless)
        return self._rivals.doubt(match.term, self._meanings.spellings(word), loosely) or own

    def _doubt_alone(self, word: Word, codes: list[str], follows: bool) -> Doubt | None:
        """What an open word means for a term, even if the table has no rival that says it."""
        if word.text in self._ambiguous:
            return Doubt.AMBIGUOUS
        if self._meanings.is_decisive(word) or self._meanings.is_fused(word):
            return Doubt.UNEXPLAINED
        if word.kind in ("modifier", "side", "position", "tissue"):
            return None
        if word.kind == "site":
            # A code for "other" or "unspecified" is the one that a site would most likely change.
            return Doubt.QUALIFIER if any(map(_RESIDUAL.match, codes)) else None
        # Chinese puts the head last: what follows a name may be what is meant, as in 肺炎疫苗.
        cued = word.kind in ("character", "letters", "number") and word.text in self._cue_characters
        return Doubt.UNEXPLAINED if follows or cued else Doubt.QUALIFIER

    def _is_other(self, text: str, run: list[Line]) -> bool:
        """Whether open words are a further disease, and give no cause of this one."""
        words = [line.word for line in run]
        named = any(word.kind == "disease" for word in words) and self._is_diagnosis(text, run)
        return named and not any(map(self._meanings.is_decisive, words))

    def _disease(self, match: Match) -> str | None:
        """The term's category, unless it is a morphology or a state, which repeat others' words."""
        return self._category(match.term)

    def _find_category(self, term: int) -> str | None:
        codes = [c for c in self._termbase.codes[term] if "A" <= c < "V" and "/" not in c]
        return category(codes[0]) if codes else None

    def _is_separate(self, line: Line) -> bool:
        return line.open and line.word.kind in HEADS and not self._meanings.is_decisive(line.word)

    def _is_diagnosis(self, text: str, run: list[Line]) -> bool:
        """Whether open words are a diagnosis of their own, or one site of several."""
        words = text[slice(*span_of(run))]
        heads = any(line.word.kind in HEADS for line in run) and len(words) > 1
        fused = any(self._meanings.is_fused(line.word) for line in run)
        describes = all(line.word.kind == "modifier" for line in run)
        return heads or fused or (not describes and bool(self._wording.complete.fullmatch(words)))

    def _stands(self, text: str, lines: list[Line], matches: Sequence[Match]) -> bool:
        """Whether the segment names a disease, and enough besides to be more than 出血 or 腺癌."""
        words = [line for line in lines if not line.harmless or any(line.exact)]
        core = "".join(line.word.text for line in words)
        if self._wording.vague.fullmatch(core) or self._wording.qualifier.fullmatch(core):
            return False
        if self._meanings.is_alias(text) or self._meanings.is_alias(core):
            return True
        if all(line.word.kind in ("tumour", "modifier") for line in words):
            return any(self._meanings.has_site(line.word) for line in words)
        kinds = {line.word.kind for line in words}
        if kinds.intersection(HEADS) and kinds.intersection(("site", "tissue", "position")):
            return True
        # A weak guess makes no diagnosis of words that name no disease: 宫内胎儿 as 胎儿宫内窘迫.
        ends = kinds.intersection(HEADS) or self._wording.complete.fullmatch(text)
        return any(
            match.vouched or ((ends or match.confident) and self._is_named(match, text))
            for match in matches
        )

    def _is_named(self, match: Match, text: str) -> bool:
        """Whether the text gives most of the term's name, and its site: 不稳定 is not 不稳定髋."""
        for form in self._spelt(match.term).split("|"):
            if len(set(form).intersection(text)) > 0.6 * len(set(form)):
                sites = (word for word in self._meanings.words(form) if word.kind == "site")
                if all(set(site.text).intersection(text) for site in sites):
                    return True
        return False

    def _spell(self, term: int) -> str:
        """The forms of a term's name and then its aliases, joined by `|`."""
        forms = name_forms(self._termbase.names[term], self._knowledge)
        return "|".join(
            [*forms, *(alias for form in forms for alias in self._meanings.aliases(form))]
        )

    # Each of these is made on first use: a text that is a plain name needs none.

    @cached_property
    def _meanings(self) -> Meanings:
        return Meanings(self._knowledge)

    @cached_property
    def _vetoes(self) -> Vetoes:
        return Vetoes(self._knowledge)

    @cached_property
    def _local_aliases(self) -> dict[str, int]:
        return {fold(alias): term for alias, term in self._termbase.aliases.items()}


def _reaches(match: Match, segment: Segment, offsets: Sequence[int]) -> bool:
    """Whether a term may say a word. One character far from its evidence is a coincidence."""
    return (
        len(offsets) > 1
        or match.start - 1 <= offsets[0] <= match.end
        or segment not in match.segments
    )

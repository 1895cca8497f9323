"""Finds the labels of a text that govern what stands under them, though no table lists them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rrnorm_core.domains.zh.clauses import Clause, Gap, trim, words_of
from rrnorm_core.domains.zh.cues import Cues
from rrnorm_core.domains.zh.matcher import Matcher
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.text.canonical import Canonical

# A bracket that opens a line or a clause, or any square one, with the words that follow it.
_BRACKETED = re.compile(
    r"(?:^|(?<=[\n;。,:])|(?<=\d[.、])|(?<= )(?=\[)|(?P<inside>(?=\[))) *"
    r"[(\[](?P<label>[^()\[\]\n]{1,30})[)\]](?=(?P<rest>[ :\n]*[^ :\n,;。]+))"
)


class Labels:
    """Tells a label that may change a list (否认:, 【手术风险】) from one that cannot (胃镜:)."""

    def __init__(self, matcher: Matcher, wording: Wording, cues: Cues) -> None:
        self._matcher, self._wording, self._cues = matcher, wording, cues

    def ends(self, whole: Canonical, clauses: list[Clause]) -> set[int]:
        """Where each clause ends that opens such a list."""
        return {a.end for a, b in pairwise(clauses) if self._opens_list(whole, a, b)}

    def bracketed(self, whole: Canonical, clauses: list[Clause]) -> Iterator[int]:
        """Where each such label begins that stands in brackets, unless it is a listed heading."""
        for found in _BRACKETED.finditer(whole.text):
            start, end = found.span("label")
            if not any(clause.start <= start < clause.end for clause in clauses):
                continue
            label = trim(whole[start:end].folded())
            if found["inside"] is not None and not self._cues.is_cue(label.text):
                continue
            if self._wording.qualifier.fullmatch(label.text) or not self._governs(label):
                continue
            if not self._matcher.match(whole[start - 1 : found.end("rest")].folded().text):
                yield start

    def _opens_list(self, whole: Canonical, clause: Clause, following: Clause) -> bool:
        if following.heading not in (None, "same"):
            return False
        if following.gap == Gap.FIRST_ITEM or (
            following.gap == Gap.COLON and whole.text.startswith(":", clause.end)
        ):
            return self._governs(words_of(whole, clause))
        # 预防 肺栓塞;压疮: a cue that opens a line needs no colon.
        if clause.gap != Gap.STOP or following.gap in (Gap.COMMA, Gap.SEMICOLON, Gap.ITEM):
            return False
        return self._cues.is_cue(words_of(whole, clause).text)

    def _governs(self, label: Canonical) -> bool:
        scope, wording, text = self._cues.scopes(label)[-1], self._wording, label.text
        if scope.after or scope.before - {"present"}:
            return True
        if wording.is_aside(text) or wording.is_blank(text) or scope.before:
            return False
        return not (wording.leading.fullmatch(text) or self._is_diagnosis(text))

    def _is_diagnosis(self, text: str) -> bool:
        """供肝者 and 咨询 are names of the table too, but of a person or of a reason to come."""
        if not self._matcher.is_name(text):
            return False
        found = self._matcher.match(text)
        codes = self._matcher.index.codes(found) if found else ()
        return all(code < "V" for code in codes) or bool(self._wording.complete.fullmatch(text))

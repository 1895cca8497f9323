"""The kinds of words that reading depends on, from the knowledge tables."""

import re

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.patterns import Pattern, any_pattern, cells_by_kind, scanning

_MARKS = re.compile(r"[()\[\],:]")
_LETTER = re.compile(r"[^\W\d_]")
_DATE = re.compile(r"[\d年月日号:/.\- ]+")
_LONGEST_ASIDE = 30


def bare(text: str) -> str:
    """Without brackets, commas and colons."""
    return text if text.isalnum() else _MARKS.sub("", text)


class Wording:
    """An expression for each kind in `fragments.tsv`, and tests for text that is no diagnosis."""

    def __init__(self, knowledge: Knowledge) -> None:
        fragments = cells_by_kind(knowledge, "fragments")
        tcm = cells_by_kind(knowledge, "tcm")

        def fragment(*kinds: str, template: str = "{}") -> Pattern:
            return any_pattern((c for kind in kinds for c in fragments.get(kind, ())), template)

        self.list = scanning(fragment("list"))
        self.parting = fragment("parting")
        self.complication = fragment("with")
        self.joint = scanning(fragment("list", "with"))
        self.choice = fragment("choice")
        self.leading = fragment("leading")
        self.trailing = fragment("trailing")
        self.qualifier = fragment("qualifier")
        self.vague = fragment("vague")
        self.siteless = fragment("vague", "siteless")
        self.complete = fragment("complete")
        self.separate = fragment("separate")
        self.shared = fragment("shared")
        self.side = fragment("side")
        self.finding = fragment("finding", template="{}$")
        self.disease = fragment("disease", template="{}$")
        self.lasting = fragment("lasting")
        self.ongoing = fragment("ongoing")
        self.cured = scanning(fragment("cured", template="{}$"))
        self.affirming = fragment("affirming")
        self.past = fragment("past")
        self.childhood = fragment("childhood")
        self.adverbs = fragment("adverb", "all", template="{}{{1,3}}$")
        self.all = fragment("all")
        self.pending = scanning(fragment("pending", template="{}$"))
        self.reference = scanning(fragment("reference"))
        self.subject = fragment("subject")
        self.fear = fragment("fear")
        self.event = fragment("event")
        self.aftermath = scanning(fragment("aftermath"))
        self.over = fragment("over")
        self.revising = fragment("revising", template="[ (]*{}")
        self.ending = scanning(fragment("ending", template=r"{}(?=\)?$)"))
        self.late = scanning(fragment("late"))
        self.fresh = fragment("fresh")
        self.own_history = fragment("own_history")
        self.report = fragment("report")
        self.growth = fragment("growth")
        self.malignant = fragment("malignant")
        self.lesser = scanning(fragment("lesser"))
        self.cleared = fragment("cleared")
        self.histology = fragment("histology", template="{}*")
        self.cause = fragment("cause")
        self.blaming = fragment("blaming")
        self.dated = scanning(fragment("dated"))
        self.apart = fragment("apart")
        self.elsewhere = fragment("elsewhere")
        self.umbrella = fragment("umbrella")
        self.tcm_shared = any_pattern(tcm.get("shared", ()))
        self._tcm_shared_end = any_pattern(tcm.get("shared", ()), "{}$")
        self._tcm_disease = any_pattern(tcm.get("disease", ()))
        self._tcm_core = any_pattern(tcm.get("core", ()))
        self._tcm_run = any_pattern(tcm.get("syllable", ()), "{}{{2,20}}(?:证型?|型|症)?")
        self._placeholder = any_pattern(knowledge.words("placeholders"))
        harmless = knowledge.rows("harmless")
        remarks = [cell for row in harmless if row[0] == "remark" for cell in row[3:]]
        self._remark = any_pattern(remarks, "{}{{1,3}}")
        self._source = fragment("source", template="{}{{1,3}}")

    def is_remark(self, text: str) -> bool:
        """Whether the text only says how the patient was seen or is doing."""
        return len(text) < _LONGEST_ASIDE and bool(self._remark.fullmatch(bare(text)))

    def is_aside(self, text: str) -> bool:
        """Whether the text is a remark, or what stands beside a cue as 头颅CT does."""
        if len(text) >= _LONGEST_ASIDE:
            return False
        return bool(self._source.fullmatch(bare(text))) or self.is_remark(text)

    def is_blank(self, text: str) -> bool:
        """Whether the text has only digits, punctuation or a date."""
        return not _LETTER.search(text) or bool(_DATE.fullmatch(text))

    def is_date_or_number(self, text: str) -> bool:
        """Whether the text is a date or a record's number. A short number may be an answer: 0."""
        return bool(_DATE.fullmatch(text)) and sum(map(str.isdigit, text)) > 2

    def is_placeholder(self, text: str) -> bool:
        """Whether the text stands in for a diagnosis, as 同上 does."""
        return len(text) < _LONGEST_ASIDE and bool(self._placeholder.fullmatch(bare(text)))

    def is_tcm(self, text: str) -> bool:
        """Whether the text is a disease or a syndrome of traditional medicine, or both."""
        text = bare(text).replace("、", "")
        if disease := self._tcm_disease.match(text):
            text = text[disease.end() :].lstrip("-")
            return not text or self._is_syndrome(text)
        if shared := self._tcm_shared_end.search(text):
            return self._is_syndrome(text[: shared.start()])
        return self._is_syndrome(text)

    def syndrome_start(self, text: str) -> int | None:
        """Where a syndrome begins that ends the text, as in 2型糖尿病气阴两虚证."""
        if not self._tcm_core.search(text):
            return None
        starts = range(max(len(text) - 20, 1), len(text) - 2)
        return next((start for start in starts if self._is_syndrome(text[start:])), None)

    def _is_syndrome(self, text: str) -> bool:
        if self._tcm_run.fullmatch(text):
            return text.endswith("证") or bool(self._tcm_core.search(text))
        return len(text) < 12 and text.endswith("证") and bool(self._tcm_core.search(text))

"""Asks a table of operations whether it has a better name for a text than the proposed one."""

import re
from functools import lru_cache

from rrnorm_core.domains.zh.operations.words import ACTIONS, OperationWords, Parse
from rrnorm_core.domains.zh.rivals import Rivals
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.forms import name_forms, plain_name

_ASIDE = re.compile(r"\([^()]*\)|,?不伴.*")
_DENIED = re.compile(r"不伴[^|]*")
_TELLING = ("scope", "extent", "means", "site", "lesion", "action", "step", "side", "route")
_BOTH = "伴"
_CODE = len("47.01")
"""How much of a code is ICD-9-CM-3's own. The rest is the edition's."""


class OperationRivals(Rivals):
    """For 阑尾切除术 (47.09) and 腹腔镜, the table has 腹腔镜下阑尾切除术 (47.01)."""

    def __init__(self, termbase: Termbase, knowledge: Knowledge, words: OperationWords) -> None:
        super().__init__(termbase)
        self._knowledge, self._words = knowledge, words
        self._implied = set(knowledge.words("implied"))
        self._terms_with = lru_cache(maxsize=1 << 12)(self._search)
        self.name = lru_cache(maxsize=1 << 14)(self._name)
        self._plain = lru_cache(maxsize=1 << 14)(self._plain_name)

    def unstated(self, term: int, text: Parse) -> list[str]:
        """The words of a term's name that a text does not give. One of alternatives is enough."""
        name = self._plain(term)
        said = self._words.said(name, text)
        telling = [w for w in name.of_kind(*_TELLING) if w.text not in self._implied]
        given = [word for word in telling if word.start in said and word.end - 1 in said]
        kinds = {word.kind for word in given}
        spared = {"step"} if kinds.intersection(ACTIONS) else set()
        spared |= {"lesion"} if text.of_kind("lesion") else set()
        if name.of_kind("choice"):
            spared |= kinds
        elif not any(word.text == _BOTH for word in name.of_kind("joint")):
            spared |= kinds & {"site"}  # The others mostly say where that one is.
        return [word.text for word in telling if word not in given and word.kind not in spared]

    def has_rival(
        self, term: int, spellings: list[str], text: Parse, slack: int = 0, joined: bool = False
    ) -> bool:
        """Whether a name says a word of the text that this term lacks, and all that it has.

        With `slack`, a name of another code may add that many words which the text does not give.
        `joined` counts only names for two operations, such as 全肺切除术伴纵隔淋巴结清扫术.
        """
        own = self._code(term)
        shared = [w for w in self._plain(term).of_kind(*_TELLING) if text.has(w.text)]
        wanted = [[w.text] if w.kind == "extent" else self._words.spellings(w.text) for w in shared]
        chars = [set("".join(spelt)) for spelt in wanted]
        for spelling in spellings:
            for other in self._terms_with(spelling):
                code, spelt = self._code(other), self._termbase.names[other]
                if own.startswith(code) or any(each.isdisjoint(spelt) for each in chars):
                    continue
                if joined and _BOTH not in _DENIED.sub("", spelt):
                    continue
                name = self.name(other)
                if name.has(spelling) and all(any(map(name.has, each)) for each in wanted):
                    allowed = slack if code[:_CODE] != own[:_CODE] else 0
                    if self._added(other, term, text) <= allowed:
                        return True
        return False

    def is_done_by(self, scope: list[str], term: int) -> bool:
        """Whether another code has a scope with the term's sites and one of its actions."""
        own = self._plain(term)
        sites = [[site.text, *self._words.broader(site.text)] for site in own.of_kind("site")]
        actions = own.of_kind(*ACTIONS)
        for other in (other for spelling in scope for other in self._terms_with(spelling)):
            spelt = self._termbase.names[other]
            if (
                all(any(site in spelt for site in levels) for levels in sites)
                and any(self.name(other).has(action.text) for action in actions)
                and self._code(other)[:_CODE] != self._code(term)[:_CODE]
            ):
                return True
        return False

    def is_operated(self, site: str, term: int) -> bool:
        """Whether the table has the term's action at another site: 肝 in 肝脾切除术."""
        actions = [word.text for word in self._plain(term).of_kind("action")]
        others = (self._termbase.names[other] for other in self._terms_with(site))
        return any(
            re.fullmatch(
                rf"(?:[单双]侧|全|部分)?{re.escape(site)}(?:部分|全部)?{re.escape(action)}术?", name
            )
            for name in others
            for action in actions
        )

    def _added(self, other: int, term: int, text: Parse) -> int:
        """How many words of a name are in neither the text nor the term."""
        own, name = self.name(term), self._plain(other)
        added = {word for word in self.unstated(other, text) if not own.has(word)}
        unlisted = {word.text for word in name.of_kind("character", "detail", "place")}
        return len(added) + sum(word not in text.text + own.text for word in unlisted)

    def _code(self, term: int) -> str:
        return next(iter(self._termbase.codes[term]), "")

    def _search(self, word: str) -> frozenset[int]:
        return frozenset(self._index.holders(word))

    def _name(self, term: int) -> Parse:
        """All the forms of a term's name, less what they say was not done."""
        forms = "|".join(name_forms(self._termbase.names[term], self._knowledge))
        return self._words.phrase(_DENIED.sub("", forms))

    def _plain_name(self, term: int) -> Parse:
        name = plain_name(self._termbase.names[term], self._knowledge)
        return self._words.phrase(_ASIDE.sub("", name))

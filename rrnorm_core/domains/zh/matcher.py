"""The sure levels for one diagnosis: a name, an alias, a fixed rule or a mended typo."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache

from rrnorm_core.domains.zh.harmless import Harmless
from rrnorm_core.domains.zh.homophones import Homophones
from rrnorm_core.domains.zh.lexicon.sure import SureStates, SureTumours
from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.domains.zh.rivals import Rivals
from rrnorm_core.domains.zh.variants import Variants
from rrnorm_core.domains.zh.wording import Wording, bare
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Method
from rrnorm_core.text.words import WordFinder

_GLOSS = re.compile(r"([^()]+)\(([^()]+)\)")
_SIDE = re.compile("[左右双][侧眼耳]")
_LONGEST = 60
_SPREAD = "转移性"
_STATES = ("Z89", "Z90", "Z98")


class Matcher:
    """Explains the whole of a folded text as one diagnosis, or not at all."""

    def __init__(
        self, index: NameIndex, homophones: Homophones, wording: Wording, knowledge: Knowledge
    ) -> None:
        self.index = index
        self._homophones = homophones
        self._wording = wording
        self._vocabulary = knowledge.shared(Vocabulary)
        self._tumours = SureTumours(knowledge, self._vocabulary)
        self._states = SureStates(knowledge, self._vocabulary)
        self.harmless = knowledge.shared(Harmless)
        self.rivals = knowledge.shared(Rivals, index.termbase)
        # Cutting a text asks about the same few stretches many times.
        self.match = lru_cache(maxsize=1 << 13)(self._match)

    def is_name(self, text: str) -> bool:
        """Whether a sure level explains the text as it is spelt."""
        found = self.match(text)
        return found is not None and found.method != Method.HOMOPHONE

    def spread(self, found: Found, text: str) -> Found:
        """A metastasis, with the morphology of the text's one primary: 转移性癌 in 胃癌,肝转移."""
        unknown = self.index.find(_SPREAD + "肿瘤")
        if not unknown or found.terms[1:] != unknown.terms:
            return found
        tumours, words = self._vocabulary.tumours, self._vocabulary.tokens(text)
        named = (tumours[token.word] for token in words if token.word in tumours)
        primaries = {t.morphology for t in named if t.disease == "恶性肿瘤"}
        if len(primaries) != 1 or not (primary := primaries.pop()):
            return found
        own = self.index.find(_SPREAD + primary) or self.index.find(_SPREAD + primary[-1])
        if not own or not self.index.is_morphology(own):
            return found
        return replace(found, terms=(found.terms[0], *own.terms))

    def _match(self, text: str) -> Found | None:
        if len(text) > _LONGEST:
            return self.index.find(text)
        if not text:
            return None
        if found := self._named(text):
            return found
        plain = bare(text).replace(" ", "")
        variants = Variants(plain, self.harmless)
        for variant in variants.texts:
            found = self._named(variant) if variant != text else None
            if found and self._allows(variants, variant, found):
                if variant == plain:
                    return found
                vague = self._wording.vague.fullmatch(variant)
                return None if vague else replace(found, method=_stripped(found.method))
        if found := self._glossed(text) or self._reordered(variants, text != bare(text)):
            return found
        for state in filter(None, map(self.index.find, self._states.read(plain))):
            if all(code.startswith(_STATES) for code in self.index.codes(state)):
                return replace(state, method=Method.RULE)
        for variant in variants.texts[:4]:
            if (found := self._homophones.find(variant)) and self._allows(variants, variant, found):
                return found
        return None

    def _named(self, text: str) -> Found | None:
        """A name of the table, else a rule, which also gives the morphology that an alias lacks."""
        found = self.index.find(text)
        if found and found.method == Method.EXACT and not self.index.is_morphology(found):
            return found
        return self._by_rule(text) or found

    def _by_rule(self, text: str) -> Found | None:
        if not (meant := self._tumours.read(text)):
            return None
        is_morphology = self.index.is_morphology
        things = [next(filter(None, map(self.index.find, spellings)), None) for spellings in meant]
        if things[0] is None:
            return None
        # In a table with no morphology, 骨肉瘤 is only an alias of a vaguer site's term.
        others = (t for t in things[1:] if t and (t.method == Method.EXACT or is_morphology(t)))
        found = [things[0], *others]
        terms = tuple(dict.fromkeys(thing.terms[0] for thing in found))
        return Found(terms, Method.RULE, all(thing.trusted for thing in found))

    def _allows(self, variants: Variants, variant: str, found: Found) -> bool:
        """Whether the dropped words are harmless here: 重度 is for 脂肪肝, but not for 营养不良."""
        term, codes = found.terms[0][0], self.index.codes(found)
        return variants.allow(variant, codes, lambda word: self.rivals.doubt(term, [word]))

    def _reordered(self, variants: Variants, set_off: bool) -> Found | None:
        """A name that has one qualifier elsewhere: 房室传导阻滞,三度 is 三度房室传导阻滞.

        A behaviour moves only if punctuation sets it off: 肿瘤恶性待排 doubts 恶性 alone.
        """
        fixed = () if set_off else self._vocabulary.behaviours
        for variant in variants.texts[:2]:
            for name in self.index.anagrams(variant):
                key = self.index.key(variant)
                moved = any(
                    word in name and key.replace(word, "", 1) == name.replace(word, "", 1)
                    for _, _, word in self._movable.occurrences(key)
                    if word not in fixed
                )
                found = self.index.find(name) if moved else None
                if found and self._allows(variants, variant, found):
                    return replace(found, method=_stripped(found.method))
        return None

    @cached_property
    def _movable(self) -> WordFinder:
        """Qualifiers that mean the same wherever they stand, which a site or a cause does not."""
        vocabulary = self._vocabulary
        words = [
            *vocabulary.modifiers.standard,
            *vocabulary.positions.standard,
            *vocabulary.behaviours,
        ]
        return WordFinder({self.index.key(word) for word in words if len(word) > 1})

    def _glossed(self, text: str) -> Found | None:
        """An ending that belongs in front, as in 发热(药物性), or that repeats the name."""
        head, _, tail = text.replace(";", ",").rpartition(",")
        if head and self._wording.qualifier.fullmatch(tail):
            return self.match(tail + head) if "," not in head else None
        if not (gloss := _GLOSS.fullmatch(text)):
            return None
        if found := self._named(gloss[2] + gloss[1]) or self.index.find(f"{gloss[1]},{gloss[2]}"):
            return found
        outer, inner = self.match(gloss[1]), self.match(gloss[2])
        if outer and inner:
            return outer if set(outer.terms[0]) & set(inner.terms[0]) else None
        # The bracket may hold several words, and the name may begin with its side.
        side = _SIDE.match(gloss[1])
        lead = side[0] if side else ""
        fronted = lead + bare(gloss[2]) + gloss[1][len(lead) :]
        return self.match(fronted) if outer and self.is_name(fronted) else None


def _stripped(method: Method) -> Method:
    return Method.MODIFIER if method == Method.EXACT else method

"""The sure levels for one diagnosis: a name, an alias, a fixed rule or a mended typo."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from rrnorm_core.domains.zh.homophones import Homophones
from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.domains.zh.wording import Wording, bare
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import CodeRanges
from rrnorm_core.text.patterns import Pattern, any_pattern

_TEMPLATES = {"start": ["^{}"], "end": ["{}$"], "any": ["{}"], "remark": ["{}$", "^{}"]}
_GLOSS = re.compile(r"([^()]+)\(([^()]+)\)")
_LONGEST = 60
_MOST_VARIANTS = 24


@dataclass(frozen=True, slots=True)
class _Modifier:
    pattern: Pattern
    replacement: str
    codes: tuple[CodeRanges, ...]
    movable: bool


def _modifiers(knowledge: Knowledge) -> list[_Modifier]:
    grouped: dict[tuple[str, str, str, bool], list[str]] = {}
    for position, replacement, codes, *patterns in knowledge.rows("harmless"):
        for template in _TEMPLATES.get(position, ()):
            movable = position != "remark" and replacement == "-"
            grouped.setdefault((template, replacement, codes, movable), []).extend(patterns)
    return [
        _Modifier(
            any_pattern(patterns, template),
            replacement.strip("-"),
            () if codes == "-" else (CodeRanges.parse(codes),),
            movable,
        )
        for (template, replacement, codes, movable), patterns in grouped.items()
    ]


class Matcher:
    """Explains the whole of a folded text as one diagnosis, or not at all."""

    def __init__(
        self, index: NameIndex, homophones: Homophones, wording: Wording, knowledge: Knowledge
    ) -> None:
        self.index = index
        self._homophones = homophones
        self._wording = wording
        self._lexicon = Lexicon(knowledge)
        self._modifiers = _modifiers(knowledge)
        # Cutting a text asks about the same few stretches many times.
        self.match = lru_cache(maxsize=4096)(self._match)

    def is_name(self, text: str) -> bool:
        """Whether a sure level explains the text as it is spelt."""
        found = self.match(text)
        return found is not None and found.method != Method.HOMOPHONE

    def _match(self, text: str) -> Found | None:
        if len(text) > _LONGEST:
            return self.index.find(text)
        if not text:
            return None
        if found := self._named(text):
            return found
        variants = []
        for variant, limits in self._variants(bare(text)):
            found = self._named(variant) if variant != text else None
            if found and self._within(found, limits):
                if variant == bare(text):
                    return found
                vague = self._wording.vague.fullmatch(variant)
                return None if vague else replace(found, method=_stripped(found.method))
            variants.append((variant, limits))
        if found := self._glossed(text):
            return found
        for variant, limits in variants[:4]:
            if (found := self._homophones.find(variant)) and self._within(found, limits):
                return found
        return None

    def _named(self, text: str) -> Found | None:
        """A name of the table, else a rule, which also gives the morphology that an alias lacks."""
        found = self.index.find(text)
        if found and found.method == Method.EXACT and not self.index.is_morphology(found):
            return found
        return self._by_rule(text) or found

    def _by_rule(self, text: str) -> Found | None:
        things = [
            next(filter(None, map(self.index.find, spellings)), None)
            for spellings in self._lexicon.sure(text)
        ]
        if not things or things[0] is None:
            return None
        found = [thing for thing in things if thing]
        terms = tuple(dict.fromkeys(thing.terms[0] for thing in found))
        return Found(terms, Method.RULE, all(thing.trusted for thing in found))

    def _variants(self, text: str) -> Iterator[tuple[str, tuple[CodeRanges, ...]]]:
        """The text with ever more harmless words gone, and the codes that they are harmless for."""
        queue: list[tuple[str, tuple[CodeRanges, ...]]] = [(text, ())]
        seen = set(queue)
        yield queue[0]
        for current, limits in queue:
            shorter = []
            for modifier in self._modifiers:
                if not (match := modifier.pattern.search(current)):
                    continue
                before, after = current[: match.start()], current[match.end() :]
                if modifier.movable:
                    # Tables write 重度X as X(重度), and the reverse.
                    yield (match[0] + before + after if before else after + match[0]), limits
                rest = (before + modifier.replacement + after).strip(" -、")
                variant = (rest, limits + modifier.codes)
                if rest and variant not in seen and len(seen) < _MOST_VARIANTS:
                    seen.add(variant)
                    shorter.append(variant)
            shorter.sort(key=lambda variant: -len(variant[0]))
            yield from shorter
            queue += shorter

    def _within(self, found: Found, limits: tuple[CodeRanges, ...]) -> bool:
        return all(limit.cover(self.index.codes(found)) for limit in limits)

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
        return outer if outer and inner and set(outer.terms[0]) & set(inner.terms[0]) else None


def _stripped(method: Method) -> Method:
    return Method.MODIFIER if method == Method.EXACT else method

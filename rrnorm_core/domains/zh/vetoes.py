"""Reasons not to accept a term for the text that it was read from."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from rrnorm_core.domains.zh.contrasts import Contrasts, Values, any_of
from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.records import record
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import name_forms, without_synonyms
from rrnorm_core.text.tables import alias_groups, folded_rows
from rrnorm_core.text.words import WordFinder

UNSTATED = "unstated_detail"
_ORGAN = "site:organ"
_SPREADS_FROM = re.compile("癌[伴并].{0,4}转移")


@record
class _Claims:
    """What a term's name says."""

    folded: str
    values: Values
    required: Values
    details: list[set[str]]
    denied: list[str]
    opposites: list[tuple[str, str, str]]
    causes: list[str]
    """Those that would give a disease in the name another code."""


def _implications(knowledge: Knowledge) -> Iterator[tuple[str, str]]:
    """Words with what they leave unsaid: 嗜铬细胞瘤 is benign, and 脑桥 is in the 脑干."""
    vocabulary = knowledge.shared(Vocabulary)
    for detail, *words in folded_rows(knowledge, "implied_details"):
        yield from ((word, detail) for word in words)
    for word, tumour in vocabulary.tumours.items():
        if not tumour.metastasis:
            yield word, f"{tumour.disease},{tumour.site}"
    for taxonomy in (vocabulary.sites, vocabulary.modifiers):
        for word in taxonomy.standard:
            if len(word) > 1:
                yield word, ",".join(level[0] for level in taxonomy.levels(word))


class Vetoes:
    """Compares a term's name with its evidence."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._contrasts = contrasts = Contrasts(knowledge)
        self._either = re.compile(any_of(contrasts.listed("either")))
        self._spread = tuple(contrasts.listed("spread"))
        self._optional = set(contrasts.listed("optional"))
        self._implied = set(contrasts.listed("implied"))
        self._details = [re.compile(pattern) for pattern in contrasts.listed("detail")]
        self._claims = lru_cache(maxsize=1 << 12)(self._read_name)
        self._values = lru_cache(maxsize=64)(contrasts.values)

    def reason(self, name: str, evidence: str, *, guessed: bool) -> str | None:
        """Why the name cannot be accepted. A `guessed` term must also add no detail."""
        claims, text = self._claims(name), fold(evidence)
        if text == claims.folded:
            return None
        if axis := self._contradiction(claims, text):
            reason = f"contradiction_{axis.partition(':')[0]}"
        elif guessed and self._adds_detail(claims, text, text):
            # Only now is it worth spelling out the doctor's words: 上感 gives 急性.
            spelt = [self._standard_words[w] for _, _, w in self._written_words.outermost(text)]
            if not self._adds_detail(claims, text, ",".join([text, *spelt])):
                return None
            reason = UNSTATED
        else:
            return None
        forms = name_forms(name, self._knowledge)
        if self._aliases.get(text, {text}).intersection(forms):
            return None
        # An alias inside the text says all that its name does: 右侧乳腺导管内癌 is in situ.
        for _, _, word in self._written_words.outermost(text):
            if word not in claims.folded and self._aliases.get(word, set()).intersection(forms):
                spelt_out = text.replace(word, claims.folded)
                return self._contradiction(claims, spelt_out) and reason
        return reason

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        """Every name of the diagnosis that a name stands for."""
        groups = [(group, set(group.names)) for group in alias_groups(self._knowledge)]
        meant = {alias: names for group, names in groups for alias in group.one_way}
        return meant | {alias: names for group, names in groups for alias in group.names}

    @cached_property
    def _sites(self) -> WordFinder:
        return WordFinder(row[0] for row in folded_rows(self._knowledge, "sites"))

    @cached_property
    def _written_words(self) -> WordFinder:
        return WordFinder(self._standard_words, in_numbers=True)

    @cached_property
    def _standard_words(self) -> dict[str, str]:
        standard = {alias: ",".join(sorted(group)) for alias, group in self._aliases.items()}
        for row in self._knowledge.rows("synonyms"):
            meant, *written = map(fold, filter(None, row))
            for word in written:
                standard[word] = f"{standard.get(word, '')},{meant}"
        for word, implied in _implications(self._knowledge):
            standard[word] = f"{standard.get(word, '')},{implied}"
        return standard

    def _read_name(self, name: str) -> _Claims:
        folded = fold(name)
        plain = without_synonyms(folded)
        has_choice = bool(self._either.search(plain))
        values = self._contrasts.values(folded)
        stated = values if plain == folded else self._contrasts.values(plain)
        required = {
            axis: own - self._optional
            for axis, own in stated.items()
            if axis not in self._optional and not (has_choice and len(own) > 1)
        }
        parts = [part for pattern in self._details for part in pattern.findall(plain)]
        parts += [site for _, _, site in self._sites.outermost(plain) if not has_choice]
        # In 胆囊结石伴胆囊炎 only 炎 is new.
        details = [
            set(part).difference(plain.replace(part, "", 1))
            for part in parts
            if part not in self._implied
        ]
        causes = [
            row[1:]
            for row in self._contrasts.rows("recoding")
            if row[0] in folded and not any(cause in folded for cause in row[1:])
        ]
        return _Claims(
            folded,
            values,
            required,
            details,
            self._contrasts.denied(plain),
            self._contrasts.opposites(plain),
            [cause for own in causes for cause in own],
        )

    def _contradiction(self, claims: _Claims, text: str) -> str | None:
        for axis, values in claims.values.items():
            if axis in self._values(text) and values.isdisjoint(self._values(text)[axis]):
                return axis
        for axis, phrase, opposite in claims.opposites:
            if opposite in text and phrase not in text:
                return axis
        if any(map(text.__contains__, claims.causes)):
            return "cause"
        if self._differs_in_negation(claims, text):
            return "negation"
        return "origin" if self._mistakes_origin(claims, text) else None

    def _differs_in_negation(self, claims: _Claims, text: str) -> bool:
        """霍奇金 for 非霍奇金, 伴出血 for 不伴出血, or the reverse."""
        denied = self._contrasts.denied(text)
        if not (denied or claims.denied):
            return False
        return any(
            part in claims.folded
            and part not in self._contrasts.denied(claims.folded)
            and text.count(part) == denied.count(part)
            for part in set(denied)
        ) or any(
            part in text and claims.folded.count(part) == 1 and part not in denied
            for part in claims.denied
        )

    def _mistakes_origin(self, claims: _Claims, text: str) -> bool:
        """Whether the name takes where a tumour spread to for its origin, or the reverse."""
        if "behaviour" not in claims.values:
            return False
        secondary = any(word in claims.folded for word in self._spread)
        organs = {(_ORGAN, organ) for organ in claims.values.get(_ORGAN, ())}
        spread = [
            _SPREADS_FROM.match(text, end) if secondary else text.startswith(self._spread, end)
            for _, end, word in self._contrasts.words.outermost(text)
            if organs & self._contrasts.meanings[word]
        ]
        return bool(spread) and all(spread)

    def _adds_detail(self, claims: _Claims, text: str, spelt: str) -> bool:
        for axis, values in claims.required.items():
            missing = values - self._values(spelt).get(axis, set())
            if missing and (axis == "type" or missing - self._contrasts.numbers(text)):
                return True
        return any(2 * sum(char in spelt for char in part) < len(part) for part in claims.details)

"""Rewords a term as a doctor might, often in ways that the lexicon cannot undo."""

from collections.abc import Callable

from rrnorm_core.domains.zh.lexicon.vocabulary import Taxonomy, Vocabulary
from rrnorm_core.domains.zh.synthetic.catalogue import Catalogue, WordLists
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.tables import folded_rows
from rrnorm_core.text.words import Token, WordFinder


class Paraphraser:
    """Applies a few random changes to one of a term's spellings."""

    def __init__(
        self, catalogue: Catalogue, knowledge: Knowledge, vocabulary: Vocabulary, lists: WordLists
    ) -> None:
        self._catalogue, self._vocabulary, self._lists = catalogue, vocabulary, lists
        self._random = lists.random
        self._synonyms: dict[str, list[str]] = {}
        for standard, *words in folded_rows(knowledge, "synonyms"):
            self._synonyms.setdefault(standard, []).extend(words)
        self._synonym_finder = WordFinder(w for w, words in self._synonyms.items() if words)
        self._narrower = {
            "site": _narrower(vocabulary.sites),
            "disease": _narrower(vocabulary.diseases),
            "operation": _narrower(vocabulary.operations),
        }
        self._changes: dict[Callable[[str], str], float] = {
            self._synonym: 3,
            self._narrow: 4,
            self._qualify: 2,
            self._interrupt: 2,
            self._reorder: 1,
            self._shorten: 1.5,
            self._drop_word: 0.7,
            self._mistype: 1,
            self._replace_end: 1,
        }

    def write(self, term: int) -> str:
        """A folded text that means the term, or something a little narrower."""
        forms, aliases = self._catalogue.forms[term], self._catalogue.aliases.get(term)
        text = self._random.choice(forms[1:] or forms)
        changes = self._random.choice((0, 0, 1, 1, 1, 1, 2, 2, 2, 3))
        if aliases and self._lists.happens(0.4):
            text, changes = self._random.choice(aliases), changes // 2
        elif len(text) < 4:
            changes = min(changes, 1)
        for _ in range(3 * changes):
            (change,) = self._random.choices([*self._changes], [*self._changes.values()])
            changed = change(text) if text and changes else text
            if changed and changed != text:
                text, changes = changed, changes - 1
        return text

    def narrower(self, kind: str, word: str) -> str:
        """Another spelling of a site, disease or operation, or a narrower one."""
        return self._random.choice(self._narrower[kind].get(word) or [word])

    def _swap(self, text: str, token: Token, word: str) -> str:
        return text[: token.start] + word + text[token.end :]

    def _synonym(self, text: str) -> str:
        if not (tokens := self._synonym_finder.longest(text)):
            return text
        token = self._random.choice(tokens)
        return self._swap(text, token, self._random.choice(self._synonyms[token.word]))

    def _narrow(self, text: str) -> str:
        kinds = self._vocabulary.kinds
        tokens = [t for t in self._vocabulary.tokens(text) if kinds[t.word] in self._narrower]
        if not tokens:
            return text
        token = self._random.choice(tokens)
        word = self.narrower(kinds[token.word], token.word)
        if kinds[token.word] == "site":
            word += self._lists.pick("position", 0.35)
        return self._swap(text, token, word)

    def _stray(self) -> str:
        """The start of another term: a qualifier or a site that this term does not mention."""
        name = self._catalogue.forms[self._catalogue.draw()][-1]
        if " " in name:
            return name.split()[0] + " "
        marks = [name.find(mark, 1, 6) + 1 for mark in self._lists.words("qualifier_end")]
        return name[: max(marks, default=0) or self._random.choice((2, 2, 3))]

    def _qualify(self, text: str) -> str:
        return self._stray() + text

    def _joint(self, text: str) -> int:
        """A place between two words."""
        joints = [at for at, char in enumerate(text, 1) if char == " "]
        joints += [at for t in self._vocabulary.tokens(text) for at in t[:2] if 0 < at < len(text)]
        return self._random.choice(joints or [len(text) // 2 * (len(text) > 3)])

    def _interrupt(self, text: str) -> str:
        at = self._joint(text)
        return text[:at] + (self._lists.pick("inside", 0.7) or self._stray()) + text[at:]

    def _reorder(self, text: str) -> str:
        at = self._joint(text)
        if " " in text:
            return f"{text[at:]} {text[:at]}".strip()
        return (
            text[at:] + self._random.choice(("{}", "{}", "({})")).format(text[:at]) if at else text
        )

    def _shorten(self, text: str) -> str:
        if len(text) < 4:
            return text
        slight = [at for at, char in enumerate(text) if char in self._lists.words("slight")]
        at = self._random.choice(slight or range(len(text)))
        return text[:at] + text[at + 1 :]

    def _drop_word(self, text: str) -> str:
        at = self._joint(text)
        return text[at:] if len(text) - at > max(at, 3) else text

    def _mistype(self, text: str) -> str:
        if len(text) < 4:
            return text
        at = self._random.randrange(len(text))
        return text[:at] + self._random.choice(self._stray() or text) + text[at + 1 :]

    def _replace_end(self, text: str) -> str:
        """Say the last word with one that no table links to it."""
        ending = self._lists.pick("ending")
        return text[: -self._random.choice((1, 2))] + ending if len(text) > 4 and ending else text


def _narrower(hierarchy: Taxonomy) -> dict[str, list[str]]:
    """For each word, its other spellings and the words up to two steps below it."""
    found: dict[str, list[str]] = {}
    for word in hierarchy.standard:
        for level in hierarchy.levels(word)[:3]:
            for spelling in level:
                if spelling != word:
                    found.setdefault(spelling, []).append(word)
    return found

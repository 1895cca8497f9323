"""The local recogniser: components without an LLM."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rrnorm_core.decompose.atoms import project
from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.dictionary import Dictionary
from rrnorm_core.decompose.tagger import Tagger
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import canonical

_TAGGER = "tagger.npz"


class Recogniser:
    """Finds components by the knowledge tables, or as an LLM would once trained on its answers."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.dictionary = Dictionary(knowledge)
        self._tagger: Tagger | None = None

    def recognise(self, texts: Sequence[str]) -> list[list[Component]]:
        """For each folded text, components that cover it, in order."""
        found = [self.dictionary.recognise(text) for text in texts]
        return self._tagger.tag(texts, found) if self._tagger else found

    def train(self, answers: Mapping[str, Sequence[Component]], seed: int = 0) -> None:
        """Learn from what `read_answers` or `recognise_cached` returns."""
        texts, wanted = [], []
        for text, components in answers.items():
            folded = canonical(text).folded()
            texts.append(folded.text)
            wanted.append(self.complete(folded.text, project(components, folded.offsets)))
        if not any(texts):
            raise RrnormError("There is no usable LLM answer to train the recogniser on.")
        hints = [self.dictionary.recognise(text) for text in texts]
        self._tagger = Tagger.train(texts, hints, wanted, seed)

    def complete(self, text: str, components: Sequence[Component]) -> list[Component]:
        """An LLM's components for a folded text, with the parts that it left out filled in."""
        whole: list[Component] = []
        position = 0
        for component in [*components, Component(len(text), len(text), "invalid")]:
            if position < component.start:
                whole += [
                    Component(position + part.start, position + part.end, part.kind)
                    for part in self.dictionary.recognise(text[position : component.start])
                ]
            whole.append(component)
            position = component.end
        return whole[:-1]

    def save(self, folder: Path) -> None:
        """Write what training learnt, if anything."""
        folder.mkdir(parents=True, exist_ok=True)
        if self._tagger:
            self._tagger.save(folder / _TAGGER)

    @classmethod
    def load(cls, folder: Path, knowledge: Knowledge) -> "Recogniser":
        """Read what `save` wrote."""
        recogniser = cls(knowledge)
        if (folder / _TAGGER).exists():
            recogniser._tagger = Tagger.load(folder / _TAGGER)
        return recogniser

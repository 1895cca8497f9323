"""The local recogniser: components without an LLM."""

from collections.abc import Sequence
from pathlib import Path

from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.dictionary import Dictionary
from rrnorm_core.knowledge import Knowledge


class Recogniser:
    """Finds components by the knowledge tables."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._dictionary = Dictionary(knowledge)

    def recognise(self, texts: Sequence[str]) -> list[list[Component]]:
        """For each folded text, components that cover it, in order."""
        return [self._dictionary.recognise(text) for text in texts]

    def complete(self, text: str, components: Sequence[Component]) -> list[Component]:
        """An LLM's components for a folded text, with the parts that it left out filled in."""
        whole: list[Component] = []
        position = 0
        for component in [*components, Component(len(text), len(text), "invalid")]:
            if position < component.start:
                whole += [
                    Component(position + part.start, position + part.end, part.kind)
                    for part in self._dictionary.recognise(text[position : component.start])
                ]
            whole.append(component)
            position = component.end
        return whole[:-1]

    def save(self, folder: Path) -> None:
        """Write what training learnt, if anything."""
        folder.mkdir(parents=True, exist_ok=True)

    @classmethod
    def load(cls, folder: Path, knowledge: Knowledge) -> "Recogniser":
        """Read what `save` wrote."""
        return cls(knowledge)

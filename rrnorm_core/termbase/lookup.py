"""Find the term that a label names."""

from functools import cached_property

from rrnorm_core.termbase.codes import code_key
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold


class Lookup:
    """A termbase's terms by name, alias and code. Each index is made when first needed."""

    def __init__(self, termbase: Termbase) -> None:
        self.termbase = termbase

    @cached_property
    def folded(self) -> list[str]:
        """Each term's folded name."""
        return [fold(name) for name in self.termbase.names]

    @cached_property
    def _by_folded(self) -> dict[str, int]:
        aliases = {fold(alias): term for alias, term in self.termbase.aliases.items()}
        return aliases | {name: term for term, name in reversed(list(enumerate(self.folded)))}

    @cached_property
    def _by_code(self) -> dict[str, int]:
        pairs = [(code_key(c), t) for t, codes in enumerate(self.termbase.codes) for c in codes]
        # Coders often type only the dagger half of a pair.
        daggers = {code.split("+")[0]: term for code, term in reversed(pairs)}
        return daggers | dict(reversed(pairs))

    def by_name(self, name: str) -> int | None:
        """The term with this name or alias, however it is typed."""
        exact = self.termbase.by_name.get(name)
        return self._by_folded.get(fold(name)) if exact is None else exact

    def by_code(self, code: str) -> int | None:
        """The term with this code."""
        return self._by_code.get(code_key(code).removesuffix("+"))

    def find(self, label: str) -> int | None:
        """The term that a name or a code stands for."""
        term = self.termbase.by_name.get(label)
        term = self.by_code(label) if term is None else term
        return self.by_name(label) if term is None else term

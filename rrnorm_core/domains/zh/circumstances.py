"""The terms for a personal or family history of a disease."""

from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import CodeRanges

_HISTORY_CODES = CodeRanges.parse("Z80-Z99")


class Histories:
    """Finds the table's term for a personal or family history of a disease."""

    def __init__(self, index: NameIndex, knowledge: Knowledge) -> None:
        self._index = index
        self._endings: dict[str, list[str]] = {}
        self._groups: list[tuple[str, CodeRanges, list[str]]] = []
        for assertion, codes, *names in knowledge.rows("histories"):
            if codes == "-":
                self._endings.setdefault(assertion, []).extend(names)
            else:
                self._groups.append((assertion, CodeRanges.parse(codes), names))

    def find(self, text: str, disease: Found | None, assertion: str) -> Found | None:
        """The term that names the disease, else the one for its group of codes."""
        stems = [text, self._index.name(disease)] if disease else [text]
        names = [stem + end for stem in stems for end in self._endings.get(assertion, ())]
        for kind, codes, group in self._groups:
            if disease and kind == assertion and codes.cover(self._index.codes(disease)):
                names += group
                break
        for found in filter(None, map(self._index.find, names)):
            if _HISTORY_CODES.cover(self._index.codes(found)):
                return Found(found.terms, Method.HISTORY, disease.trusted if disease else True)
        return None

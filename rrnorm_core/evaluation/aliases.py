"""Checks the aliases of some knowledge tables against a code table."""

from collections.abc import Iterator
from typing import NamedTuple

from rrnorm_core.domains.zh.names import NameIndex
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import category, is_morphology
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.tables import alias_groups, folded_rows


class AliasFault(NamedTuple):
    """An alias that may give a wrong code, with the names and categories that it stands for."""

    alias: str
    fault: str
    meanings: tuple[str, ...]


def alias_faults(termbase: Termbase, knowledge: Knowledge) -> Iterator[AliasFault]:
    """Each alias that is `ambiguous`, `collides` with another row, or `crosses` categories.

    With the row `肾囊肿 多囊肾`, 多囊肾 crosses: the table has it as Q61, and 肾囊肿 as N28.
    """
    index = NameIndex.build(termbase, knowledge, aliases=False)
    ambiguous = {row[0] for row in folded_rows(knowledge, "ambiguous")}

    def meanings(names: list[str]) -> dict[str, str]:
        terms = (found.terms[0][0] for found in map(index.find, names) if found)
        return {
            category(code): f"{termbase.names[term]} ({category(code)})"
            for term in terms
            for code in termbase.codes[term][:1]
            if not is_morphology(code)
        }

    earlier: dict[str, dict[str, str]] = {}
    for group in alias_groups(knowledge):
        meant = meanings(group.names)
        if len(meant) > 1:
            yield AliasFault(group.names[0], "crosses", (*meant.values(),))
        for alias in group.every if meant else ():
            own, other = meanings([alias]), earlier.setdefault(index.key(alias), meant)
            if alias in ambiguous and not own:
                yield AliasFault(alias, "ambiguous", (*meant.values(),))
            elif own and own.keys().isdisjoint(meant):
                yield AliasFault(alias, "crosses", (*meant.values(), *own.values()))
            elif other.keys().isdisjoint(meant):
                yield AliasFault(alias, "collides", (*other.values(), *meant.values()))

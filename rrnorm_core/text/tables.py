"""Knowledge tables in the folded form in which texts are compared."""

from functools import lru_cache
from typing import NamedTuple

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold


def folded_rows(knowledge: Knowledge, table: str) -> list[list[str]]:
    """A table's rows, with every cell folded."""
    return [[fold(cell) for cell in row] for row in knowledge.rows(table) if row[0]]


class AliasGroup(NamedTuple):
    """What doctors call one diagnosis."""

    names: list[str]
    """These mean just the same, so a code table may have any of them: 心房颤动 and 房颤."""
    one_way: list[str]
    """These get the code of `names`, but may say more: 右房血栓 for 心房血栓."""

    @property
    def every(self) -> list[str]:
        """Both kinds."""
        return self.names + self.one_way


@lru_cache(maxsize=4)
def alias_groups(knowledge: Knowledge) -> list[AliasGroup]:
    """The tables `aliases` and `one_way_aliases`, joined."""
    groups = [AliasGroup([*filter(None, row)], []) for row in folded_rows(knowledge, "aliases")]
    by_name = {name: group for group in reversed(groups) for name in group.names}
    for name, *others in folded_rows(knowledge, "one_way_aliases"):
        if name not in by_name:
            by_name[name] = AliasGroup([name], [])
            groups.append(by_name[name])
        by_name[name].one_way.extend(filter(None, others))
    return groups

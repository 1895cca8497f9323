"""Knowledge tables in the folded form in which texts are compared."""

from functools import lru_cache

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold


def folded_rows(knowledge: Knowledge, table: str) -> list[list[str]]:
    """A table's rows, with every cell folded."""
    return [[fold(cell) for cell in row] for row in knowledge.rows(table) if row[0]]


@lru_cache(maxsize=4)
def alias_groups(knowledge: Knowledge) -> list[list[str]]:
    """Each group of names for one diagnosis, such as `["心房颤动", "房颤"]`."""
    return [[name for name in row if name] for row in folded_rows(knowledge, "aliases")]

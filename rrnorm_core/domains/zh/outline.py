"""Follows the headings and numbered items of a text, clause by clause."""

from rrnorm_core.domains.zh.clauses import Clause, Gap


class Outline:
    """What the clauses so far make of the current one."""

    def __init__(self) -> None:
        self.heading = "present"
        """The meaning of the heading that surely holds, from `headings.tsv`."""
        self.lapsed: str | None = None
        """That of a heading which may still hold, as 家族史: may on the next line."""
        self.headed = False
        self.item = 0
        self.governed = False
        """Words such as 否认: have opened a list, and may hold for all of it."""
        self._items = 0
        self._governs_items = False

    def enter(self, clause: Clause) -> None:
        """Move on to the next clause."""
        if clause.gap in (Gap.ITEM, Gap.FIRST_ITEM):
            self.item = self.new_item()
            self._governs_items |= self.governed and clause.gap == Gap.FIRST_ITEM
            self.governed &= self._governs_items
        elif clause.gap == Gap.STOP:
            self.item = 0
        if clause.heading and clause.heading != "same":
            self.heading = "present" if clause.heading == "final" else clause.heading
            self.lapsed, self.headed, self.governed = None, True, False
        elif self.heading != "present" and (
            clause.gap == Gap.STOP
            or (clause.gap == Gap.SEMICOLON and self.heading in ("family", "uncertain"))
        ):
            self.heading, self.lapsed = "present", self.heading

    def govern(self, alone: bool = False) -> None:
        """Note that the clause opens such a list. A label `alone` belongs to no item."""
        self.governed, self._governs_items = True, alone or not self.item

    def new_item(self) -> int:
        """A number that no item has had."""
        self._items += 1
        return self._items

"""Rows that leave out what the visit makes plain: a newborn's 湿肺 is 新生儿湿肺."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from rrnorm_core.coding.visit.circumstances import Sign
from rrnorm_core.coding.visit.conditions import REMEMBERED, Condition, Support
from rrnorm_core.coding.visit.rules import Rules
from rrnorm_core.results import Method, Result

SureReader = Callable[[str], Result | None]
"""The accepted result of a text that the sure levels read whole as one term, or None."""

_ONE_NAME = re.compile(r"([左右双]侧?)?([^,;。、，；]{2,20})")


def is_incomplete(text: str, results: Sequence[Result]) -> bool:
    """Whether a row is one short, plainly stated diagnosis that waits for a coder."""
    return (
        any(result.status in ("review", "no_match") for result in results)
        and len({(result.start, result.end) for result in results}) == 1
        and all(r.assertion == "present" and r.method != Method.DECISION for r in results)
        and bool(_ONE_NAME.fullmatch(text.strip()))
    )


class Completer:
    """Reads such a row again after each `prefix` of `circumstances.tsv`.

    No model runs, and the gate decides as it would if the doctor had written the prefix.
    """

    def __init__(self, rules: Rules, read: SureReader) -> None:
        self._rules = rules
        self._read = lru_cache(maxsize=REMEMBERED)(read)

    def options(self, text: str) -> Iterator[tuple[str, Result | None]]:
        """The circumstances that may give a row a name, with the result if it is cheap to know."""
        for name, prefixes, condition in self._rules.prefixes:
            result = self._named(text, prefixes, condition) if condition.needs else None
            if result or not condition.needs:
                yield name, result

    def complete(self, text: str, holds: dict[str, Sign]) -> Result | None:
        """The row's one result, if a circumstance that surely holds gives it a name."""
        for name, prefixes, condition in self._rules.prefixes:
            is_sure = name in holds and holds[name].support == Support.SURE
            if is_sure and (result := self._named(text, prefixes, condition)):
                start, rule = len(text) - len(text.lstrip()), f"{name}: {holds[name].why}"
                return replace(result, start=start, end=len(text.rstrip()), rule=rule)
        return None

    def _named(self, text: str, prefixes: list[str], condition: Condition) -> Result | None:
        """A prefix goes before the text, or after its side: 左侧创伤性血胸."""
        if not condition.fits(text) or not (parts := _ONE_NAME.fullmatch(text.strip())):
            return None
        cuts = dict.fromkeys([("", parts[0]), (parts[1] or "", parts[2])])
        found = filter(None, (self._read(f"{a}{word}{z}") for word in prefixes for a, z in cuts))
        codes = condition.codes
        return next((r for r in found if not codes or codes.cover([r.code or ""])), None)

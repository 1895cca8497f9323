"""Rows that leave out what the visit makes plain: a newborn's 湿肺 is 新生儿湿肺."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from rrnorm_core.coding.visit.circumstances import Sign
from rrnorm_core.coding.visit.conditions import Support
from rrnorm_core.coding.visit.rules import Rules
from rrnorm_core.results import Method, Result

SureReader = Callable[[str], Result | None]
"""The accepted result of a text that the sure levels read whole as one term, or None."""

_ONE_NAME = re.compile(r"([左右双]侧?)?([^,;。、，；]{2,20})")


def is_incomplete(text: str, results: Sequence[Result]) -> bool:
    """Whether a row is one short, plainly stated diagnosis that waits for a coder."""
    return (
        any(result.status in ("review", "no_match") for result in results)
        and all(r.assertion == "present" and r.method != Method.DECISION for r in results)
        and bool(_ONE_NAME.fullmatch(text.strip()))
    )


class Completer:
    """Reads such a row again after each `prefix` of `circumstances.tsv`.

    No model runs, and the gate decides as it would if the doctor had written the prefix.
    """

    def __init__(self, rules: Rules, read: SureReader) -> None:
        self._rules = rules
        self._read = lru_cache(maxsize=100_000)(read)

    def complete(self, text: str, holds: dict[str, Sign]) -> Result | None:
        """The row's one result, if a circumstance that surely holds gives it a name."""
        if not (parts := _ONE_NAME.fullmatch(text.strip())):
            return None
        start = text.index(parts[0])
        for name, prefix, codes in self._rules.prefixes:
            if name not in holds or holds[name].support != Support.SURE:
                continue
            for whole in (prefix + parts[0], f"{parts[1] or ''}{prefix}{parts[2]}"):
                if (result := self._read(whole)) and codes.cover([result.code or ""]):
                    rule = f"{name}: {holds[name].why}"
                    return replace(result, start=start, end=start + len(parts[0]), rule=rule)
        return None

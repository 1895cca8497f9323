"""Reads for a code table of traditional Chinese medicine, such as GB/T 15657."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.knowledge import Knowledge, Rows
from rrnorm_core.match.reading import Reading
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold

_CODE = re.compile(r"[AB]\d\d\.\d\d\.\d\d|[BZ][A-Z]{2}[A-Z\d]{3}$")
"""As in the standard's editions of 2021 and 1995: A04.01.01 and BNX020."""
_BRACKET = re.compile(r"[(（]([^()（）]+)[)）]")
_SAMPLE = 200
_WESTERN_TABLES = ("tcm", "aliases", "one_way_aliases", "ambiguous")
_WESTERN_HEADING = r"西医(?:[出入]院|主要|门诊)?(?:诊断:?|病名:|:)"


def is_traditional(termbase: Termbase) -> bool:
    """Whether most terms are syndromes, or have the codes of GB/T 15657."""
    sample = range(0, len(termbase), max(len(termbase) // _SAMPLE, 1))
    own = sum(
        termbase.names[term].endswith("证") or any(map(_CODE.match, termbase.codes[term]))
        for term in sample
    )
    return own > 0.4 * len(sample)


class TraditionalReader(Reader):
    """Codes what a Western table sets aside: 眩晕病(肝阳上亢型) is 眩晕 and 肝阳上亢证."""

    @classmethod
    def build(cls, termbase: Termbase, knowledge: Knowledge) -> Reader:
        """Index the termbase."""
        return super().build(termbase, _turned(termbase, knowledge))

    @classmethod
    def load(cls, folder: Path, termbase: Termbase, knowledge: Knowledge) -> Reader:
        """Read what `save` wrote."""
        return super().load(folder, termbase, _turned(termbase, knowledge))

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """The readings of a text, in order. What is set aside here is Western, and has no term."""
        opened = _BRACKET.sub(lambda m: f" {m[1]} " if self._index.find(m[1]) else m[0], text)
        return [
            Reading(replace(r.segment, kind="unmatched")) if r.segment.kind == "tcm" else r
            for r in super().read(text if self._index.find(fold(text)) else opened)
        ]


def _turned(termbase: Termbase, knowledge: Knowledge) -> Knowledge:
    """The tables with the two medicines' places changed."""
    tables = {
        name: rows for name, rows in knowledge.tables().items() if name not in _WESTERN_TABLES
    }
    headings = [["present" if kind == "tcm" else kind, *row] for kind, *row in tables["headings"]]
    tables["headings"] = [["tcm", _WESTERN_HEADING], *headings]
    groups: Rows = [*knowledge.rows("tcm_aliases"), *([name] for name in termbase.names)]
    tables["aliases"] = [[each for name in row for each in _spellings(name)] for row in groups]
    return Knowledge([], tables)


def _spellings(name: str) -> Iterator[str]:
    yield name
    if name.endswith("证") and len(name) > 3:
        yield from (name[:-1] + ending for ending in ("", "型", "证型", "症"))
    elif not name.endswith(("证", "病")):
        yield name + "病"
    elif name.endswith("病") and len(name) > 2:
        yield name[:-1]

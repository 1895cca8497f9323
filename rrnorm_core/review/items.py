"""A row of the review sheet."""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Self

from rrnorm_core.coding.visit.editor import COMBINED
from rrnorm_core.results import Result

UNSETTLED = ("review", "no_match")
"""The statuses that a coder can clear."""

_VERSION = "rrnorm1:"
_LARGEST_RECORD = 2**22


@dataclass(frozen=True)
class Item:
    """A distinct text, with what the job made of it."""

    text: str
    results: list[Result]
    rows: int = 0
    """How many source rows a decision would clear, or, for an audit, check."""
    audit: bool = False

    @property
    def suggested(self) -> list[Result]:
        """The results that confirming would keep."""
        return [result for result in self.results if result.code and result.reason != COMBINED]

    @property
    def doubted(self) -> list[Result]:
        """The results that the coder is asked about."""
        return [result for result in self.results if result.status in UNSETTLED] or self.suggested


@dataclass(frozen=True)
class Record:
    """What a row keeps in a hidden cell, since spreadsheets alter the text that they show."""

    item: Item
    sheet_id: str
    shown: list[int]
    """The `outline` of the row's text and of its suggestion."""

    def pack(self) -> str:
        """As letters and digits that any spreadsheet keeps."""
        item = self.item
        results = [result.to_dict() for result in item.results]
        values = json.dumps([item.text, results, item.audit, self.sheet_id, self.shown])
        return _VERSION + base64.b64encode(zlib.compress(values.encode())).decode()

    @classmethod
    def unpack(cls, cell: str) -> Self | None:
        """None if the cell is damaged, or from another version."""
        try:
            packed = base64.b64decode(cell.removeprefix(_VERSION), validate=True)
            values = zlib.decompressobj().decompress(packed, _LARGEST_RECORD)
            text, results, audit, sheet_id, shown = json.loads(values)
            return cls(
                Item(text, list(map(Result.from_dict, results)), audit=audit), sheet_id, shown
            )
        except (ValueError, TypeError, zlib.error):
            return None


def outline(cell: str) -> int:
    """A checksum of a cell's letters and digits, which survive any saving."""
    return zlib.crc32("".join(filter(str.isalnum, cell)).encode())

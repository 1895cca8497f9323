"""A row of the review sheet."""

import base64
import json
import zlib
from dataclasses import asdict, dataclass
from typing import Any, Self

from rrnorm_core.coding.decided import Kind
from rrnorm_core.coding.status import DECIDED, rules_of
from rrnorm_core.coding.visit.editor import COMBINED
from rrnorm_core.results import Result
from rrnorm_core.review.decisions import Sample, Subject

UNSETTLED = ("review", "no_match")
"""The statuses that a coder can clear."""

_FIRST_VERSION, _VERSION = "rrnorm1", "rrnorm2"
_LARGEST_RECORD = 2**22


@dataclass(frozen=True)
class Item:
    """A phrase, a distinct text or one source row, with what the job made of it."""

    text: str
    results: list[Result]
    rows: int = 0
    """How many source rows a decision would finish."""
    audit: bool = False
    kind: Kind = "text"
    phrase: str | None = None
    """A phrase's canonical form. `text` has it as it was typed."""
    examples: tuple[str, ...] = ()
    """Texts that hold the phrase."""
    holds: bool = False
    """Whether the phrase holds back the diagnoses beside it."""
    row: str | None = None
    """The source row's keys, as JSON."""
    visit: tuple[tuple[str, str], ...] = ()
    """What is known of the row's visit, such as `("age", "78岁")`."""
    sample: Sample | None = None

    @property
    def subject(self) -> Subject:
        """What a decision on it is about."""
        return self.kind, self.phrase or self.text, self.row

    @property
    def suggested(self) -> list[Result]:
        """The results that confirming would keep."""
        return [result for result in self.results if result.code and result.reason != COMBINED]

    @property
    def doubted(self) -> list[Result]:
        """The results that the coder is asked about."""
        return [result for result in self.results if result.status in UNSETTLED] or self.suggested


def is_from_visit(result: Result) -> bool:
    """Whether a visit rule has changed or doubted it."""
    return any(not rule.startswith(DECIDED) for rule in rules_of(result))


@dataclass(frozen=True)
class Record:
    """What a row keeps in a hidden cell, since spreadsheets alter the text that they show."""

    item: Item
    sheet_id: str
    shown: list[int]
    """The `outline` of the row's text and of its suggestion."""
    has_phrases: bool = True
    """False in a sheet of the first format, whose added rows decide whole texts."""

    def pack(self) -> str:
        """As letters and digits that any spreadsheet keeps."""
        item = self.item
        results = [
            {name: value for name, value in result.to_dict().items() if value is not None}
            for result in item.results
        ]
        more = {name: getattr(item, name) for name in ("kind", "phrase", "row")}
        more["sample"] = item.sample and asdict(item.sample)
        values = json.dumps([item.text, results, item.audit, self.sheet_id, self.shown, more])
        return f"{_VERSION}:{base64.b64encode(zlib.compress(values.encode())).decode()}"

    @classmethod
    def unpack(cls, cell: str) -> Self | None:
        """None if the cell is damaged, or from a later version."""
        version, _, letters = cell.partition(":")
        if version not in (_FIRST_VERSION, _VERSION):
            return None
        try:
            packed = base64.b64decode(letters, validate=True)
            values = zlib.decompressobj().decompress(packed, _LARGEST_RECORD)
            text, results, audit, sheet_id, shown, *rest = json.loads(values)
            more: dict[str, Any] = dict(*rest)
            more["sample"] = Sample(**more["sample"]) if more.get("sample") else None
            item = Item(text, list(map(Result.from_dict, results)), audit=audit, **more)
            return cls(item, sheet_id, shown, version != _FIRST_VERSION)
        except (ValueError, TypeError, zlib.error):
            return None


def outline(cell: str) -> int:
    """A checksum of a cell's letters and digits, which survive any saving."""
    return zlib.crc32("".join(filter(str.isalnum, cell)).encode())

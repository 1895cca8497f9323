"""The `decisions` table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import lru_cache, reduce
from operator import and_
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.bundle import read_manifest
from rrnorm_core.coding.decided import DecidedCode
from rrnorm_core.errors import RrnormError
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.review.decisions import Decision, Sample
from rrnorm_core.review.ledger import Ledger
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.source.layout import Layout
from rrnorm_jobs.tables.output import Output

DECISIONS = "decisions"
_FORMAT = 2
"""Of each row. Those of the first format have none, and no column after `decided_at`."""
_SCHEMA = """
    decision_id string, action string, batch bigint, text string, edition string,
    codes array<struct<code:string,term:string,assertion:string,start:int,`end`:int>>,
    confirmed boolean, audit boolean, note string, sheet_id string,
    decided_by string, decided_at timestamp,
    kind string, row string, by_text boolean, conflict_seen boolean,
    sample struct<bundle_id:string,scope:string,department:string,upheld:boolean>,
    copy string, file string, said_in bigint, format int
"""


def read_ledger(output: Output) -> Ledger:
    """The whole table, on the driver: it grows only as fast as people decide."""
    if not output.has(DECISIONS):
        return Ledger()
    table = output.read(DECISIONS).withColumn("decided_at", F.unix_micros("decided_at"))
    return Ledger(_decision(row.asDict(recursive=True)) for row in table.collect())


def append(output: Output, decisions: Sequence[Decision]) -> None:
    """Add rows in one commit."""
    if decisions:
        rows = (asdict(decision) | {"format": _FORMAT} for decision in decisions)
        output.add_columns(DECISIONS, _SCHEMA)
        output.append(DECISIONS, frame_of(output.spark, rows, _SCHEMA))


def on_same_row(layout: Layout) -> Column:
    """Whether a staged row has the keys that a decision's `row` names."""
    named = F.from_json("row", "map<string,string>")
    same = (F.col(key).cast("string") == named[layout.names[key].lower()] for key in layout.keys)
    return reduce(and_, same, F.size(named) == len(layout.keys))


def driver_normalizer(config: JobConfig) -> Normalizer:
    """The job's bundle, for its termbase and rules. It leaves any GPU to the tasks."""
    folder = config.bundle.expanduser().absolute()
    return _loaded(folder, read_manifest(folder).bundle_id)


@lru_cache(maxsize=1)
def _loaded(folder: Path, _bundle_id: str) -> Normalizer:
    return Normalizer.load(folder, device="cpu")


def frame_of(spark: SparkSession, rows: Iterable[Mapping[str, Any]], schema: str) -> DataFrame:
    """Rows that hold texts, which therefore travel as data and show in no plan."""
    lines = [(json.dumps(row, default=datetime.isoformat),) for row in rows]
    parsed = F.from_json("line", f"struct<{schema}>", {"mode": "FAILFAST"})
    frame = spark.createDataFrame(lines, "line string").coalesce(1)
    return frame.select(F.inline(F.array(parsed)))


def _decision(row: dict[str, Any]) -> Decision:
    if (row.pop("format", None) or 1) > _FORMAT:
        raise RrnormError("Some decisions were made with a later version of rrnorm. Upgrade it.")
    given = {name: value for name, value in row.items() if value is not None}
    given["codes"] = tuple(DecidedCode(**code) for code in row["codes"])
    given["decided_at"] = datetime.fromtimestamp(row["decided_at"] / 1e6, UTC)
    given["sample"] = Sample(**row["sample"]) if row.get("sample") else None
    return Decision(**given)

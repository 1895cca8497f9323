"""The `decisions` table, and how it overrides the model."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.normalizer import Normalizer
from rrnorm_core.review.decisions import Applier, DecidedCode, Decision
from rrnorm_core.review.ledger import Ledger
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.source.layout import RESULTS_TYPE
from rrnorm_jobs.tables.output import Output

DECISIONS = "decisions"
_SCHEMA = """
    decision_id string, action string, batch bigint, text string, edition string,
    codes array<struct<code:string,term:string,assertion:string,start:int,`end`:int>>,
    confirmed boolean, audit boolean, note string, sheet_id string,
    decided_by string, decided_at timestamp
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
        output.append(DECISIONS, frame_of(output.spark, map(asdict, decisions), _SCHEMA))


def with_decisions(output: Output, config: JobConfig, codings: DataFrame) -> DataFrame:
    """Codings with the coders' results in place of the model's, and `decision`, a hash of those."""
    current = read_ledger(output).current
    if not current:
        return codings.withColumn("decision", F.lit(None).cast("bigint"))
    applier = Applier(driver_normalizer(config).coder, config.rule_for_texts)
    rows = (
        {"text": text, "decided": [result.to_dict() for result in applier.results(decision)]}
        for text, decision in current.items()
    )
    decided = frame_of(output.spark, rows, f"text string, decided {RESULTS_TYPE}")
    digest = F.when(F.col("decided").isNotNull(), F.xxhash64(F.to_json("decided")))
    return (
        codings.join(decided, "text", "left_outer")
        .withColumns({"results": F.coalesce("decided", "results"), "decision": digest})
        .drop("decided")
    )


def driver_normalizer(config: JobConfig) -> Normalizer:
    """The job's bundle, for its termbase and rules. It leaves any GPU to the tasks."""
    return Normalizer.load(config.bundle.expanduser(), device="cpu")


def frame_of(spark: SparkSession, rows: Iterable[Mapping[str, Any]], schema: str) -> DataFrame:
    """Rows that hold texts, which therefore travel as data and show in no plan."""
    lines = [(json.dumps(row, default=datetime.isoformat),) for row in rows]
    parsed = F.from_json("line", f"struct<{schema}>", {"mode": "FAILFAST"})
    frame = spark.createDataFrame(lines, "line string").coalesce(1)
    return frame.select(F.inline(F.array(parsed)))


def _decision(row: dict[str, Any]) -> Decision:
    codes = tuple(DecidedCode(**code) for code in row.pop("codes"))
    decided_at = datetime.fromtimestamp(row.pop("decided_at") / 1e6, UTC)
    return Decision(**row, codes=codes, decided_at=decided_at)

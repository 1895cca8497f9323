"""DataFrame operations that several stages share."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.errors import AnalysisException, ParseException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F


def quoted(name: str) -> str:
    """A name as SQL spells it, whatever characters it holds."""
    return "`" + name.replace("`", "``") + "`"


def resolves(table: DataFrame, condition: str) -> bool:
    """Whether a SQL condition makes sense on a table's columns alone."""
    try:
        # In a filter, Spark would also find columns that an earlier select dropped.
        return table.select(F.expr(condition)).dtypes[0][1] == "boolean"
    except (AnalysisException, ParseException):
        return False


def literal_rows(spark: SparkSession, rows: Sequence[Mapping[str, Any]], schema: str) -> DataFrame:
    """A few rows, with no Python worker started for them. Plans show the values: no texts here."""
    parsed = F.from_json(F.lit(json.dumps(rows, default=str)), f"array<struct<{schema}>>")
    return spark.range(0, 1, 1, 1).select(F.inline(parsed))


@contextmanager
def as_view(frame: DataFrame) -> Iterator[str]:
    """A name by which SQL knows a frame for a while. Spark 3.5's Connect has no other way."""
    name = f"rrnorm_{uuid.uuid4().hex}"
    frame.createTempView(name)
    try:
        yield name
    finally:
        with suppress(Exception):  # A dead session must not hide the failure that it caused.
            frame.sparkSession.catalog.dropTempView(name)


def row_count(frame: DataFrame) -> int:
    """Spark 3.5's Connect counts in a NumPy integer, which its own columns and JSON refuse."""
    return int(frame.count())


def checkpointed(frame: DataFrame) -> DataFrame:
    """A frame computed once, where Spark allows it: serverless and Spark 3.5's Connect do not."""
    try:
        return frame.localCheckpoint(eager=False)
    except (PySparkException, NotImplementedError):
        return frame


def together(*actions: Callable[[], Any]) -> list[Any]:
    """What each action returns. They run at once, so that one is planned while another runs."""
    first, *others = actions
    with ThreadPoolExecutor(len(actions), "rrnorm query") as pool:
        begun = [pool.submit(action) for action in others]
        return [first(), *(each.result() for each in begun)]


def join_with_nulls(left: DataFrame, right: DataFrame, on: Sequence[str], how: str) -> DataFrame:
    """Join on columns of the same name, where null matches null. The left's values are kept."""
    others = {name: f"_other_{name}" for name in on}
    same = [F.col(name).eqNullSafe(F.col(other)) for name, other in others.items()]
    return left.join(right.withColumnsRenamed(others), same, how).drop(*others.values())


def count_if(condition: Column, weight: Column | None = None) -> Column:
    """The number, or total weight, of the rows that meet a condition; 0 for none."""
    return F.coalesce(F.sum(F.when(condition, 1 if weight is None else weight)), F.lit(0))


def null_safe_hash(*values: Column) -> Column:
    """xxhash64 alone skips nulls, so a value that moved to the next column would go unnoticed."""
    return F.xxhash64(*values, *(value.isNull() for value in values))

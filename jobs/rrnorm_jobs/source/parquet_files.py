"""Checking that Parquet files agree in their columns: Spark reads a missing one as nulls."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.source.layout import named_columns

_THREADS = 8


def check_columns(table: DataFrame, config: SourceConfig) -> None:
    """Refuse a source in which only some files have a column that the job reads.

    Only the files' footers are read.
    """
    spark = table.sparkSession
    if not _is_parquet(spark, config) or len(files := sorted(table.inputFiles())) < 2:
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        listed = zip(files, pool.map(partial(_columns, spark), files), strict=True)
        columns = {file: names for file, names in listed if names is not None}
    # A column that no file has may be a folder's name, as in `hospital_id=H1/`.
    for name in sorted(set().union(*columns.values())):
        lacking = [file for file, names in columns.items() if name not in names]
        if lacking and _is_needed(name, config):
            others = f" and {len(lacking) - 1:,} more" if lacking[1:] else ""
            raise RrnormError(
                f"The column '{name}' is missing from {unquote(lacking[0])}{others}, though the "
                "source's other files have it. Mend or remove that file."
            )


def _is_parquet(spark: SparkSession, config: SourceConfig) -> bool:
    if config.format == "jdbc" or not config.table:
        return config.format == "parquet"
    described = spark.sql(f"DESCRIBE TABLE EXTENDED {config.table}").collect()
    return any(
        row[0] in ("Provider", "Serde Library") and "parquet" in row[1].lower() for row in described
    )


def _is_needed(name: str, config: SourceConfig) -> bool:
    """A catalog, or `mergeSchema`, declares that older files may lack the other columns."""
    merges = any(k.lower() == "mergeschema" and v == "true" for k, v in config.options.items())
    needed = [*config.keys, *config.text]
    if not (merges or config.table):
        needed += [column for _, column in named_columns(config)]
        if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", config.where or ""):
            return True
    return name in {each.lower() for each in needed}


def _columns(spark: SparkSession, file: str) -> set[str] | None:
    """None for a file with no rows, or a damaged one, which Spark reports when it reads it."""
    if file.startswith("file:"):
        # A hundred times as quick as asking Spark, whose disk may however be another machine's.
        with suppress(OSError, pa.ArrowException):
            footer = pq.read_metadata(unquote(re.sub("^file:/*", "/", file)))
            names = footer.schema.to_arrow_schema().names
            return {name.lower() for name in names} if footer.num_rows else None
    with suppress(Exception):
        return {name.lower() for name in spark.read.parquet(unquote(file)).columns}
    return None

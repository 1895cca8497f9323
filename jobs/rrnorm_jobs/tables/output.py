"""The job's tables, under a path or in a catalog schema."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriterV2, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StructField, StructType

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import OutputConfig
from rrnorm_jobs.spark.frames import as_view, literal_rows, quoted

TABLES = ("diagnoses", "rejects", "answers", "verdicts", "results", "decisions", "phrases", "runs")
_FORMAT, _VERSION = "rrnorm.format", "1"
_STAGING = "rrnorm_staging"
_STATISTICS = "delta.dataSkippingNumIndexedCols"
"""Statistics would copy texts into Delta's log, where VACUUM does not reach them."""
_FILE_ROWS = 250_000
"""A MERGE rewrites each file that holds a changed row, so files stay small."""
_STAGED_FILES = {
    # Small row groups let every core read a source that arrived in one piece.
    "parquet.block.size": str(4 << 20),
    "parquet.size.statistics.enabled": "false",
    "parquet.column.statistics.enabled#text": "false",
}
_ABSENT = re.compile("NOT_FOUND|DOES_NOT_EXIST|MISSING_DELTA_TABLE|UNSUPPORTED_DATASOURCE")
_DATA_FILE = re.compile(r"/part-\d+-[0-9a-f-]{36}[.-]c\d+[.\w]*\.parquet$")
_BY_NAME = ("spark_catalog", "hive_metastore")
"""Catalogs that keep a table in a folder of its name. Unity Catalog clears its own storage."""
_REDACTED = "(redacted)"


class Output:
    """Reads and writes the tables by their short names. Making one writes nothing."""

    def __init__(self, spark: SparkSession, config: OutputConfig) -> None:
        self.spark = spark
        self.config = config
        self.properties: dict[str, dict[str, str]] = {}
        """The properties of each table that exists."""
        self._unfinished: set[str] = set()
        """Tables whose folder holds only what a write left that never committed."""
        # A job that has lost its lease must not overwrite what its successor staged.
        self._staging_id = uuid.uuid4().hex[:8]

    def name(self, table: str) -> str:
        """A table as SQL names it."""
        if self.config.path:
            return f"delta.{quoted(f'{self.config.path}/{table}')}"
        return f"{self.config.schema_name}.{table}"

    def inspect(self, *tables: str) -> None:
        """Find out whether tables exist, and refuse one that is not ours."""
        for table in filter(self._may_exist, tables):
            if (properties := self._own_properties(self.name(table))) is not None:
                self.properties[table] = properties
            elif self.config.path and self._is_unfinished(f"{self.config.path}/{table}"):
                self._unfinished.add(table)

    def _may_exist(self, table: str) -> bool:
        """A query that fails takes a tenth of a second, so a local folder is looked for first."""
        if self.config.path:
            with suppress(Exception):  # Connect and shared clusters keep Java to themselves.
                context: Any = self.spark.sparkContext
                place = context._jvm.org.apache.hadoop.fs.Path(f"{self.config.path}/{table}")
                settings = self.spark._jsparkSession.sessionState().newHadoopConf()
                storage = place.getFileSystem(settings)
                return storage.getScheme() != "file" or storage.exists(place)
        return True

    def _own_properties(self, name: str) -> dict[str, str] | None:
        try:
            rows = self.spark.sql(f"SHOW TBLPROPERTIES {name}").collect()
        except AnalysisException as error:
            if _ABSENT.search(str(error)):
                return None
            raise
        properties = {row[0]: row[1] for row in rows}
        # Spark hides any value with "url" or "token" in it. Delta's slower command does not.
        if any(key.startswith("rrnorm.") and _REDACTED in properties[key] for key in properties):
            [detail] = self.spark.sql(f"DESCRIBE DETAIL {name}").collect()
            properties |= detail.properties
        if properties.get(_FORMAT) != _VERSION:
            maker = "another version of" if _FORMAT in properties else "something other than"
            raise RrnormError(f"{name} was made by {maker} rrnorm. Choose an empty output.")
        return properties

    def _is_unfinished(self, folder: str) -> bool:
        """Whether a folder with no table in it exists. Refuses one with someone else's files.

        Delta makes the log's folder first, then the data files, and commits last.
        """
        if (files := self._files(folder)) is None:
            return False
        begun = self._files(f"{folder}/_delta_log") is not None
        if files and not (begun and all(map(_DATA_FILE.search, files))):
            raise RrnormError(
                f"{folder} holds files made by something other than rrnorm. Choose an empty output."
            )
        return True

    def _files(self, folder: str) -> list[str] | None:
        reader = self.spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        try:
            return reader.load(re.sub(r"[][{}*?\\]", r"\\\g<0>", folder)).inputFiles()
        except AnalysisException as error:
            if _ABSENT.search(str(error)):
                return None
            raise

    def has(self, table: str) -> bool:
        """Whether a table existed when it was inspected, or has been written since."""
        return table in self.properties

    def size(self, table: str) -> int:
        """The bytes of a table's present version."""
        if not self.has(table):
            return 0
        return self.spark.sql(f"DESCRIBE DETAIL {self.name(table)}").collect()[0].sizeInBytes

    def read(self, table: str, schema: str = "") -> DataFrame:
        """A table's rows; given its schema, no rows if it does not exist yet."""
        if schema and not self.has(table):
            return literal_rows(self.spark, [], schema)
        return self.spark.table(self.name(table))

    def add_columns(self, table: str, schema: str) -> None:
        """Give an earlier release's table the columns and nested fields that it lacks, as nulls."""
        if self.has(table):
            wanted = literal_rows(self.spark, [], schema).schema
            if added := ", ".join(_additions(self.read(table).schema, wanted, "")):
                self.spark.sql(f"ALTER TABLE {self.name(table)} ADD COLUMNS ({added})")

    def append(self, table: str, rows: DataFrame) -> None:
        """Add rows in one commit."""
        if self.has(table):
            rows.writeTo(self.name(table)).append()
        else:
            self.replace(table, rows)

    def overwrite(self, table: str, rows: DataFrame) -> None:
        """Make a table hold just these rows, in one commit. Its columns and properties stay."""
        writer = rows.writeTo(self.name(table)).option("maxRecordsPerFile", _FILE_ROWS)
        # If its user has partitioned the table, a session's `dynamic` would spare some partitions.
        writer.option("partitionOverwriteMode", "static").overwrite(F.lit(True))

    def replace(
        self, table: str, rows: DataFrame, properties: Mapping[str, str] | None = None
    ) -> None:
        """Make a table hold just these rows and columns, in one commit."""
        wanted = {_FORMAT: _VERSION, _STATISTICS: "0", **(properties or {})}
        mapping = "delta.columnMapping.mode"
        was_mapped = self.properties.get(table, {}).get(mapping) == "name"
        if was_mapped or any(re.search(r"[ ,;{}()=\t\n]", name) for name in rows.columns):
            wanted |= {
                mapping: "name",
                "delta.minReaderVersion": "2",
                "delta.minWriterVersion": "5",
            }
        schema = self.config.schema_name
        if schema and not self.properties and not self.spark.catalog.databaseExists(schema):
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        writer = (
            rows.writeTo(self.name(table)).using("delta").option("maxRecordsPerFile", _FILE_ROWS)
        )
        for name, value in wanted.items():
            writer = writer.tableProperty(name, value)
        writer.replace() if self.has(table) else self._create(table, writer)
        self.properties[table] = wanted

    def _create(self, table: str, writer: DataFrameWriterV2) -> None:
        """Make a table, even over the remains of an earlier attempt."""
        try:
            writer.createOrReplace() if table in self._unfinished else writer.create()
        except AnalysisException as error:
            if not self.config.schema_name or "NON_EMPTY_LOCATION" not in str(error):
                raise
            # A run can be killed after Delta's commit and before the catalog's entry.
            self._has_remains(self._catalog_folder(table))
            writer.createOrReplace()

    def _catalog_folder(self, table: str) -> str:
        schema = self.spark.catalog.getDatabase(self.config.schema_name or "")
        return unquote(f"{schema.locationUri}/{table}")

    def _has_remains(self, folder: str) -> bool:
        """Whether a folder that the catalog does not know exists. Refuses someone else's."""
        is_committed = self._own_properties(f"delta.{quoted(folder)}") is not None
        return is_committed or self._is_unfinished(folder)

    def clear_remains(self, table: str) -> None:
        """Remove what a killed first write left of a table that still does not exist."""
        if self.has(table):
            return
        if schema := self.config.schema_name:
            folder = self._catalog_folder(table)
            has_folders = self.spark.catalog.getDatabase(schema).catalog in _BY_NAME
            if has_folders and self._has_remains(folder):
                self._clear(folder)
        elif table in self._unfinished:
            self._clear(f"{self.config.path}/{table}")

    def _clear(self, folder: str) -> None:
        """Spark has no command to delete files, but an empty partitioned write leaves none."""
        nothing = self.spark.range(0, 0, 1, 1).selectExpr("id", "id AS part")
        writer = nothing.write.option("partitionOverwriteMode", "static")
        writer.parquet(folder, mode="overwrite", partitionBy="part")

    def merge(self, table: str, source: DataFrame, clauses: str) -> None:
        """MERGE a frame, known as `s`, into a table, known as `t`."""
        with as_view(source) as rows:
            self.spark.sql(f"MERGE INTO {self.name(table)} AS t USING {rows} AS s {clauses}")

    def stage(self, name: str, rows: DataFrame) -> DataFrame:
        """Compute a frame once and keep it until `clear_staging`.

        Unlike a cache, this outlives lost executors, and tells the planner the frame's size.
        """
        if not self.config.path:
            table = self.name(f"{_STAGING}_{self._staging_id}_{name}")
            rows.writeTo(table).using("delta").tableProperty(_STATISTICS, "0").createOrReplace()
            return self.spark.table(table)
        # Plain Parquet costs no commit and leaves no history to vacuum.
        folder = f"{self.config.path}/{_STAGING}/{self._staging_id}/{name}"
        rows.write.options(**_STAGED_FILES).parquet(folder, mode="overwrite")
        schema = StructType([StructField(field.name, field.dataType) for field in rows.schema])
        return self.spark.read.schema(schema).parquet(folder)

    def clear_staging(self, *, of_all_runs: bool = False) -> None:
        """Remove what this run staged. Only the lease's holder may remove what others did."""
        own = "" if of_all_runs else self._staging_id
        if self.config.path:
            self._clear(f"{self.config.path}/{_STAGING}/{own}")
            return
        listing = f"SHOW TABLES IN {self.config.schema_name} LIKE '{_STAGING}_{own}*'"
        for row in self.spark.sql(listing).collect():
            self.spark.sql(f"DROP TABLE IF EXISTS {self.name(row.tableName)}")


def _additions(present: StructType, wanted: StructType, path: str) -> Iterator[str]:
    """The fields to add, in SQL, each in the place that it has in a new table."""
    place = "FIRST"
    for field in wanted:
        name, kind = path + quoted(field.name), field.dataType
        if field.name not in present.names:
            yield f"{name} {kind.simpleString()} {place}"
        elif isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType):
            inner = present[field.name].dataType.elementType  # type: ignore[attr-defined]
            yield from _additions(inner, kind.elementType, f"{name}.element.")
        place = f"AFTER {quoted(field.name)}"

"""Reading the hospital's table."""

import json
import os
import re
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import unquote

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.errors import without_data
from rrnorm_jobs.source.layout import Layout
from rrnorm_jobs.spark.frames import quoted
from rrnorm_jobs.spark.session import settings_applied

_MALFORMED = "_rrnorm_malformed"
# Java finds a driver by itself only if its jar was on the class path at launch.
_DRIVERS = {
    "postgresql": "org.postgresql.Driver",
    "mysql": "com.mysql.cj.jdbc.Driver",
    "oracle": "oracle.jdbc.OracleDriver",
    "sqlserver": "com.microsoft.sqlserver.jdbc.SQLServerDriver",
}
_CREDENTIALS = re.compile(
    r"(?i)[?;&](?:user\w*|\w*(?:password|pwd|token|secret))=(?:\{(?:[^}]|\}\})*\}|[^;&]*)"
    r"|(?<=[:/])[^:/@]+[:/][^/\s]*@"
)


@dataclass(frozen=True)
class Source:
    """The rows of the population, not yet read."""

    rows: DataFrame
    """Keys, carried columns, text, context, suspected, doctor_code, and a `fault` or null."""
    layout: Layout
    identity: str


def open_source(spark: SparkSession, config: SourceConfig, scope: str | None) -> Source:
    """Check the source's columns and conditions, and describe its rows."""
    table = _open(spark, config)
    layout = Layout.of(config, table)
    if config.where:
        if not resolves(table, config.where):
            raise RrnormError("source.where is not a SQL condition on the source's columns.")
        table = table.where(config.where)
    if scope is not None:
        if not resolves(table.select(*map(quoted, layout.names.values())), scope):
            raise RrnormError(
                "The scope must be a SQL condition on the key or carried columns "
                f"({', '.join(layout.names.values())}), such as \"hospital_id = 'H1'\"."
            )
        table = table.where(scope)
    fault = F.when(
        F.col(_MALFORMED).isNotNull() if _MALFORMED in table.columns else F.lit(False),
        "malformed_row",
    )
    for key in config.keys:
        fault = fault.when(F.col(quoted(key)).isNull(), "null_key")
    rows = table.select(
        *layout.inner_columns(),
        _string(config.text).alias("text"),
        _string(config.context).alias("context"),
        _suspected(config).alias("suspected"),
        _string(config.doctor_code).alias("doctor_code"),
        fault.alias("fault"),
    )
    return Source(rows, layout, identity(config))


def resolves(table: DataFrame, condition: str) -> bool:
    """Whether a SQL condition makes sense on a table's columns alone."""
    try:
        # In a filter, Spark would also find columns that an earlier select dropped.
        return table.select(F.expr(condition)).dtypes[0][1] == "boolean"
    except (AnalysisException, ParseException):
        return False


def _string(name: str | None) -> Column:
    return (F.col(quoted(name)) if name else F.lit(None)).cast("string")


def _suspected(config: SourceConfig) -> Column:
    # A database's NUMBER arrives as 1.0000000000.
    value = F.regexp_replace(F.lower(F.trim(_string(config.suspected))), r"\.0+$", "")
    return F.coalesce(value.isin([word.lower() for word in config.suspected_values]), F.lit(False))


def identity(config: SourceConfig) -> str:
    """What an output remembers of its source, so that it can refuse another."""
    # Passwords change, and a URL can hold secrets in more ways than any pattern knows.
    server = _CREDENTIALS.sub("", config.url or "").split("?")[0]
    place = [
        server and f"jdbc#{sha256(server.encode()).hexdigest()[:8]}",
        config.path,
        config.table,
    ]
    return json.dumps(
        {
            "place": " ".join(filter(None, [*place, " ".join((config.query or "").split())])),
            "keys": config.keys,
            "text": config.text,
        },
        ensure_ascii=False,
    )


def _open(spark: SparkSession, config: SourceConfig) -> DataFrame:
    try:
        if config.format == "jdbc":
            table = _open_jdbc(spark, config)
        elif config.table:
            table = spark.read.options(**config.options).table(config.table)
        elif config.format == "csv" and config.path:
            table = _open_csv(spark, config.path, config)
        else:
            table = spark.read.load(config.path, config.format, None, **config.options)
        table.schema  # noqa: B018 (Spark Connect looks at the source only now)
    except RrnormError:
        raise
    except Exception as error:
        # The database's own words, such as a refused password, are only in Java's stack trace.
        with settings_applied(spark, {"spark.sql.pyspark.jvmStacktrace.enabled": "true"}):
            cause = _cause(config, error)
        raise RrnormError(f"Cannot read the source: {cause}") from None
    return table


def _cause(config: SourceConfig, error: Exception) -> str:
    """Connecting and planning touch no rows, so those messages can be shown."""
    if config.format != "jdbc" and not isinstance(error, AnalysisException):
        return f"{without_data(error)}. Check source.format and source.encoding."
    lines = [line for line in str(error).splitlines() if not line.startswith("An error occurred")]
    causes = [line for line in lines if line.startswith("Caused by")]
    cause = _CREDENTIALS.sub("", " ".join(lines[:1] + causes[-1:]).lstrip(": "))
    if "ClassNotFoundException" in cause or "No suitable driver" in cause:
        return f"{cause}. Add the database's JDBC driver with --jars or RRNORM_JARS."
    return cause


def _open_csv(spark: SparkSession, path: str, config: SourceConfig) -> DataFrame:
    options = {
        "header": "true",
        "encoding": config.encoding,
        # As Excel writes it: doubled quotes, and line breaks inside cells.
        "escape": '"',
        "multiLine": "true",
        **config.options,
    }
    whole = spark.read.options(**options).csv(path)
    header = whole.schema
    # A file whose columns are in another order must not be misread. Spark can check that, unless
    # it has renamed a blank or repeated header, by adding the column's number.
    renamed = any(name.endswith(str(place)) for place, name in enumerate(header.names))
    files = whole.inputFiles() if renamed else []
    if any(spark.read.options(**options).csv(unquote(f)).columns != header.names for f in files):
        raise RrnormError("The source's CSV files do not all have the same header.")
    table = (
        spark.read.schema(StructType([*header, StructField(_MALFORMED, StringType())]))
        .options(**{"enforceSchema": str(renamed), **options})
        .csv(path, columnNameOfCorruptRecord=_MALFORMED)
    )
    return table.toDF(*(name.strip('\ufeff" ') for name in table.columns))


def _open_jdbc(spark: SparkSession, config: SourceConfig) -> DataFrame:
    url = config.url or ""
    dialect = url.removeprefix("jdbc:").split(":")[0]
    relation = config.table or f"({config.query}) source_rows"
    options = {
        "url": url,
        "driver": _DRIVERS.get(dialect),
        "user": config.user,
        "password": _password(config),
        "fetchsize": "10000",
        **config.options,
    }

    def read(table: str, **more: str) -> DataFrame:
        given = {name: value for name, value in {**more, **options}.items() if value is not None}
        return spark.read.format("jdbc").options(dbtable=table, **given).load()

    if not (name := config.partition_column):
        return read(relation)
    column = quoted(name) if dialect in ("mysql", "mariadb") else '"' + name + '"'
    bounds = f"(SELECT MIN({column}) AS lo, MAX({column}) AS hi FROM {relation}) bounds"
    [(low, high)] = read(bounds).collect()
    if low is None:
        return read(relation)
    if not hasattr(low, "isoformat"):
        low, high = int(low), int(high)  # Spark takes no decimals here
    return read(
        relation,
        partitionColumn=name,
        lowerBound=str(low),
        upperBound=str(high),
        numPartitions=str(config.partitions),
    )


def _password(config: SourceConfig) -> str | None:
    if config.password_env and config.password_env not in os.environ:
        raise RrnormError(f"source.password_env names {config.password_env}, which is not set.")
    return os.environ[config.password_env] if config.password_env else None

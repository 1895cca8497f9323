"""Reading the hospital's table."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256
from operator import or_

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Suspected
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.failures import without_data
from rrnorm_jobs.source.csv_files import MALFORMED, WHOLE_FILES, open_csv
from rrnorm_jobs.source.databases import open_database
from rrnorm_jobs.source.layout import TEXT_COLUMN, Layout
from rrnorm_jobs.source.parquet_files import check_columns
from rrnorm_jobs.source.rows import is_among, row_columns, string, visit_key
from rrnorm_jobs.source.scope import Scope
from rrnorm_jobs.spark.frames import quoted, resolves
from rrnorm_jobs.spark.session import settings_applied

_CREDENTIALS = re.compile(
    r"(?i)[?;&](?:user\w*|\w*(?:password|pwd|token|secret))=(?:\{(?:[^}]|\}\})*\}|[^;&]*)"
    r"|(?<=[:/])[^:/@]+[:/][^/\s]*@"
)
_CELL = "_rrnorm_cell"
UNDECODABLE_TEXT, UNDECODABLE_KEY = "undecodable_text", "undecodable_key"


@dataclass(frozen=True)
class Source:
    """The rows of the population, not yet read."""

    rows: DataFrame
    """Keys, carried columns, text, context, what the row says of its visit and its diagnosis, a
    `fault` or null, and the `malformed_line` of a CSV file or null."""
    layout: Layout
    identity: str
    scope: Scope
    settings: Mapping[str, str]
    """What the session must have while it reads the rows."""
    constants: Mapping[str, Column]
    """The columns of `rows` that are the same in every row, and so need not be stored."""
    all_rows: DataFrame | None = None
    """The rows of every scope, if this one may hold only part of a visit."""


def open_source(
    spark: SparkSession, config: SourceConfig, scope: str | None, suspected: Suspected = "exclude"
) -> Source:
    """Check the source's columns and conditions, and describe its rows."""
    table = _open(spark, config, scope)
    layout = Layout.of(config, table.drop(MALFORMED))
    if config.where:
        if not resolves(table, config.where):
            raise RrnormError("source.where is not a SQL condition on the source's columns.")
        table = table.where(config.where)
    table = _one_text_to_a_row(table, config)
    within = Scope(scope, table, layout, config.format == "jdbc" or bool(config.table))
    settings = WHOLE_FILES if config.format == "csv" else {}
    visit_columns = {name.lower() for name in config.visit or layout.names.values()} - {TEXT_COLUMN}
    cuts_visits = (config.visit or config.is_wide) and not within.uses_only(visit_columns)
    columns = _columns(table, config, layout, suspected)
    named = [*layout.inner_columns(), *(column.alias(name) for name, column in columns.items())]
    constants = {name: columns[name] for name in _constant_names(config)}
    rows = within.of_source(table).select(named)
    others = table.select(named) if cuts_visits else None
    return Source(rows, layout, identity(config), within, settings, constants, others)


def visit_column(config: SourceConfig) -> Column:
    """A row's visit, in the source or in `diagnoses`. A 病案首页 is one by itself."""
    if config.is_wide and not config.visit:
        return F.xxhash64(*map(quoted, config.keys))
    return visit_key(config.visit)


def _one_text_to_a_row(table: DataFrame, config: SourceConfig) -> DataFrame:
    """Of several text columns, the first always makes a row, and the others if they are filled."""
    codes = config.doctor_code or [None] * len(config.text)
    cells = [
        F.struct(F.lit(text).alias("name"), string(text).alias("text"), string(code).alias("code"))
        for text, code in zip(config.text, codes, strict=True)
    ]
    if not config.is_wide:
        return table.withColumn(_CELL, cells[0])
    filled = F.filter(F.array(*cells), lambda cell, n: (n == 0) | cell["text"].rlike(r"(?U)\S"))
    return table.withColumn(_CELL, F.explode(filled)).withColumn(TEXT_COLUMN, F.col(_CELL)["name"])


def _columns(
    table: DataFrame, config: SourceConfig, layout: Layout, rule: Suspected
) -> dict[str, Column]:
    """What `Source.rows` has after the keys and the carried columns."""
    line = string(MALFORMED if MALFORMED in table.columns else None)
    fault = F.when(line.isNotNull(), "malformed_row")
    for key in config.keys:
        fault = fault.when(F.col(quoted(key)).isNull(), "null_key")
    text_keys = [string(layout.names[key]) for key in layout.keys if layout.types[key] == "string"]
    text, context = F.col(_CELL)["text"], string(config.context)
    fault = fault.when(_undecodable(text_keys), UNDECODABLE_KEY).when(
        _undecodable([text, context, string(config.suspected)]), UNDECODABLE_TEXT
    )
    principal = F.lit(None).cast("boolean")
    if config.is_wide:
        principal = F.col(TEXT_COLUMN) == config.text[0]
    elif config.principal:
        principal = is_among(config.principal, config.principal_values)
    return {
        "text": text,
        "context": context,
        "variant": F.lit(0).cast("bigint"),
        "suspected": is_among(config.suspected, config.suspected_values),
        "doctor_code": F.col(_CELL)["code"] if config.doctor_code else string(None),
        "principal": principal,
        **row_columns(config.visit_names, rule),
        "visit": visit_column(config),
        "companion": F.lit(False),
        "fault": fault,
        "malformed_line": line,
    }


def _constant_names(config: SourceConfig) -> list[str]:
    """The `_columns` that read nothing from this source."""
    roles = ("context", "suspected", "doctor_code", "sex", "department", "inpatient")
    varies = {role: getattr(config, role) for role in roles} | {
        "principal": config.has_principal,
        "visit": config.visit or config.is_wide,
        "age": config.age or config.birth_date,
        "malformed_line": config.format == "csv",
    }
    return ["variant", "companion", *(name for name, read in varies.items() if not read)]


def _undecodable(cells: Iterable[Column]) -> Column:
    """A regular expression sees invalid bytes as U+FFFD. Subtler damage shows in the coding."""
    return reduce(or_, (cell.rlike("\ufffd") for cell in cells), F.lit(False))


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
            "text": config.text if config.is_wide else config.text[0],
        },
        ensure_ascii=False,
    )


def _open(spark: SparkSession, config: SourceConfig, scope: str | None) -> DataFrame:
    try:
        if config.format == "jdbc":
            table = open_database(spark, config, scope)
        elif config.table:
            table = spark.read.options(**config.options).table(config.table)
        elif config.format == "csv" and config.path:
            table = open_csv(spark, config.path, config, scope)
        else:
            table = spark.read.load(config.path, config.format, None, **config.options)
        table.schema  # noqa: B018 (Spark Connect looks at the source only now)
        check_columns(table, config)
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
    return _CREDENTIALS.sub("", " ".join(lines[:1] + causes[-1:]).lstrip(": "))

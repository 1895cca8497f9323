"""Reading a database over JDBC, with what each kind needs to give its rows rightly."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from itertools import chain, pairwise
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.failures import failures_told
from rrnorm_jobs.spark.frames import quoted
from rrnorm_udfs.recoding import recoding_udf

_MARIADB = "org.mariadb.jdbc.Driver"
_EMPTY_STRING = re.compile("''|\"\"")


@dataclass(frozen=True)
class Dialect:
    """What is known of a kind of database. The defaults are safe for one that is not known."""

    drivers: tuple[str, ...] = ()
    properties: Mapping[str, str] = field(default_factory=dict)
    """For the driver, unless the URL or `source.options` gives them."""
    quote: str | None = None
    """What Spark puts around a column's name, where the database is known to read that rightly."""
    has_empty_strings: bool = False
    """Oracle and its kin take `''` for null, so that no row meets `text <> ''`."""
    reads_bare_dates: bool = True
    """Whether it takes `'2024-01-31'` for a date, which is how Spark bounds a partition."""


_MYSQL = Dialect(
    ("com.mysql.cj.jdbc.Driver", _MARIADB, "com.mysql.jdbc.Driver"),
    {
        "useCursorFetch": "true",  # or the driver holds a whole partition in memory
        "zeroDateTimeBehavior": "convertToNull",
        "tinyInt1isBit": "false",  # or a sex of 1 and one of 2 are both `true`
    },
    quote="`",
    has_empty_strings=True,
)
DIALECTS = {
    "postgresql": Dialect(("org.postgresql.Driver",), quote='"', has_empty_strings=True),
    "sqlserver": Dialect(
        ("com.microsoft.sqlserver.jdbc.SQLServerDriver",), quote='"', has_empty_strings=True
    ),
    "oracle": Dialect(("oracle.jdbc.OracleDriver",), quote='"', reads_bare_dates=False),
    "mysql": _MYSQL,
    "mariadb": replace(_MYSQL, drivers=(_MARIADB, _MYSQL.drivers[0])),
    "hive2": Dialect(("org.apache.hive.jdbc.HiveDriver",), has_empty_strings=True),
}


def open_database(spark: SparkSession, config: SourceConfig, scope: str | None) -> DataFrame:
    """The rows of the source's table or query."""
    database = _Database(spark, config, scope)
    table = database.connect()
    if database.dialect.quote is None:
        database.check_quoting()
    named = (config.partition_column or "").lower()
    if named:
        column = next((name for name in table.columns if name.lower() == named), None)
        if column is None:
            raise RrnormError(f"The source has no column '{named}' (source.partition_column).")
        table = database.partitioned(column)
    return table if config.is_utf8 else _recoded(table, config)


class _Database:
    def __init__(self, spark: SparkSession, config: SourceConfig, scope: str | None) -> None:
        self._spark, self._config = spark, config
        url = config.url or ""
        self._kind = url.removeprefix("jdbc:").split(":")[0].lower()
        self.dialect = DIALECTS.get(self._kind, Dialect())
        self._relation = config.table or f"({config.query}) source_rows"
        ours = {"user": config.user, "password": _password(config), "fetchsize": "10000"}
        ours |= {name: v for name, v in self.dialect.properties.items() if f"{name}=" not in url}
        conditions = f"{config.where} {scope}"
        if not self.dialect.has_empty_strings and _EMPTY_STRING.search(conditions):
            ours["pushDownPredicate"] = "false"
        given = {name.lower() for name in config.options}
        self._options = {
            name: value
            for name, value in ours.items()
            if value is not None and name.lower() not in given
        } | config.options

    def connect(self) -> DataFrame:
        """Find a driver that is installed, and return the rows in one partition."""
        named = [value for name, value in self._options.items() if name.lower() == "driver"]
        # Java finds a driver by itself only if its jar was on the class path at launch.
        for driver in named or chain(self.dialect.drivers, self._declared_drivers(), [None]):
            self._driver = driver
            try:
                table = self._read(self._relation)
                table.schema  # noqa: B018 (Spark Connect looks at the source only now)
                return table
            except Exception as error:
                if not re.search("ClassNotFoundException|No suitable driver", str(error)):
                    raise
        wanted = next(iter(named or self.dialect.drivers), f"for jdbc:{self._kind}")
        raise RrnormError(
            f"Cannot read the source: Spark finds no driver {wanted}. Add the database's JDBC "
            "driver with --jars or RRNORM_JARS. If its jar is there, check source.url, and name "
            "the driver's class in source.options.driver."
        )

    def _declared_drivers(self) -> Iterator[str]:
        """The drivers in the session's jars that accept the URL. Spark Connect cannot be asked."""
        with suppress(Exception):
            java = self._spark._jvm.java  # type: ignore[union-attr]
            found = java.util.ServiceLoader.load(java.lang.Class.forName("java.sql.Driver"))
            for provider in found.stream().toArray():
                with suppress(Exception):
                    if (driver := provider.get()).acceptsURL(self._config.url):
                        yield driver.getClass().getName()

    def _read(self, relation: str, predicates: list[str] | None = None, **more: str) -> DataFrame:
        # Spark knows MariaDB's way of quoting only under MySQL's name.
        url = re.sub("(?i)^jdbc:mariadb:", "jdbc:mysql:", self._config.url or "")
        if self._driver == _MARIADB and "permitMysqlScheme" not in url:
            url += ("&" if "?" in url else "?") + "permitMysqlScheme"
        options = more | self._options | ({"driver": self._driver} if self._driver else {})
        parts: dict[str, Any] = {"predicates": predicates, "properties": options}
        return self._spark.read.jdbc(url, relation, **parts)

    def check_quoting(self) -> None:
        """Refuse a server that takes Spark's `"column"` for a string, and so returns its name."""
        try:
            found = self._read("(SELECT 'value' AS name) probe").collect()[0][0].strip()
        except Exception:  # Some want a FROM, and those follow the standard.
            return
        if found != "value":
            raise RrnormError(
                f"Spark cannot read jdbc:{self._kind}: the server takes a column's name in double "
                "quotes for a string. Read Hive's tables through the catalog (source.table, with "
                "no format), and a server that speaks MySQL's protocol as jdbc:mysql. Or make it "
                "accept such names with source.options.sessionInitStatement."
            )

    def partitioned(self, name: str) -> DataFrame:
        """The rows, divided evenly between a column's least and greatest value."""
        quote, count = self.dialect.quote or '"', self._config.partitions
        column = quote + name.replace(quote, 2 * quote) + quote
        bounds = f"(SELECT MIN({column}) AS lo, MAX({column}) AS hi FROM {self._relation}) bounds"
        low, high = self._bounds(bounds)
        if low is None and high is not None:  # MySQL's 0000-00-00 sorts first, and reads as null.
            low, high = self._bounds(bounds.replace(") bounds", f" WHERE {column} > 0) bounds"))
        if low is None or count == 1:
            return self._read(self._relation)
        if not isinstance(low, date):
            low, high = int(low), int(high)  # Spark takes no decimals here
        elif not self.dialect.reads_bare_dates:
            return self._read(self._relation, date_ranges(column, low, high, count))
        return self._read(
            self._relation,
            partitionColumn=name,
            lowerBound=str(low),
            upperBound=str(high),
            numPartitions=str(count),
        )

    def _bounds(self, query: str) -> Row:
        ends = self._read(query)
        with failures_told("Finding the bounds of source.partition_column"):  # this reads rows
            return ends.collect()[0]


def date_ranges(column: str, low: date, high: date, count: int) -> list[str]:
    """Two or more conditions in standard SQL, of which every row meets exactly one."""
    start, end = (datetime.combine(day, time.min) for day in (low, high))
    cuts = [
        f"TIMESTAMP '{(start + (end - start) * n / count).isoformat(' ', 'seconds')}'"
        for n in range(1, count)
    ]
    between = [f"{column} >= {first} AND {column} < {last}" for first, last in pairwise(cuts)]
    return [f"{column} < {cuts[0]} OR {column} IS NULL", *between, f"{column} >= {cuts[-1]}"]


def _recoded(table: DataFrame, config: SourceConfig) -> DataFrame:
    """Strings that a single-byte database holds in `source.encoding`, and texts held as bytes."""
    recode = recoding_udf(config.encoding)
    texts = {name.lower() for name in (*config.text, config.context) if name}
    return table.select(
        *(
            recode(F.col(quoted(each.name))).alias(each.name, metadata=each.metadata)
            if kind == "string" or (kind == "binary" and each.name.lower() in texts)
            else F.col(quoted(each.name))
            for each, (_, kind) in zip(table.schema, table.dtypes, strict=True)
        )
    )


def _password(config: SourceConfig) -> str | None:
    if config.password_env and config.password_env not in os.environ:
        raise RrnormError(f"source.password_env names {config.password_env}, which is not set.")
    return os.environ[config.password_env] if config.password_env else None

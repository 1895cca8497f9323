"""A run's scope, which must mean the same rows in the source and in the output."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.source.layout import DECLARED_TYPE, Layout
from rrnorm_jobs.spark.frames import join_with_nulls, quoted, resolves

IN_SCOPE = "_rrnorm_in_scope"
_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_NEGATION = re.compile(r"(?i)!(?!=)|\b(?:not(?!\s+null)|false|case|if)\b")


class Scope:
    """A SQL condition on key or carried columns, or None for every row.

    A source may compare strings more loosely than the output's plain columns do: `'H1'` finds a
    char(4)'s `'H1  '`, and in many databases `'h1'` too.
    """

    def __init__(
        self, condition: str | None, table: DataFrame, layout: Layout, in_database: bool
    ) -> None:
        self.condition = condition
        self._layout = layout
        self._columns: list[str] = []
        self._loose: dict[str, dict[str, str]] = {}
        """The metadata of each column that the source may compare in its own way."""
        if condition is None:
            return
        allowed = table.select(*map(quoted, layout.names.values()))
        if not resolves(allowed, condition):
            raise RrnormError(
                "The scope must be a SQL condition on the key or carried columns "
                f"({', '.join(layout.names.values())}), such as \"hospital_id = 'H1'\"."
            )
        for field in allowed.schema:
            if not resolves(allowed.drop(field.name), condition):
                self._columns.append(field.name)
                declared = field.metadata.get(DECLARED_TYPE, "")
                if declared.startswith("char"):
                    self._loose[field.name] = {DECLARED_TYPE: declared}
                elif in_database and isinstance(field.dataType, StringType):
                    self._loose[field.name] = {}

    @property
    def is_exact(self) -> bool:
        """Whether the bare condition picks the scope's rows from the output too."""
        return not self._loose

    def uses_only(self, names: set[str]) -> bool:
        """Whether the condition reads no other columns than these, given in lower case."""
        return {name.lower() for name in self._columns} <= names

    def of_source(self, table: DataFrame) -> DataFrame:
        """The source's rows in the scope: at least those that `marked` takes to be in it."""
        if self.condition is None:
            return table
        # A collation can only add to the rows that equal a value. It could drop some from a range
        # or a negation, and they would be deleted, so Spark is made to test those itself.
        opaque = {
            name: F.concat(F.col(quoted(name)), F.lit("")).alias(name, metadata=metadata)
            for name, metadata in self._loose.items()
            if not _only_equated(name, self.condition)
        }
        return _replaced(table, opaque).where(self.condition)

    def marked(self, published: DataFrame, staged: DataFrame) -> DataFrame:
        """A table of the output with `IN_SCOPE`, given the rows that the source had in it."""
        declared = {n: F.col(quoted(n)).alias(n, metadata=m) for n, m in self._loose.items() if m}
        meets = F.coalesce(F.expr(self.condition or "true"), F.lit(False))
        if self.is_exact:
            return published.withColumn(IN_SCOPE, meets)
        # Whatever values the source gave for the scope are in it.
        inner = {name: inner for inner, name in self._layout.names.items()}
        values = {inner[name]: F.col(quoted(name)) for name in self._columns}
        given = staged.where("NOT companion").select(*values).distinct()
        given = given.withColumn("_rrnorm_given", F.lit(True))
        table = _replaced(published, declared).withColumn(IN_SCOPE, meets).withColumns(values)
        return (
            join_with_nulls(table, given, list(values), "left_outer")
            .withColumn(IN_SCOPE, F.col(IN_SCOPE) | F.col("_rrnorm_given").isNotNull())
            .select(*(_bare(name) for name in published.columns), IN_SCOPE)
        )


def within(published: DataFrame, condition: str | None) -> DataFrame:
    """The rows of an output table in a scope, for commands that do not open the source.

    A column is taken for a char(n) if all its values have one length and some end in a space.
    """
    if not condition:
        return published
    if not resolves(published, condition):
        raise RrnormError("The scope must be a SQL condition on the key or carried columns.")
    strings = (name for name, kind in published.dtypes if kind == "string")
    named = [n for n in strings if n.lower() in condition.lower().replace("``", "`")]
    widths = published.agg(*map(_padded_width, named)).collect()[0] if named else ()
    declared = {
        name: F.col(quoted(name)).alias(name, metadata={DECLARED_TYPE: f"char({width})"})
        for name, width in zip(named, widths, strict=True)
        if width
    }
    return _replaced(published, declared).where(condition).select(*map(_bare, published.columns))


def _padded_width(name: str) -> Column:
    column = F.col(quoted(name))
    width = F.max(F.length(column))
    return F.when((F.min(F.length(column)) == width) & F.bool_or(column.endswith(" ")), width)


def _replaced(table: DataFrame, columns: dict[str, Column]) -> DataFrame:
    return table.select(*(columns.get(name, F.col(quoted(name))) for name in table.columns))


def _bare(name: str) -> Column:
    return F.col(quoted(name)).alias(name, metadata={})


def _only_equated(name: str, condition: str) -> bool:
    """Whether a column is used only as in `name = 'a'`, `name IN ('a')` and `name LIKE 'a%'`."""
    bare = _LITERAL.sub("''", condition).replace("`", "")
    other_use = rf"(?i)(?<!\w){re.escape(name)}(?!\w)(?!\s*(?:==?\s*'|in\b|like\b))"
    return not (_NEGATION.search(bare) or re.search(other_use, bare))

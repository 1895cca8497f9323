"""The columns of `diagnoses`, and the plain names that the job gives the user's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.spark.frames import quoted
from rrnorm_jobs.tables.output import Output
from rrnorm_udfs.csv_records import ENCODING_ADVICE

RESULT_FIELDS = {
    "term": "string",
    "code": "string",
    "edition": "string",
    "role": "string",
    "assertion": "string",
    "status": "string",
    "confidence": "double",
    "start": "int",
    "end": "int",
    "method": "string",
    "reason": "string",
    "alternatives": "array<struct<term:string,code:string,confidence:double>>",
    "insurance_code": "string",
    "insurance_flag": "string",
    "sure_code": "string",
    "rule": "string",
    "category": "string",
    "chapter": "string",
}
"""A new one may go anywhere: `Output.add_columns` gives it to the tables of earlier releases."""
RESULTS_TYPE = f"array<struct<{','.join(f'`{n}`:{t}' for n, t in RESULT_FIELDS.items())}>>"
DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"
"""Where Spark notes that a string is a varchar(n), or a char(n), whose padding it then ignores."""
TEXT_COLUMN = "text_column"
"""The last key where `source.text` lists several columns: the one that held the text."""
AGE_AT_ADMISSION = "age_at_admission"
"""Published for the review sheet, so that the date of birth need not be."""
VERDICTS = ("doctor_code_disagrees", "principal_flag", "by_visit")
_OWN_COLUMNS = {
    "text": "string",
    "result_index": "int",
    **RESULT_FIELDS,
    "doctor_code": "string",
    "doctor_code_disagrees": "boolean",
    "principal_flag": "string",
    "by_visit": "boolean",
    AGE_AT_ADMISSION: "string",
    "decomposed_by": "string",
    "bundle_id": "string",
    "run_id": "string",
    "fingerprint": "bigint",
}


@dataclass(frozen=True)
class Layout:
    """Inside the job, keys are `_key_0`… and carried columns `_carry_0`…, so any name works."""

    names: dict[str, str]
    """The user's name for each key and carried column."""
    types: dict[str, str]
    """The type of each column of `diagnoses`, in order, under the job's names."""
    keys: list[str]
    group: str | None
    declared: dict[str, str | None]
    """By the user's names: the `char(n)` or `varchar(n)` that the source declares, if any."""

    @classmethod
    def of(cls, config: SourceConfig, source: DataFrame) -> "Layout":
        """The layout for a source. Refuses a missing column, and one whose name is taken."""
        found = {field.name.lower(): field for field in source.schema}
        for role, name in named_columns(config):
            if name.lower() not in found:
                raise RrnormError(_missing(config, role, name, source.columns))
        keys = [name.lower() for name in config.keys]
        about_visit = (*config.visit, config.sex, config.age, config.department)
        named = [name.lower() for name in (*config.carry, config.group, *about_visit) if name]
        carried = [name for name in dict.fromkeys(named) if name not in keys]
        optional = {
            **dict.fromkeys(("doctor_code", "doctor_code_disagrees"), bool(config.doctor_code)),
            "principal_flag": config.has_principal,
            "by_visit": config.reads_visits,
            AGE_AT_ADMISSION: bool(config.birth_date),
        }
        own = {name: kind for name, kind in _OWN_COLUMNS.items() if optional.get(name, True)}
        if config.is_wide:
            if TEXT_COLUMN in found:
                raise RrnormError(f"The source has a column '{TEXT_COLUMN}', as the output must.")
            found[TEXT_COLUMN] = StructField(TEXT_COLUMN, StringType())
            keys.append(TEXT_COLUMN)
        if clashes := [name for name in keys + carried if name in own]:
            raise RrnormError(
                f"The source column '{found[clashes[0]].name}' clashes with a column of the "
                "output. Rename it in a view or query, or leave it out of `keys` and `carry`."
            )
        fields = {f"_key_{i}": found[name] for i, name in enumerate(keys)}
        fields |= {f"_carry_{i}": found[name] for i, name in enumerate(carried)}
        group = (config.group or "").lower()
        return cls(
            names={inner: field.name for inner, field in fields.items()},
            types={inner: field.dataType.simpleString() for inner, field in fields.items()} | own,
            keys=list(fields)[: len(keys)],
            group=next((n for n, field in fields.items() if field.name.lower() == group), None),
            declared={field.name: field.metadata.get(DECLARED_TYPE) for field in fields.values()},
        )

    @property
    def numeric_keys(self) -> list[str]:
        """The keys that may be serial numbers. Oracle's NUMBER arrives as a decimal."""
        return [key for key in self.keys if re.match("int$|bigint|decimal", self.types[key])]

    def key_ranges(self) -> list[Column]:
        """For each of those, an aggregate: its least and its greatest value."""
        return [F.array(F.min(key), F.max(key)) for key in self.numeric_keys]

    def inner_columns(self) -> list[Column]:
        """The keys and carried columns of a table with the user's names, under the job's."""
        return [self._unbounded(name).alias(inner) for inner, name in self.names.items()]

    def _unbounded(self, name: str) -> Column:
        """A varchar's length would follow the bare column into the job's tables."""
        column = F.col(quoted(name))
        is_bounded = (self.declared[name] or "").startswith(("char", "varchar"))
        return F.concat(column, F.lit("")) if is_bounded else column

    def with_users_names(self, frame: DataFrame) -> DataFrame:
        """One of the job's frames as it is published."""
        return frame.toDF(*(self.names.get(name, name) for name in frame.columns))

    @property
    def schema(self) -> str:
        """The columns of `diagnoses`, in SQL."""
        return ", ".join(f"{quoted(self.names.get(n, n))} {kind}" for n, kind in self.types.items())

    def fits(self, table: DataFrame) -> bool:
        """Whether a published table has these columns and no others, but for new result fields."""
        # Released catalog tables took over the source's lengths, which may since have grown.
        limits = ((each.name, each.metadata.get(DECLARED_TYPE)) for each in table.schema)
        if any(limit and limit != self.declared.get(name) for name, limit in limits):
            return False
        kept = (n for n in self.types if n not in RESULT_FIELDS or n in table.columns)
        return table.dtypes == [(self.names.get(name, name), self.types[name]) for name in kept]


def read_diagnoses(output: Output) -> DataFrame:
    """The table, with nulls for the result fields that the release which wrote it did not have."""
    table = output.read("diagnoses")
    lacking = {name: kind for name, kind in RESULT_FIELDS.items() if name not in table.columns}
    if not lacking:  # Spark 3.5's Connect refuses to add no columns.
        return table
    return table.withColumns({name: F.lit(None).cast(kind) for name, kind in lacking.items()})


def named_columns(config: SourceConfig) -> Iterator[tuple[str, str]]:
    """Each column that the configuration names, after the key that names it."""
    roles = ("keys", "text", "context", "carry", "group", "suspected", "doctor_code", "principal")
    for role in roles:
        value = getattr(config, role) or []
        for name in filter(None, [value] if isinstance(value, str) else value):
            yield role, name
    yield from config.visit_names.named()


def _missing(config: SourceConfig, role: str, name: str, columns: list[str]) -> str:
    message = f"The source has no column '{name}' (source.{role})."
    if config.format != "csv":
        return f"{message} Its columns: {', '.join(columns)}."
    # In a file with no header, the column names would be a patient's row.
    line, cells = "".join(columns), f"{len(columns)} cell{'s' * (len(columns) != 1)}"
    message = f"{message} Its first line has {cells}, and must be the header"
    if "\ufffd" in line:
        return f"{message}, but is not valid {config.encoding}. {ENCODING_ADVICE}"
    if sum(not re.fullmatch(r"_c\d+", column) for column in columns) == 1:
        return f"{message}. Remove any title above it, or give the separator as source.options.sep."
    return f"{message}."

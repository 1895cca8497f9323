"""The columns of `diagnoses`, and the plain names that the job gives the user's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.spark.frames import quoted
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
}
RESULTS_TYPE = f"array<struct<{','.join(f'`{n}`:{t}' for n, t in RESULT_FIELDS.items())}>>"
_OWN_COLUMNS = {
    "text": "string",
    "result_index": "int",
    **RESULT_FIELDS,
    "doctor_code": "string",
    "doctor_code_disagrees": "boolean",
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

    @classmethod
    def of(cls, config: SourceConfig, source: DataFrame) -> "Layout":
        """The layout for a source. Refuses a missing column, and one whose name is taken."""
        found = {field.name.lower(): field for field in source.schema}
        for role, name in named_columns(config):
            if name.lower() not in found:
                raise RrnormError(_missing(config, role, name, source.columns))
        keys = [name.lower() for name in config.keys]
        named = [name.lower() for name in (*config.carry, config.group) if name]
        carried = [name for name in dict.fromkeys(named) if name not in keys]
        own = {
            name: kind
            for name, kind in _OWN_COLUMNS.items()
            if config.doctor_code or not name.startswith("doctor_code")
        }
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
        )

    @property
    def numeric_keys(self) -> list[str]:
        """The keys that are whole numbers."""
        return [key for key in self.keys if self.types[key] in ("int", "bigint")]

    def key_ranges(self) -> list[Column]:
        """For each of those, an aggregate: its least and its greatest value."""
        return [F.array(F.min(key), F.max(key)) for key in self.numeric_keys]

    def inner_columns(self) -> list[Column]:
        """The keys and carried columns of a table with the user's names, under the job's."""
        return [F.col(quoted(name)).alias(inner) for inner, name in self.names.items()]

    def with_users_names(self, frame: DataFrame) -> DataFrame:
        """One of the job's frames as it is published."""
        return frame.toDF(*(self.names.get(name, name) for name in frame.columns))

    def fits(self, table: DataFrame) -> bool:
        """Whether a published table has these columns and no others."""
        wanted = [(self.names.get(name, name), kind) for name, kind in self.types.items()]
        return table.dtypes == wanted


def named_columns(config: SourceConfig) -> Iterator[tuple[str, str]]:
    """Each column that the configuration names, after the key that names it."""
    for role in ("keys", "text", "context", "carry", "group", "suspected", "doctor_code"):
        value = getattr(config, role) or []
        for name in [value] if isinstance(value, str) else value:
            yield role, name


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

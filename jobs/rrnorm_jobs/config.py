"""The job's configuration file."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rrnorm_core.coding.doctor_codes import Level
from rrnorm_core.coding.visit.inputs import INPATIENT_VALUES, VisitNames
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.pages.language import Language
from rrnorm_core.results import Suspected
from rrnorm_core.settings import Settings


def _plain(value: Any) -> Any:
    """YAML's booleans and Python's paths as the strings that Spark takes."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, Path) else value


def _absolute(path: str) -> str:
    """Spark resolves relative paths on its own machine, and Delta's SQL refuses them."""
    is_uri = re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", path)
    return path.rstrip("/") if is_uri else str(Path(path).expanduser().absolute())


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


Plain = Annotated[str, BeforeValidator(_plain)]
Location = Annotated[str, Field(min_length=1), BeforeValidator(_plain), AfterValidator(_absolute)]
Columns = Annotated[list[str], BeforeValidator(_listed)]

_JDBC_ONLY = ("url", "query", "user", "password_env", "partition_column", "partitions")


class SourceConfig(Settings):
    """Where the diagnoses are, and what each column means."""

    format: Literal["parquet", "delta", "csv", "jdbc"] | None = None
    path: Location | None = None
    table: str | None = None
    """A catalog table, or with `format: jdbc` the database's table."""
    encoding: str = "UTF-8"
    options: dict[str, Plain] = Field(default={}, repr=False)
    """Passed to Spark's reader, over our defaults."""

    url: str | None = Field(default=None, repr=False)
    query: str | None = None
    user: str | None = None
    password_env: str | None = None
    partition_column: str | None = None
    partitions: int = Field(default=8, ge=1)

    keys: Columns = Field(min_length=1)
    text: Columns = Field(min_length=1)
    """Several columns if each row is a 病案首页; then the principal diagnosis is the first."""
    context: str | None = None
    carry: Columns = Field(default=[])
    where: str | None = None
    suspected: str | None = None
    suspected_values: list[Plain] = "1 true t y yes 是 疑似 疑诊 待查 待排".split()  # noqa: SIM905
    inpatient: str | None = None
    inpatient_values: list[Plain] = Field(default=list(INPATIENT_VALUES))

    visit: Columns = Field(default=[])
    sex: str | None = None
    age: str | None = None
    birth_date: str | None = None
    admission_date: str | None = None
    department: str | None = None

    doctor_code: Annotated[list[str | None], BeforeValidator(_listed)] = Field(default=[])
    """One for each text column, or null where that has none."""
    doctor_code_level: Level = "subcategory"
    principal: str | None = None
    principal_values: list[Plain] = "1 true t y yes 是 主要诊断 主诊断 出院主要诊断".split()  # noqa: SIM905
    not_principal: Path | None = None

    group: str | None = None
    max_shrink: float = Field(default=0.3, ge=0, le=1)

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if self.format == "jdbc":
            if not self.url or self.path or bool(self.table) == bool(self.query):
                raise ValueError("a jdbc source needs `url`, and either `table` or `query`")
        elif given := [name for name in _JDBC_ONLY if name in self.model_fields_set]:
            raise ValueError(f"`{given[0]}` needs `format: jdbc`")
        elif bool(self.table) == bool(self.path):
            raise ValueError("give either `format` and `path`, or a catalog `table`")
        elif self.path and not self.format:
            raise ValueError("`path` needs a `format`: parquet, delta or csv")
        if len({key.lower() for key in self.keys}) < len(self.keys):
            raise ValueError("`keys` names a column twice")
        return self

    @model_validator(mode="after")
    def _columns_go_together(self) -> Self:
        if len({name.lower() for name in self.text}) < len(self.text):
            raise ValueError("`text` names a column twice")
        if self.doctor_code and len(self.doctor_code) != len(self.text):
            raise ValueError("`doctor_code` needs a column, or null, for each column of `text`")
        if bool(self.birth_date) != bool(self.admission_date):
            raise ValueError("`birth_date` and `admission_date` give an age only together")
        if self.is_wide and self.principal:
            raise ValueError("with several `text` columns the first is the `principal` one")
        if self.not_principal and not self.has_principal:
            raise ValueError("`not_principal` needs `principal`, or several `text` columns")
        return self

    @model_validator(mode="after")
    def _encoding_applies(self) -> Self:
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"the `encoding` {self.encoding} is not known") from None
        if not self.is_utf8 and self.format not in ("csv", "jdbc"):
            raise ValueError("only a csv or jdbc source has an `encoding`: the others hold UTF-8")
        return self

    @property
    def is_utf8(self) -> bool:
        """Whether `encoding` is the default, however spelt."""
        return codecs.lookup(self.encoding).name.startswith("utf-8")

    @property
    def is_wide(self) -> bool:
        """Whether each row holds several diagnoses, in as many columns."""
        return len(self.text) > 1

    @property
    def has_principal(self) -> bool:
        """Whether the source says which diagnosis is the principal one."""
        return self.is_wide or bool(self.principal)

    @property
    def visit_names(self) -> VisitNames:
        """The columns that tell of a row's visit."""
        return VisitNames(**{each.name: getattr(self, each.name) for each in fields(VisitNames)})

    @property
    def reads_visits(self) -> bool:
        """Whether the visit rules have more to read than each text."""
        return self.is_wide or self.visit_names.has_visits

    @property
    def reads_rows(self) -> bool:
        """Whether anything that is published for a row depends on more than its text."""
        flags = (self.suspected, self.inpatient, self.doctor_code, self.principal)
        return self.reads_visits or any(flags)


class OutputConfig(Settings):
    """The folder or catalog schema that holds the job's tables."""

    path: Location | None = None
    schema_name: str | None = Field(default=None, alias="schema")
    lease_seconds: int = Field(default=900, ge=1)
    """How long a silent job keeps the output. A running job renews it."""

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if bool(self.path) == bool(self.schema_name):
            raise ValueError("give either `path` or `schema`")
        return self


class JobLlmConfig(LlmConfig):
    """The endpoint, and how the job spreads its calls."""

    tasks: int = Field(default=2, ge=1)
    """How many Spark tasks call at once. They divide the limits."""
    chunk_size: int = Field(default=2000, ge=1, le=20_000)
    """Texts between commits: the most that a killed run asks for again."""
    send_key: bool = True
    """Whether tasks get the key from the driver, rather than from their own environment."""
    max_fallback_share: float = Field(default=1, ge=0, le=1)


class ReportConfig(Settings):
    """The HTML page that each run writes."""

    enabled: bool = True
    folder: Path | None = None
    language: Language = "en"
    """On the driver. By default `reports` under `output.path`, if that is a local folder."""
    texts: int = Field(default=20, ge=0)
    """How many unsettled texts it quotes."""


class JobConfig(Settings):
    """Everything that a run needs."""

    bundle: Path
    source: SourceConfig
    output: OutputConfig
    llm: JobLlmConfig | None = None
    report: ReportConfig = ReportConfig()
    suspected: Suspected = "exclude"
    device: str | None = None
    """For tasks that Spark gave no GPU; the CPU unless named."""
    ship_bundle: bool = True
    """False where every executor can read `bundle` itself."""
    texts_per_task: int = Field(default=500, ge=1)
    spark: dict[str, Plain] = Field(default={}, repr=False)
    """Settings for a session that rrnorm starts."""

    @property
    def rule_for_texts(self) -> Suspected:
        """What the inpatient rule counts can be excluded row by row, but not the reverse."""
        return "inpatient" if self.source.inpatient else self.suspected

    @classmethod
    def of(cls, config: "ConfigLike") -> "JobConfig":
        """The configuration in a YAML file, a mapping or an instance."""
        if isinstance(config, JobConfig):
            return config
        return cls.parse(config) if isinstance(config, Mapping) else cls.load(config)


ConfigLike = JobConfig | Mapping[str, Any] | str | Path

"""Reading CSV files in one pass: a task cuts each into records, and Spark parses those."""

import codecs

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.spark.frames import quoted, resolves
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_udfs.csv_records import CsvFormat, CutRecords
from rrnorm_udfs.recoding import recoded

MALFORMED = "_rrnorm_malformed"
"""The column that holds a record with too many or too few cells."""
WHOLE_FILES = dict.fromkeys(
    ("spark.sql.files.maxPartitionBytes", "spark.sql.files.openCostInBytes"), str(1 << 40)
)
"""A task must see a file from its start to know which line ends lie inside quotes."""
_OF_FILES = ("header", "encoding", "charset", "multiline", "linesep", "comment", "mode")
"""Options that say nothing of a single record."""


def open_csv(spark: SparkSession, path: str, config: SourceConfig, scope: str | None) -> DataFrame:
    """The files' rows, to be read under `WHOLE_FILES`."""
    given = {name.lower(): value for name, value in config.options.items()}
    # As Excel writes it: doubled quotes, and line breaks inside cells.
    options = {"header": "true", "encoding": config.encoding, "escape": '"', "multiline": "true"}
    options |= given
    schema = _schema(spark, path, options)
    of_cells = {name: value for name, value in options.items() if name not in _OF_FILES}
    reader = spark.read.schema("_rrnorm_line string").options(**of_cells)
    with settings_applied(spark, WHOLE_FILES) as stay_whole:
        # Failing that, a file comes as one long line, which costs its size in memory.
        lines = reader.text(path, wholetext=not stay_whole, lineSep="\n")
    folders = lines.columns[1:]  # as in `hospital_id=H1/`
    for condition in filter(None, (config.where, scope)):
        if folders and resolves(lines.drop("_rrnorm_line"), condition):
            lines = lines.where(condition)  # other folders are then not read
    header = [field for field in schema if field.name not in folders]
    names = [field.name.strip('\ufeff" ') for field in header]
    records = lines.select(
        F.col("_rrnorm_line").cast("binary"),
        F.col("_metadata.file_path"),
        F.col("_metadata.file_block_start"),
        *map(quoted, folders),
    ).mapInArrow(CutRecords(_format(names, config, options, given)), lines.schema)
    cells = [StructField(f"cell_{i}", field.dataType) for i, field in enumerate(header)]
    parsed = F.from_csv(
        "_rrnorm_line",
        F.lit(StructType([*cells, StructField(MALFORMED, StringType())]).simpleString()),
        of_cells | {"columnNameOfCorruptRecord": MALFORMED},
    )
    # Behind a generator, a record is parsed once however many filters and columns use it.
    table = records.select(F.inline(F.array(parsed)), *map(quoted, folders))
    return table.toDF(*names, MALFORMED, *folders)


def _schema(spark: SparkSession, path: str, options: dict[str, str]) -> StructType:
    """The header's columns, and those of folders."""
    encoding = options["encoding"]
    # Spark 4 reads GB18030 only with this.
    with settings_applied(spark, {"spark.sql.legacy.javaCharsets": "true"}) as knows_all:
        if knows_all or encoding.lower().startswith("utf"):
            return spark.read.options(**options).csv(path).schema
    as_bytes = spark.read.options(**options | {"encoding": "ISO-8859-1"}).csv(path).schema
    return StructType([StructField(recoded(f.name, encoding) or "", f.dataType) for f in as_bytes])


def _format(
    names: list[str], config: SourceConfig, options: dict[str, str], given: dict[str, str]
) -> CsvFormat:
    def is_on(name: str) -> bool:
        return options.get(name, "").lower() == "true"

    try:
        codecs.lookup(options["encoding"])
    except LookupError:
        raise RrnormError(f"source.encoding: {options['encoding']} is not known.") from None
    keys = {key.lower() for key in config.keys}
    return CsvFormat(
        names=names,
        keys=[place for place, name in enumerate(names) if name.lower() in keys],
        encoding=options["encoding"],
        separator=options.get("sep", options.get("delimiter", ",")).replace("\\t", "\t"),
        quote=options.get("quote", '"') if is_on("multiline") else "",
        escape=options["escape"],
        comment=options.get("comment", ""),
        line_end=options.get("linesep", "").strip("\r\n"),
        has_header=is_on("header"),
        checks_header=not is_on("enforceschema"),
        skips_spaces=is_on("ignoreleadingwhitespace"),
        trusts_quotes="multiline" in given,
    )

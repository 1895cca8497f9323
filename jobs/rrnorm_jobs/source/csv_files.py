"""Reading CSV files in one pass: a task cuts each into records, and Spark parses those."""

import codecs

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from rrnorm_core.errors import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.spark.frames import quoted, resolves
from rrnorm_udfs.csv_records import CsvFormat, CutRecords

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
    schema = spark.read.options(**options).csv(path).schema
    of_cells = {name: value for name, value in options.items() if name not in _OF_FILES}
    lines = spark.read.schema("_rrnorm_line string").options(**of_cells).text(path, lineSep="\n")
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

"""Labels for a build, from the coders' decisions and the warehouse's past pairs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import LABEL, TEXT, Column
from rrnorm_core.io.writer import replacing
from rrnorm_core.results import TEXT_LIMIT
from rrnorm_core.termbase.labels import LabelledText, read_labels, split_labels
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig, OutputConfig
from rrnorm_jobs.job import session_settings
from rrnorm_jobs.review.store import DECISIONS, read_ledger
from rrnorm_jobs.spark.frames import quoted
from rrnorm_jobs.spark.session import session

MOST_TEXTS = 50_000


@discreet
def gather_labels(
    out: str | Path,
    spark: SparkSession | None = None,
    *,
    labels: str | Path | None = None,
    sheet: str | None = None,
    table: str | None = None,
    decisions: ConfigLike | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    keys: Sequence[str] = (),
    limit: int = MOST_TEXTS,
    report: Callable[[str], None] = lambda step: None,
) -> Path:
    """Write one label file (JSON Lines) for `build`. A decision overrides a text's other labels.

    >>> labels = gather_labels("labels.jsonl", spark, decisions="nightly.yaml")
    >>> build(termbase, edition, out, labels)

    Args:
        out: The file to write. It holds patients' texts.
        spark: A session with Delta Lake. Without one, this starts its own.
        labels: A label file.
        sheet: Its sheet, in a workbook with several.
        table: A catalog table, or a Delta folder, of past texts and their codes or terms.
        decisions: The configuration of the job whose decisions are to be learnt.
        text_column: For the file and the table, where their headers leave it in doubt.
        label_column: Likewise.
        keys: The table's columns that identify a record, if a record has a row for each code.
        limit: How many of the table's distinct texts to take, the commonest first.
        report: Is told what was found.
    """
    job = None if decisions is None else JobConfig.of(decisions)
    rows = []
    if labels:
        rows = read_labels(labels, text_column=text_column, label_column=label_column, sheet=sheet)
    settings = {"spark.sql.catalogImplementation": "hive"} if table and _in_catalog(table) else {}
    with ExitStack() as stack:
        spark = spark or stack.enter_context(
            session(settings | (session_settings(job) if job else {}))
        )
        if table:
            columns = TEXT.named(text_column), LABEL.named(label_column)
            rows += _past_pairs(_read(spark, table), *columns, keys, limit, report)
        if job:
            with opened(job, spark, DECISIONS) as output:
                decided = read_ledger(output).labels()
            report(f"{len(decided):,} decisions")
            texts = {row.text for row in decided}
            rows = [row for row in rows if row.text not in texts] + decided
    if not rows:
        raise RrnormError("There is nothing to learn from: no decisions and no labelled texts.")
    with replacing(Path(out)) as draft:
        draft.write_text("\n".join(row.to_json() for row in rows), encoding="utf-8")
    return Path(out)


def _in_catalog(table: str) -> bool:
    return "/" not in table and not Path(table).is_dir()


def _read(spark: SparkSession, table: str) -> DataFrame:
    name = table if _in_catalog(table) else f"delta.{quoted(OutputConfig(path=table).path or '')}"
    try:
        frame = spark.table(name)
        frame.schema  # noqa: B018 (Spark Connect looks at the table only now)
    except AnalysisException:
        raise RrnormError(f"{table} is neither a catalog table nor a Delta folder.") from None
    return frame


def _find(frame: DataFrame, column: Column) -> str:
    if len(found := column.matches(frame.columns)) != 1:
        raise RrnormError(
            f"Name the table's {column.role} column with {column.option}. "
            f"Its columns are {', '.join(frame.columns)}."
        )
    return frame.columns[found[0]]


def _past_pairs(
    frame: DataFrame,
    text: Column,
    label: Column,
    keys: Sequence[str],
    limit: int,
    report: Callable[[str], None],
) -> list[LabelledText]:
    """Each distinct text with the labels that it was given most often."""
    text_name, label_name = _find(frame, text), _find(frame, label)
    if dict(frame.dtypes)[label_name].startswith(("double", "float", "decimal")):
        raise RrnormError(f"The column {label_name} holds numbers, which drop a code's zeros.")
    if missing := [key for key in keys if key not in frame.columns]:
        raise RrnormError(f"The table has no column {missing[0]!r} (--labels-key).")
    records = frame.select(
        F.struct(F.lit(0), *map(quoted, keys)).alias("key"),
        F.col(quoted(text_name)).cast("string").alias("text"),
        F.trim(F.concat_ws("##", quoted(label_name))).alias("labels"),
    ).where((F.trim("text") != "") & (F.length("text") < TEXT_LIMIT) & (F.col("labels") != ""))
    if keys:
        together = F.concat_ws("##", F.array_sort(F.collect_set("labels")))
        records = records.groupBy("key", "text").agg(together.alias("labels"))
    texts = (
        records.groupBy("text", "labels")
        .agg(F.count("*").alias("rows"))
        .groupBy("text")
        .agg(F.max(F.struct("rows", "labels")).alias("best"), F.sum("rows").alias("rows"))
        # The hash spreads the cut over the many texts that occur once.
        .orderBy(F.desc("rows"), F.xxhash64("text"))
        .limit(limit)
        .collect()
    )
    disputed = sum(row.best.rows < row.rows for row in texts)
    hint = (
        "" if keys or not disputed else " (if a record has a row for each code, see --labels-key)"
    )
    cut = ", the limit" if len(texts) == limit else ""
    report(
        f"{len(texts):,} distinct texts from the table{cut}"
        f"; {disputed:,} were coded in several ways and take the commonest{hint}"
    )
    return [LabelledText(row.text, tuple(split_labels(row.best.labels))) for row in texts]

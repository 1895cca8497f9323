"""One call that adds codes to a Spark or pandas DataFrame."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from rrnorm_core.bundle import read_manifest
from rrnorm_core.errors import RrnormError
from rrnorm_core.frames import check_columns, with_results
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import Suspected

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_Frame = TypeVar("_Frame", bound=Any)


def add_codes(
    frame: _Frame,
    bundle: str | Path,
    text: str = "text",
    *,
    context: str | None = None,
    suspected: Suspected = "exclude",
    prefix: str = "",
    tasks: int = 8,
) -> _Frame:
    """The frame with a row for each result, and `result_index` and the result's fields added.

    >>> add_codes(spark.table("emr.diagnoses"), "bundles/guolin", "diagnosis_text")

    Each distinct text is coded once; on Spark in `tasks` tasks, and anew for each action. Coders'
    decisions and the LLM belong to the job, and play no part here. `prefix` goes before the names
    of the new columns.
    """
    if suspected not in get_args(Suspected):
        raise RrnormError("suspected must be 'exclude' or 'inpatient'.")
    bundle = Path(bundle).expanduser()
    # Known by their modules, so that pandas needs no Spark installed.
    homes = [kind.__module__ for kind in type(frame).__mro__ if kind.__name__ == "DataFrame"]
    if any(home.startswith("pandas") for home in homes):
        return with_results(frame, Normalizer.load(bundle), text, context, suspected, prefix)
    if any(home.startswith("pyspark.sql") for home in homes):
        return _on_spark(frame, bundle, text, context, suspected, prefix, tasks)
    raise RrnormError("add_codes takes a Spark or a pandas DataFrame.")


def _on_spark(
    frame: "DataFrame",
    bundle: Path,
    text: str,
    context: str | None,
    suspected: Suspected,
    prefix: str,
    tasks: int,
) -> Any:
    from pyspark.sql import functions as F

    from rrnorm_jobs.source.layout import RESULT_FIELDS, RESULTS_TYPE
    from rrnorm_jobs.spark.frames import join_with_nulls, quoted
    from rrnorm_jobs.spark.shipping import ship
    from rrnorm_udfs.normalize import WorkerBundle, normalize_udf

    check_columns(frame.columns, text, context, prefix)
    bundle_id = read_manifest(bundle).bundle_id
    location = ship(frame.sparkSession, bundle.absolute(), bundle_id)
    normalize = normalize_udf(WorkerBundle(location, bundle_id), suspected)
    nothing = F.lit(None).cast("string")
    inputs = {
        key: (F.col(quoted(name)) if name else nothing).cast("string").cast("binary")
        for key, name in [("_rrnorm_text", text), ("_rrnorm_context", context)]
    }
    rows = frame.withColumns(inputs)
    coded = F.from_json(normalize(*inputs, nothing), RESULTS_TYPE)
    if frame.isStreaming:  # A stream cannot be joined to its own distinct texts.
        rows = rows.withColumn("_rrnorm_results", coded)
    else:
        texts = rows.select(*inputs).distinct().repartition(tasks)
        codings = texts.withColumn("_rrnorm_results", coded)
        rows = join_with_nulls(rows, codings, list(inputs), "left_outer")
    each = F.posexplode_outer("_rrnorm_results").alias(f"{prefix}result_index", "_rrnorm_result")
    return (
        rows.select("*", each)
        .withColumns({prefix + name: F.col("_rrnorm_result")[name] for name in RESULT_FIELDS})
        .drop(*inputs, "_rrnorm_results", "_rrnorm_result")
    )

"""One call that adds codes to a Spark or pandas DataFrame."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from rrnorm_core.bundle import read_manifest
from rrnorm_core.coding.visit.inputs import VisitNames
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
    ship_bundle: bool = True,
    visit: str | Sequence[str] = (),
    sex: str | None = None,
    age: str | None = None,
    birth_date: str | None = None,
    admission_date: str | None = None,
    department: str | None = None,
    inpatient: str | None = None,
) -> _Frame:
    """The frame with a row for each result, and `result_index` and the result's fields added.

    >>> add_codes(spark.table("emr.diagnoses"), "bundles/guolin", "diagnosis_text")

    Each distinct text is coded once; on Spark in `tasks` tasks, and anew for each action. Coders'
    decisions and the LLM belong to the job, and play no part here. `prefix` goes before the names
    of the new columns. `visit` and the arguments after it name columns, as the job's `source` does.
    With `ship_bundle=False`, executors read the bundle where it lies, as they do in a volume.
    """
    if suspected not in get_args(Suspected):
        raise RrnormError("suspected must be 'exclude' or 'inpatient'.")
    bundle = Path(bundle).expanduser()
    visit = [visit] if isinstance(visit, str) else visit
    names = VisitNames(visit, sex, age, birth_date, admission_date, department, inpatient)
    # Known by their modules, so that pandas needs no Spark installed.
    homes = [kind.__module__ for kind in type(frame).__mro__ if kind.__name__ == "DataFrame"]
    if any(home.startswith("pandas") for home in homes):
        return with_results(frame, Normalizer.load(bundle), text, context, suspected, prefix, names)
    if any(home.startswith("pyspark.sql") for home in homes):
        return _on_spark(frame, bundle, text, context, suspected, prefix, tasks, ship_bundle, names)
    raise RrnormError("add_codes takes a Spark or a pandas DataFrame.")


def _on_spark(
    frame: "DataFrame",
    bundle: Path,
    text: str,
    context: str | None,
    suspected: Suspected,
    prefix: str,
    tasks: int,
    ship_bundle: bool,
    names: VisitNames,
) -> Any:
    from pyspark.sql import functions as F

    from rrnorm_jobs.source.layout import RESULT_FIELDS, RESULTS_TYPE
    from rrnorm_jobs.source.rows import row_columns, string
    from rrnorm_jobs.spark.frames import checkpointed, join_with_nulls
    from rrnorm_jobs.spark.shipping import for_workers
    from rrnorm_jobs.stages.visits import VisitCoder
    from rrnorm_udfs.normalize import normalize_udf

    check_columns(frame.columns, text, context, prefix, names)
    bundle_id = read_manifest(bundle).bundle_id
    worker = for_workers(frame.sparkSession, bundle, bundle_id, ship_bundle)
    normalize = normalize_udf(worker, "inpatient" if names.inpatient else suspected)
    key = ["text", "context"]
    given = {"text": string(text), "context": string(context)}
    own = {
        "suspected": F.lit(False),
        "principal": F.lit(None).cast("boolean"),
        "fault": string(None),
    }
    inner = given | own | row_columns(names, suspected) if names.named() else given
    # The caller's columns travel in one struct, so that they can have any names.
    rows = frame.select(F.struct("*").alias("source"), *(c.alias(n) for n, c in inner.items()))
    arguments = (*(F.col(name).cast("binary") for name in key), string(None), string(None))
    coded = F.from_json(normalize(*arguments), RESULTS_TYPE)
    if frame.isStreaming and names.named():
        raise RrnormError("A stream has no whole visits. Call add_codes in foreachBatch.")
    if frame.isStreaming:  # A stream cannot be joined to its own distinct texts.
        rows = rows.withColumn("results", coded)
    else:
        codings = rows.select(*key).distinct().repartition(tasks).withColumn("results", coded)
        if names.named():
            coder = VisitCoder(worker, lambda _, kept: checkpointed(kept), tasks)
            settle = coder.with_visits if names.has_visits else coder.with_flags
            settled = settle(coder.keep("rows", rows), coder.keep("codings", codings))
            rows, codings, key = settled.rows, settled.codings, [*key, "variant"]
        rows = join_with_nulls(rows, codings, key, "left_outer")
    each = rows.select("source", F.posexplode_outer("results").alias("result_index", "result"))
    fields = [F.col("result")[name].alias(prefix + name) for name in RESULT_FIELDS]
    return each.select("source.*", F.col("result_index").alias(f"{prefix}result_index"), *fields)

"""Brings coders' decisions to the texts and rows that they are for.

The `phrases` table remembers each text's phrases. So a new decision finds its texts without
reading any again, and only those are coded anew.
"""

from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.coding.decided import Applier, Decided, is_inner
from rrnorm_core.review.ledger import Ledger
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.release import release_digest
from rrnorm_jobs.review.store import driver_normalizer, frame_of, on_same_row
from rrnorm_jobs.source.layout import RESULTS_TYPE, Layout
from rrnorm_jobs.spark.frames import join_with_nulls
from rrnorm_jobs.tables.output import Output
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.phrases import lookup_udf, phrases_udf

PHRASES = "phrases"
_SCHEMA = "text string, recipe bigint, phrases string"
_TASKS = 8


def find_phrases(texts: DataFrame, ledger: Ledger, bundle: WorkerBundle) -> DataFrame | None:
    """Each `text` with its `phrases`, one to a line. None if no phrase was ever decided."""
    return _with_phrases(texts, bundle) if ledger.decided().phrases else None


def _with_phrases(texts: DataFrame, bundle: WorkerBundle) -> DataFrame:
    return texts.select("text", phrases_udf(bundle)(F.col("text").cast("binary")).alias("phrases"))


def stored_phrases(output: Output, texts: DataFrame, bundle: WorkerBundle) -> DataFrame:
    """The same, reading only the texts that no earlier run has read with this bundle."""
    recipe = F.xxhash64(F.lit(f"{release_digest()} {bundle.bundle_id}"))
    known = output.read(PHRASES, _SCHEMA).where(F.col("recipe") == recipe)
    unread = texts.select("text").dropna().distinct().join(known, "text", "left_anti")
    if not (new := output.stage("unread", unread)).isEmpty():
        found = _with_phrases(new.repartition(_TASKS), bundle)
        output.append(PHRASES, found.select("text", recipe.alias("recipe"), "phrases"))
    return output.read(PHRASES, _SCHEMA).where(F.col("recipe") == recipe).select("text", "phrases")


def with_decided(
    texts: DataFrame, ledger: Ledger, config: JobConfig, phrases: DataFrame | None
) -> DataFrame:
    """With `decided`: a line for each decision on the text or on one of its phrases, or null."""
    decided = _to_apply(ledger, config)
    found = []
    if lines := [{"text": t, "line": Decided.line("text", t, c)} for t, c in decided.texts.items()]:
        found.append(frame_of(texts.sparkSession, lines, "text string, line string"))
    if phrases is not None:
        whole = {words: Decided.line("phrase", words, c) for words, c in decided.phrases.items()}
        inner = {w: whole[w] for w, c in decided.phrases.items() if c is None or is_inner(w, c)}
        wanted = phrases.join(texts.select("text"), "text", "left_semi")
        found.append(wanted.select("text", lookup_udf(whole, inner)("phrases").alias("line")))
    if not found:
        return texts.withColumn("decided", F.lit(None).cast("string"))
    joined = F.concat_ws("\n", F.array_sort(F.collect_set("line"))).alias("decided")
    by_text = reduce(lambda a, b: a.union(b), found).dropna().groupBy("text").agg(joined)
    return texts.join(by_text, "text", "left_outer")


def _to_apply(ledger: Ledger, config: JobConfig) -> Decided:
    """A decision that was taken back must be mentioned only if the bundle has learnt it."""
    learnt = Decided.load(config.bundle.expanduser()) if ledger.rows else Decided()
    phrases, texts = (
        {words: codes for words, codes in own.items() if codes is not None or words in bundles}
        for (_, own), (_, bundles) in zip(ledger.decided().by_kind(), learnt.by_kind(), strict=True)
    )
    return Decided(phrases, texts)


def with_row_decisions(
    rows: DataFrame, codings: DataFrame, ledger: Ledger, config: JobConfig, layout: Layout
) -> tuple[DataFrame, DataFrame]:
    """The rows and the codings, with a coding of its own for each row that a coder decided.

    Such a row gets a `context` that no other has. The visit stage then reads the coder's codes
    like any others.
    """
    applier = Applier(driver_normalizer(config).coder, config.rule_for_texts)
    values = (
        {
            "decided_text": each.text,
            "row": each.row,
            "own_context": f"\0{each.decision_id}",
            "own": [r.to_dict() for r in applier.results(each.text, each.codes, each.rule)],
        }
        for each in ledger.in_force("row")
    )
    schema = f"decided_text string, row string, own_context string, own {RESULTS_TYPE}"
    decided = F.broadcast(frame_of(rows.sparkSession, values, schema))
    same = on_same_row(layout) & (F.col("text") == F.col("decided_text"))
    rows = (
        rows.join(decided, same, "left_outer")
        .withColumn("context", F.coalesce("own_context", "context"))
        .select(*rows.columns)
    )
    own = (
        join_with_nulls(
            codings, decided.withColumnRenamed("decided_text", "text"), ["text"], "inner"
        )
        .groupBy("own_context")
        .agg(F.min_by(F.struct(*codings.columns, "own"), F.xxhash64("context")).alias("coding"))
        .select("own_context", "coding.*")
        .withColumns({"context": F.col("own_context"), "results": F.col("own")})
    )
    return rows, codings.unionByName(own.select(*codings.columns))

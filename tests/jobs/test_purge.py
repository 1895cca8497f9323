from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warehouse import TEXTS, rows_of

import rrnorm_jobs
from coder import Sheet
from rrnorm_jobs.config import OutputConfig
from rrnorm_jobs.errors import BusyError
from rrnorm_jobs.review import deciding
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_jobs.tables.output import Output


def stored_texts(folder):
    """In every file, whichever version of its table it belongs to."""
    tables = (pq.read_table(path) for path in folder.rglob("*.parquet"))
    return {text for t in tables if "text" in t.column_names for text in t["text"].to_pylist()}


def leave_uncommitted(folder):
    """What a first write leaves if it is killed before its commit."""
    (folder / "_delta_log").mkdir(parents=True)
    pq.write_table(pa.table({"text": ["龋齿梅毒"]}), folder / f"part-0-{uuid4()}-c000.parquet")


def test_a_purge_reaches_rows_behind_deletion_vectors_and_in_unfinished_tables(spark, warehouse):
    out = warehouse.folder / "out"
    leave_uncommitted(out / "answers")
    leave_uncommitted(out / "decisions")
    default = "spark.databricks.delta.properties.defaults.enableDeletionVectors"
    with settings_applied(spark, {default: "true"}):
        warehouse.write(rows_of([*TEXTS, "龋齿梅毒"]))
        rrnorm_jobs.run(warehouse.config, spark)
        warehouse.write(rows_of(TEXTS))
        rrnorm_jobs.run(warehouse.config, spark, purge=True)
    assert "deletionVector" in (out / "diagnoses/_delta_log" / f"{1:020}.json").read_text()
    assert stored_texts(out) == set(TEXTS)
    output = Output(spark, OutputConfig(path=str(out)))
    output.inspect("answers")
    output.append("answers", spark.range(2))
    assert len(warehouse.rows("answers")) == 2


def test_remains_are_cleared_from_a_catalog_and_the_table_can_still_be_made(spark):
    spark.sql("CREATE SCHEMA remains")
    folder = Path(spark.catalog.getDatabase("remains").locationUri.removeprefix("file:"))
    leave_uncommitted(folder / "answers")
    output = Output(spark, OutputConfig(schema="remains"))
    output.inspect("answers", "verdicts")
    output.clear_remains("answers")
    output.clear_remains("verdicts")
    assert stored_texts(folder) == set()
    output.append("answers", spark.range(2))
    assert output.read("answers").count() == 2


def test_an_import_holds_the_lease_and_its_decisions_outlast_a_rejection(
    spark, warehouse, monkeypatch
):
    texts = conflicting, keyless, malformed, gone = [f"吃饭不香{mark}" for mark in "甲乙丙丁"]
    path, sheet = warehouse.folder / "emr.csv", warehouse.folder / "review.xlsx"
    config = warehouse.with_source(format="csv", path=path)

    def write(*lines):
        path.write_text("\n".join(["hospital_id,diagnosis_id,diagnosis_text", *lines]), "utf-8")

    def append_during_a_purge(output, decisions):
        with pytest.raises(BusyError):
            rrnorm_jobs.run(config, spark, purge=True)
        append(output, decisions)

    write("H1,9,肺炎", *(f"H1,{number},{text}" for number, text in enumerate(texts)))
    rrnorm_jobs.run(config, spark)
    rrnorm_jobs.export_sheet(config, sheet, spark)
    Sheet(sheet).enter(dict.fromkeys(texts, "K30")).save()
    append = deciding.append
    monkeypatch.setattr(deciding, "append", append_during_a_purge)
    assert len(rrnorm_jobs.import_sheet(config, sheet, spark).added) == 4
    assert [run["status"] for run in warehouse.runs()] == ["succeeded"]

    write("H1,9,肺炎", f"H1,0,{conflicting}", "H1,0,肺炎", f"H1,,{keyless}", f"H1,2,,{malformed}")
    rrnorm_jobs.run(config, spark, purge=True)
    assert stored_texts(warehouse.folder / "out" / "decisions") == set(texts) - {gone}

import gzip
import logging
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warehouse import TEXTS, row, rows_of

import rrnorm_jobs
from damaged_csv import HEADER, damaged
from rrnorm_core import RrnormError
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.errors import ShrunkError
from rrnorm_jobs.source.reading import open_source
from rrnorm_jobs.spark.session import settings_applied
from rrnorm_udfs.csv_records import CsvFile, CsvFormat


def read(spark, config, scope=None):
    source = open_source(spark, JobConfig.of(config).source, scope)
    with settings_applied(spark, source.settings):
        return source.rows.collect()


def refusal(spark, config, message):
    with pytest.raises(RrnormError, match=message) as raised:
        rrnorm_jobs.run(config, spark)
    assert raised.value.exit_code == 2
    assert "safe to run again" not in str(raised.value)
    return str(raised.value)


def test_spark_loses_no_row_of_a_damaged_file_that_is_let_through(spark, warehouse):
    folder, expected = warehouse.folder / "emr", {}
    folder.mkdir()
    for seed in range(200):
        texts, content, _, damages = damaged(random.Random(seed))
        content = content.replace(b"H1,", b"H%d," % seed)
        try:
            list(CsvFile("", CsvFormat(HEADER, [0, 1])).records([content + b"\n"]))
        except RrnormError:
            continue
        (folder / f"{seed}.csv").write_bytes(content)
        expected |= {(f"H{seed}", str(n)): (text, damages) for n, text in texts.items()}
    rows = read(spark, warehouse.with_source(format="csv", path=folder))
    found = {(each["_key_0"], each["_key_1"]): each for each in rows}
    assert len(expected) > 200
    for key, (text, damages) in expected.items():
        if "quotes" not in damages:
            assert (found[key].text, found[key].fault) == (text, None)
        elif not found[key].fault:
            assert found[key].text.replace('"', "") == text.replace('"', "")


def test_a_damaged_csv_file_changes_nothing_and_is_named(spark, warehouse):
    folder = warehouse.folder / "emr"
    config = warehouse.with_source(format="csv", path=folder, options={"sep": "\\t"})
    paths = [folder / "hospital_id=H1" / "1.csv.gz", folder / "hospital_id=H2" / "2.csv"]
    for path in paths:
        path.parent.mkdir(parents=True)
    header = "diagnosis_id\tdiagnosis_text\r\n"
    paths[0].write_bytes(gzip.compress(f"{header}1\t肺炎\n2\t高血压\r\n3\t肺炎\r\n".encode()))
    paths[1].write_bytes(f"{header}1\t否认COPD\r\n".encode())
    rrnorm_jobs.run(config, spark)
    before = warehouse.diagnoses()
    assert [r["text"] for r in before] == ["肺炎", "高血压", "肺炎", "否认COPD"]

    paths[1].write_bytes(f"{header}1\t否认COPD\r\n".encode("gb18030"))
    refusal(spark, config, r"Line 2 of \S*/2\.csv is not valid UTF-8")
    paths[1].write_bytes(f'{header}96\t"三高\r\n1\t否认COPD\r\n'.encode())
    refusal(spark, config, r"Line 2 of \S*/2\.csv has a quote that is not closed")
    assert warehouse.diagnoses() == before
    assert len(read(spark, config, "hospital_id = 'H1'")) == 3


def test_a_title_row_is_not_blamed_on_the_encoding(spark, warehouse):
    path = warehouse.folder / "emr.csv"
    path.write_text("出院诊断,,\nhospital_id,diagnosis_id,diagnosis_text\nH1,1,肺炎\n", "utf-8")
    message = refusal(spark, warehouse.with_source(format="csv", path=path), "3 cells.* title")
    assert "encoding" not in message


def test_undecodable_text_is_rejected_and_its_row_keeps_its_codes(spark, warehouse):
    def write(texts, hospital=b"H1"):
        columns = {
            "hospital_id": pa.array([hospital] * len(texts)).view(pa.string()),
            "diagnosis_id": range(len(texts)),
            "diagnosis_text": pa.array(texts).view(pa.string()),
            "ward": ["内科"] * len(texts),
        }
        pq.write_table(pa.table(columns), warehouse.source)

    good = [text.encode() for text in ["否认高血压"] * 3 + TEXTS[:2]]
    write(good)
    rrnorm_jobs.run(warehouse.config, spark)
    before = warehouse.diagnoses()
    wrong = "否认COPD".encode("gb18030")
    garbled = [wrong, *(wrong.decode(name, "replace").encode() for name in ("utf-8", "latin-1"))]
    write([*garbled, *good[3:], wrong])
    run = rrnorm_jobs.run(warehouse.config, spark, purge=True)
    assert warehouse.diagnoses() == before
    assert (run.rows_coded, run.rows_rejected) == (2, 4)
    assert sum(run.status_counts.values()) == len(before)
    assert {(r["diagnosis_id"], r["reason"]) for r in warehouse.rows("rejects")} == {
        (number, "undecodable_text") for number in (0, 1, 2, 5)
    }
    with pytest.raises(ShrunkError, match="undecodable"):
        rrnorm_jobs.run(warehouse.with_source(carry="ward"), spark)
    write(good, "人民医院".encode("gb18030"))
    refusal(spark, warehouse.config, "5 of the source's keys are undecodable")
    assert warehouse.diagnoses() == before


def test_parquet_files_that_disagree_are_named(spark, warehouse):
    def write(name, rows):
        pq.write_table(pa.Table.from_pylist(rows), warehouse.source / name)

    warehouse.source.mkdir()
    write("b 一院.parquet", rows_of(TEXTS))
    for name in ("a.parquet", "c.parquet"):
        write(name, [{"hospital_id": "H2", "diagnosis_id": 1, "诊断": "肺炎"}])
        refusal(spark, warehouse.config, f"'diagnosis_text' is missing from .*/{name}")
        (warehouse.source / name).unlink()
    write("c.parquet", [row(1, None, "H2", unused=1), row(2, "", "H2", unused=1)])
    assert len(read(spark, warehouse.config)) == len(TEXTS) + 2
    write("c.parquet", [row("D1", "肺炎", "H2")])
    refusal(spark, warehouse.config, r"/c\.parquet has another type")
    (warehouse.source / "c.parquet").write_bytes(b"half a file")
    refusal(spark, warehouse.config, r"/c\.parquet cannot be read")


def test_a_failure_repeats_no_part_of_a_text(spark, warehouse, monkeypatch):
    # As in a session that the caller started.
    logger, logged = logging.getLogger("SQLQueryContextLogger"), []
    monkeypatch.setattr(logger, "disabled", False)
    monkeypatch.setattr(logger, "_log", lambda _, message, *a, **k: logged.append(message))
    warehouse.write([row(1, "梅毒 [HIV_POS] SyphilisError\nRuntimeError: rrnorm worker: 淋病")])
    config = warehouse.with_source(where="CAST(diagnosis_text AS int) > 0")
    with settings_applied(spark, {"spark.sql.ansi.enabled": "true"}):
        told = refusal(spark, config, "CAST_INVALID_INPUT") + str(warehouse.runs())
        with pytest.raises(RrnormError, match="CAST_INVALID_INPUT") as raised:
            rrnorm_jobs.compare(config, config["bundle"], spark, tasks=1)
    for word in ("梅毒", "HIV_POS", "Syphilis", "淋病"):
        assert word not in told + str(raised.value) + str(logged)


def test_an_output_that_cannot_be_written_is_named(spark, warehouse):
    warehouse.write(rows_of(TEXTS))
    # Unlike a folder's mode, a file in its place stops root too.
    (warehouse.folder / "out").write_text("")
    refusal(spark, warehouse.config, f"can write {warehouse.folder}/out")

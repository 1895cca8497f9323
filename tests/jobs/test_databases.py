import sqlite3
from dataclasses import replace
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rrnorm_jobs
from rrnorm_core import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.source.databases import DIALECTS, date_ranges
from rrnorm_jobs.source.reading import open_source


@pytest.fixture
def database(postgres, warehouse, monkeypatch):
    url, sql, _ = postgres
    monkeypatch.setenv("HIS_PASSWORD", "his-password")
    warehouse.config = warehouse.with_source(
        format="jdbc", path=None, url=url, user="his", password_env="HIS_PASSWORD"
    )
    return sql


def published(warehouse):
    return [(r["hospital_id"].strip(), r["diagnosis_id"], r["text"]) for r in warehouse.diagnoses()]


@pytest.mark.parametrize(
    ("table", "kind", "scope"),
    [
        ("padded", "char(4)", "hospital_id = 'H1'"),
        ("folded", "text COLLATE ci", "hospital_id = 'h1'"),
    ],
)
def test_a_scope_means_the_same_rows_on_both_sides(spark, warehouse, database, table, kind, scope):
    database(
        "CREATE COLLATION IF NOT EXISTS ci "
        "(provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
        f"CREATE TABLE {table} (hospital_id {kind}, diagnosis_id int, diagnosis_text text);"
        f"INSERT INTO {table} VALUES ('H1', 1, '肺炎'), ('H1', 2, '肺炎'), ('H1', NULL, '肺炎'), "
        "('H2', 1, '肺炎')"
    )
    config = warehouse.with_source(table=table)
    rrnorm_jobs.run(config, spark)
    database(
        f"UPDATE {table} SET diagnosis_text = '高血压'; DELETE FROM {table} WHERE diagnosis_id = 2"
    )
    rrnorm_jobs.run(config, spark, scope=scope)
    assert published(warehouse) == [("H1", 1, "高血压"), ("H2", 1, "肺炎")]
    assert len(warehouse.rows("rejects")) == 1
    if table == "padded":
        database("UPDATE padded SET diagnosis_text = '吃饭不香'")
        rrnorm_jobs.run(config, spark, scope=scope)
        assert "吃饭不香" in rrnorm_jobs.latest_report(config, spark).html
        sheet = warehouse.folder / "review.xlsx"
        assert rrnorm_jobs.export_sheet(config, sheet, spark, scope=scope).waiting_rows == 1
        database("UPDATE padded SET diagnosis_text = '高血压'")
        rrnorm_jobs.run(config, spark, scope=scope)
    # The database would leave H1 out of these, and the output must not take it for deleted.
    rrnorm_jobs.run(config, spark, scope=scope.replace("=", "<>"))
    assert published(warehouse) == [("H1", 1, "高血压"), ("H2", 1, "高血压")]


def test_a_databases_own_error_gives_its_code_and_no_value(spark, warehouse, database):
    query = (
        "SELECT 'H1'::text hospital_id, t::int diagnosis_id, t diagnosis_text "
        "FROM (SELECT chr(26757 + g * 0) t FROM generate_series(1, 2) g) texts"
    )
    for more in ({}, {"partition_column": "diagnosis_id"}):
        with pytest.raises(RrnormError, match="SQLSTATE 22P02") as raised:
            rrnorm_jobs.run(warehouse.with_source(query=query, **more), spark)
        assert raised.value.exit_code == 2
        assert chr(26757) not in str(raised.value) + str(warehouse.runs())


def rows_read(spark, warehouse, **source):
    config = SourceConfig.parse(warehouse.with_source(**source)["source"])
    return sorted((row._key_1, row.text) for row in open_source(spark, config, None).rows.collect())


def test_a_server_like_oracle_gets_no_bare_date_and_no_empty_string(
    spark, warehouse, database, postgres, monkeypatch
):
    like_oracle = replace(DIALECTS["oracle"], drivers=DIALECTS["postgresql"].drivers)
    monkeypatch.setitem(DIALECTS, "postgresql", like_oracle)
    database(
        "CREATE TABLE ascii (hospital_id text, diagnosis_id int, diagnosis_text text, seen date);"
        "INSERT INTO ascii VALUES ('H1', 1, '·ÎÑ×', '2024-01-01'), ('H1', 2, '高血压', NULL), "
        "('H1', 3, 'COPD', '2024-03-01'), ('', 4, 'COPD', '2024-02-01')"
    )
    source = {"table": "ascii", "partition_column": "SEEN", "partitions": 3}
    source["where"] = "hospital_id <> ''"
    assert [key for key, _ in rows_read(spark, warehouse, **source)] == [1, 2, 3]
    sent = [line for line in postgres[2].read_text().splitlines() if "FROM ascii" in line]
    assert sum("TIMESTAMP '2024-01-21 00:00:00'" in line for line in sent) == 2
    assert not any("''" in line for line in sent)
    found = rows_read(spark, warehouse, table="ascii", encoding="GBK", where="diagnosis_id < 3")
    assert found == [(1, "肺炎"), (2, "高血压")]


def test_an_unknown_driver_is_found_in_its_jar(spark, warehouse, database, monkeypatch):
    monkeypatch.delitem(DIALECTS, "postgresql")
    query = "SELECT 'H1'::text hospital_id, 1 diagnosis_id, '肺炎'::text diagnosis_text"
    assert rows_read(spark, warehouse, query=query) == [(1, "肺炎")]
    with pytest.raises(RrnormError, match=r"no driver for jdbc:dm.*source\.options\.driver"):
        rows_read(spark, warehouse, query=query, url="jdbc:dm://127.0.0.1:1/his")


def test_a_key_may_be_widened_and_be_a_decimal(spark, warehouse, database):
    database(
        "CREATE TABLE narrow (hospital_id varchar(2), diagnosis_id numeric(38, 10), "
        "diagnosis_text text); INSERT INTO narrow VALUES ('H1', 0, '肺炎'), ('H1', 1.5, '肺炎')"
    )
    config = warehouse.with_source(table="narrow") | {"output": {"schema": "widened"}}
    rrnorm_jobs.run(config, spark)
    assert not spark.table("widened.diagnoses").schema["hospital_id"].metadata
    database("ALTER TABLE narrow ALTER hospital_id TYPE varchar(9)")
    database("INSERT INTO narrow VALUES ('H1-east', 2.5, '肺炎')")
    assert rrnorm_jobs.run(config, spark).results_written == 1
    [merge, _] = spark.sql("DESCRIBE HISTORY widened.diagnoses").collect()
    assert "_key_1" in merge.operationParameters["predicate"]
    assert ">= 2.0" in merge.operationParameters["predicate"]

    # As the first release made the table.
    source = open_source(spark, SourceConfig.parse(config["source"]), None)
    for length, fits in ((2, False), (9, True)):
        columns = source.layout.schema.replace("string", f"varchar({length})", 1)
        spark.sql(f"CREATE TABLE widened.of_{length} ({columns}) USING parquet")
        assert source.layout.fits(spark.table(f"widened.of_{length}")) == fits


@given(st.lists(st.datetimes(), min_size=1, max_size=8), st.integers(2, 9))
def test_each_date_is_in_one_partition(moments, count):
    ranges = date_ranges("seen", min(moments).date(), max(moments), count)
    engine = sqlite3.connect(":memory:")
    for moment in [None, *(str(each) for each in (*moments, datetime.min, date.max))]:
        met = " + ".join(f"IFNULL({each.replace('TIMESTAMP', '')}, 0)" for each in ranges)
        assert engine.execute(f"SELECT {met} FROM (SELECT ? seen)", [moment]).fetchone() == (1,)
    engine.close()


@pytest.mark.parametrize(("format", "encoding"), [("parquet", "GBK"), ("csv", "GB-18O30")])
def test_an_encoding_that_would_do_nothing_is_refused(format, encoding):
    source = {"format": format, "path": "emr", "keys": "id", "text": "text", "encoding": encoding}
    with pytest.raises(RrnormError, match="`encoding`"):
        SourceConfig.parse(source)

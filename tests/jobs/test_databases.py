import pytest

import rrnorm_jobs
from rrnorm_core import RrnormError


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

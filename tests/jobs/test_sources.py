import pyarrow as pa
import pytest
from deltalake import write_deltalake
from warehouse import TEXTS, row, rows_of

import rrnorm_jobs
from rrnorm_core import RrnormError
from rrnorm_jobs.config import JobConfig, SourceConfig
from rrnorm_jobs.source.reading import identity, open_source


def test_a_chinese_excel_csv_goes_to_a_catalog_schema(spark, warehouse):
    path = warehouse.folder / "诊断 导出.csv"
    lines = [
        "病案号,序号,入院科室 (名称),诊断.描述",
        '007,1,"内科 ""一""","高血压,\n慢性胃炎"',
        "007,2,外科,2型糖尿病",
        "008,1,外科,冠心病,房颤",
    ]
    path.write_bytes("\r\n".join(lines).encode("gb18030"))
    source = {"format": "csv", "path": path, "keys": ["病案号", "序号"], "text": "诊断.描述"}
    source["carry"] = ["入院科室 (名称)"]
    config = {**warehouse.config, "source": source, "output": {"schema": "coded"}}
    with pytest.raises(RrnormError, match="GB18030"):
        rrnorm_jobs.run(config, spark)
    assert not spark.catalog.databaseExists("coded")

    source["encoding"] = "GB18030"
    rrnorm_jobs.run(config, spark)
    path.write_bytes(path.read_bytes().replace("2型".encode("gb18030"), "1型".encode("gb18030")))
    rrnorm_jobs.run(config, spark, scope="`病案号` = '007'")

    rows = spark.table("coded.diagnoses").orderBy("`序号`", "result_index").collect()
    assert [(*r[:4], r.code[:3]) for r in rows] == [
        ("007", "1", '内科 "一"', "高血压,\n慢性胃炎", "I10"),
        ("007", "1", '内科 "一"', "高血压,\n慢性胃炎", "K29"),
        ("007", "2", "外科", "1型糖尿病", "E10"),
    ]
    rejects = spark.table("coded.rejects").collect()
    assert [(r["病案号"], r.reason) for r in rejects] == [("008", "malformed_row")]
    tables = {table.tableName for table in spark.sql("SHOW TABLES IN coded").collect()}
    assert tables == {"diagnoses", "rejects", "results", "runs"}
    assert spark.conf.get("spark.sql.legacy.javaCharsets", None) is None


def test_a_csv_in_another_encoding_is_not_coded_as_rubbish(spark, warehouse):
    path = warehouse.folder / "emr.csv"
    content = "hospital_id,diagnosis_id,diagnosis_text\nH1,1,高血压\n"
    path.write_bytes(b"\xef\xbb\xbf" + content.encode("gb18030"))
    with pytest.raises(RrnormError, match="not valid UTF-8"):
        rrnorm_jobs.run(warehouse.with_source(format="csv", path=path), spark)


def test_csv_files_may_have_blank_and_repeated_headers_if_they_agree(spark, warehouse):
    folder = warehouse.folder / "每日 导出"
    folder.mkdir()
    header = ",hospital_id,diagnosis_id,diagnosis_text,note,note,"
    for day in "12":
        (folder / f"{day}.csv").write_text(f"{header}\n0,H1,{day},高血压,,,\n", "utf-8")
    source = JobConfig.of(warehouse.with_source(format="csv", path=folder)).source
    rows = open_source(spark, source, None).rows.collect()
    assert [(r.text, r.fault) for r in rows] == [("高血压", None)] * 2
    (folder / "3.csv").write_text(",diagnosis_id,hospital_id,diagnosis_text,note,note,\n")
    with pytest.raises(RrnormError, match=r"same header: see .*每日 导出/3\.csv"):
        rrnorm_jobs.run(warehouse.with_source(format="csv", path=folder), spark)


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:sqlserver://his;databaseName=emr;password={{ab;{}}};trustStorePassword=x",
        "jdbc:sqlserver://his;accessToken={};databaseName=emr",
        "jdbc:oracle:thin:scott/ab@{}@//his:1521/emr",
        "jdbc:postgresql://his/emr?password={}",
    ],
)
def test_an_output_records_no_secret_and_outlasts_a_new_one(url):
    source = {"format": "jdbc", "table": "emr", "keys": ["id"], "text": "text"}
    old, new = (identity(SourceConfig(url=url.format(word), **source)) for word in ("s3cr", "n3w"))
    assert old == new != identity(SourceConfig(url=url.replace("his", "lis"), **source))
    assert "s3cr" not in old


def test_a_delta_source_can_become_a_catalog_table(spark, warehouse, normalizer):
    path = warehouse.folder / "emr"
    write_deltalake(path, pa.Table.from_pylist(rows_of(TEXTS)))
    rrnorm_jobs.run(warehouse.with_source(format="delta", path=path), spark)
    spark.sql(f"CREATE TABLE emr USING delta LOCATION '{path}'")
    config = warehouse.with_source(format=None, path=None, table="spark_catalog.default.emr")
    assert rrnorm_jobs.run(config, spark, adopt_source=True).new_texts == 0
    warehouse.assert_coded_as(normalizer, rows_of(TEXTS))
    properties = warehouse.table("diagnoses").metadata().configuration
    assert "default.emr" in properties["rrnorm.source"]


def test_postgresql_is_read_once_in_partitions(spark, warehouse, normalizer, postgres, monkeypatch):
    url, sql, log = postgres
    sql(
        "CREATE TABLE emr (hospital_id varchar(8), diagnosis_id int, diagnosis_text text, "
        '"流水号" numeric(10), void boolean); INSERT INTO emr VALUES '
        + ",".join(
            f"('H1', {n}, '{text}', {n or 'NULL'}, {n == 9})" for n, text in enumerate(TEXTS)
        )
    )
    config = warehouse.with_source(
        format="jdbc",
        path=None,
        url=url,
        table="emr",
        user="his",
        password_env="HIS_PASSWORD",
        partition_column="流水号",
        partitions=3,
        where="NOT void",
    )
    earlier = len(log.read_text().splitlines())  # Other tests share the server.
    monkeypatch.setenv("HIS_PASSWORD", "wrong-password")
    with pytest.raises(RrnormError, match="password authentication failed") as refusal:
        rrnorm_jobs.run(config, spark)
    assert "wrong-password" not in str(refusal.value)

    monkeypatch.setenv("HIS_PASSWORD", "his-password")
    rrnorm_jobs.run(config, spark)
    warehouse.assert_coded_as(normalizer, rows_of(TEXTS[:9]))
    assert sum('"diagnosis_text"' in line for line in log.read_text().splitlines()[earlier:]) == 3

    sql("UPDATE emr SET void = NOT void WHERE diagnosis_id > 7")
    rrnorm_jobs.run(config, spark)
    warehouse.assert_coded_as(normalizer, [*rows_of(TEXTS[:8]), row(9, TEXTS[9])])


@pytest.mark.parametrize(
    ("source", "scope", "message"),
    [
        ({"text": "诊断"}, None, "no column '诊断'"),
        ({"carry": ["Status"]}, None, "'status' clashes"),
        ({"where": "nothing = 1"}, None, "source.where"),
        ({"path": "/nowhere/emr"}, None, "Cannot read the source"),
        ({}, "diagnosis_text = '肺炎'", "key or carried columns"),
        ({}, "hospital_id =", "key or carried columns"),
    ],
)
def test_a_bad_source_is_refused_before_anything_is_written(
    spark, warehouse, source, scope, message
):
    warehouse.write([row(1, "肺炎", status="有效")])
    with pytest.raises(RrnormError, match=message) as refusal:
        rrnorm_jobs.run(warehouse.with_source(**source), spark, scope=scope)
    assert refusal.value.exit_code == 2
    assert not (warehouse.folder / "out").exists()


def test_somebody_elses_table_in_the_output_is_left_alone(spark, warehouse):
    warehouse.write(rows_of(TEXTS))
    write_deltalake(warehouse.folder / "out" / "rejects", pa.table({"id": [1]}))
    with pytest.raises(RrnormError, match="something other than rrnorm"):
        rrnorm_jobs.run(warehouse.config, spark)
    assert [path.name for path in (warehouse.folder / "out").iterdir()] == ["rejects"]


def test_a_spark_failure_names_its_kind_and_quotes_no_text(spark, warehouse):
    warehouse.write([row(1, "梅毒")])
    config = warehouse.with_source(where="raise_error(diagnosis_text) IS NULL")
    with pytest.raises(RrnormError, match="stage 'read'") as failure:
        rrnorm_jobs.run(config, spark)
    assert (failure.value.exit_code, failure.value.__context__) == (1, None)
    assert "梅毒" not in str(failure.value) + str(warehouse.runs())

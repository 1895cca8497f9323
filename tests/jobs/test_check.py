from click.testing import CliRunner
from warehouse import TEXTS, rows_of

import rrnorm_jobs
from llm_server import LlmServer
from rrnorm_jobs.cli import main
from rrnorm_jobs.preflight import TRIAL_TEXT


def check(warehouse, server, **settings):
    config = warehouse.file(llm={"base_url": server.base_url, "model": "test"}, **settings)
    return CliRunner().invoke(main, ["check", "--config", config])


def test_a_check_tries_everything_and_leaves_nothing(spark, warehouse):
    warehouse.write(rows_of(["梅毒", "高血压"]))
    with LlmServer() as server:
        done = check(warehouse, server, report={"folder": str(warehouse.folder / "reports")})
    assert done.exit_code == 0, done.output
    parts = ["Bundle", "Java and Spark", "Delta", "Source", "Output", "Reports", "Executor"]
    *lines, last = done.output.splitlines()
    assert [line.partition(":")[0] for line in lines] == [
        f"ok      {part}" for part in [*parts, "Endpoint"]
    ]
    assert last == "Ready to run."
    assert [request.text for request in server.requests] == [TRIAL_TEXT]
    assert {path.name for path in warehouse.folder.iterdir()} == {"emr.parquet", "job.yaml"}


def test_one_fault_hides_no_other(spark, warehouse):
    warehouse.write(rows_of(TEXTS))
    (warehouse.folder / "out").write_text("a file")
    warehouse.config = warehouse.with_source(text="诊断") | {"bundle": "nowhere"}
    with LlmServer(faults=["401"]) as server:
        done = check(warehouse, server)
    assert done.exit_code == 2
    assert "no column '诊断'" in done.output
    assert "refused the key" in done.output
    assert "skipped Executor: it needs Bundle." in done.output
    assert done.output.endswith("first run: Bundle, Source, Output, Endpoint.\n")


def test_an_empty_source_and_a_machine_without_java(spark, warehouse, monkeypatch):
    warehouse.write(rows_of(TEXTS))
    config = warehouse.with_source(where="diagnosis_id < 0") | {"bundle": "nowhere"}
    assert "no rows" in str(rrnorm_jobs.check(config, spark).faults["Source"])
    monkeypatch.setattr("pyspark.sql.SparkSession.getActiveSession", lambda: None)
    monkeypatch.setattr("rrnorm_jobs.spark.jvm._gateways", [])
    monkeypatch.setenv("JAVA_HOME", "/nowhere")
    monkeypatch.setattr("rrnorm_jobs.spark.session._QUERY_LOGGERS", ())
    assert list(rrnorm_jobs.check(warehouse.config).faults) == ["Java and Spark"]

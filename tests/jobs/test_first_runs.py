import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warehouse import TEXTS, row, rows_of

import rrnorm_jobs
from llm_server import LlmServer
from rrnorm_core import RrnormError
from rrnorm_jobs import job, running
from rrnorm_jobs.tables.output import Output


class Killed(BaseException):
    pass


def test_a_first_run_killed_in_each_stage_is_followed_by_a_whole_one(spark, warehouse, monkeypatch):
    """Each run dies at the worst moment, with a new table's files written and not committed."""
    out, replace = warehouse.folder / "out", Output.replace
    deaths = ["runs", "source", "answers", "results", "repeated", "rejects", "diagnoses"]

    def dying(write):
        def wrapped(output, name, *rest):
            written = write(output, name, *rest)
            if deaths[:1] == [name]:
                for path in (out / deaths.pop(0)).glob("_delta_log/*.*"):
                    path.unlink()
                raise Killed
            return written

        return wrapped

    def as_the_system_does(run, _):
        run._lease._ended.set()
        run._lease._lock.release()

    texts = [*TEXTS[:2], "左肩鑫淼痛"]  # Only an open text is asked about.
    warehouse.write(rows_of(texts))
    with LlmServer() as server:
        config = {**warehouse.config, "llm": {"base_url": server.base_url, "model": "test"}}
        with monkeypatch.context() as patch:
            patch.setattr(Output, "replace", dying(replace))
            patch.setattr(Output, "stage", dying(Output.stage))
            patch.setattr(running.Job, "_finish", as_the_system_does)
            while deaths:
                with pytest.raises(Killed):
                    rrnorm_jobs.run(config, spark)
                spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        rrnorm_jobs.run(config, spark)
    assert {r["text"] for r in warehouse.diagnoses()} == set(texts)
    assert [run["status"] for run in warehouse.runs()] == [*["killed"] * 6, "succeeded"]
    assert not any(pq.read_metadata(p).num_rows for p in out.glob("rrnorm_staging/**/*.parquet"))


def test_a_table_that_never_reached_the_catalog_is_made_again(spark, warehouse):
    output = Output(
        spark, job.JobConfig.of({**warehouse.config, "output": {"schema": "cut"}}).output
    )
    output.replace("results", spark.range(1))
    folder = spark.catalog.getDatabase("cut").locationUri.removeprefix("file:") + "/results"
    shutil.copytree(folder, warehouse.folder / "copy")
    spark.sql("DROP TABLE cut.results")
    shutil.copytree(warehouse.folder / "copy", folder)
    again = Output(spark, output.config)
    again.inspect("results")
    again.replace("results", spark.range(2))
    assert again.read("results").count() == 2


@pytest.mark.parametrize("name", ["notes.txt", f"2024/part-00000-{'0' * 36}-c000.snappy.parquet"])
def test_a_folder_of_somebody_elses_files_is_refused(spark, warehouse, name):
    warehouse.write(rows_of(TEXTS))
    path = warehouse.folder / "out" / "diagnoses" / name
    path.parent.mkdir(parents=True)
    pq.write_table(pa.table({"id": [1]}), path)
    with pytest.raises(RrnormError, match="something other than rrnorm") as refusal:
        rrnorm_jobs.run(warehouse.config, spark)
    assert refusal.value.exit_code == 2
    assert [p for p in (warehouse.folder / "out").rglob("*") if p.is_file()] == [path]


def test_a_source_whose_name_spark_redacts_is_known_again_and_recorded_before_its_report(
    spark, warehouse, monkeypatch
):
    statuses = []
    monkeypatch.setattr(
        running, "write_report", lambda *_: statuses.append(warehouse.runs()[-1]["status"])
    )
    warehouse.source = warehouse.folder / "diagnoses_hourly"
    warehouse.write([row(1, "肺炎", patient_token="a")])
    config = warehouse.with_source(path=warehouse.source, keys=["patient_token"]) | {"report": {}}
    assert [rrnorm_jobs.run(config, spark).results_written for _ in range(2)] == [1, 0]
    assert statuses == ["succeeded"] * 2
    with pytest.raises(RrnormError, match=r"another source.*diagnoses_hourly"):
        rrnorm_jobs.run({**config, "source": {**config["source"], "keys": "diagnosis_id"}}, spark)

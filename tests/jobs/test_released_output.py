import json
import shutil
from pathlib import Path

from click.testing import CliRunner
from pyspark import SparkFiles
from warehouse import KEYS, Warehouse, without_run_id

import rrnorm_jobs
from released import contents, unpack
from rrnorm_jobs.cli import main
from rrnorm_jobs.spark.shipping import for_workers


def test_the_first_releases_output_bundle_and_sheet_go_on_working(spark, tmp_path):
    unpack("out", tmp_path)
    warehouse = Warehouse(tmp_path, unpack("fast", tmp_path))
    warehouse.config["source"] = {"table": "emr", "keys": KEYS, "text": "diagnosis_text"}
    rows = json.loads((tmp_path / "source.json").read_bytes())
    [decision] = warehouse.rows("decisions")
    # Overnight, one row is deleted, one is edited and one is new.
    rows = [*rows[2:], ["H1", 1, "慢性胃炎"], ["H2", 0, "齁病，吃饭不香"]]
    columns = "hospital_id string, diagnosis_id bigint, diagnosis_text string"
    spark.createDataFrame(rows, columns).createOrReplaceTempView("emr")

    sheet = ["review", "import", "--config", warehouse.file(), str(tmp_path / "sheet.xlsx")]
    imported = CliRunner().invoke(main, sheet, catch_exceptions=False)
    assert imported.exit_code == 0, imported.output
    rrnorm_jobs.run(warehouse.config, spark)

    def accepted(text):
        published = [row for row in warehouse.diagnoses() if row["text"] == text]
        return [row["code"] for row in published if row["status"] == "accepted"]

    assert any(row.items() >= decision.items() for row in warehouse.rows("decisions"))
    assert accepted("左膝老化伴游离体") == ["M17.9", "M23.4"] * 2
    assert accepted("吃饭不香") == ["K30"]
    assert accepted("齁病") == ["J45.9"]
    assert [run["run_number"] for run in warehouse.runs()][:3] == [1, 2, 3]

    fresh = warehouse.fresh()
    shutil.copytree(tmp_path / "out" / "decisions", fresh.folder / "out" / "decisions")
    rrnorm_jobs.run(fresh.config, spark)
    spark.catalog.dropTempView("emr")
    assert without_run_id(warehouse.diagnoses()) == without_run_id(fresh.diagnoses())
    assert without_run_id(warehouse.rows("rejects")) == without_run_id(fresh.rows("rejects"))


def test_a_bundles_inputs_are_not_sent_to_executors(spark, demo_bundle):
    name = for_workers(spark, demo_bundle, "unsent", ship=True).archive
    stored, sent = contents(demo_bundle), contents(Path(SparkFiles.get(name)))
    inputs = {"inputs/termbase.tsv", "inputs/settings.json", "inputs/judge.json"}
    assert stored.keys() - sent.keys() == inputs

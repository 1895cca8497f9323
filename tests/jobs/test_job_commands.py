import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from deltalake import DeltaTable
from warehouse import RRNORM, environment

from rrnorm_jobs import JobConfig
from rrnorm_jobs.cli import main

JDBC = {"format": "jdbc", "url": "jdbc:postgresql://127.0.0.1/his", "keys": "id", "text": "text"}
LLM = {"base_url": "http://127.0.0.1:8000/v1", "model": "qwen3", "api_key_env": "NO_SUCH_KEY"}


def test_the_demo_runs_the_job_and_can_be_repeated(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        shown = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
        assert shown.exit_code == 0, shown.output
    for words in ("2型糖尿病", "E11.9", "excluded", "NOT FOR REPORTING", "rrnorm build"):
        assert words in shown.output
    table = DeltaTable(tmp_path / "rrnorm-demo" / "warehouse" / "diagnoses")
    assert set(table.to_pyarrow_table(engine="datafusion")["edition"].to_pylist()) == {"demo"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bundel": "x"}, "bundel: unknown key"),
        ({"output": {}}, "either `path` or `schema`"),
        ({"source": JDBC}, "either `table` or `query`"),
        ({"llm": LLM}, "NO_SUCH_KEY"),
        ({"bundle": "nowhere"}, "is not a bundle"),
    ],
)
def test_a_bad_configuration_gives_one_message(warehouse, settings, message):
    shown = CliRunner().invoke(main, ["run", "--config", warehouse.file(**settings)])
    assert (shown.exit_code, shown.output.count("\n")) == (2, 1)
    assert message in shown.output
    assert not (warehouse.folder / "out").exists()


def test_a_damaged_bundle_is_refused(warehouse):
    bundle = shutil.copytree(warehouse.config["bundle"], warehouse.folder / "bundle")
    (bundle / "termbase.json").write_text("{}")
    shown = CliRunner().invoke(main, ["run", "--config", warehouse.file(bundle=str(bundle))])
    assert (shown.exit_code, "damaged" in shown.output) == (2, True)


def test_without_java_the_message_says_to_install_it(warehouse):
    job = subprocess.run(
        [*RRNORM, "run", "--config", warehouse.file()],
        env=environment(PATH="", JAVA_HOME=""),
        capture_output=True,
        text=True,
    )
    assert (job.returncode, job.stderr.count("\n")) == (2, 1)
    assert "Java 17" in job.stderr
    assert not (warehouse.folder / "out").exists()


@pytest.mark.parametrize("name", ["local.yaml", "cluster.yaml", "databricks/job.yaml"])
def test_the_example_configurations_are_valid(name):
    config = JobConfig.load(Path(__file__).parents[2] / "conf" / name)
    assert config.source.keys == ["hospital_id", "diagnosis_id"]

import subprocess

import pytest
from warehouse import TEXTS, rows_of

import rrnorm_jobs
from rrnorm_jobs import running
from rrnorm_jobs.spark import jars, jvm
from rrnorm_jobs.spark.session import is_local, settings_applied
from rrnorm_jobs.spark.tuning import small_queries

OPTIONS = "spark.driver.defaultJavaOptions"
COMPILED = {
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.codegen.factoryMode": "FALLBACK",
    "spark.sql.codegen.wholeStage": "true",
    "spark.sql.shuffle.partitions": "3",
}


@pytest.fixture
def unconfigured(monkeypatch, tmp_path):
    for name in jvm._OPTION_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    (tmp_path / "spark-env.sh.template").touch()


def test_java_takes_our_options_in_silence(unconfigured):
    options = jvm.launch_settings({})[OPTIONS]
    java = subprocess.run(f"java {options} --version", shell=True, capture_output=True, text=True)
    assert (java.returncode, java.stderr) == (0, "")
    assert "directive" not in java.stdout


def test_a_users_java_options_are_not_mixed_with_ours(unconfigured, monkeypatch, tmp_path):
    assert OPTIONS in jvm.launch_settings({"spark.driver.extraJavaOptions": "-Duser.timezone=UTC"})
    assert OPTIONS not in jvm.launch_settings({"spark.driver.extraJavaOptions": "-XX:+UseG1GC"})
    with monkeypatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:+UseZGC")
        assert OPTIONS not in jvm.launch_settings({})
    (tmp_path / "spark-defaults.conf").touch()
    assert OPTIONS not in jvm.launch_settings({})


def test_javas_streams_are_silenced_for_ivy_and_then_restored(spark):
    system = spark._jvm.java.lang.System
    before = system.err
    with jars._ivy_silenced(spark._jvm):
        assert not system.err.equals(before)
    assert system.err.equals(before)


def test_only_one_jvm_is_local():
    masters = ["local", "local[*]", "local[2,3]", "local-cluster[2,1,1024]", "yarn", ""]
    assert list(filter(is_local, masters)) == masters[:3]


def test_overlapping_jobs_leave_the_session_as_it_was(spark):
    with settings_applied(spark, COMPILED):
        first, second = small_queries(spark), small_queries(spark)
        first.__enter__()
        second.__enter__()
        assert spark.conf.get("spark.sql.shuffle.partitions") == "1"
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert {name: spark.conf.get(name) for name in COMPILED} == COMPILED


def test_many_rows_are_coded_as_few_are(spark, warehouse, normalizer, monkeypatch):
    """A backfill and a night that only adds, with the settings that large tables get."""
    monkeypatch.setattr(running, "_FEW_TEXTS", 3)
    with settings_applied(spark, COMPILED):
        for rows in (rows_of(TEXTS[:6]), rows_of(TEXTS)):
            warehouse.write(rows)
            rrnorm_jobs.run(warehouse.config, spark)
            warehouse.assert_coded_as(normalizer, rows)

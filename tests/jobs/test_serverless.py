import shutil

import pytest

import rrnorm_jobs
from rrnorm_core import RrnormError
from rrnorm_jobs.spark import session, shipping
from serverless import FEW_LISTING_TASKS, restrict


def test_a_run_and_a_purge_need_no_setting_and_no_archive(spark, warehouse, monkeypatch, tmp_path):
    source = tmp_path / "emr.csv"
    config = warehouse.with_source(
        format="csv", path=str(source), encoding="GB18030", text="诊断"
    ) | {"bundle": shutil.copytree(warehouse.config["bundle"], tmp_path / "unsent")}
    with session.settings_applied(spark, FEW_LISTING_TASKS), monkeypatch.context() as patch:
        restrict(spark, patch)
        for text in ("梅毒", "高血压"):
            rows = f'hospital_id,diagnosis_id,诊断\r\nH1,1,{text}\r\nH1,2,"肺炎\r\n"\r\n'
            source.write_bytes(rows.encode("gb18030"))
            run = rrnorm_jobs.run(config, spark, purge=text == "高血压")
    assert (run.rows_read, run.rows_rejected) == (2, 0)
    assert [row["term"] for row in warehouse.diagnoses()] == ["高血压", "肺炎"]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*.parquet"))
    assert "高血压".encode() in stored
    assert "梅毒".encode() not in stored
    kept = warehouse.table("diagnoses").metadata().configuration
    assert kept["delta.deletedFileRetentionDuration"] == "interval 1 week"


def test_a_bundle_that_tasks_cannot_see_travels_inside_them(
    spark, demo_bundle, monkeypatch, tmp_path
):
    restrict(spark, monkeypatch)
    monkeypatch.setattr(shipping, "_is_seen", lambda *_: False)
    frame, bundle = spark.sql("SELECT '高血压' AS text"), tmp_path / "small"
    coded = rrnorm_jobs.add_codes(frame, shutil.copytree(demo_bundle, bundle), tasks=1)
    shutil.rmtree(bundle)
    assert coded.first().term == "高血压"

    monkeypatch.setattr(shipping, "_MOST_IN_A_TASK", 1000)
    with pytest.raises(RrnormError, match="Databricks volume"):
        rrnorm_jobs.add_codes(frame, shutil.copytree(demo_bundle, tmp_path / "large"))
    in_place = rrnorm_jobs.add_codes(frame, tmp_path / "large", tasks=1, ship_bundle=False)
    assert in_place.first().term == "高血压"


def test_versions_that_cannot_work_together_are_named(monkeypatch):
    monkeypatch.setattr("pandas.__version__", "1.0.0")
    with pytest.raises(RrnormError, match=r"(?i)pandas.*1\.0\.0.*pip install"):
        session.check_libraries()
    monkeypatch.setattr("pyspark.__version__", "3.5.2")
    session.check_java("17")
    with pytest.raises(RrnormError, match=r"Java 21.*Java 17"):
        session.check_java("21")

from warehouse import Warehouse, row, rows_of

import rrnorm_jobs
from rrnorm_core import Normalizer
from vocabularies import english_bundle, procedures_bundle


def test_the_job_codes_operations(spark, tmp_path):
    bundle = procedures_bundle(tmp_path / "built")
    warehouse = Warehouse(tmp_path, bundle)
    rows = rows_of(["胆囊切除术+肠粘连松解术", "右肾上腺肿瘤切除术"])
    warehouse.write(rows)
    rrnorm_jobs.run(warehouse.config, spark)
    assert [r["code"] for r in warehouse.diagnoses()] == ["51.2200", "54.5902", "07.2100"]
    warehouse.assert_coded_as(Normalizer.load(bundle), rows)


def test_the_job_codes_english_and_keys_its_cache_by_the_context(spark, tmp_path):
    warehouse = Warehouse(tmp_path, english_bundle(tmp_path / "built"))
    config = warehouse.with_source(context="note")
    muscle, sugar = "Myotonic dystrophy (DM).", "Diabetes mellitus (DM)."
    for note, code in ((muscle, "MESH:D105"), (sugar, "MESH:D106")):
        warehouse.write([row(0, "DM", note=muscle), row(1, "DM", note=note)])
        assert rrnorm_jobs.run(config, spark).new_texts == 1
        assert [r["code"] for r in warehouse.diagnoses()] == ["MESH:D105", code]

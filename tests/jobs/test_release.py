import shutil
from importlib.resources import files

from warehouse import TEXTS, rows_of

import rrnorm_jobs
from rrnorm_jobs import release
from rrnorm_jobs.stages import codings


def test_the_digest_follows_code_and_knowledge_but_not_their_place(tmp_path, monkeypatch):
    digest = release.release_digest.__wrapped__
    seen = [digest()]
    for package in ("rrnorm_core", "rrnorm_udfs", "rrnorm_jobs", "rrnorm_prompts"):
        shutil.copytree(files(package), tmp_path / package)
    monkeypatch.setattr(release, "files", tmp_path.joinpath)
    (tmp_path / "rrnorm_core" / "__pycache__").mkdir(exist_ok=True)
    (tmp_path / "rrnorm_core" / "__pycache__" / "new.pyc").write_text("")
    assert digest() == seen[0]
    for pattern in ("rrnorm_core/**/*.tsv", "rrnorm_core/*.py", "rrnorm_jobs/stages/*.py"):
        with next(tmp_path.glob(pattern)).open("a") as file:
            file.write("#")
        seen.append(digest())
    assert len(set(seen)) == 4


def test_another_release_recodes_and_mends_rows_that_are_held_twice(
    spark, warehouse, normalizer, monkeypatch
):
    warehouse.write(rows_of(TEXTS[:3]))
    rrnorm_jobs.run(warehouse.config, spark)
    table = f"delta.`{warehouse.folder}/out/diagnoses`"
    spark.sql(f"INSERT INTO {table} SELECT * FROM {table} WHERE diagnosis_id = 0")
    monkeypatch.setattr(codings, "release_digest", lambda: "next")
    run = rrnorm_jobs.run(warehouse.config, spark)
    assert run.new_texts == 3
    assert {r["run_id"] for r in warehouse.diagnoses()} == {run.run_id}
    warehouse.assert_coded_as(normalizer, rows_of(TEXTS[:3]))

import json
from types import SimpleNamespace

import pytest
from warehouse import rows_of

from coder import Sheet
from notebook import NOTEBOOKS, Notebook


def test_the_install_keeps_the_runtimes_libraries(monkeypatch, tmp_path):
    runtime = [SimpleNamespace(name=name, version="1.0") for name in ("NumPy", "torch", "rich")]
    monkeypatch.setattr("importlib.metadata.distributions", lambda: runtime)
    monkeypatch.chdir(NOTEBOOKS)
    wanted = Notebook("00_install", None).names["wanted"].split()
    added = [NOTEBOOKS.parent.as_uri(), "faiss-cpu", "onnx", "onnxruntime"]
    assert wanted == ["numpy==1.0", "torch==1.0", *added]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="wheel"):
        Notebook("00_install", None)


def test_quick_start(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shown = Notebook("01_quick_start", spark).shown
    assert "<mark>高血压</mark>" in shown
    assert "<h3>candidates</h3>" in shown
    assert shown.count("<td>E11.9</td>") == 2  # pandas and Spark


def test_nightly_run_then_review_then_training(spark, warehouse, demo_termbase):
    warehouse.write(rows_of(["高血压", "右小腿被门夹了", "吃饭不香"]))
    # A catalog schema, as on Databricks.
    config = warehouse.file(output={"schema": "notebook_output"})
    nightly = Notebook("03_nightly_run", spark, config=config)
    assert json.loads(nightly.exit_value)["status_counts"]["accepted"] == 1
    assert "Largest review items" in nightly.shown

    sheet = warehouse.folder / "review.xlsx"
    assert "Fill in" in Notebook("04_review", spark).exit_value
    assert "2 decisions" in Notebook("04_review", spark, config=config, sheet=sheet).shown
    Sheet(sheet).enter({"吃饭不香": "K30"}).save()
    assert (
        "Batch 1" in Notebook("04_review", spark, config=config, sheet=sheet, step="import").shown
    )

    labels = warehouse.folder / "test.csv"
    labels.write_text("text,code\n高血压,I10\n小腿被夹,S80.1\n心里难受,F32.9\n", encoding="utf-8")
    build = {"termbase": demo_termbase, "edition": "demo", "bundle": warehouse.folder / "next"}
    shown = Notebook(
        "02_training_and_evaluation", spark, **build, config=config, test_labels=labels
    ).shown
    assert "1 decisions" in shown
    assert "Precision and coverage" in shown
    assert "of 3 texts would change" in shown

    assert "undid 1" in Notebook("04_review", spark, config=config, sheet=sheet, step="undo").shown

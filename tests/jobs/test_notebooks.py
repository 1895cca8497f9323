"""Runs the notebooks cell by cell, with stand-ins for what Databricks provides."""

import ast
import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
from warehouse import rows_of

from coder import Sheet

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


class Exit(Exception):
    pass


class Notebook:
    """`shown` has all that a reader would see, and `exit_value` what a later task would."""

    def __init__(self, name, spark, **given):
        self.shown, self.exit_value, values = "", None, {}

        def declare(name, default, *_):
            values[name] = str(given.pop(name, default))

        def leave(value):
            raise Exit(value)

        widgets = SimpleNamespace(text=declare, dropdown=declare, get=values.__getitem__)
        dbutils = SimpleNamespace(widgets=widgets, notebook=SimpleNamespace(exit=leave))
        names = {"spark": spark, "dbutils": dbutils}
        names |= dict.fromkeys(["display", "displayHTML", "print"], self.show)
        header, source = (NOTEBOOKS / f"{name}.py").read_text("utf-8").split("\n", 1)
        assert header == "# Databricks notebook source"
        try:
            for cell in source.split("# COMMAND ----------"):
                self.run(ast.parse(cell), name, names)
        except Exit as stop:
            [self.exit_value] = stop.args
        assert not given, "no such widget"

    def run(self, cell, name, names):
        last = cell.body.pop() if cell.body and isinstance(cell.body[-1], ast.Expr) else None
        exec(compile(cell, name, "exec"), names)
        if last:
            self.show(eval(compile(ast.Expression(last.value), name, "eval"), names))

    def show(self, value):
        if hasattr(value, "sparkSession"):
            value = pd.DataFrame(value.collect())
        self.shown += value._repr_html_() if hasattr(value, "_repr_html_") else str(value)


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
    assert "2 of 2 unsettled" in Notebook("04_review", spark, config=config, sheet=sheet).shown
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

"""Runs a notebook cell by cell, with stand-ins for what Databricks provides."""

import ast
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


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
        names = self.names = {"spark": spark, "dbutils": dbutils}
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

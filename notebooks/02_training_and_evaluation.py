# Databricks notebook source
# MAGIC %md
# MAGIC # Training and evaluation
# MAGIC Builds a bundle from your code table, scores it, and shows what it would change.
# MAGIC
# MAGIC Only the first three widgets are required. The bundle learns from any of a label file,
# MAGIC a table of past pairs of text and code, and the decisions that coders made for a job.

# COMMAND ----------

# MAGIC %run ./00_install

# COMMAND ----------

dbutils.widgets.text("termbase", "", "1 Code table file")
dbutils.widgets.text("edition", "", "2 Edition name")
dbutils.widgets.text("bundle", "", "3 Folder for the new bundle")
dbutils.widgets.dropdown("profile", "fast", ["fast", "full"], "4 Profile")
dbutils.widgets.text("labels", "", "5 Label file")
dbutils.widgets.text("labels_table", "", "6 Table of past pairs")
dbutils.widgets.text("config", "", "7 Job YAML")
dbutils.widgets.text("test_labels", "", "8 Label file to score on")

# COMMAND ----------

import tempfile

import pandas as pd

from rrnorm_core import BuildConfig, Normalizer, build
from rrnorm_core.evaluation.evaluation import evaluate
from rrnorm_core.pages.views import evaluation_page
from rrnorm_core.termbase.labels import read_labels
from rrnorm_jobs import compare, gather_labels, history

get = dbutils.widgets.get
if not (get("termbase") and get("edition") and get("bundle")):
    dbutils.notebook.exit("Fill in the first three widgets, then run again.")

# COMMAND ----------

# MAGIC %md
# MAGIC ## Build
# MAGIC Build into a new folder. The job keeps its bundle until its YAML names this one.

# COMMAND ----------

sources = {"labels": get("labels"), "table": get("labels_table")}
if get("config") and history(get("config"), spark):
    sources["decisions"] = get("config")
sources = {name: value for name, value in sources.items() if value}
with tempfile.TemporaryDirectory() as scratch:
    labels = sources and gather_labels(f"{scratch}/labels.jsonl", spark, **sources, report=print)
    settings = BuildConfig(profile=get("profile"))
    manifest = build(
        get("termbase"), get("edition"), get("bundle"), labels or None, settings, print
    )
print(manifest.summary)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Evaluate
# MAGIC Score on texts that the bundle was not built from. The table lists the rows with an error.

# COMMAND ----------

if get("test_labels"):
    normalizer = Normalizer.load(get("bundle"))
    evaluation = evaluate(normalizer, read_labels(get("test_labels")))
    displayHTML(evaluation_page(normalizer, evaluation.figures).html)
    if evaluation.errors:
        display(pd.DataFrame(evaluation.errors).astype(str))

# COMMAND ----------

# MAGIC %md
# MAGIC ## What would change
# MAGIC Compares the job's bundle with the new one on the job's source. It writes nothing.

# COMMAND ----------

compare(get("config"), get("bundle"), spark) if get("config") else None

# Databricks notebook source
# MAGIC %md
# MAGIC # Nightly run
# MAGIC Brings the job's `diagnoses` table up to date and shows the run's report. Schedule this
# MAGIC notebook as a task, with the widgets as its parameters. A failed run fails the task.

# COMMAND ----------

# MAGIC %run ./00_install

# COMMAND ----------

dbutils.widgets.text("config", "", "1 Job YAML")
dbutils.widgets.text("scope", "", "2 Scope (SQL condition)")
dbutils.widgets.dropdown("allow_shrink", "no", ["no", "yes"], "3 Allow a far smaller source")

# COMMAND ----------

import json
from pathlib import Path

import rrnorm_jobs

get = dbutils.widgets.get
# An error, not an exit: a scheduled task with no parameters must not pass for a success.
if not get("config"):
    raise ValueError("Put the path of the job's YAML file in the first widget.")

run = rrnorm_jobs.run(
    get("config"), spark, scope=get("scope") or None, allow_shrink=get("allow_shrink") == "yes"
)
print(run.summary())

# COMMAND ----------

if run.report:
    displayHTML(Path(run.report).read_text(encoding="utf-8"))
else:
    displayHTML(rrnorm_jobs.latest_report(get("config"), spark).html)

# COMMAND ----------

# MAGIC %md
# MAGIC Later tasks can read these figures from the notebook's exit value.

# COMMAND ----------

dbutils.notebook.exit(json.dumps({"run_id": run.run_id, "status_counts": run.status_counts}))

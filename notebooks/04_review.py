# Databricks notebook source
# MAGIC %md
# MAGIC # Review
# MAGIC 1. **export** writes a sheet of doubtful phrases and rows. Download it for a coder.
# MAGIC 2. **import** records the filled-in sheet, or names each bad cell and records nothing.
# MAGIC 3. The next run updates the rows. **undo** takes a sheet's decisions back.
# MAGIC
# MAGIC Keep sheets in a volume that only coders can read: they hold patients' data.

# COMMAND ----------

# MAGIC %run ./00_install

# COMMAND ----------

dbutils.widgets.text("config", "", "1 Job YAML")
dbutils.widgets.text("sheet", "", "2 Sheet (.xlsx)")
dbutils.widgets.dropdown("step", "export", ["export", "import", "undo"], "3 Step")
dbutils.widgets.dropdown("language", "zh", ["zh", "en"], "4 Language")
dbutils.widgets.text("limit", "1000", "5 Most decisions")
dbutils.widgets.text("scope", "", "6 Scope (SQL condition)")
dbutils.widgets.dropdown("by_row", "no", ["no", "yes"], "7 List each row of the scope")

# COMMAND ----------

import pandas as pd

from rrnorm_jobs import export_sheet, history, import_sheet, undo

get = dbutils.widgets.get
config, sheet = get("config"), get("sheet")
if not (config and sheet):
    dbutils.notebook.exit("Fill in the first two widgets, then run again.")
user = spark.sql("SELECT current_user()").first()[0]

# COMMAND ----------

if get("step") == "export":
    choices = {"limit": int(get("limit")), "language": get("language"), "scope": get("scope")}
    done = export_sheet(config, sheet, spark, **choices, by_row=get("by_row") == "yes")
elif get("step") == "import":
    done = import_sheet(config, sheet, spark, by=user)
else:
    done = undo(config, spark, sheet=sheet, by=user)
print(done.summary())

# COMMAND ----------

# MAGIC %md
# MAGIC ## Imports and undos so far

# COMMAND ----------

pd.DataFrame(history(config, spark))

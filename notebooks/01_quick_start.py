# Databricks notebook source
# MAGIC %md
# MAGIC # Quick start
# MAGIC Codes a few diagnoses, explains one, and adds codes to a pandas and a Spark DataFrame.
# MAGIC
# MAGIC With the `bundle` widget empty, this builds the demo bundle: a few hundred common
# MAGIC diagnoses, **not for reporting**.

# COMMAND ----------

# MAGIC %run ./00_install

# COMMAND ----------

import tempfile
from importlib.resources import files

import pandas as pd

from rrnorm_core import Normalizer, build
from rrnorm_core.explain import explain
from rrnorm_core.pages.views import results_page
from rrnorm_jobs import add_codes

dbutils.widgets.text("bundle", "", "Bundle folder")
bundle = dbutils.widgets.get("bundle")
if not bundle:
    bundle = f"{tempfile.mkdtemp()}/demo"
    build(str(files("rrnorm_core") / "demo" / "termbase.tsv"), "demo", bundle)
normalizer = Normalizer.load(bundle)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Texts
# MAGIC A text has a result for each code. Count only those whose status is `accepted`.

# COMMAND ----------

texts = ["1.高血压 2.2型糖尿病", "左膝退变伴游离体", "否认冠心病", "肺结核待排", "宫颈鳞癌", "待查"]
results_page(texts, normalizer.normalize(texts))

# COMMAND ----------

# MAGIC %md
# MAGIC ## Why this code?

# COMMAND ----------

explain(normalizer, "左膝老化伴游离体")

# COMMAND ----------

# MAGIC %md
# MAGIC ## DataFrames
# MAGIC The same call takes pandas and Spark. It keeps the frame's columns and gives a row for each
# MAGIC result.

# COMMAND ----------

visits = pd.DataFrame({"visit_id": range(len(texts)), "diagnosis": texts})
add_codes(visits, bundle, "diagnosis")[["visit_id", "diagnosis", "code", "term", "status"]]

# COMMAND ----------

coded = add_codes(spark.createDataFrame(visits), bundle, "diagnosis", tasks=2)
display(coded.where("status = 'accepted'").select("visit_id", "diagnosis", "code", "term"))

# COMMAND ----------

# MAGIC %md
# MAGIC Next, `02_training_and_evaluation` builds a bundle from your own code table.

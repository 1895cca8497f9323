# Databricks notebook source
# MAGIC %md
# MAGIC # Install
# MAGIC The other notebooks run this one first. Unless the cluster has rrnorm as a library, it
# MAGIC installs it for the notebook, and keeps the runtime's own numpy, pandas, protobuf, pyarrow,
# MAGIC scipy, torch and transformers.

# COMMAND ----------

from importlib.metadata import distributions
from pathlib import Path

# The repository, in a Git folder. If you imported only the notebooks, name a wheel in a volume.
package = Path.cwd().parent

installed = {(each.name or "").lower(): each.version for each in reversed([*distributions()])}
kept = ["numpy", "pandas", "protobuf", "pyarrow", "scipy", "torch", "transformers"]
requirements = [f"{name}=={installed[name]}" for name in kept if name in installed]
if "rrnorm" not in installed:
    if not (package.suffix == ".whl" or (package / "rrnorm_core").is_dir()):
        raise ValueError("Set `package` in the notebook 00_install to the path of rrnorm's wheel.")
    requirements.append(package.as_uri())
if "torch" in installed:  # An ML runtime, which lacks only these for `full` bundles.
    requirements += ["faiss-cpu", "onnx", "onnxruntime"]
wanted = " ".join(requirements)

# COMMAND ----------

# MAGIC %pip install --quiet $wanted

# COMMAND ----------

# MAGIC %restart_python

"""A source and an output in a folder, written and read without Spark."""

import os
import socket
import sys
from itertools import zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from deltalake import DeltaTable

from rrnorm_core.results import FIELDS

# The tables are tiny, so compiling, parallel collection and spare tasks only cost time.
CHEAP_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:MetaspaceSize=512m "
    "-XX:+UseSerialGC -Xmn400m"
)
CHEAP_SPARK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": CHEAP_JVM,
    "spark.executor.extraJavaOptions": CHEAP_JVM,
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
RRNORM = [sys.executable, "-m", "rrnorm_jobs"]
KEYS = ["hospital_id", "diagnosis_id"]
TEXTS = [
    "2型糖尿病",
    "1.高血压 2.慢性胃炎 3.支气管哮喘",
    "否认高血压",
    "肺结核待排",
    "左膝退变伴游离体",
    "冠心病,房颤",
    "宫颈鳞癌",
    "右肾结石",
    "急性上呼吸道感染",
    "待查",
]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def environment(**more):
    """As in an activated virtual environment."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, **more}


def row(number, text, hospital="H1", **more):
    return {"hospital_id": hospital, "diagnosis_id": number, "diagnosis_text": text, **more}


def rows_of(texts):
    return [row(number, text) for number, text in enumerate(texts)]


def result_of(published):
    return {name: published[name] for name in FIELDS}


def without_run_id(rows):
    return [{**published, "run_id": None} for published in rows]


class Warehouse:
    def __init__(self, folder, bundle):
        self.folder = folder
        self.source = folder / "emr.parquet"
        self.config = {
            "bundle": str(bundle),
            "source": {
                "format": "parquet",
                "path": str(self.source),
                "keys": KEYS,
                "text": "diagnosis_text",
            },
            "output": {"path": str(folder / "out")},
            "report": {"enabled": False},
        }

    def write(self, rows):
        pq.write_table(pa.Table.from_pylist(rows), self.source)

    def with_source(self, **settings):
        return {**self.config, "source": {**self.config["source"], **settings}}

    def fresh(self):
        """The same source with an output of its own."""
        other = Warehouse(self.folder / "fresh", self.config["bundle"])
        other.config = {**self.config, "output": other.config["output"]}
        return other

    def file(self, **settings):
        path = self.folder / "job.yaml"
        path.write_text(yaml.safe_dump({**self.config, **settings}), encoding="utf-8")
        return str(path)

    def table(self, name):
        return DeltaTable(self.folder / "out" / name)

    def rows(self, name):
        return self.table(name).to_pyarrow_table(engine="datafusion").to_pylist()

    def files_holding(self, text):
        paths = [path for path in (self.folder / "out").rglob("*") if path.is_file()]
        return [
            path
            for path in paths
            if text.encode() in path.read_bytes()
            or (path.suffix == ".parquet" and text in str(pq.read_table(path).to_pylist()))
        ]

    def diagnoses(self):
        return sorted(self.rows("diagnoses"), key=lambda r: [r[k] for k in [*KEYS, "result_index"]])

    def runs(self):
        return sorted(self.rows("runs"), key=lambda run: run["run_number"])

    def assert_coded_as(self, normalizer, source_rows, **options):
        source_rows = sorted(source_rows, key=lambda r: [r[key] for key in KEYS])
        coded = normalizer.normalize([r["diagnosis_text"] for r in source_rows], **options)
        published = [
            (r["hospital_id"], r["diagnosis_id"], r["text"], r["result_index"], result_of(r))
            for r in self.diagnoses()
        ]
        expected = [
            (r["hospital_id"], r["diagnosis_id"], r["diagnosis_text"], index, result.to_dict())
            for r, results in zip(source_rows, coded, strict=True)
            for index, result in enumerate(results)
        ]
        for got, wanted in zip_longest(published, expected):
            assert got == wanted, (got, wanted)

"""The notebooks and a `full` job on Runtime 16.4 ML's libraries: `install`, `classic`, `connect`.

Each step is a process of its own, and the first runs before rrnorm can be imported.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from servers import jars, server

from notebook import NOTEBOOKS, Notebook

HERE = Path.cwd()
CONNECT = "org.apache.spark:spark-connect_2.12:3.5.1"
KEPT = ("numpy", "pandas", "pyarrow", "scipy", "torch", "transformers")
TERMS = {
    "I10": "高血压",
    "J18.9": "肺炎",
    "K29.5": "慢性胃炎",
    "K30": "消化不良",
    "N20.0": "肾结石",
}
NIGHTS = [
    ["高血压", "肺上发炎", "吃饭不香", "否认肺炎", "左肾多发小结石"],
    ["高血压", "肺炎,慢性胃炎", "吃饭不香", "否认肺炎", None, "血压偏高"],
]


def install() -> None:
    """Do what the notebook's `%pip` cell does, and see that it upgraded nothing that matters."""
    before = {name: version(name) for name in KEPT}
    with chdir(NOTEBOOKS):
        wanted = Notebook("00_install", None).names["wanted"].split()
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-compile", *wanted], check=True)
    assert before == {name: version(name) for name in KEPT}
    print(sys.version, before)
    jars("connect", CONNECT)  # while there is a network


def write_inputs(volume: Path) -> None:
    """A code table, labels, and a `full` bundle over a tiny random backbone."""
    from rrnorm_core import BuildConfig, build
    from tiny_backbone import tiny_config, write_backbone

    rows = "".join(f"{code}\t{name}\n" for code, name in TERMS.items())
    (volume / "terms.tsv").write_text(f"code\tname\n{rows}", encoding="utf-8")
    (volume / "test.csv").write_text("text,code\n高血压,I10\n胃口差,K30\n", encoding="utf-8")
    backbone = write_backbone(HERE / "backbone", [*TERMS.values(), *NIGHTS[0]])
    settings = BuildConfig(profile="full", neural=tiny_config(backbone), synthetic_examples=300)
    build(volume / "terms.tsv", "test", volume / "full", None, settings)


def run_notebooks(spark, volume: Path, endpoint: str, purge: bool) -> None:
    """All four, with two nights around a review."""
    import rrnorm_jobs
    from coder import Sheet

    assert Notebook("01_quick_start", spark).shown.count("<td>E11.9</td>") == 2

    source = {"format": "csv", "path": str(HERE / "emr.csv"), "encoding": "GB18030"}
    source |= {"keys": "序号", "text": "诊断", "visit": "住院号", "sex": "性别"}
    job = {"bundle": str(volume / "full"), "source": source, "output": {"schema": "coded"}}
    job |= {"report": {"folder": str(volume / "reports")}}
    config, sheet = volume / "job.yaml", volume / "review.xlsx"
    config.write_text(yaml.safe_dump(job | {"llm": {"base_url": endpoint, "model": "test"}}))

    def extract(texts: list) -> None:
        lines = "".join(f'{n},{n // 2},男,"{text or ""}"\n' for n, text in enumerate(texts))
        Path(source["path"]).write_text(f"序号,住院号,性别,诊断\n{lines}", encoding="gb18030")

    print("The quick start ran.", flush=True)
    extract(NIGHTS[0])
    assert not rrnorm_jobs.check(config, spark, report=print).faults
    assert "Largest review items" in Notebook("03_nightly_run", spark, config=config).shown
    print("The first night ran.", flush=True)
    assert "decisions" in Notebook("04_review", spark, config=config, sheet=sheet).shown
    Sheet(shutil.copy(sheet, HERE)).enter({"吃饭不香": "K30"}).save()
    shutil.copyfile(HERE / sheet.name, sheet)
    imported = Notebook("04_review", spark, config=config, sheet=sheet, step="import")
    assert "Batch 1" in imported.shown
    print("The review ran.", flush=True)
    extract(NIGHTS[1])
    print(rrnorm_jobs.run(config, spark, purge=purge).summary(), flush=True)
    files = {"termbase": volume / "terms.tsv", "test_labels": volume / "test.csv"}
    files |= {"config": config, "bundle": volume / "next"}
    trained = Notebook("02_training_and_evaluation", spark, edition="test", **files)
    assert "1 decisions" in trained.shown
    assert "texts would change" in trained.shown

    columns = ["`序号`", "result_index", "text", "code", "status", "method", "decomposed_by"]
    rows = sorted(map(list, spark.table("coded.diagnoses").select(*columns).collect()))
    print(*rows, sep="\n", flush=True)
    assert ["2", 0, "吃饭不香", "K30", "accepted", "decision"] in [row[:-1] for row in rows]
    assert "llm" in {row[-1] for row in rows}
    assert [row[3] for row in rows if row[0] == "1"] == ["J18.9", "K29.5"]


def connect(stack: ExitStack):
    """A session on a Connect server whose workers see nothing of the driver's."""
    from pyspark.sql import SparkSession
    from warehouse import CHEAP_SPARK, free_port

    from serverless import FEW_LISTING_TASKS

    port, hidden = free_port(), HERE / "driver"
    settings = CHEAP_SPARK | FEW_LISTING_TASKS
    settings |= {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.python.daemon.module": "serverless",
    }
    command = ["spark-submit", *(f"--conf={name}={value}" for name, value in settings.items())]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    variables = {"DRIVER_ONLY": str(hidden), "PYSPARK_PYTHON": sys.executable}
    # After Spark's own jars, some of whose classes the server's jar repeats in part.
    variables["SPARK_DIST_CLASSPATH"] = f"{jars('connect', CONNECT)}/*"
    stack.enter_context(server("connect", port, *command, "spark-internal", **variables))
    hidden.mkdir()
    tempfile.tempdir = str(hidden)
    return SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()


def main(step: str) -> None:
    """Run `classic` or `connect`, with the users' files in a folder like a volume."""
    from warehouse import CHEAP_SPARK

    from llm_server import LlmServer
    from rrnorm_jobs import add_codes
    from rrnorm_jobs.spark.session import session
    from serverless import restrict
    from volume import volume

    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        folder, endpoint = volume(HERE / "volume", patch), stack.enter_context(LlmServer()).base_url
        write_inputs(folder)
        if step == "classic":
            run_notebooks(stack.enter_context(session(CHEAP_SPARK)), folder, endpoint, purge=False)
            return
        spark = connect(stack)
        restrict(spark, patch)
        run_notebooks(spark, folder, endpoint, purge=True)

        # An archive that is accepted, and that UDFs then cannot see.
        patch.undo()
        [demo] = Path(tempfile.gettempdir()).glob("*/demo")
        demo = shutil.copytree(demo, demo.with_name("copy"))
        coded = add_codes(spark.sql("SELECT '高血压' AS words"), demo, "words", tasks=1)
        assert coded.first().code.startswith("I10")


if __name__ == "__main__":
    os.environ["HF_HUB_OFFLINE"] = "1"
    install() if sys.argv[1] == "install" else main(sys.argv[1])

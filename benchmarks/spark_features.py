"""The Spark parts of `speed.py`, on the session that `rrnorm run` would start."""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from speed import distinct_texts, seconds, show

import rrnorm_jobs
from rrnorm_jobs.spark.session import session


@dataclass
class Warehouse:
    """Sources and outputs in a scratch folder."""

    spark: SparkSession
    folder: Path
    bundle: Path

    def write(self, name: str, rows: DataFrame, mode: str = "overwrite") -> None:
        """Write or extend a source."""
        rows.write.parquet(str(self.folder / name), mode=mode)

    def config(self, name: str, **more: object) -> dict[str, object]:
        """The job's configuration for a source."""
        source = {"format": "parquet", "path": self.folder / name, "text": "diagnosis"}
        return {
            "bundle": self.bundle,
            "source": source | {"keys": ["hospital", "id"], "group": "hospital"},
            "output": {"path": self.folder / f"{name}-coded"},
            **more,
        }

    def rows(self, texts: list[str], first: int, count: int) -> DataFrame:
        """Rows that have each text once, and then repeat them by Zipf's law."""
        names = self.spark.createDataFrame(list(enumerate(texts)), "rank long, diagnosis string")
        skewed = F.floor(F.pow(F.lit(len(texts)), F.rand(0))) - 1
        rank = F.when(F.col("id") < len(texts), F.col("id")).otherwise(skewed)
        rows = self.spark.range(first, first + count).withColumn("rank", rank)
        hospital = F.concat(F.lit("H"), F.col("id") % 20).alias("hospital")
        return rows.join(F.broadcast(names), "rank", "inner").select(hospital, "id", "diagnosis")

    def timed(self, name: str, what: str) -> tuple[float, dict[str, float]]:
        """A whole run's seconds, with its lease and report, and those of each stage."""
        started = time.perf_counter()
        stages = rrnorm_jobs.run(self.config(name), self.spark).stage_seconds
        return show(what, time.perf_counter() - started, f"s {stages}"), stages

    def code(self, name: str, texts: list[str], **more: object) -> rrnorm_jobs.Run:
        """Run the job on one row for each text."""
        self.write(name, self.rows(texts, 0, len(texts)))
        return rrnorm_jobs.run(self.config(name, **more), self.spark)


def measure(args: argparse.Namespace, part: str) -> None:
    """Start Spark, warm it with a small run, and time one part."""
    profile = "full" if part == "full" else "fast"
    texts = distinct_texts(args.texts, args.sizes[profile])
    with tempfile.TemporaryDirectory() as folder, session({}) as spark:
        house = Warehouse(spark, Path(folder), getattr(args, profile))
        # Other texts than those timed, and enough tasks to start a worker on each core.
        small = [text[::-1] for text in texts[:100]]
        took = seconds(house.code, "small", small, texts_per_task=25)
        show(f"Spark, {profile}: first run, 100 rows", took, "s")
        if part == "llm":
            llm(house, texts[:4000])
        else:
            features(house, texts, profile)


def features(house: Warehouse, texts: list[str], profile: str) -> None:
    """Distinct texts through the job, and the commands round it."""
    house.write("distinct", house.rows(texts, 0, len(texts)))
    what = f"Spark, {profile}: {len(texts):,} texts"
    whole, stages = house.timed("distinct", f"{what}, the whole run")
    show(f"{what}, the normalize stage", len(texts) / stages["normalize"], "texts/s")
    house.write("one", house.rows(texts[:1], 0, 1))
    fixed, _ = house.timed("one", f"Spark, {profile}: one row, the whole run")
    show(f"{what}, less that fixed cost", len(texts) / (whole - fixed), "texts/s")
    if profile == "fast":
        spark, config = house.spark, house.config("distinct")
        show("Spark: a run with no change", seconds(rrnorm_jobs.run, config, spark), "s")
        sheet = house.folder / "review.xlsx"
        show("Spark: review export", seconds(rrnorm_jobs.export_sheet, config, sheet, spark), "s")
        show("Spark: review import", seconds(rrnorm_jobs.import_sheet, config, sheet, spark), "s")
        small = house.config("small")
        show(
            "Spark: compare, 100 texts",
            seconds(rrnorm_jobs.compare, small, house.bundle, spark),
            "s",
        )
        coded = rrnorm_jobs.add_codes(house.rows(texts, 0, len(texts)), house.bundle, "diagnosis")
        show("Spark: add_codes", len(texts) / seconds(house.write, "added", coded), "texts/s")


def llm(house: Warehouse, texts: list[str]) -> None:
    """The LLM stage at 3,000 requests a minute, against a server that takes a second."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from llm_server import LlmServer

    with LlmServer(delay=1.0) as server:
        endpoint = {"base_url": server.base_url, "model": "test", "requests_per_minute": 3000}
        run = house.code("asked", texts, llm=endpoint)
    show("LLM stage, limit 3,000", 60 * run.llm_calls / run.stage_seconds["decompose"], "a minute")

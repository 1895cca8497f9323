"""Times the job on rows in visits of four, beside the same rows without visits.

python benchmarks/visits.py TEXTS --bundle BUNDLE [--rows N] [--distinct N]

TEXTS is CHIP-CDN's unlabelled test file. Each timed run is a first run, on a warm session.
"""

import argparse
import tempfile
import time
from pathlib import Path

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from speed import distinct_texts, show

import rrnorm_jobs
from rrnorm_jobs.spark.session import session

VISIT = {"visit": ["hospital", "stay"], "sex": "sex", "age": "age", "department": "department"}
DEPARTMENTS = "心内科 呼吸科 消化科 内分泌科 神经内科 普外科 骨科 肿瘤科 妇科 产科".split()  # noqa: SIM905


def table(spark: SparkSession, texts: list[str], count: int) -> DataFrame:
    """Each text once, and then by Zipf's law. A visit's four rows lie far apart."""
    stay = F.col("id") % (count // 4)

    def drawn(salt: int, values: int) -> Column:
        return F.pmod(F.xxhash64(stay, F.lit(salt)), F.lit(values)).cast("int")

    skewed = F.floor(F.pow(F.lit(len(texts)), F.rand(0))) - 1
    rows = spark.range(count).select(
        F.concat(F.lit("H"), stay % 20).alias("hospital"),
        "id",
        (stay + 1).alias("stay"),
        F.when(drawn(1, 2) == 0, "男").otherwise("女").alias("sex"),
        F.when(drawn(2, 50) == 0, "3天")
        .otherwise(F.concat(drawn(3, 90), F.lit("岁")))
        .alias("age"),
        F.get(F.lit(DEPARTMENTS), drawn(4, len(DEPARTMENTS))).alias("department"),
        F.when(F.col("id") < len(texts), F.col("id")).otherwise(skewed).alias("rank"),
    )
    names = spark.createDataFrame(list(enumerate(texts)), "rank long, diagnosis string")
    return rows.join(F.broadcast(names), "rank", "inner").drop("rank")


def timed(spark: SparkSession, bundle: Path, source: Path, what: str, visits: bool) -> float:
    """The seconds of a whole run into a new output."""
    columns = {"keys": ["hospital", "id"], "text": "diagnosis"} | (VISIT if visits else {})
    config = {
        "bundle": bundle,
        "source": {"format": "parquet", "path": source, **columns},
        "output": {"path": f"{source}-{'visits' if visits else 'plain'}"},
    }
    started = time.perf_counter()
    stages = rrnorm_jobs.run(config, spark).stage_seconds
    label = f"{what}, {'in visits of four' if visits else 'without visits'}"
    return show(label, time.perf_counter() - started, f"s {stages}")


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--bundle", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--distinct", type=int, default=10_000, help="texts among them")
    args = parser.parse_args()
    texts = distinct_texts(args.texts, args.distinct)
    print("| What | Measured |\n|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder, session({}) as spark:
        warm, tenth, whole = (Path(folder, name) for name in ("warm", "tenth", "whole"))
        table(spark, [text[::-1] for text in texts[:100]], 1000).write.parquet(str(warm))
        table(spark, texts, args.rows // 10).write.parquet(str(tenth))
        table(spark, texts, args.rows).write.parquet(str(whole))
        timed(spark, args.bundle, warm, "Warming up: 1,000 rows", visits=True)
        small = timed(spark, args.bundle, tenth, f"{args.rows // 10:,} rows", visits=True)
        plain = timed(spark, args.bundle, whole, f"{args.rows:,} rows", visits=False)
        large = timed(spark, args.bundle, whole, f"{args.rows:,} rows", visits=True)
    show("With visits", large / plain, "times the time")
    show("Ten times the rows", large / small, "times the time")


if __name__ == "__main__":
    main()

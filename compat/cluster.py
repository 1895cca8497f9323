"""Two nights and a kill on a standalone cluster of a master and two workers, with S3 storage."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import nights
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from deltalake import DeltaTable
from pyarrow.fs import S3FileSystem
from servers import jars, job, kill, server, start
from tenacity import retry, stop_after_delay, wait_fixed
from warehouse import CHEAP_JVM, CHEAP_SPARK, free_port

ROWS, MASTER, S3 = 2000, free_port(), free_port()
ENDPOINT, KEY, SECRET, REGION = f"http://127.0.0.1:{S3}", "dummy", "dummy-secret", "us-east-1"
SPARK_HOME = Path(pyspark.__file__).parent


def start_storage(stack: ExitStack) -> None:
    """SeaweedFS, which takes only our key."""
    user = {"name": "his", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    Path("s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    Path("storage").mkdir()
    ports = [
        f"-{part}.port{kind}={S3 if part + kind == 's3' else free_port()}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    options = ["-dir=storage", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    options += ["-master.volumeSizeLimitMB=64", "-volume.max=32"]
    options += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    stack.enter_context(server("storage", S3, "weed", "server", *options, *ports))


def start_spark(stack: ExitStack) -> None:
    """A master, and two workers with a core and a folder each."""
    master = f"spark://127.0.0.1:{MASTER}"
    options = f"{CHEAP_JVM} -Dspark.master.rest.enabled=false"
    daemons = [("master", MASTER, "master.Master", [])] + [
        (name, free_port(), "worker.Worker", ["-c", 1, "-m", "2g", "-d", Path.cwd() / name, master])
        for name in ("worker-1", "worker-2")
    ]
    for name, port, main, more in daemons:
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{main}"]
        command += ["--host", "127.0.0.1", "--port", port, "--webui-port", free_port(), *more]
        stack.enter_context(server(name, port, *command, SPARK_DAEMON_JAVA_OPTS=options))


def s3_jars() -> Path:
    """Delta, and the S3 client of this Spark's Hadoop."""
    [hadoop] = SPARK_HOME.glob("jars/hadoop-client-api-*.jar")
    return jars("s3", f"org.apache.hadoop:hadoop-aws:{hadoop.stem.rpartition('-')[2]}")


def configuration() -> dict:
    """The job. The S3 client is on every node, and the job brings Delta and the bundle."""
    of_client = ("*hadoop-aws*", "software.amazon*")
    shutil.copytree(s3_jars(), "delta", ignore=shutil.ignore_patterns(*of_client))
    os.environ["RRNORM_JARS"] = "delta"
    client = os.pathsep.join(str(jar) for name in of_client for jar in s3_jars().glob(name))
    s3a = {
        "endpoint": ENDPOINT,
        "endpoint.region": REGION,
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": KEY,
        "secret.key": SECRET,
    }
    spark = CHEAP_SPARK | {f"spark.hadoop.fs.s3a.{name}": value for name, value in s3a.items()}
    spark |= {f"spark.{side}.extraClassPath": client for side in ("driver", "executor")}
    spark |= {"spark.master": f"spark://127.0.0.1:{MASTER}", "spark.sql.shuffle.partitions": "2"}
    source = {"format": "parquet", "path": "s3a://his/emr", "keys": "diagnosis_id", "text": "words"}
    output = {"path": "s3a://his/out"}
    return {"bundle": "demo", "source": source, "output": output, "spark": spark}


@retry(stop=stop_after_delay(120), wait=wait_fixed(2), reraise=True)  # The storage starts slowly.
def upload(texts: dict[int, str]) -> None:
    """Replace the source."""
    access = {"access_key": KEY, "secret_key": SECRET, "region": REGION}
    storage = S3FileSystem(**access, endpoint_override=ENDPOINT, allow_bucket_creation=True)
    storage.create_dir("his")
    table = pa.table({"diagnosis_id": list(texts), "words": list(texts.values())})
    pq.write_table(table, "his/emr/part.parquet", filesystem=storage)


def table(name: str) -> DeltaTable:
    """One of the output's tables, read without Spark."""
    access = {"access_key_id": KEY, "secret_access_key": SECRET, "region": REGION}
    access |= {"endpoint": ENDPOINT, "allow_http": "true"}
    return DeltaTable(f"s3://his/out/{name}", storage_options=access)


def main() -> None:
    """The second night is killed as it starts to publish, and run again at once."""
    config = configuration()
    upload(nights.first_night(ROWS))
    subprocess.run(job("run", config), check=True)
    nights.assert_published(table("diagnoses"), nights.first_night(ROWS))

    upload(nights.second_night(ROWS))
    doomed = start(*job("run", config), stderr=subprocess.PIPE, text=True)
    assert any("Stage: publish" in line for line in doomed.stderr)
    kill(doomed)
    nights.assert_published(table("diagnoses"), nights.first_night(ROWS))

    subprocess.run(job("run", config), check=True)
    nights.assert_published(table("diagnoses"), nights.second_night(ROWS))
    runs = table("runs").to_pyarrow_table().sort_by("run_number")
    assert runs["status"].to_pylist() == ["succeeded", "killed", "succeeded"]
    for worker in ("worker-1", "worker-2"):
        assert list(Path(worker).glob("app-*/*/stderr")), f"{worker} ran no executor"
    print("Two nights and a kill passed.")
    subprocess.run(job("check", config | {"output": {"path": "s3a://his/new"}}), check=True)


if __name__ == "__main__" and sys.argv[1] == "jars":
    s3_jars()
elif __name__ == "__main__":
    nights.build_bundle()
    subprocess.run(["weed", "version"], check=True)
    with ExitStack() as servers:
        start_storage(servers)
        start_spark(servers)
        main()

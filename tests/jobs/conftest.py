import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyspark
import pytest
from warehouse import CHEAP_SPARK, Warehouse, free_port

from rrnorm_jobs.spark.session import session

POSTGRES_JAR = Path("/usr/share/java/postgresql.jar")


@pytest.fixture(scope="session")
def connect_port():
    return free_port()


@pytest.fixture(scope="session")
def spark(tmp_path_factory, connect_port):
    """One session for all tests. Its JVM is also the Spark Connect server, to save a start."""
    settings = {
        **CHEAP_SPARK,
        "spark.master": "local[2]",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("catalog")),
    }
    if POSTGRES_JAR.exists():
        settings["spark.jars"] = str(POSTGRES_JAR)
    if not pyspark.__version__.startswith("3."):
        settings["spark.plugins"] = "org.apache.spark.sql.connect.SparkConnectPlugin"
        settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
        settings["spark.connect.grpc.binding.port"] = str(connect_port)
    with session(settings) as started:
        yield started


@pytest.fixture
def warehouse(tmp_path, demo_bundle):
    return Warehouse(tmp_path, demo_bundle)


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server on loopback. Yields its JDBC URL and a function that runs SQL."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs or not POSTGRES_JAR.exists():
        reason = "needs Debian's postgresql and libpostgresql-jdbc-java"
        pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    folder, port = Path(tempfile.mkdtemp(prefix="rrnorm-postgres-")), free_port()
    if user:
        shutil.chown(folder, user)
    (folder / "password").write_text("his-password")

    def call(program, *arguments):
        command = [programs[-1].with_name(program), *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def sql(statements):
        call("psql", "-h", folder, "-p", str(port), "-U", "his", "-c", statements, "postgres")

    access = ["-U", "his", "--pwfile=password", "--auth-host=scram-sha-256", "--auth-local=trust"]
    call("initdb", "-D", "data", "-E", "UTF8", "--no-locale", "--no-sync", *access)
    options = f"-h 127.0.0.1 -p {port} -k {folder} -F -c log_statement=all"
    call("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
    yield f"jdbc:postgresql://127.0.0.1:{port}/postgres", sql, folder / "log"
    call("pg_ctl", "stop", "-D", "data", "-m", "immediate")
    shutil.rmtree(folder)

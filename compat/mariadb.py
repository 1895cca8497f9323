"""On a MariaDB server: `million` rows for two nights under a 1 GB heap, or other `drivers`."""

import getpass
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import nights
from deltalake import DeltaTable
from servers import jars, job, server
from warehouse import CHEAP_SPARK, TEXTS, free_port

from rrnorm_core import RrnormError
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.source.reading import open_source
from rrnorm_jobs.spark.session import session

ROWS, PORT, HERE = 1_000_000, free_port(), Path.cwd()
DRIVERS = (
    "com.mysql:mysql-connector-j:8.4.0",
    "org.mariadb.jdbc:mariadb-java-client:3.5.1",
    "com.h2database:h2:2.3.232",
)
SOURCE = {
    "format": "jdbc",
    "url": f"jdbc:mysql://127.0.0.1:{PORT}/his",
    "user": "his",
    "password_env": "HIS_PASSWORD",
    "table": "diagnoses",
    "keys": ["diagnosis_id"],
    "text": "diagnosis_text",
    "carry": ["seen", "sex"],
}


def sql(statements: str) -> None:
    """Run statements as the administrator."""
    client = ["mariadb", "--no-defaults", "--socket=data/socket", "--default-character-set=utf8mb4"]
    subprocess.run([*client, "-e", f"SET sql_mode = ''; {statements}"], check=True)


def two_nights() -> None:
    """All rows come in one partition, and a thousandth have the date 0000-00-00."""
    nights.build_bundle()
    texts = ", ".join(f"'{text}'" for text in TEXTS)
    sql(f"""
        USE his;
        CREATE TABLE diagnoses (diagnosis_id decimal(18) PRIMARY KEY, diagnosis_text varchar(200),
            seen date, sex tinyint(1)) ENGINE = Aria;
        INSERT INTO diagnoses SELECT seq, ELT(seq % {len(TEXTS)} + 1, {texts}),
            IF(seq % 1000, '2024-01-01' + INTERVAL seq % 365 DAY, '0000-00-00'), seq % 2 + 1
        FROM seq_1_to_{ROWS}""")
    small = {"spark.driver.memory": "1g", "spark.driver.host": "127.0.0.1"}
    small["spark.driver.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # less CPU
    config = {"bundle": "demo", "source": SOURCE, "output": {"path": "out"}, "spark": small}
    subprocess.run(job("run", config), check=True)
    nights.assert_published(DeltaTable("out/diagnoses"), nights.first_night(ROWS))
    sql(f"""
        USE his; DELETE FROM diagnoses WHERE diagnosis_id <= 10;
        REPLACE INTO diagnoses SELECT seq, '{nights.NEW_TEXT}', '2025-01-01', 1
        FROM seq_{ROWS - ROWS // 100 + 1}_to_{ROWS + ROWS // 100}""")
    subprocess.run(job("run", config), check=True)
    nights.assert_published(DeltaTable("out/diagnoses"), nights.second_night(ROWS))


def other_drivers() -> None:
    """Both drivers with date partitions and GBK in latin1, a driver not known, and Hive's."""
    sql("""
        USE his; CREATE TABLE legacy (diagnosis_id int, diagnosis_text varchar(20), seen date,
            sex tinyint(1)) CHARACTER SET latin1;
        INSERT INTO legacy VALUES (1, x'b7ced1d7', '0000-00-00', 1),
            (2, x'b7ced1d7', '2024-01-01', 2), (3, x'b0b28645', '2024-03-01', 2)""")
    thrift = free_port()
    settings = CHEAP_SPARK | {
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.catalog.spark_catalog": "builtin",  # Hive's sessions do not see Delta's jars.
        "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
        "spark.hadoop.hive.server2.thrift.port": str(thrift),
    }
    with session(settings) as spark:

        def rows(**changes: object) -> list[tuple]:
            source = open_source(spark, SourceConfig.parse(SOURCE | changes), None)
            found = source.rows.select("_key_0", "text", "_carry_0", "_carry_1").collect()
            return sorted(map(tuple, found))

        days = [None, date(2024, 1, 1), date(2024, 3, 1)]
        expected = list(zip((1, 2, 3), ("肺炎", "肺炎", "安咵"), days, (1, 2, 2), strict=True))
        for kind in ("mysql", "mariadb"):
            url = f"jdbc:{kind}://127.0.0.1:{PORT}/his"
            found = rows(url=url, table="legacy", encoding="GBK", partition_column="SEEN")
            assert found == expected, found

        query = "SELECT 1 diagnosis_id, '肺炎' diagnosis_text, DATE '2024-01-01' seen, 2 sex"
        found = rows(url="jdbc:h2:mem:his", table=None, query=query)
        assert found == [(1, "肺炎", days[1], 2)], found

        hive = spark._jvm.org.apache.spark.sql.hive.thriftserver.HiveThriftServer2
        hive.startWithContext(spark._jsparkSession.sqlContext())
        source = {"url": f"jdbc:hive2://127.0.0.1:{thrift}/default", "table": None, "query": query}
        try:
            raise AssertionError(rows(**source))
        except RrnormError as error:
            assert "double quotes for a string" in str(error), error
    print("MySQL's, MariaDB's, H2's and Hive's drivers give the rows, or a refusal.")


if __name__ == "__main__":
    os.environ.update(HIS_PASSWORD="dummy", RRNORM_JARS=str(jars("jdbc", *DRIVERS)))
    own = ["--no-defaults", f"--datadir={HERE}/data", f"--user={getpass.getuser()}"]
    subprocess.run(["mariadb-install-db", *own], check=True, stdout=subprocess.DEVNULL)
    listening = ["--bind-address=127.0.0.1", f"--port={PORT}", "--socket=socket"]
    subprocess.run(["mariadbd", "--version"], check=True)
    with server("mariadb", PORT, "mariadbd", *own, *listening, "--skip-name-resolve"):
        sql("""
            CREATE DATABASE his CHARACTER SET utf8mb4; CREATE USER his@'127.0.0.1' IDENTIFIED BY
            'dummy'; GRANT SELECT ON his.* TO his@'127.0.0.1'""")
        {"million": two_nights, "drivers": other_drivers}[sys.argv[1]]()

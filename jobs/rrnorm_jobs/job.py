"""Starting the nightly job, in a session that suits it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module

from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from rrnorm_core.bundle import read_manifest
from rrnorm_core.errors import RrnormError, require_extra
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.errors import debugging
from rrnorm_jobs.failures import stage_failure
from rrnorm_jobs.spark.session import query_errors_unlogged, session, setting
from rrnorm_jobs.tables.runs import Run


def run(
    config: ConfigLike,
    spark: SparkSession | None = None,
    *,
    scope: str | None = None,
    allow_shrink: bool = False,
    adopt_source: bool = False,
    purge: bool = False,
) -> Run:
    """Bring the output's `diagnoses` table up to date with the source.

    >>> rrnorm_jobs.run("nightly.yaml", spark, scope="hospital_id = 'H1'").rows_coded

    Args:
        config: A YAML file's path, its values, or a `JobConfig`.
        spark: A session with Delta Lake. Without one, the job starts its own.
        scope: A SQL condition on key or carried columns. Other visits are left alone.
        allow_shrink: Delete rows even though the source is far smaller than before.
        adopt_source: Accept a source other than the one that the output records.
        purge: Afterwards, remove texts that left the source from all tables and their history.

    Raises:
        RrnormError: With the `exit_code` that `rrnorm run` would give.
    """
    config = JobConfig.of(config)
    if purge and scope is not None:
        raise RrnormError("A purge must see the whole source, so it takes no scope.")
    manifest = read_manifest(config.bundle.expanduser())
    if manifest.profile == "full":
        require_extra("neural")
    if config.llm and config.llm.send_key:
        config.llm.read_api_key()
    record = Run(bundle_id=manifest.bundle_id, edition=manifest.edition, scope=scope)
    try:
        # Importing the stages takes about as long as starting Java.
        with job_session(config, spark, partial(import_module, "rrnorm_jobs.running")) as active:
            from rrnorm_jobs.running import Choices, Job

            Job(active, config, record, Choices(allow_shrink, adopt_source, purge)).execute()
    except RrnormError:
        raise
    except Exception as error:
        if debugging():
            raise
        told = stage_failure(config, record, error)
    else:
        return record
    # Raised out here, so that it does not keep Spark's exception, which can quote rows.
    raise told


@contextmanager
def job_session(
    config: JobConfig, spark: SparkSession | None, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[SparkSession]:
    """The caller's session, or else a new one, ready for the job's source and output."""
    with ExitStack() as stack:
        spark = spark or stack.enter_context(session(session_settings(config), meanwhile))
        _check_session(spark)
        stack.enter_context(query_errors_unlogged())
        yield spark


def session_settings(config: JobConfig) -> dict[str, str]:
    """For a session that rrnorm starts."""
    source = config.source
    uses_catalog = config.output.schema_name or (source.table and source.format != "jdbc")
    # Spark's default catalog forgets its tables when the session ends.
    return ({"spark.sql.catalogImplementation": "hive"} if uses_catalog else {}) | config.spark


def _check_session(spark: SparkSession) -> None:
    if setting(spark, "spark.databricks.delta.write.txnAppId"):
        raise RrnormError(
            "This session sets spark.databricks.delta.write.txnAppId, which would make Delta skip "
            "the job's writes. Unset it first."
        )
    # A session that will not say may have Delta, as Databricks' and Connect servers' do.
    is_managed = "DATABRICKS_RUNTIME_VERSION" in os.environ or is_remote()
    if not is_managed and "Delta" not in setting(spark, "spark.sql.extensions", hidden="Delta"):
        raise RrnormError(
            "This Spark session has no Delta Lake. Start it with Delta's jars, extension and "
            "catalog (see docs/deployment.md), or stop it and let the job start its own."
        )

"""Getting the bundle to executors that share no disk with the driver."""

import atexit
import io
import logging
import shutil
import tempfile
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.utils import is_remote

from rrnorm_core.bundle.manifest import INPUTS
from rrnorm_core.errors import RrnormError
from rrnorm_jobs.failures import without_data
from rrnorm_udfs.bundles import WorkerBundle

log = logging.getLogger(__name__)

_ON_EVERY_NODE = ("/Volumes", "/dbfs")
_MOST_IN_A_TASK = 24 << 20
"""A query may hold several UDFs, and Spark Connect takes 128 MB in one message."""


def for_workers(
    spark: SparkSession, bundle: Path, bundle_id: str, ship: bool, device: str | None = None
) -> WorkerBundle:
    """The bundle as tasks will find it. With `ship` it is sent, once for each session."""
    folder = bundle.expanduser().absolute()
    if ship and not any(map(folder.is_relative_to, _ON_EVERY_NODE)):
        return replace(_shipped(spark, folder, bundle_id), device=device)
    return WorkerBundle(str(folder), bundle_id, device)


@cache
def _shipped(spark: SparkSession, folder: Path, bundle_id: str) -> WorkerBundle:
    bundle = WorkerBundle(str(folder), bundle_id, archive=_send(spark, folder, bundle_id))
    # Serverless compute accepts an archive, and then hides it from UDFs.
    if (bundle.archive and not is_remote()) or _is_seen(spark, bundle):
        return bundle
    packed = io.BytesIO()
    _pack(folder, packed, zipfile.ZIP_DEFLATED)
    if packed.tell() > _MOST_IN_A_TASK:
        raise RrnormError(
            f"This cluster's tasks see neither {folder} nor files sent to them. Keep the bundle "
            "in a folder that every node can read, such as a Databricks volume."
        )
    return replace(bundle, packed=packed.getvalue())


def _send(spark: SparkSession, folder: Path, bundle_id: str) -> str | None:
    """The archive's name among a task's files, or None if Spark refuses it."""
    # Executors that start later fetch the archive too, so it stays until the process ends.
    scratch = tempfile.mkdtemp(prefix="rrnorm-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    archive = Path(scratch, f"{Path(scratch).name}-{bundle_id}.zip")
    _pack(folder, archive, zipfile.ZIP_STORED)
    try:
        if is_remote():
            spark.addArtifacts(str(archive), archive=True)
        else:
            # Spark 3.5 has addArtifacts only under Connect.
            spark.sql(f'ADD ARCHIVE "{archive.as_uri()}"')
    except Exception as error:
        log.info("Spark took no archive of the bundle: %s", without_data(error))
        return None
    return archive.name


def _pack(folder: Path, archive: Path | IO[bytes], compression: int) -> None:
    with zipfile.ZipFile(archive, "w", compression, strict_timestamps=False) as packed:
        for path in folder.rglob("*"):
            name = path.relative_to(folder)
            # The inputs hold patients' words, and no task needs them.
            if name.parts[0] != INPUTS:
                packed.write(path, name)


def _is_seen(spark: SparkSession, bundle: WorkerBundle) -> bool:
    looks = F.udf(lambda _: bundle.folder() is not None, "boolean")
    return spark.range(0, 1, 1, 1).select(looks("id")).collect()[0][0]

"""Getting the bundle to executors that share no disk with the driver."""

import atexit
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from rrnorm_core.bundle.manifest import INPUTS


@cache
def ship(spark: SparkSession, bundle: Path, bundle_id: str) -> str:
    """Send a bundle once for each session. Returns its folder's name among a task's files."""
    # Executors that start later fetch the archive too, so it stays until the process ends.
    folder = tempfile.mkdtemp(prefix="rrnorm-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = Path(folder, f"{Path(folder).name}-{bundle_id}.zip")
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for path in bundle.rglob("*"):
            name = path.relative_to(bundle)
            # The inputs hold patients' words, and no task needs them.
            if name.parts[0] != INPUTS:
                packed.write(path, name)
    if is_remote():
        spark.addArtifacts(str(archive), archive=True)
    else:
        # Spark 3.5 has addArtifacts only under Connect.
        spark.sql(f'ADD ARCHIVE "{archive.as_uri()}"')
    return archive.name

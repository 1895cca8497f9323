"""How a task finds the bundle, which each Python worker loads once."""

import atexit
import io
import shutil
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyspark

from rrnorm_core.errors import RrnormError
from rrnorm_udfs.values import worker_refusal

if TYPE_CHECKING:
    from rrnorm_core.normalizer import Normalizer


@dataclass(frozen=True)
class WorkerBundle:
    """A bundle as tasks know it: in an archive that Spark sent, in the task, or where it lies."""

    path: str
    """Its folder on the driver."""
    bundle_id: str
    device: str | None = None
    """For a task that Spark gave no GPU."""
    archive: str | None = None
    """Its name among the files that Spark sent to the executor."""
    packed: bytes | None = field(default=None, repr=False, compare=False)
    """A zip of it, for a cluster that can get it in no other way."""

    def load(self) -> "Normalizer":
        """The normalizer, on the task's GPU if it has one, with a thread for each of its cores."""
        device, threads = self.device or "cpu", 1
        # On Databricks' shared clusters a task may have no context, or only part of one.
        with suppress(Exception):
            if task := pyspark.TaskContext.get():
                threads = task.cpus()
                # CUDA itself counts these addresses within CUDA_VISIBLE_DEVICES.
                device = f"cuda:{task.resources()['gpu'].addresses[0]}"
        try:
            return _load(self, device, threads)
        except RrnormError as error:
            raise worker_refusal(error) from None

    def folder(self) -> Path | None:
        """Where this process can read it, if anywhere."""
        places = []
        if self.archive:
            with suppress(Exception):
                places.append(Path(pyspark.SparkFiles.getRootDirectory(), self.archive))
            places.append(Path(self.archive).absolute())
        for place in [*places, Path(self.path)]:
            with suppress(OSError):
                if any(place.iterdir()):
                    return place
        return None


@lru_cache(maxsize=1)
def _load(bundle: WorkerBundle, device: str, threads: int) -> "Normalizer":
    from rrnorm_core.normalizer import Normalizer

    folder = _unpacked(bundle.packed) if bundle.packed else bundle.folder()
    if folder is None:
        raise RrnormError(
            f"The executors cannot see the bundle {bundle.path}. Keep it in a folder that every "
            "node can read, such as a Databricks volume, or let Spark send it (ship_bundle)."
        )
    normalizer = Normalizer.load(folder, device=device, threads=threads)
    if normalizer.bundle_id != bundle.bundle_id:
        raise RrnormError(f"The bundle at {folder} is not the one that the driver read.")
    return normalizer


def _unpacked(packed: bytes) -> Path:
    folder = tempfile.mkdtemp(prefix="rrnorm-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
    return Path(folder)

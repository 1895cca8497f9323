import os
import subprocess
import sys
from pathlib import Path

from rrnorm_jobs.config import JobConfig

FOLDER = Path(__file__).parents[2] / "conf" / "front-page"


def test_diagnoses_and_operations_share_a_source_and_no_output():
    first, second = (JobConfig.load(FOLDER / f"{n}.yaml") for n in ("diagnoses", "operations"))
    assert (first.source.path, first.source.keys) == (second.source.path, second.source.keys)
    assert first.output != second.output


def test_the_operations_run_although_the_diagnoses_fail(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    night = subprocess.run(
        [FOLDER / "nightly.sh"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert night.returncode == 2
    assert "bundles/guolin" in night.stderr
    assert "bundles/procedures" in night.stderr

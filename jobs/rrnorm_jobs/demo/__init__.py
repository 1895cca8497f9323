"""The demo: a small bundle, an invented EMR table, and the real job."""

from importlib.metadata import version
from importlib.resources import as_file, files
from pathlib import Path

import yaml

import rrnorm_core
from rrnorm_core.bundle import read_manifest
from rrnorm_core.errors import RrnormError


def prepare(folder: Path) -> Path:
    """Put the bundle, the table and the job's configuration in a folder. Returns the last."""
    folder = folder.absolute()
    table, config = folder / "demo-emr.csv", folder / "demo.yaml"
    values = {
        "bundle": str(folder / "bundle"),
        "source": {
            "format": "csv",
            "path": str(table),
            "keys": ["hospital_id", "diagnosis_id"],
            "text": "diagnosis_text",
            "visit": ["hospital_id", "visit_id"],
            "sex": "sex",
            "age": "age",
            "carry": ["visit_date"],
            "group": "hospital_id",
        },
        "output": {"path": str(folder / "warehouse")},
    }
    if not config.exists() and folder.is_dir() and any(folder.iterdir()):
        raise RrnormError(f"{folder} holds other files. Name a new or empty folder with --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        config.write_text(yaml.safe_dump(values, allow_unicode=True, sort_keys=False), "utf-8")
        table.write_bytes((files(__name__) / "emr.csv").read_bytes())
    except OSError as error:
        raise RrnormError(
            f"Cannot write to {folder}: {error.strerror}. Name another folder with --out."
        ) from None
    if not _is_current(folder / "bundle"):
        with as_file(files("rrnorm_core") / "demo" / "termbase.tsv") as termbase:
            rrnorm_core.build(termbase=termbase, edition="demo", out=folder / "bundle")
    return config


def _is_current(bundle: Path) -> bool:
    try:
        return read_manifest(bundle).rrnorm == version("rrnorm")
    except RrnormError:
        return False

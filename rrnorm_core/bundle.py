"""A bundle's manifest: what the folder holds, and proof that it is whole."""

import hashlib
import json
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError

FORMAT = 2
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    """The contents of `manifest.json`."""

    format: int
    bundle_id: str
    """A digest of the files, the edition and the settings: it changes if results may."""
    rrnorm: str
    edition: str
    profile: str
    settings: dict[str, Any]
    summary: dict[str, Any]
    """Counts and held-out figures from the build."""
    files: dict[str, str]
    """The SHA-256 of each file."""


def write_manifest(
    folder: Path, edition: str, settings: dict[str, Any], summary: dict[str, Any]
) -> Manifest:
    """Seal a finished bundle."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): _digest(path) for path in paths}
    identity = _identity(edition, settings, files)
    manifest = Manifest(
        FORMAT, identity, version("rrnorm"), edition, settings["profile"], settings, summary, files
    )
    text = json.dumps(asdict(manifest), ensure_ascii=False, indent=2)
    (folder / MANIFEST).write_text(text, encoding="utf-8")
    return manifest


def read_manifest(path: str | Path) -> Manifest:
    """The manifest of a bundle. Every file is checked against it."""
    folder = Path(path)
    if not (folder / MANIFEST).is_file():
        raise RrnormError(f"{folder} is not a bundle: it has no {MANIFEST}. See `rrnorm build`.")
    try:
        values = json.loads((folder / MANIFEST).read_bytes())
        if values["format"] != FORMAT:
            remedy = "Upgrade rrnorm" if values["format"] > FORMAT else "Build it again"
            raise RrnormError(
                f"The bundle {folder} has format {values['format']}, and this rrnorm reads "
                f"format {FORMAT}. {remedy}."
            )
        manifest = Manifest(**values)
    except (ValueError, TypeError, KeyError):
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    if not _is_unchanged(manifest):
        raise _damaged(folder, f"{MANIFEST} was changed")
    for name, digest in manifest.files.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if _digest(folder / name) != digest:
            raise _damaged(folder, f"{name} does not match its checksum")
    return manifest


def own_files(folder: Path) -> set[Path]:
    """The files that a folder's manifest accounts for, in any format; none if it has none."""
    try:
        manifest = Manifest(**json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return set()
    if not _is_unchanged(manifest):
        return set()
    return {folder / name for name in (MANIFEST, *manifest.files)}


def _is_unchanged(manifest: Manifest) -> bool:
    return manifest.bundle_id == _identity(manifest.edition, manifest.settings, manifest.files)


def _identity(edition: str, settings: dict[str, Any], files: dict[str, str]) -> str:
    text = json.dumps([edition, settings, files], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(folder: Path, fault: str) -> RrnormError:
    return RrnormError(f"The bundle {folder} is damaged: {fault}. Copy or build it again.")

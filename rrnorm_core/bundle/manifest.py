"""A bundle's manifest: what the folder holds, and proof that it is whole."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from rrnorm_core.bundle.staging import finish_replacing
from rrnorm_core.config import BundleSettings
from rrnorm_core.errors import RrnormError

FORMAT, OLDEST_FORMAT = 3, 2
MANIFEST = "manifest.json"
INPUTS = "inputs"
"""The folder of what a bundle was built from. Coding needs none of it."""


@dataclass(frozen=True)
class Manifest:
    """The contents of `manifest.json`."""

    format: int
    bundle_id: str
    """A digest of the files, the edition and the settings: it changes if results may."""
    rrnorm: str
    edition: str
    profile: str
    settings: BundleSettings
    summary: dict[str, Any]
    """Counts and held-out figures from the build."""
    files: dict[str, str]
    """The SHA-256 of each file."""
    shipped: str = ""
    """The `shipped_digest` of the release that made its joined tables and name index."""


def write_manifest(
    folder: Path, edition: str, settings: BundleSettings, summary: dict[str, Any], shipped: str
) -> Manifest:
    """Seal a finished bundle."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): _digest(path) for path in paths}
    recorded = settings.model_dump(mode="json", include=set(BundleSettings.model_fields))
    identity, settings = _identity(edition, recorded, files), BundleSettings.parse(recorded)
    manifest = Manifest(
        FORMAT,
        identity,
        version("rrnorm"),
        edition,
        settings.profile,
        settings,
        summary,
        files,
        shipped,
    )
    text = json.dumps(vars(manifest) | {"settings": recorded}, ensure_ascii=False, indent=2)
    (folder / MANIFEST).write_text(text, encoding="utf-8")
    return manifest


def read_manifest(path: str | Path, *, inputs: bool = False) -> Manifest:
    """The manifest of a bundle. Its files are checked, and with `inputs` any that it keeps."""
    folder = Path(path)
    finish_replacing(folder.resolve())
    if not (folder / MANIFEST).is_file():
        raise RrnormError(f"{folder} is not a bundle: it has no {MANIFEST}. See `rrnorm build`.")
    try:
        values = json.loads((folder / MANIFEST).read_bytes())
        if not OLDEST_FORMAT <= values["format"] <= FORMAT:
            remedy = "Upgrade rrnorm" if values["format"] > FORMAT else "Build it again"
            raise RrnormError(
                f"The bundle {folder} has format {values['format']}, and this rrnorm reads "
                f"formats {OLDEST_FORMAT} to {FORMAT}. {remedy}."
            )
        if not _is_unchanged(values):
            raise _damaged(folder, f"{MANIFEST} was changed")
        settings = BundleSettings.parse(values["settings"], str(folder / MANIFEST))
        manifest = Manifest(**values | {"settings": settings})
    except (ValueError, TypeError, KeyError):
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    for name, digest in manifest.files.items():
        if name.startswith(f"{INPUTS}/") and not (inputs and (folder / name).exists()):
            continue
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if _digest(folder / name) != digest:
            raise _damaged(folder, f"{name} does not match its checksum")
    return manifest


def check_replaceable(out: Path) -> None:
    """Replacing a folder deletes it, so it may hold nothing but a bundle's own files."""
    finish_replacing(out)
    own = _own_files(out)
    others = (
        path
        for path in chain([out], out.rglob("*"))
        if path.is_file() and path not in own and path.name not in (".DS_Store", "Thumbs.db")
    )
    if other := next(others, None):
        raise RrnormError(
            f"{out} is not a bundle, or holds other files too ({other.name}). "
            "Move them away, or build in a new or empty folder."
        )


def _own_files(folder: Path) -> set[Path]:
    """The files that a folder's manifest accounts for, in any format; none if it has none."""
    try:
        values = json.loads((folder / MANIFEST).read_bytes())
        names = [MANIFEST, *values["files"]] if _is_unchanged(values) else []
    except (OSError, ValueError, TypeError, KeyError):
        return set()
    return {folder / name for name in names}


def _is_unchanged(values: dict[str, Any]) -> bool:
    """Checked on the JSON itself: parsing adds the defaults of newer settings."""
    return values["bundle_id"] == _identity(values["edition"], values["settings"], values["files"])


def _identity(edition: str, settings: dict[str, Any], files: dict[str, str]) -> str:
    text = json.dumps([edition, settings, files], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(folder: Path, fault: str) -> RrnormError:
    return RrnormError(f"The bundle {folder} is damaged: {fault}. Copy or build it again.")

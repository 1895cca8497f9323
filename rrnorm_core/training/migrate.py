"""Brings a stored bundle up to date, in place."""

import shutil
from pathlib import Path

from rrnorm_core.bundle.manifest import Manifest, check_replaceable, read_manifest, write_manifest
from rrnorm_core.bundle.staging import staged
from rrnorm_core.bundle.tables import (
    JOINED,
    LEVELS,
    OWN,
    is_current,
    own_knowledge,
    save_knowledge,
    shipped_digest,
)
from rrnorm_core.domains.registry import open_domain
from rrnorm_core.errors import require_extra
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.training.build import Report, build
from rrnorm_core.training.keeping import kept_inputs


def migrate(bundle: str | Path) -> Manifest:
    """Store this release's knowledge and name index in a bundle, which keeps all that it learnt.

    A `full` one also gets the graphs that a CPU runs. The bundle gives the same results before and
    after, but loads faster. A current one is left.
    """
    folder = Path(bundle).resolve()
    manifest = read_manifest(folder, inputs=True)
    lacks_graphs = manifest.profile == "full" and not _has_graphs(folder)
    if is_current(manifest) and not lacks_graphs:
        return manifest
    check_replaceable(folder)
    with staged(folder) as new:
        for name in manifest.files:
            if name.split("/")[0] not in (OWN, JOINED, LEVELS) and (folder / name).exists():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder / name, new / name)
        if lacks_graphs:
            from rrnorm_core.neural.export import save_graphs

            save_graphs(new / "neural")
        settings = manifest.settings
        knowledge = save_knowledge(new, str(settings.domain), own_knowledge(folder, manifest))
        domain = open_domain(settings.domain, settings.unit, knowledge)
        domain.build_reader(Termbase.load(new / "termbase.json"), new / LEVELS)
        return write_manifest(new, manifest.edition, settings, manifest.summary, shipped_digest())


def _has_graphs(bundle: Path) -> bool:
    require_extra("neural")
    from rrnorm_core.neural.cpu import GRAPHS

    return (bundle / "neural" / GRAPHS).exists()


def rebuild(bundle: str | Path, report: Report = lambda step: None) -> Manifest:
    """Train a bundle again, with this release, from the inputs that it keeps."""
    folder = Path(bundle).resolve()
    edition = read_manifest(folder, inputs=True).edition
    termbase, labels, config = kept_inputs(folder)
    return build(termbase, edition, folder, labels, config, report)

"""A bundle's `inputs/`: what it was built from, so that it can be built again with nothing else."""

import csv
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from rrnorm_core.bundle.manifest import INPUTS
from rrnorm_core.bundle.tables import OWN
from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import CODE, NAME
from rrnorm_core.io.reader import read_table
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.labels import LabelledText
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.judged import read_judged, write_judged

ANSWERS = "components.json"
"""The recorded components and the LLM's, together."""
_SETTINGS, _LABELS = "settings.json", "labels.jsonl"
_NOT_KEPT = {
    # It can hold secrets, and a rebuild must call no endpoint that nobody named for it.
    "llm": True,
    # What these give is kept instead.
    "knowledge": True,
    "knowledge_enhancement": True,
    "recorded_components": True,
    "labels_sheet": True,
    "columns": {"text", "label"},
    # The next machine may have no such device.
    "neural": {"device"},
}


def keep_inputs(
    bundle: Path,
    termbase: Path,
    labels: Path | None,
    labelled: Sequence[LabelledText],
    config: BuildConfig,
) -> None:
    """Copy the source files. Of labels and verdicts, no column is kept but those that are read."""
    folder = bundle / INPUTS
    folder.mkdir()
    settings = config.model_dump(mode="json", exclude_unset=True, exclude=_NOT_KEPT)  # type: ignore[arg-type]
    if config.atomic_sampling == "llm":
        settings["atomic_sampling"] = "local"
    files = {}
    for name, source in {"termbase": termbase, **dict(config)}.items():
        if isinstance(source, Path) and name not in _NOT_KEPT:
            settings.pop(name, None)
            files[name] = name + source.suffix
            if source is termbase and labels and source.samefile(labels):
                files[name] = f"{name}.csv"
                _copy_code_sheet(source, folder / files[name], config)
            elif name == "verdicts":
                write_judged(folder / files[name], read_judged(source))
            elif source.is_dir():
                shutil.copytree(source, folder / files[name], copy_function=shutil.copyfile)
            else:
                shutil.copyfile(source, folder / files[name])
    if labelled:
        files["labels"] = _LABELS
        (folder / _LABELS).write_text("".join(row.to_json() + "\n" for row in labelled))
    (folder / _SETTINGS).write_text(json.dumps({"files": files, "settings": settings}, indent=2))


def _copy_code_sheet(workbook: Path, copy: Path, config: BuildConfig) -> None:
    """Only the code table, from a workbook that holds patients' rows too."""
    columns = [CODE.named(config.columns.code), NAME.named(config.columns.name)]
    table = read_table(workbook, columns, sheet=config.sheet)
    rows = list(zip(*map(table.strings, range(len(table.columns))), strict=True))
    with copy.open("w", encoding="utf-8", newline="") as file:
        # Each column stays where it was, since a setting may name it by number.
        writer = csv.DictWriter(file, range(max(table.positions) + 1))
        for row in [table.header, *rows] if table.header else rows:
            writer.writerow(dict(zip(table.positions, row, strict=True)))


def kept_inputs(bundle: Path) -> tuple[Path, Path | None, BuildConfig]:
    """The termbase, labels and configuration that build this bundle again."""
    folder = bundle / INPUTS
    if not (folder / _SETTINGS).exists():
        raise RrnormError(
            f"{bundle} keeps no inputs: it was first built in format 2, or they were removed. "
            "`rrnorm migrate` without --rebuild needs none."
        )
    kept = json.loads((folder / _SETTINGS).read_bytes())
    files = {name: folder / file for name, file in kept["files"].items()}
    if Knowledge([bundle / OWN]).tables():
        files["knowledge"] = bundle / OWN
    if (folder / ANSWERS).exists():
        files["recorded_components"] = folder / ANSWERS
    termbase, labels = files.pop("termbase"), files.pop("labels", None)
    return termbase, labels, BuildConfig.parse(kept["settings"] | files)

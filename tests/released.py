"""Bundles and a job's output as the first release wrote them. See data/released/write.py.txt."""

import tarfile
from pathlib import Path


def unpack(name, folder):
    """Unpack `fast`, `full` or `out` into a folder, and return the path of that name there."""
    for path in (Path(__file__).parent / "data" / "released").glob(f"{name}-*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder / name


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }

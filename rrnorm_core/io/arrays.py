"""Dataclasses of arrays, stored so that the workers on a machine share one mapped copy."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self, get_args, get_type_hints

import numpy as np
from scipy.sparse import csr_matrix


class StoredAs(NamedTuple):
    """Marks a field that has another name on disk or, with None, one that `load` is given."""

    name: str | None


@dataclasses.dataclass(frozen=True)
class Stored:
    """A dataclass whose fields are arrays, sparse matrices, JSON values or more `Stored`."""

    def save(self, folder: Path) -> None:
        """Write every field into a new folder."""
        folder.mkdir()
        plain: dict[str, Any] = {}
        for field, name, _ in self._fields():
            value = getattr(self, field)
            if isinstance(value, Stored):
                value.save(folder / name)
            elif isinstance(value, np.ndarray):
                save_array(folder / f"{name}.npy", value)
            elif isinstance(value, csr_matrix):
                plain[name] = list(map(int, value.shape))
                for part in _PARTS:
                    save_array(folder / f"{name}.{part}.npy", getattr(value, part))
            elif name:
                plain[name] = value
        (folder / "values.json").write_text(json.dumps(plain, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, **given: Any) -> Self:
        """Map what `save` wrote. `given` fills the fields that are not stored, at any depth."""
        plain = json.loads((folder / "values.json").read_bytes())
        values = {}
        for field, name, kind in cls._fields():
            if name is None:
                values[field] = given[field]
            elif kind is np.ndarray:
                values[field] = _mapped(folder / f"{name}.npy")
            elif kind is csr_matrix:
                parts = tuple(_mapped(folder / f"{name}.{part}.npy") for part in _PARTS)
                values[field] = csr_matrix(parts, shape=plain[name])
            elif (folder / name).is_dir():
                values[field] = kind.load(folder / name, **given)
            elif name in plain:
                values[field] = plain[name]
        return cls(**values)

    @classmethod
    def _fields(cls) -> Iterator[tuple[str, Any, Any]]:
        """Each field's name, its name on disk, and its type."""
        for field, kind in get_type_hints(cls, include_extras=True).items():
            mark = getattr(kind, "__metadata__", None)
            yield (field, mark[0].name, get_args(kind)[0]) if mark else (field, field, kind)


_PARTS = ("data", "indices", "indptr")


def save_array(path: Path, array: np.ndarray) -> None:
    """`np.save`, without the seeks that it makes in a real file and a Databricks volume refuses."""
    with path.open("wb") as file:
        np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def _mapped(path: Path) -> np.ndarray:
    # Copy-on-write, because compiled code asks for writable buffers that it never writes.
    return np.asarray(np.load(path, mmap_mode="c"))

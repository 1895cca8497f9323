"""Dataclasses of arrays, stored so that the workers on a machine share one mapped copy."""

import dataclasses
import json
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np
from scipy.sparse import csr_matrix


@dataclasses.dataclass(frozen=True)
class Stored:
    """A dataclass whose fields are arrays, sparse matrices, JSON values or more `Stored`."""

    def save(self, folder: Path) -> None:
        """Write every field into a new folder."""
        folder.mkdir()
        plain: dict[str, Any] = {}
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            if isinstance(value, Stored):
                value.save(folder / name)
            elif isinstance(value, np.ndarray):
                np.save(folder / f"{name}.npy", value, allow_pickle=False)
            elif isinstance(value, csr_matrix):
                plain[name] = list(map(int, value.shape))
                for part in _PARTS:
                    np.save(folder / f"{name}.{part}.npy", getattr(value, part))
            else:
                plain[name] = value
        (folder / "values.json").write_text(json.dumps(plain, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Map what `save` wrote."""
        values = json.loads((folder / "values.json").read_bytes())
        for name, kind in get_type_hints(cls).items():
            if kind is np.ndarray:
                values[name] = _mapped(folder / f"{name}.npy")
            elif kind is csr_matrix:
                parts = tuple(_mapped(folder / f"{name}.{part}.npy") for part in _PARTS)
                values[name] = csr_matrix(parts, shape=values[name])
            elif (folder / name).is_dir():
                values[name] = kind.load(folder / name)
        return cls(**values)


_PARTS = ("data", "indices", "indptr")


def _mapped(path: Path) -> np.ndarray:
    # Copy-on-write, because compiled code asks for writable buffers that it never writes.
    return np.asarray(np.load(path, mmap_mode="c"))

"""A folder that takes files as a Databricks volume does: written once, from start to end."""

import builtins
import errno
import io
import os
from pathlib import Path


class _Sequential(io.FileIO):
    def seek(self, offset, whence=os.SEEK_SET):
        if (offset, whence) not in ((0, os.SEEK_CUR), (self.tell(), os.SEEK_SET)):
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")
        return self.tell()


def volume(folder, monkeypatch):
    """Make Python's own file calls refuse appends, updates and seeks under `folder`."""
    real_open, real_os_open = io.open, os.open

    def inside(path):
        return not isinstance(path, int) and Path(os.fsdecode(path)).is_relative_to(folder)

    def os_open(path, flags, *args, **options):
        if inside(path) and flags & (os.O_APPEND | os.O_RDWR):
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")
        return real_os_open(path, flags, *args, **options)

    def open_(path, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **options):
        if not inside(path) or mode in ("r", "rb", "rt"):
            return real_open(path, mode, buffering, encoding, errors, newline, **options)
        if mode[0] in "ar":
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")
        file = _Sequential(path, mode[0], **options)
        return file if "b" in mode else io.TextIOWrapper(file, encoding, errors, newline)

    monkeypatch.setattr(os, "open", os_open)
    monkeypatch.setattr(io, "open", open_)
    monkeypatch.setattr(builtins, "open", open_)
    folder.mkdir()
    return folder

"""Replaces a folder so that no interruption loses either the old one or the new.

Both pass through a hidden folder beside it: `new` is filled, the folder in use becomes `old`, and
`new` takes its name. So where `old` exists, `new` was finished.
"""

import glob
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rrnorm_core.errors import RrnormError


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A new folder that becomes `out` if all goes well."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=_prefix(out), dir=out.parent))
    except OSError as error:
        raise RrnormError(f"Cannot write to {out.parent}: {error.strerror}.") from None
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        # Whoever was kept out of an old folder is kept out of the new, on a disk that has modes.
        with suppress(OSError):
            new.chmod(stat.S_IMODE(out.stat().st_mode) | stat.S_IRWXU)
        yield new
        _swap(out, new, old)
    except BaseException:
        if old.exists():
            finish_replacing(out)
        else:
            shutil.rmtree(scratch)
        raise
    for spent in {scratch, *_set_aside(out)}:
        shutil.rmtree(spent, ignore_errors=True)


def finish_replacing(out: Path) -> None:
    """If a replacement was stopped between its two renames, make the second."""
    if out.exists():
        return
    for scratch in _set_aside(out):
        if (scratch / "new").exists():
            with suppress(OSError):
                (scratch / "new").rename(out)
            if not out.exists():
                raise RrnormError(
                    f"{out} was being replaced. Rename {scratch / 'new'} to it, or go back to "
                    f"{scratch / 'old'}."
                )


def _swap(out: Path, new: Path, old: Path) -> None:
    try:
        if out.exists():
            out.rename(old)
        new.rename(out)
    except OSError as error:
        # A reader that came between the renames has made the second itself.
        if new.exists() or not out.exists():
            raise RrnormError(f"Cannot replace {out}: {error.strerror}.") from None


def _set_aside(out: Path) -> list[Path]:
    """The hidden folders that hold a former `out`."""
    return [old.parent for old in out.parent.glob(f"{glob.escape(_prefix(out))}*/old")]


def _prefix(out: Path) -> str:
    return f".{out.name}.staged-"

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from released import contents
from rrnorm_core import BuildConfig, Normalizer, RrnormError, build
from rrnorm_core.bundle import read_manifest
from rrnorm_core.bundle.staging import finish_replacing, staged

QUICK = BuildConfig(synthetic_examples=50)
KILLED_BUILD = """
import os, pathlib, signal, sys
from rrnorm_core import BuildConfig, build

rename = pathlib.Path.rename
pathlib.Path.rename = lambda *paths: (rename(*paths), os.kill(os.getpid(), signal.SIGKILL))
build(sys.argv[1], "new", sys.argv[2], config=BuildConfig(synthetic_examples=50))
"""


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_text("code\tname\nJ45.9\t支气管哮喘\nI10\t高血压\nK29.7\t胃炎\n", encoding="utf-8")
    return path


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "bundles" / "main [1]"
    replace(folder, "old")
    return folder


def replace(out, text):
    with staged(out) as folder:
        (folder / "file").write_text(text)


def everywhere(out):
    return sorted(text.decode() for text in contents(out.parent).values())


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("lasting", [False, True])
def test_a_fault_between_the_renames_loses_neither_folder(out, monkeypatch, fault, lasting):
    rename, calls = Path.rename, []

    def failing(source, target):
        calls.append(source)
        if len(calls) == 2 or (lasting and len(calls) > 2):
            raise fault
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, RrnormError)):
        patch.setattr(Path, "rename", failing)
        replace(out, "new")
    assert everywhere(out) == ["new", "old"]
    assert out.exists() != lasting
    finish_replacing(out)
    assert (out / "file").read_text() == "new"
    replace(out, "newer")
    assert list(out.parent.iterdir()) == [out]


def test_a_reader_between_the_renames_does_no_harm(out, monkeypatch):
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: (rename(*paths), finish_replacing(out)))
    replace(out, "new")
    assert everywhere(out) == ["new"]


def test_a_replaced_folder_is_as_private_as_it_was(out):
    out.chmod(0o750)
    replace(out, "new")
    assert out.stat().st_mode & 0o777 == 0o750


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_build_killed_between_the_renames_loses_neither_bundle(table, tmp_path):
    out = tmp_path / "bundles" / "main"
    build(table, "old", out, config=QUICK)
    killed = subprocess.run([sys.executable, "-c", KILLED_BUILD, table, out], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not out.exists()
    assert Normalizer.load(out).edition == "new"
    assert [read_manifest(old).edition for old in out.parent.glob(".*/old")] == ["old"]


@pytest.mark.parametrize("name", ["notes.txt", "inputs/notes.txt"])
def test_a_folder_whose_manifest_was_edited_is_not_replaced(table, tmp_path, name):
    out = tmp_path / "bundle"
    build(table, "old", out, config=QUICK)
    (out / name).write_text("mine")
    manifest = json.loads((out / "manifest.json").read_bytes())
    manifest["files"][name] = "0" * 64
    (out / "manifest.json").write_text(json.dumps(manifest))
    before = contents(out)
    with pytest.raises(RrnormError, match="not a bundle"):
        build(table, "new", out, config=QUICK)
    assert contents(out) == before


def test_a_file_put_there_during_a_build_is_not_deleted(table, out):
    (out / "file").unlink()
    with pytest.raises(RrnormError, match="other files"):
        build(table, "new", out, config=QUICK, report=lambda _: (out / "file").write_text("mine"))
    assert everywhere(out) == ["mine"]

"""A second edition, for tests of an upgrade. Import the fixture into a test module to use it."""

import pytest

import rrnorm_core


@pytest.fixture(scope="session")
def revised_bundle(tmp_path_factory, demo_termbase):
    """消化不良 has moved from K30 to K30.1."""
    folder = tmp_path_factory.mktemp("revised")
    table = demo_termbase.read_text("utf-8").replace("K30\t消化不良", "K30.1\t消化不良")
    (folder / "termbase.tsv").write_text(table, "utf-8")
    settings = rrnorm_core.BuildConfig(synthetic_examples=300)
    rrnorm_core.build(folder / "termbase.tsv", "revised", folder / "bundle", config=settings)
    return folder / "bundle"

import os
from pathlib import Path

import pytest
from hypothesis import settings

import rrnorm_core

os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def demo_termbase():
    return Path(rrnorm_core.__file__).parent / "demo" / "termbase.tsv"


@pytest.fixture(scope="session")
def demo_bundle(tmp_path_factory, demo_termbase):
    out = tmp_path_factory.mktemp("bundles") / "demo"
    rrnorm_core.build(termbase=demo_termbase, edition="demo", out=out)
    return out


@pytest.fixture(scope="session")
def normalizer(demo_bundle):
    return rrnorm_core.Normalizer.load(demo_bundle)

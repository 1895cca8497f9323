"""What must hold whichever versions of the libraries are installed."""

import math
import tomllib
from pathlib import Path

import numpy as np
import pytest

from rrnorm_core.errors import FLOORS, RrnormError, require_extra
from rrnorm_core.sparse import power


@pytest.mark.parametrize("exponent", [-0.5, 1 / 3, 0.85, 6])
def test_powers_are_rounded_correctly_so_that_ties_fall_one_way(exponent):
    values = np.random.default_rng(0).uniform(0.01, 900, 5000).astype(np.float32)
    expected = np.array([math.pow(value, exponent) for value in values.tolist()], np.float32)
    assert (power(values, exponent) == expected).all()


def test_an_old_torch_gets_one_message(monkeypatch):
    runtime = {"torch": "2.3.1+cpu", "transformers": "4.41.2"}
    monkeypatch.setattr("importlib.metadata.version", runtime.get)
    with pytest.raises(RrnormError, match=r"torch 2\.6 and transformers 4\.50.*2\.3\.1.*16\.4 ML"):
        require_extra("neural")
    runtime.update(torch="2.16.0", transformers="4.50.2")
    require_extra("neural")


def test_the_floors_checked_are_those_declared():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    declared = " ".join(project["project"]["optional-dependencies"]["neural"])
    for name, (major, minor) in FLOORS.items():
        assert f"{name}>={major}.{minor}" in declared

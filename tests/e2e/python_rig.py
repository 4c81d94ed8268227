"""What the tests of the Python client share."""

import os
import subprocess
import sys

import numpy as np
import orrery
import pytest
from harness.server import BIN, ROOT

SMALL = {"model": "plummer", "n": 32, "softening": 0.05, "t_end": 0.125, "dt": 1 / 64}
ENDLESS = SMALL | {"t_end": 1e9}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """The programs of this build, and no settings of whoever runs the tests."""
    for name in [name for name in os.environ if name.startswith("ORRERY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ORRERY_BIN", str(BIN))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "client" / "python"))
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.fixture
def api(server):
    """A client of the shared server."""
    with orrery.connect(server.address) as connected:
        yield connected


def cloud(count, seed=1, **more):
    random = np.random.default_rng(seed)
    mass = random.uniform(0.5, 1.5, count) / count
    position, velocity = random.normal(size=(2, count, 3))
    return orrery.Bodies(mass, position, 0.4 * velocity, **more)


def same(first, second):
    assert first.arrays.keys() == second.arrays.keys()
    for name, array in first.arrays.items():
        np.testing.assert_array_equal(array, second[name], name)


def python(code, **options):
    options = {"stdout": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-c", code], **options)


def planet(**more):
    """A light planet on a circle of radius 1."""
    return orrery.Bodies.from_elements([1, 1e-6], a=1, **more)

"""Kernels on a simulator that finds races and accesses out of bounds."""

import os
import subprocess

import pytest
from harness.server import BIN


@pytest.mark.parametrize("test", ["EveryKernelRuns", "EveryFieldKernelRuns"])
@pytest.mark.parametrize("form", ["Lanes", "Vectors"])
def test_oclgrind_finds_nothing(tmp_path, test, form):
    log = tmp_path / "findings"
    command = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", log]
    command += [BIN.parent / "tests" / "physics_test", f"--gtest_filter=*.{test}/{form}"]
    env = os.environ | {"ORRERY_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert "[  PASSED  ] 1 test" in result.stdout, result
    assert log.read_text() == ""

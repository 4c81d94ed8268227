"""Kernels on a simulator that finds races and accesses out of bounds."""

import os
import subprocess

import pytest
from harness.server import BIN

pytestmark = pytest.mark.unsanitized

# It does not know the marker that is left by inlining a function which returns a struct.
UNINLINED = ("--build-options", "-Dalways_inline=noinline")


def check(folder, program, name, *options):
    log = folder / "findings"
    command = [
        "oclgrind",
        "--data-races",
        "--uniform-writes",
        "--check-api",
        "--log",
        log,
        *options,
    ]
    command += [BIN.parent / "tests" / program, f"--gtest_filter=*.{name}"]
    command += ["--gtest_also_run_disabled_tests"]
    env = os.environ | {"ORRERY_CACHE_DIR": str(folder)}
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert "[  PASSED  ] 1 test" in result.stdout, result
    assert log.read_text() == ""


@pytest.mark.parametrize("test", ["EveryKernelRuns", "EveryFieldKernelRuns"])
@pytest.mark.parametrize("form", ["Lanes", "Vectors"])
def test_oclgrind_finds_nothing(tmp_path, test, form):
    check(tmp_path, "physics_test", f"{test}/{form}")


def test_nor_in_a_convoy(tmp_path):
    check(tmp_path, "physics_test", "RunsEveryKernel", *UNINLINED)


@pytest.mark.parametrize("shape", ["Lone", "Ensemble"])
def test_nor_in_radau_and_wh(tmp_path, shape):
    check(tmp_path, "planets_test", f"EveryKernelRuns/{shape}", *UNINLINED)


@pytest.mark.parametrize("form", ["Lanes", "Vectors"])
def test_nor_in_hermite(tmp_path, form):
    check(tmp_path, "hermite_test", f"DISABLED_RunsEveryKernel/{form}", *UNINLINED)

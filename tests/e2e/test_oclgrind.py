"""Kernels on a simulator that finds races and accesses out of bounds."""

import os
import re
import subprocess

import pytest
from harness.server import BIN, ROOT

pytestmark = pytest.mark.unsanitized

# It does not know the marker that is left by inlining a function which returns a struct.
UNINLINED = ("--build-options", "-Dalways_inline=noinline")
# Oclgrind puts its own library first in the variable.
PRELOAD_FIRST = 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"'
LOG_LAUNCHES = ("sh", "-c", PRELOAD_FIRST, BIN.parent / "tests" / "liborrery_launch_log.so")

SUM = "fixed_point words"
TREE = "tree/order tree/levels tree/walk tree/far tree/near sort scan sample"
FIELDS = "models/* test_particles external_probe structure totals kick_drift"
# A program, its test, the files of kernels/ whose kernels it must all launch, and options.
CASES = [
    ("physics", "EverySumKernelRuns/LanesMixed", f"sweep_lanes {SUM}", ()),
    ("physics", "EverySumKernelRuns/LanesDouble", f"sweep_lanes {SUM}", ()),
    ("physics", "EverySumKernelRuns/VectorsMixed", f"sweep_vectors {SUM}", ()),
    ("physics", "EverySumKernelRuns/VectorsDouble", f"sweep_vectors {SUM}", ()),
    ("physics", "EveryStepperKernelRuns", "few_bodies block_steps repair", ()),
    ("physics", "EveryKernelRuns/Lanes", TREE, ()),
    ("physics", "EveryKernelRuns/Vectors", f"{TREE} tree/describe", ()),
    ("physics", "EveryFieldKernelRuns/Lanes", FIELDS, ()),
    ("physics", "EveryFieldKernelRuns/Vectors", FIELDS, ()),
    ("physics", "RunsEveryKernel", "convoy/*", UNINLINED),
    ("planets", "EveryKernelRuns/Lone", "planets/lone planets/particles", UNINLINED),
    ("planets", "EveryKernelRuns/Ensemble", "planets/ensemble", UNINLINED),
    ("hermite", "DISABLED_RunsEveryKernel/Lanes", "hermite/*", UNINLINED),
    ("hermite", "DISABLED_RunsEveryKernel/Vectors", "hermite/*", UNINLINED),
]


def kernels(patterns):
    start = re.compile(r"^(?:kernel\b[^{;]*?\bvoid|\w+_KERNEL)\s+(\w+)\(", re.MULTILINE)
    paths = (path for each in patterns.split() for path in (ROOT / "kernels").glob(f"{each}.cl"))
    return {(path, name) for path in paths for name in start.findall(path.read_text())}


def test_the_cases_cover_every_kernel():
    assert kernels(" ".join(files for _, _, files, _ in CASES)) == kernels("**/*") != set()


@pytest.mark.parametrize(("program", "name", "files", "options"), CASES, ids=[c[1] for c in CASES])
def test_oclgrind_finds_nothing(tmp_path, program, name, files, options):
    log = tmp_path / "findings"
    command = ["oclgrind", "--data-races", "--uniform-writes", "--check-api"]
    command += ["--log", log, *options, *LOG_LAUNCHES, BIN.parent / "tests" / f"{program}_test"]
    command += [f"--gtest_filter=*.{name}", "--gtest_also_run_disabled_tests"]
    env = os.environ | {"ORRERY_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert "[  PASSED  ] 1 test" in result.stdout, result
    assert log.read_text() == ""
    launched = set(re.findall(r"Launched '(\w+)'", result.stdout))
    assert {kernel for _, kernel in kernels(files)} - launched == set()

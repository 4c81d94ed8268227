"""The clients' stated limits from both sides, with the command line capped in memory and time."""

import os
import struct
import subprocess

import numpy as np
import pytest
from cli_rig import rows
from formats_rig import gadget_hdf5
from harness.bodies import cluster
from harness.server import BIN
from orrery import Bodies

MIB = 1 << 20
ONE_STEP = "--integrator wh --dt 0.01 --t-end 0.01"
pytestmark = pytest.mark.unsanitized


@pytest.fixture
def capped(tmp_path, server):
    """Runs a command in so many MiB of data, and returns what it printed."""
    (tmp_path / "planet.csv").write_text("mass,a\n1\n1e-3,1\n")
    np.savez(tmp_path / "stars.npz", **cluster(1001))

    def run(line, status=0, megabytes=256):
        caps = ["prlimit", f"--data={megabytes * MIB}", "--cpu=60"]
        env = {k: v for k, v in os.environ.items() if not k.startswith("ORRERY_")}
        result = subprocess.run(
            [*caps, BIN / "orrery", *line.split()],
            cwd=tmp_path,
            env=env | {"ORRERY_SERVER": server.address},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return run


def test_a_grid_may_have_ten_million_systems(capped, tmp_path):
    run = f"run planet.csv {ONE_STEP} --outcomes out.csv"
    capped(f"{run} --grid 1.a=1:2:10000 --grid 1.e=0:0.5:1000 --system 9999999")
    (row,) = rows(tmp_path / "out.csv")
    assert (row["1.a"], row["1.e"], row["outcome"]) == ("2", "0.5", "survived")
    for grid in "--grid 1.a=1:2:10000001", "--grid 1.a=1:2:909091 --grid 1.e=0:0.5:11":
        assert "at most 10000000" in capped(f"{run} {grid}", status=2)


def test_a_sweep_may_have_100000_runs(capped, tmp_path):
    """At the limit it is only planned, since no server is there; `./dev bench growth` runs one."""
    models = f"sweep --model plummer --t-end 1 --server unix:{tmp_path}/none"
    planned = capped(f"{models} --n 8 --seed 1..100000", status=1, megabytes=512)
    assert "100,000 runs" in planned and "cannot reach a server" in planned
    assert "more than 100000" in capped(f"{models} --n 8 --seed 0..100000", status=2)
    assert "more than 100,000" in capped(f"{models} --n 1..11 --seed 1..9091", status=2)
    grid = f"sweep planet.csv {ONE_STEP} --grid 1.a=1:2:100001"
    assert "more than 100,000" in capped(grid, status=2)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", ""])
def test_a_line_may_have_a_mebibyte(capped, tmp_path, end):
    row = "1 2 3 4 5 6 7"
    for extra, status, words in (0, 0, '"n":2,'), (1, 2, "line 2: longer than 1 MiB"):
        (tmp_path / "long.txt").write_text(f"{row}\n{row.ljust(MIB + extra)}{end}", newline="")
        assert words in capped("info long.txt --json", status)


def test_a_line_that_never_ends_is_not_read_to_its_end(capped, tmp_path):
    with (tmp_path / "long.txt").open("wb") as file:
        file.write(b"1" * MIB)
        file.truncate(1 << 32)
    assert "longer than 1 MiB" in capped("info long.txt", status=2)


def test_an_hdf5_file_may_have_64_types(capped, tmp_path):
    for types, status, words in (64, 0, '"n":64,'), (65, 2, "more than 64 types"):
        bodies = Bodies(**cluster(types), id=np.arange(types), type=np.arange(types), time=0)
        gadget_hdf5(tmp_path / "types.hdf5", bodies, types=types)
        assert words in capped("info types.hdf5 --json", status)


def test_a_picture_has_16_to_8192_pixels_a_side(capped, tmp_path):
    for size in (16, 8192), (8192, 16):
        capped("render stars.npz -o out.png --size {}x{}".format(*size))
        assert struct.unpack(">II", (tmp_path / "out.png").read_bytes()[16:24]) == size
    for size in "15x16", "16x15", "8193x8192", "8192x8193":
        assert "--size" in capped(f"render stars.npz -o out.png --size {size}", status=2)


def test_too_many_orbits_are_refused_before_they_are_read(capped):
    frames = 9991 * " stars.npz"  # 10,000,991 places.
    assert "too many to draw" in capped(f"render {frames} --style orbits -o out.png", status=2)

"""What survives each writer, and what happens to the old file when one fails."""

import subprocess

import numpy as np
import pytest
from formats_rig import EXTENSIONS, load, sample, save
from harness.server import BIN
from orrery import InvalidArgument
from python_rig import cloud, environment, same

__all__ = ["environment"]  # A fixture.

DROPPED = {
    "hdf5": [],
    "npz": [],
    "npy": ["time", "units"],
    "csv": ["time"],
    "gadget": ["softenings", "units"],
    "gadget2": ["softenings", "units"],
    "tipsy": ["ids", "units"],
}


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("seed", range(8))
def test_everything_survives_or_is_named(tmp_path, extension, seed):
    random, dropped = np.random.default_rng(seed), DROPPED[extension]
    counts = random.integers(0, 4, 6) * [1, 1, 0, 0, 1, 0] + [0, 1, 0, 0, 0, 0]
    if extension != "tipsy":
        counts[[2, 3, 5]] = random.integers(0, 3, 3)
    counts *= 20000 if seed == 0 else 1  # More than a block.
    units = ["gadget", "pc/Myr/Msun", "au/yr/Msun", "si"][seed % 4]
    bodies = sample(counts, seed, time=random.normal(), units=units)
    bodies.softening = random.uniform(0, 1, len(bodies)).astype("f4")
    bodies.id = bodies.id << 8 * (seed % 6)
    bodies.mass[bodies.type == seed % 6] = seed % 3  # For the mass table, unless it is 0.

    notes = save(tmp_path / f"a.{extension}", bodies)
    back = load(tmp_path / f"a.{extension}")
    lost = {name[:-1]: None for name in ("ids", "softenings") if name in dropped}
    same(back, bodies.replace(**lost))
    assert back.time == (0 if "time" in dropped else bodies.time)
    assert (back.units, back.G) == ((None, 1) if "units" in dropped else (units, bodies.G))
    listed = notes.partition("no place for them:")[2].partition("\n")[0]
    assert [w for w in ("ids", "softenings", "time", "units") if w in listed] == dropped
    assert "reordered" not in notes and "rounded" not in notes


@pytest.mark.parametrize("extension", ["hdf5", "gadget", "gadget2", "tipsy"])
def test_reordering_and_rounding_are_named(tmp_path, extension):
    bodies = cloud(6, type=[4, 1, 0, 1, 4, 0])
    notes = save(tmp_path / f"a.{extension}", bodies)
    assert "reordered by type" in notes
    assert ("rounded to float32" in notes) == (extension != "hdf5")
    back, order = load(tmp_path / f"a.{extension}"), [2, 5, 1, 3, 0, 4]
    real = "f8" if extension == "hdf5" else "f4"
    np.testing.assert_array_equal(back.position, bodies.position[order].astype(real))
    if extension != "tipsy":
        assert back.id.tolist() == [place + 1 for place in order]


def test_types_that_a_format_lacks(tmp_path):
    bodies = cloud(4, type=[-1, 9, 2, 5])
    for extension, types, note in (
        ("hdf5", [-1, 9, 2, 5], "OrreryTypes"),
        ("gadget", [1, 1, 2, 5], "become 1"),
        ("tipsy", [1, 1, 1, 4], "become stars"),
    ):
        assert note in save(tmp_path / f"a.{extension}", bodies)
        assert load(tmp_path / f"a.{extension}").type.tolist() == types


@pytest.mark.parametrize("extension", ["hdf5", "npz", "npy"])
def test_the_other_arrays_and_float32(tmp_path, extension):
    bodies = cloud(4, id=[-1, 2**62, 0, 7], type=1, radius=0.1, absorbed=[0, 1, 0, 0], system=3)
    save(path := tmp_path / f"a.{extension}", bodies)
    same(load(path), bodies)
    save(path, bodies, float32=True)
    np.testing.assert_array_equal(load(path).position, bodies.position.astype("f4"))


@pytest.mark.parametrize("extension", ["gadget", "tipsy"])
def test_what_float32_cannot_hold_is_refused(tmp_path, extension):
    with pytest.raises(InvalidArgument, match="cannot hold 2e\\+42"):
        save(tmp_path / f"a.{extension}", cloud(2).replace(mass=[1, 2e42]))
    assert not list(tmp_path.iterdir())


def test_numpy_loads_what_we_write(tmp_path):
    bodies = cloud(5, units="pc/Myr/Msun", time=2)
    save(tmp_path / "a.npy", bodies)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), np.c_[*bodies.arrays.values()])
    bodies.id = range(5)
    save(tmp_path / "a.npy", bodies)
    same(type(bodies).from_table(np.load(tmp_path / "a.npy", mmap_mode="r")), bodies)
    save(tmp_path / "a.npz", bodies)
    with np.load(tmp_path / "a.npz") as archive:
        same(type(bodies).from_table(archive), bodies)
        assert (archive["time"], archive["G"], archive["units"]) == (2, bodies.G, bodies.units)
        assert archive.zip.testzip() is None


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, extension):
    save(tmp_path / "in.npz", cloud(5000))
    save(path := tmp_path / f"out.{extension}", cloud(5000))
    old, command = path.read_bytes(), [BIN / "orrery", "convert", tmp_path / "in.npz", path]
    for room in 100, len(old) // 2, len(old) - 1:
        limited = ["prlimit", f"--fsize={room}", *command]
        result = subprocess.run(limited, capture_output=True, text=True)
        assert result.returncode == 1, result.stderr
        assert f"{path}: File too large" in result.stderr
        assert path.read_bytes() == old
        assert {file.name for file in tmp_path.iterdir()} == {"in.npz", path.name}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_file_may_be_converted_onto_itself(orrery, tmp_path, extension):
    save(path := tmp_path / f"a.{extension}", sample(units="gadget", time=1))
    before = load(path)
    orrery("convert", path, path)
    same(load(path), before)

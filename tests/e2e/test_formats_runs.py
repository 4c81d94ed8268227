"""Runs from each format and into each, with the file's units and time."""

import json

import h5py
import numpy as np
import pytest
from cli_rig import numbers, rows, submit
from formats_rig import EXTENSIONS, gadget_binary, gadget_hdf5, load, sample, save
from orrery import Bodies, InvalidArgument
from python_rig import api, environment, same

__all__ = ["api", "environment"]  # Fixtures.


def binary_star(G, **more):
    """Two unit masses on a circle of diameter 1, and their period."""
    speed = (G / 2) ** 0.5
    position, velocity = np.outer([1, -1], [0.5, 0, 0]), np.outer([1, -1], [0, speed, 0])
    return Bodies(1, position, velocity, G=G, id=[8, 5], type=1, **more), np.pi / speed


@pytest.mark.parametrize(
    "name", ["tipsy/model3_child_compact.tipsy", "gadget/gassphere_littleendian.dat"]
)
def test_a_public_file_has_its_known_potential_energy(orrery, server, data, name):
    fact = json.loads((data / "facts.json").read_text())["files"][name]
    flags = "--G 1 --softening 0 --force direct --precision double -o f.npz --json"
    job = json.loads(orrery("forces", data / name, *flags.split(), server=server).stdout)
    assert job["energy_initial"] == pytest.approx(fact["kinetic"] + fact["potential"], rel=1e-12)


def test_the_galaxies_need_units_unless_the_file_has_them(orrery, api, server, data):
    binary, hdf5 = "gadget/galaxy_bigendian.dat", "hdf5/gadget4_galaxy_snapshot_000.hdf5"
    for command in "run", "submit", "sweep":
        error = orrery(command, data / binary, "--t-end", 1, server=server, status=2).stderr
        assert "--units gadget" in error and "--G" in error
    with pytest.raises(InvalidArgument, match="states none"):
        api.run(data / binary, t_end=1)

    fact = json.loads((data / "facts.json").read_text())["files"][binary]
    flags = ["--softening", 0, "--force", "direct", "-o", "f.npy", "--json"]
    for name, *units in [binary, "--units", "gadget"], [hdf5]:
        job = json.loads(orrery("forces", data / name, *units, *flags, server=server).stdout)
        potential = job["energy_initial"] - fact["kinetic"]
        assert potential == pytest.approx(43007.1 * fact["potential"], rel=1e-6)


@pytest.mark.parametrize("extension", ["hdf5", "npz"])
@pytest.mark.parametrize(("units", "G"), [("gadget", 43007.1), (None, 7.5)])
def test_a_run_uses_the_files_units_and_time(orrery, api, server, tmp_path, extension, units, G):
    bodies, period = binary_star(G, units=units, time=3)
    save(path := tmp_path / f"in.{extension}", bodies)
    end = 3 + period / 2
    orrery("run", path, "--t-end", end, "--integrator", "radau", "-o", path.name[1:], server=server)
    save(tmp_path / f"py.{extension}", api.run(path, t_end=end, integrator="radau"))
    for name in path.name[1:], f"py.{extension}":
        back = load(tmp_path / name)
        np.testing.assert_allclose(back.position, -bodies.position, atol=1e-10)
        assert (back.time, back.units, back.G, back.id.tolist()) == (end, units, G, [8, 5])


def test_units_without_a_name_come_back(orrery, server, tmp_path):
    sizes = {"UnitLength_in_cm": 3e24, "UnitMass_in_g": 2e43, "UnitVelocity_in_cm_per_s": 1e5}
    bodies, period = binary_star(6.6743e-8 * 2e43 / 3e34)
    gadget_hdf5(tmp_path / "in.hdf5", bodies, groups={"Units": sizes})
    job = submit(orrery, server, "in.hdf5", "--t-end", period, "--integrator", "radau")
    orrery("wait", job, server=server)
    orrery("fetch", job, "-o", "out.hdf5", server=server)
    with h5py.File(tmp_path / "out.hdf5") as file:
        assert sizes.items() <= dict(file["Units"].attrs).items()
        np.testing.assert_allclose(file["PartType1/Coordinates"], bodies.position, atol=1e-10)
    assert "leave out --units" in orrery("info", "in.hdf5", "--units", "gadget", status=2).stderr


def test_a_conversion_that_would_leave_g_at_1_says_so(orrery, tmp_path):
    (tmp_path / "ic").write_bytes(gadget_binary(sample()))
    assert "G for 1" in orrery("convert", "ic", "a.csv").stderr
    assert "G for 1" in save(tmp_path / "a.npz", load(tmp_path / "ic"))
    assert "G for 1" not in orrery("convert", "ic", "a.csv", "--units", "gadget").stderr
    assert load(tmp_path / "a.csv").G == 43007.1
    assert "needs --units gadget" in orrery("convert", "a.csv", "a.tipsy").stderr


def test_a_run_says_what_it_makes_of_gas_and_a_box(orrery, server, tmp_path):
    (tmp_path / "ic").write_bytes(gadget_binary(sample(), box=10))
    flags = "--G 1 --t-end 0.01 --softening 0.1 --quiet -o out.hdf5"
    notes = orrery("run", "ic", *flags.split(), server=server).stderr
    assert "point masses" in notes and "isolated" in notes
    assert load(tmp_path / "out.hdf5").softening.tolist() == [0.1] * 12


def test_a_whole_run_exports_in_every_format(orrery, server, tmp_path):
    bodies = sample((0, 9, 0, 0, 7, 0), time=2, softening=0.125)
    save(tmp_path / "in.tipsy", bodies)
    job = submit(orrery, server, "in.tipsy", "--t-end", 2.5, "--dt", 1 / 64, "--frames", 2)
    orrery("wait", job, server=server)
    for extension in EXTENSIONS:
        saving = ["-o", f"s{{frame}}.{extension}", "--diagnostics", "energies.csv"]
        notes = orrery("fetch", job, *saving, server=server).stderr
        assert notes.count("dropped") == extension.startswith("gadget")
        series = [load(path) for path in sorted(tmp_path.glob(f"s*.{extension}"))]
        same(series[0].replace(id=None, softening=0.125), bodies.replace(id=None))
        for frame, row, time in zip(
            series, rows(tmp_path / "energies.csv"), [2, 2.25, 2.5], strict=True
        ):
            assert float(row["time"]) == time
            assert frame.time == (0 if extension in ("csv", "npy") else time)
            kinetic = frame.mass @ (frame.velocity**2).sum(axis=1) / 2
            assert kinetic == pytest.approx(float(row["kinetic_energy"]), rel=1e-6)


def test_forces_go_to_the_formats_that_hold_them(orrery, server, tmp_path):
    save(tmp_path / "in.npz", sample((0, 6)))
    for name in "f.csv", "f.npz", "f.hdf5":
        orrery("forces", "in.npz", "-o", name, server=server)
    expected = numbers(tmp_path / "f.csv")
    with np.load(tmp_path / "f.npz") as archive, h5py.File(tmp_path / "f.hdf5") as file:
        np.testing.assert_array_equal(
            np.c_[archive["acceleration"], archive["potential"]], expected
        )
        np.testing.assert_array_equal(file["PartType1/Acceleration"], expected[:, :3])
    assert ".hdf5" in orrery("forces", "in.npz", "-o", "f.tipsy", server=server, status=2).stderr

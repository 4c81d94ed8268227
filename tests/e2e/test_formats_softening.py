"""A run goes on from its file with the softening that it had."""

import json

import h5py
import numpy as np
import pytest
from formats_rig import gadget_hdf5, load, sample, save
from python_rig import environment

__all__ = ["environment"]  # A fixture.

STEP = ["--t-start", 0, "--t-end", 1e-3, "--precision", "double", "--json"]


@pytest.fixture
def run(orrery, server, tmp_path):
    save(tmp_path / "in.npz", sample((0, 4, 0, 0, 2), G=1))

    def start(name, *flags):
        result = orrery("run", name, *STEP, *flags, server=server)
        return json.loads(result.stdout), result.stderr

    return start


@pytest.mark.parametrize("extension", ["csv", "txt", "npy", "hdf5", "npz"])
def test_the_length_survives_for_any_integrator(run, extension, tmp_path):
    save(tmp_path / "soft.npz", sample((0, 4, 0, 0, 2), G=1, softening=0.5))
    first, notes = run("soft.npz", "-o", f"k.{extension}")
    assert "dropped" not in notes
    second, _ = run(f"k.{extension}", "--integrator", "radau")
    assert second["energy_initial"] == pytest.approx(first["energy_final"], rel=1e-12)


def test_a_table_gains_no_column_for_the_flag(orrery, server, tmp_path):
    for name in "k.csv", "k.npy", "k.hdf5":
        flags = "--model=plummer", "--n=9", "--t-end=0.01", "--softening=0.5", "-o", name
        assert "dropped" not in orrery("run", *flags, server=server).stderr
    assert (tmp_path / "k.csv").read_text().startswith("mass,x,y,z,vx,vy,vz\n")
    assert np.load(tmp_path / "k.npy").shape == (9, 7)
    assert set(load(tmp_path / "k.hdf5").softening) == {0.5}


@pytest.mark.parametrize("extension", ["hdf5", "npz"])
def test_the_kernel_survives(run, extension):
    name, spline = f"k.{extension}", ["--softening-kernel", "spline"]
    first, _ = run("in.npz", "--type-softening", "1=0.5,4=1", *spline, "-o", name)
    assert run(name)[0]["energy_initial"] == pytest.approx(first["energy_final"], rel=1e-12)
    assert run(name, "--softening-kernel", "plummer")[0]["softening_kernel"] == "plummer"
    assert "Plummer's kernel replaces" in run(name, "--softening", 1, "--integrator", "radau")[1]


def test_what_cannot_survive_is_named(run):
    spline = ["--softening", 0.5, "--softening-kernel", "spline"]
    assert "for them: softenings, the kernel" in run("in.npz", *spline, "-o", "k.gadget")[1]
    run("in.npz", *spline, "-o", "k.npz")
    assert "needs --softening-kernel spline" in run("k.npz", "-o", "k.csv")[1]
    assert "replaces" not in run("k.csv", *spline)[1]
    assert "replaces the file's softenings" in run("k.csv", "--softening", 1)[1]


def test_a_common_length_goes_through_a_sweep_and_through_fields(orrery, server, run, tmp_path):
    save(tmp_path / "k.csv", sample((0, 3), softening=0.5))
    flags = ["--t-end", 1e-3, "--integrator", "leapfrog,radau", "--save-dir", "ends"]
    orrery("sweep", "k.csv", *flags, server=server)
    assert [load(path).softening[0] for path in (tmp_path / "ends").iterdir()] == [0.5, 0.5]
    wh = ["run", "k.csv", "--t-end", 1, "--integrator", "wh"]
    assert "pass --softening 0" in orrery(*wh, status=2).stderr
    run("k.csv", "--fields", "softening", "-o", "f.csv")
    assert (tmp_path / "f.csv").read_text().split() == ["softening", "0.5", "0.5", "0.5"]


@pytest.mark.parametrize(
    ("groups", "kernel"),
    [
        ({}, "plummer"),
        ({"Parameters": {"SofteningComovingClass0": 0.5}}, "spline"),
        ({"GravityScheme": {"Softening style": np.bytes_("Gadget-2 (spline kernel)")}}, "spline"),
        ({"GravityScheme": {"Softening style": np.bytes_("Wendland-C2")}}, "spline"),
    ],
)
def test_other_codes_kernels(orrery, tmp_path, groups, kernel):
    with h5py.File(gadget_hdf5(tmp_path / "a", sample((0, 2)), groups=groups), "a") as file:
        file["PartType1/Softenings"] = [0.5, 0.5]
    result = orrery("info", "a", "--json")
    assert json.loads(result.stdout)["softening_kernel"] == kernel
    assert ("Wendland" in result.stderr) == ("Wendland" in str(groups))


def test_gadget_4s_snapshot_has_the_spline(orrery, data):
    assert "spline" in orrery("info", data / "hdf5/gadget4_galaxy_snapshot_000.hdf5").stdout


def test_a_table_of_forces_has_no_softening_and_no_warning(orrery, server, tmp_path):
    save(tmp_path / "in.npz", sample((0, 3)))
    flags = ["--softening", 0.5, "--softening-kernel", "spline", "-o", "f.csv"]
    assert "dropped" not in orrery("forces", "in.npz", *flags, server=server).stderr
    assert (tmp_path / "f.csv").read_text().startswith("ax,ay,az,potential\n")

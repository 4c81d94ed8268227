"""Real yt, pynbody and h5py open what we write, and we open what they write."""

import h5py
import numpy as np
import pynbody
import pytest
import yt
from formats_rig import KMS, KPC, MASS, gadget_binary, load, noted, sample, save
from orrery import InvalidArgument, read
from python_rig import environment, python, same

__all__ = ["environment"]  # A fixture.

pytestmark = pytest.mark.filterwarnings("ignore")
yt.set_log_level("error")

GYR = 1e9 * 365.25 * 86400
SUN, PC = 1.98841e33, 3.0856776e18
# A unit of mass, length and speed in cgs. Editions of the Sun's mass differ by 3e-4.
SIZES = {"gadget": (MASS, KPC, KMS), "pc/Myr/Msun": (SUN, PC, 1e3 * PC / GYR)}
EDITIONS = 4e-4
BOX = [[-9, 9]] * 3


def galaxy(units="gadget"):
    return sample((0, 40, 0, 0, 30, 0), time=0.25, units=units, softening=0.125)


def check(bodies, sizes, mass, position, velocity, time):
    """Takes the peer's values in cgs, in any order."""
    ours, theirs = np.argsort(bodies.mass), np.argsort(np.asarray(mass))
    for name, values, size in zip(bodies.arrays, (mass, position, velocity), sizes, strict=False):
        np.testing.assert_allclose(np.asarray(values)[theirs], bodies[name][ours] * size, EDITIONS)
    assert float(time) == pytest.approx(bodies.time * sizes[1] / sizes[2], rel=EDITIONS)


def check_yt(dataset, bodies, sizes):
    data = dataset.all_data()
    fields = {"mass": "g", "position": "cm", "velocity": "cm/s"}
    values = [data["all", f"particle_{name}"].to(unit) for name, unit in fields.items()]
    check(bodies, sizes, *values, dataset.current_time.to("s"))


def check_pynbody(snapshot, bodies, sizes):
    fields = {"mass": "g", "pos": "cm", "vel": "cm s**-1"}
    values = [snapshot[name].astype("f8").in_units(unit) for name, unit in fields.items()]
    check(bodies, sizes, *values, snapshot.properties["time"].in_units("s"))
    assert (len(snapshot.dm), len(snapshot.star)) == (40, 30)


@pytest.mark.parametrize("extension", ["hdf5", "gadget", "gadget2"])
def test_yt_opens_gadget_units_unaided(tmp_path, extension):
    save(path := tmp_path / f"a.{extension}", bodies := galaxy())
    dataset = yt.load(path)
    check_yt(dataset, bodies, SIZES["gadget"])
    stars = "PartType4" if extension == "hdf5" else "Stars"
    assert set(dataset.all_data()[stars, "particle_index"].d) == set(bodies.id[40:])


def test_yt_takes_other_units_from_the_units_group(tmp_path):
    save(path := tmp_path / "a.hdf5", bodies := galaxy("pc/Myr/Msun"))
    dataset = yt.load(path, unit_base=dict(h5py.File(path)["Units"].attrs))
    check_yt(dataset, bodies, SIZES[bodies.units])


@pytest.mark.parametrize("G", [None, 1e-9, 1])
def test_without_units_both_show_the_stored_numbers_as_cgs(tmp_path, G):
    bodies = sample((0, 40, 0, 0, 30, 0), time=0.25, G=G)
    save(path := tmp_path / "a.hdf5", bodies)
    check_yt(yt.load(path, unit_base=dict(h5py.File(path)["Units"].attrs)), bodies, (1, 1, 1))
    check_pynbody(pynbody.load(path), bodies, (1, 1, 1))
    assert load(path).G == bodies.G
    assert "the units" not in save(tmp_path / "a.csv", load(path))


@pytest.mark.parametrize(("scale", "shift"), [([1, 1, 0], 0), (0.1, 5)])
def test_yt_needs_a_box_for_bodies_that_do_not_surround_the_origin(tmp_path, scale, shift):
    bodies = galaxy()
    bodies.position = bodies.position * scale + shift
    save(path := tmp_path / "a.hdf5", bodies)
    check_yt(yt.load(path, bounding_box=BOX), bodies, SIZES["gadget"])


@pytest.mark.parametrize("units", SIZES)
def test_pynbody_opens_hdf5_with_its_units_and_time(tmp_path, units):
    save(path := tmp_path / "a.hdf5", bodies := galaxy(units))
    snapshot = pynbody.load(path)
    check_pynbody(snapshot, bodies, SIZES[units])
    np.testing.assert_array_equal(snapshot["iord"], bodies.id)


@pytest.mark.parametrize("extension", ["gadget", "gadget2"])
def test_pynbody_opens_gadget_binary(tmp_path, extension):
    save(path := tmp_path / f"a.{extension}", bodies := galaxy())
    snapshot = pynbody.load(path)
    snapshot.set_units_system(distance="kpc", mass="1e10 Msol", velocity="km s**-1")
    check_pynbody(snapshot, bodies, SIZES["gadget"])
    np.testing.assert_array_equal(snapshot["iord"], bodies.id)


def test_all_three_agree_on_a_tipsy_files_units(tmp_path):
    save(path := tmp_path / "a.tipsy", bodies := galaxy("nbody"))
    (tmp_path / "a.param").write_text("dKpcUnit = 2\ndMsolUnit = 1e9\nbComove = 0\nbPeriodic = 0\n")
    sizes = 1e9 * SUN, 2e3 * PC, (6.6743e-8 * 1e9 * SUN / (2e3 * PC)) ** 0.5
    check_yt(yt.load(path, bounding_box=BOX), bodies, sizes)
    check_pynbody(snapshot := pynbody.load(path), bodies, sizes)
    np.testing.assert_array_equal(snapshot["eps"], bodies.softening)
    save(tmp_path / "b.hdf5", load(path))
    check_pynbody(pynbody.load(tmp_path / "b.hdf5"), bodies, sizes)


@pytest.mark.parametrize("extension", ["hdf5", "gadget", "gadget2", "tipsy"])
def test_both_open_files_with_gas(tmp_path, extension):
    save(path := tmp_path / f"a.{extension}", bodies := sample((80, 5, 0, 0, 3, 0), units="gadget"))
    np.testing.assert_array_equal(pynbody.load(path).gas["mass"], bodies.mass[:80])
    masses = yt.load(path, bounding_box=BOX).all_data()["all", "particle_mass"].to("code_mass")
    np.testing.assert_allclose(np.sort(masses.d), np.sort(bodies.mass), 1e-7)


def test_h5py_sees_the_layout_of_a_snapshot(tmp_path):
    save(tmp_path / "a.hdf5", bodies := galaxy())
    with h5py.File(tmp_path / "a.hdf5") as file:
        header = file["Header"].attrs
        assert header["NumPart_Total"].tolist() == [0, 40, 0, 0, 30, 0]
        assert (header["Time"], file["Units"].attrs["UnitMass_in_g"]) == (0.25, MASS)
        names = ["Masses", "Coordinates", "Velocities", "ParticleIDs", "Softenings"]
        for name, array in zip(names, bodies.replace(type=None).arrays.values(), strict=True):
            np.testing.assert_array_equal(
                np.r_[file["PartType1"][name], file["PartType4"][name]], array
            )


@pytest.mark.parametrize("first", ["h5py", "ours"])
def test_our_hdf5_and_h5pys_share_a_process(tmp_path, first):
    """Each has its own copy of the library, whichever is loaded first, and at once in threads."""
    code = f"""
import concurrent.futures, os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
os.chdir({str(tmp_path)!r})
{"import h5py" if first == "h5py" else ""}
import numpy, orrery
bodies = orrery.Bodies(1, numpy.eye(3), numpy.eye(3), units="gadget")
orrery.write("a.hdf5", bodies)
import h5py
def exchange(k):
    orrery.write(f"{{k}}.hdf5", bodies)
    with h5py.File(f"{{k}}.hdf5", "a") as file:
        file["PartType1/Masses"][0] = k
    with h5py.File(f"{{k}}.hdf5") as file:
        return orrery.read(f"{{k}}.hdf5").mass[0] + file["PartType1/Masses"][0]
print(sum(concurrent.futures.ThreadPoolExecutor(4).map(exchange, range(20))))
"""
    process = python(code)
    assert (process.communicate()[0], process.returncode) == ("380.0\n", 0)


def test_what_pynbody_writes_opens_here(tmp_path):
    bodies, snapshot = galaxy(None), pynbody.new(dm=40, star=30)
    names = {"mass": "mass", "pos": "position", "vel": "velocity", "eps": "softening"}
    for theirs, ours in names.items():
        snapshot[theirs] = bodies[ours]
    snapshot["phi"], snapshot["iord"] = -bodies.mass, bodies.id.astype("i4")
    snapshot.properties["time"] = 0.25
    for wide in False, True:
        options = {"double_pos": wide, "double_vel": wide, "cosmological": False}
        snapshot.write(pynbody.snapshot.tipsy.TipsySnap, str(tmp_path / "t"), **options)
        same(back := load(tmp_path / "t"), bodies.replace(id=None))
        assert back.time == 0.25

    snapshot["pos"].units = "kpc"
    snapshot.properties["boxsize"] = pynbody.units.Unit("20 kpc")
    snapshot.write(pynbody.snapshot.gadget.GadgetSnap, str(tmp_path / "g"))
    discs = np.minimum(bodies.type, 2)  # The first of the types that it counts as stars.
    same(load(tmp_path / "g"), bodies.replace(softening=None, type=discs))

    (tmp_path / "old").write_bytes(gadget_binary(bodies, labelled=True))
    snapshot = pynbody.load(tmp_path / "old")
    snapshot["vel"] *= 2
    snapshot.write(filename=str(tmp_path / "new"))
    same(load(tmp_path / "new"), bodies.replace(softening=None, velocity=2 * bodies.velocity))


def test_what_yt_writes_opens_here(tmp_path):
    save(tmp_path / "a.hdf5", bodies := galaxy())
    dataset = yt.load(tmp_path / "a.hdf5", bounding_box=BOX)
    data, path = dataset.all_data(), str(tmp_path / "saved.h5")

    def check_saved(*extras):
        back = load(path)
        assert list(back.arrays) == ["mass", "position", "velocity", *extras]
        ours, theirs = bodies[np.argsort(bodies.mass)], back[np.argsort(back.mass)]
        for name, values in theirs.arrays.items():
            np.testing.assert_allclose(values, ours[name], 1e-14, err_msg=name)
        assert (back.time, back.units) == (0.25, "gadget")

    fields = ["particle_mass", "particle_velocity", "particle_index"]
    data.save_as_dataset(path, [("all", field) for field in fields])
    check_saved("id")
    data.save_as_dataset(path, [(t, f) for t in ("all", "PartType1", "PartType4") for f in fields])
    check_saved("id", "type")
    units = {"particle_mass": "Msun", "particle_position": "Mpc/h", "particle_velocity": "pc/Myr"}
    yt.save_as_dataset(dataset, path, {f: data["all", f].to(unit) for f, unit in units.items()})
    check_saved()

    units["particle_mass"] = "Mearth"
    yt.save_as_dataset(dataset, path, {f: data["all", f].to(unit) for f, unit in units.items()})
    with pytest.raises(InvalidArgument, match=r'is in "Mearth".*save it in code_mass'):
        read(path)
    data.save_as_dataset(path, [("all", "particle_mass")])
    with pytest.raises(InvalidArgument, match="save the fields"):
        noted(read, path)


def test_a_run_exports_as_a_time_series(orrery, server, tmp_path):
    save(tmp_path / "a.hdf5", galaxy())
    flags = "--t-end 0.2503 --dt 5e-5 --frames 3 -o snap_{frame}.hdf5"
    orrery("run", "a.hdf5", *flags.split(), server=server)
    times = [
        float(one.current_time.to("code_time")) for one in yt.load(tmp_path / "snap_????.hdf5")
    ]
    assert times == pytest.approx([0.25, 0.2501, 0.2502, 0.2503], rel=1e-14)
    last = tmp_path / "snap_0003.hdf5"
    check_pynbody(pynbody.load(last), load(last), SIZES["gadget"])

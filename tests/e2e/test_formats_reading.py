"""Public files, and each format in the variants that other codes write."""

import hashlib
import itertools
import json
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from formats_rig import (
    GADGET_UNITS,
    census,
    gadget_binary,
    gadget_hdf5,
    load,
    noted,
    sample,
    tipsy,
)
from harness.server import BIN
from orrery import Bodies, InvalidArgument, read
from python_rig import cloud, environment, same

__all__ = ["environment"]  # A fixture.


@pytest.fixture
def path(tmp_path):
    """A name that misleads about the format."""
    return tmp_path / "bodies.csv"


def test_every_public_file_has_its_known_values(orrery, data, path):
    facts = json.loads((data / "facts.json").read_text())["files"]
    assert len(facts) >= 7
    for name, fact in facts.items():
        shutil.copyfile(data / name, path)
        assert hashlib.sha256(path.read_bytes()).hexdigest() == fact["sha256"]
        info = json.loads(orrery("info", path, "--json", "--skip-bad-rows").stdout)
        assert (info["n"], info["time"]) == (fact["N"], fact.get("time"))
        assert info["skipped_rows"] == fact.get("other_rows", 0)
        assert info["total_mass"] == pytest.approx(fact["total_mass"], rel=1e-14, abs=0)
        assert info["kinetic_energy"] == pytest.approx(fact["kinetic"], rel=1e-14, abs=0)

        bodies = load(path, skip_bad_rows=True)
        for ours, theirs, vectors in (
            ("centre_of_mass", "com", bodies.position),
            ("centre_of_mass_velocity", "com_velocity", bodies.velocity),
        ):
            # What NumPy's own sum may have lost.
            rounding = 2**-52 * len(bodies) ** 0.5 * np.average(abs(vectors).max(1), 0, bodies.mass)
            assert info[ours] == pytest.approx(fact[theirs], abs=rounding)
        if "npart" in fact:
            assert census(bodies, len(fact["npart"])).tolist() == fact["npart"]
            assert [bodies.id.min(), bodies.id.max()] == fact["id_range"]
            assert len(set(bodies.id)) == fact["distinct_ids"]
        if "eps_in_file" in fact:
            assert census(bodies)[[0, 1, 4]].tolist() == [fact[f] for f in ("gas", "dark", "star")]
            assert [bodies.softening.min(), bodies.softening.max()] == fact["eps_in_file"]
            assert len(set(bodies.id)) == len(bodies)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("classic", [False, True])
def test_gadget_binary_in_any_order_and_width(path, labelled, classic):
    for order, real, ids in itertools.product("<>", ["f4", "f8"], ["u4", "u8"]):
        bodies = sample(real=real, time=2.5)
        bodies.id = bodies.id + (2**31 if ids == "u4" else 2**40)
        bodies.mass[bodies.type == 1] = 0.1
        table = [0, 0.1, 7, 0, 0, 0]
        path.write_bytes(gadget_binary(bodies, order, real, ids, labelled, classic, table))
        back, notes = noted(read, path)
        same(back, bodies)
        assert back.time == 2.5
        assert "gas (3 particles) is taken as point masses" in notes
        assert "isolated" not in notes


def test_gadget_4_may_have_any_number_of_types(path):
    bodies = sample((0, 2, 0, 0, 0, 0, 0, 3))
    path.write_bytes(gadget_binary(bodies, classic=False))
    same(load(path), bodies)
    same(load(gadget_hdf5(path, bodies, types=8)), bodies)


@pytest.mark.parametrize("real", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize(
    "options", [{}, {"compression": "gzip", "shuffle": True, "fletcher32": True}]
)
def test_gadget_hdf5_in_any_order_width_and_packing(path, real, options):
    bodies = sample(real=real, time=0.75)
    bodies.mass[bodies.type == 4] = 0.1
    groups = {"Parameters": GADGET_UNITS}
    back = load(gadget_hdf5(path, bodies, real, groups, options, MassTable=[0, 0, 0, 0, 0.1, 0]))
    same(back, bodies)
    assert (back.time, back.units, back.G) == (0.75, "gadget", 43007.1)


def test_swift_with_its_units_and_its_virtual_file(tmp_path):
    bodies = sample((2, 6, 0, 0, 0, 0, 2), time=0.5)
    units = {
        "length": ("L", 3.08567758e24),
        "mass": ("M", 1.98841e43),
        "time": ("t", 3.08567758e19),
    }
    groups = {
        "Units": {f"Unit {name} in cgs (U_{u})": [size] for name, (u, size) in units.items()},
        "Cosmology": {"Cosmological run": [0]},
        "Parameters": {"InitialConditions:periodic": np.bytes_("0")},
    }
    header = {"Time": [0.5], "BoxSize": [9.0] * 3, "Code": np.bytes_("SWIFT"), "Redshift": [0.0]}
    for k in range(2):
        pieces = {"NumPart_Total": census(bodies), "NumFilesPerSnapshot": [2]}
        gadget_hdf5(
            tmp_path / f"s.{k}.hdf5", bodies[k::2], "f8", groups, types=7, **header, **pieces
        )
    with h5py.File(
        gadget_hdf5(tmp_path / "s.hdf5", bodies, "f8", groups, types=7, **header), "a"
    ) as f:
        for group in (f[name] for name in f if name.startswith("PartType")):
            for name in list(group):
                layout = h5py.VirtualLayout(group[name].shape, group[name].dtype)
                half = len(group[name]) // 2
                for k in range(2):
                    shape = (half, *layout.shape[1:])
                    source = h5py.VirtualSource(f"s.{k}.hdf5", group[name].name, shape)
                    layout[k * half : (k + 1) * half] = source
                del group[name]
                group.create_virtual_dataset(name, layout)
    for name in "s.hdf5", "s.1.hdf5":
        back, notes = noted(read, tmp_path / name)
        same(back[np.argsort(back.id)], bodies[np.argsort(bodies.id)])
        assert (back.time, back.G) == (0.5, pytest.approx(43.00917, 1e-5))
        assert "isolated" not in notes
    (tmp_path / "s.1.hdf5").unlink()
    with pytest.raises(InvalidArgument, match=r"s\.1\.hdf5, which is missing"):
        read(tmp_path / "s.hdf5")


@pytest.mark.parametrize("suffix", ["", ".hdf5"])
def test_a_snapshot_in_several_files(tmp_path, suffix):
    bodies, folder = sample(time=1), tmp_path / "snapdir_007"
    folder.mkdir()
    for k, part in enumerate([bodies[:4], bodies[:0], bodies[4:]]):
        piece = folder / f"snap_007.{k}{suffix}"
        if suffix:
            gadget_hdf5(piece, part, NumPart_Total=census(bodies), NumFilesPerSnapshot=3)
        else:
            piece.write_bytes(gadget_binary(part, totals=census(bodies), files=3))
    for name in "", "snap_007", f"snap_007{suffix}", f"snap_007.0{suffix}", f"snap_007.2{suffix}":
        same(load(folder / name), bodies)
    piece.rename(tmp_path / "alone")
    with pytest.raises(InvalidArgument, match=r"snap_007\.2.* in 3 files, and needs them all"):
        read(folder)
    with pytest.raises(InvalidArgument, match="one of 3 files"):
        read(tmp_path / "alone")


def test_cosmological_and_periodic_files_say_so(path):
    bodies = sample((0, 4), time=0.25)

    def tipsy_with(parameters):
        path.write_bytes(tipsy(bodies))
        path.with_suffix(".param").write_text(parameters)

    for write in (
        lambda: path.write_bytes(gadget_binary(bodies, redshift=3, box=50, omega=0.3)),
        lambda: gadget_hdf5(
            path, bodies, groups={"Parameters": {"ComovingIntegrationOn": 1}}, Redshift=3
        ),
        lambda: tipsy_with("bComove = 1\nbPeriodic = 1\n"),
    ):
        write()
        back, notes = noted(read, path)
        assert "cosmological snapshot" in notes and "isolated" in notes
        assert back.time == 0
    for write in (
        lambda: path.write_bytes(gadget_binary(bodies, box=50)),
        lambda: gadget_hdf5(path, bodies, BoxSize=50),
        lambda: tipsy_with("bPeriodic\t= 1  # A comment.\n"),
    ):
        write()
        back, notes = noted(read, path)
        assert (
            "periodic box (" in notes
            and "isolated" in notes
            and "cosmological snapshot" not in notes
        )
        assert back.time == 0.25


@pytest.mark.parametrize("pad", [0, 32550, 0xFFFFFFFF, None])
def test_tipsy_in_any_order_width_and_header(path, pad):
    for order, position, velocity in itertools.product("<>", *2 * [["f4", "f8"]]):
        bodies = sample((30, 50, 0, 0, 40), real="f8", id=None, softening=0.25, time=3)
        bodies.mass = bodies.mass.astype("f4")
        bodies.position = bodies.position.astype(position)
        bodies.velocity = bodies.velocity.astype(velocity)
        path.write_bytes(tipsy(bodies, order, position, velocity, pad))
        back, notes = noted(read, path)
        same(back, bodies)
        assert (back.time, back.G) == (3, 1)
        assert "gas (30 particles)" in notes


def test_tipsy_with_more_after_it(path):
    bodies = sample(id=None)
    for more in b"\n", tipsy(sample(seed=2, time=1)):
        path.write_bytes(tipsy(bodies) + more)
        back, notes = noted(read, path)
        same(back, bodies)
        assert ("several snapshots" in notes) == (len(more) > 1)


def test_bonsais_ids_are_told_from_potentials_and_from_stray_memory(path):
    bodies = sample((0, 5, 0, 0, 4), softening=0.5)
    path.write_bytes(tipsy(bodies, "<", phi=bodies.id.astype("i4").view("f4")))
    same(load(path), bodies)

    bodies = bodies.replace(id=bodies.id + 3 * 10**18, softening=None)
    low, high = bodies.id.view("f4").reshape(-1, 2).T
    path.write_bytes(tipsy(bodies.replace(softening=low), "<", pad=2, phi=high))
    same(load(path), bodies)

    stray = np.resize(np.int32([0, 32550, 1]).view("f4"), len(bodies))
    path.write_bytes(tipsy(bodies.replace(softening=-stray), "<", phi=stray))
    back, notes = noted(read, path)
    same(back, bodies.replace(id=None))
    assert "softenings are left out" in notes


def test_numpy_as_people_save_it(tmp_path):
    bodies = sample((0, 12), id=None, type=None)
    mass, position, velocity = bodies.arrays.values()
    table, names = np.c_[mass, position, velocity], ["m", "x", "y", "z", "vx", "vy", "vz"]
    nested = np.zeros(12, [("name", "U5"), ("vel", ">f4", 3), ("Mass", "f8"), ("pos", "f8", 3)])
    nested["Mass"], nested["pos"], nested["vel"] = mass, position, velocity
    arrays = [table.astype(dtype) for dtype in ("<f8", ">f8", "<f4", ">f4", np.longdouble)]
    arrays += [np.asfortranarray(table), table.T, table.T.copy(), nested]
    for array in [*arrays, np.rec.fromarrays(table.T, names=names)]:
        np.save(tmp_path / "a.npy", array)
        np.savez(tmp_path / "a.npz", array)
        same(load(tmp_path / "a.npy"), bodies)
        same(load(tmp_path / "a.npz"), bodies)
    for named in (
        {"mass": mass, "position": position, "velocity": velocity},
        {"masses": mass[:, None], "pos": position.T, "vel": np.asfortranarray(velocity)},
        dict(zip(names, table.T, strict=True)) | {"notes": np.array({"seed": 1})},
    ):
        for savez in np.savez, np.savez_compressed:
            savez(tmp_path / "a.npz", **named, time=2, G=4.5)
            back = load(tmp_path / "a.npz")
            same(back, bodies)
            assert (back.time, back.G) == (2, 4.5)

    np.save(tmp_path / "a.npy", np.c_[range(12), table])
    same(load(tmp_path / "a.npy"), bodies.replace(id=range(12)))
    np.save(tmp_path / "a.npy", table[:, ::-1])
    same(load(tmp_path / "a.npy", columns=names[::-1]), bodies)
    np.savez(tmp_path / "a.npz", m=2, r=np.eye(3, dtype="i2"), v=np.eye(3, dtype="f2") / 2)
    same(load(tmp_path / "a.npz"), Bodies(2, np.eye(3), np.eye(3) / 2))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"table": np.ones((5, 6))}, r"shape \(5, 6\), expected \(n, 7\)"),
        ({"table": np.ones((5, 8))}, "ambiguous: an id or a mass"),
        ({"table": np.ones((5, 8)) / 2}, "--columns"),
        ({"table": np.ones((5, 7), complex)}, "no real or whole numbers"),
        ({"table": np.ones((5, 7), object)}, "never unpickled"),
        ({"table": np.ones((0, 7))}, "no bodies"),
        ({"mass": [1, 2], "pos": np.eye(3), "vel": np.eye(3)}, "x has 3 rows, but other"),
        ({"mass": 1, "pos": np.eye(3)}, "nothing in it is named vx"),
        ({"mass": 1, "m": 1, "pos": np.eye(3), "vel": np.eye(3)}, "two of its names mean mass"),
    ],
)
def test_arrays_that_are_no_bodies_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InvalidArgument, match=message):
        read(tmp_path / "a.npz")


def test_an_array_that_fits_both_ways_round_says_which_is_taken(tmp_path):
    for shape in (7, 7), (8, 8), (7, 8), (8, 7), (6, 7), (7, 9):
        np.save(tmp_path / "a.npy", np.arange(np.prod(shape)).reshape(shape))
        assert ("each row is taken" in noted(read, tmp_path / "a.npy")[1]) == (set(shape) <= {7, 8})
    np.savez(tmp_path / "a.npz", mass=1, pos=np.eye(3), velocity=np.eye(3))
    notes = noted(read, tmp_path / "a.npz")[1]
    assert "(pos.npy): it has the shape (3, 3)" in notes and "velocity" not in notes


def test_ids_past_int64_are_named_and_other_such_numbers_refused(tmp_path):
    big = np.uint64([2**63 + 5, 7])
    bodies = sample((0, 2), id=big.view("i8"))
    arrays = {"mass": bodies.mass, "position": bodies.position, "velocity": bodies.velocity}
    gadget_hdf5(tmp_path / "a.hdf5", bodies)
    (tmp_path / "a.gadget").write_bytes(gadget_binary(bodies, ids="u8"))
    np.savez(tmp_path / "a.npz", **arrays, id=big)
    for path in list(tmp_path.iterdir()):
        back, notes = noted(read, path)
        assert back.id.view("u8").tolist() == big.tolist()
        assert f"{big[0]} becomes {bodies.id[0]}" in notes
    np.savez(tmp_path / "a.npz", **arrays, id=bodies.id)
    assert noted(read, tmp_path / "a.npz")[1] == ""

    np.savez(tmp_path / "a.npz", **arrays, type=np.uint64([2**64 - 1, 1]))
    with h5py.File(tmp_path / "a.hdf5", "a") as file:
        file["PartType1/OrrerySystems"] = big
    for name in "a.npz", "a.hdf5":
        with pytest.raises(InvalidArgument, match="whole numbers that fit"):
            read(tmp_path / name)


def test_a_bad_body_in_a_binary_file_is_named_or_skipped(path):
    bodies = sample()
    bodies.velocity[7, 1] = np.nan
    path.write_bytes(gadget_binary(bodies))
    with pytest.raises(InvalidArgument, match=rf"body 7 \(id {bodies.id[7]}\) has a velocity"):
        read(path)
    same(load(path, skip_bad_rows=True), bodies[np.arange(12) != 7])


@pytest.mark.parametrize("name", ["hdf5", "gadget1", "gadget2", "tipsy", "npy", "npz"])
def test_binary_formats_come_through_a_pipe(orrery, tmp_path, name):
    np.save(tmp_path / "in.npy", np.c_[*cloud(5000).arrays.values()])
    orrery("convert", "in.npy", "out", "--format", name)
    command, data = [BIN / "orrery", "info", "-", "--json"], (tmp_path / "out").read_bytes()
    info = json.loads(subprocess.run(command, input=data, capture_output=True).stdout)
    assert info == json.loads(orrery("info", "out", "--json").stdout) | {"file": "-"}
    assert (info["format"], info["n"]) == (name, 5000)

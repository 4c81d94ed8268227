"""Files and orbital elements in Python, through the C interface."""

import gc
import json

import numpy as np
import pytest
import rebound
from astropy import units as u
from orrery import Bodies, InvalidArgument, OrreryError, OrreryWarning, read, write
from orrery._bodies import FIELDS
from python_rig import api, cloud, environment, same

__all__ = ["api", "environment"]  # Fixtures.


def test_a_file_gives_the_command_lines_result(api, server, orrery, data, tmp_path):
    path = data / "nbabel" / "input128"
    flags = "--t-end 0.25 --dt 0.01 --softening 0.05 --units nbody -o theirs.csv"
    orrery("run", path, *flags.split(), server=server)
    write(tmp_path / "ours.csv", api.run(path, t_end=0.25, dt=0.01, softening=0.05, units="nbody"))
    assert (tmp_path / "ours.csv").read_bytes() == (tmp_path / "theirs.csv").read_bytes()

    bodies, rows = read(path), np.loadtxt(path)
    np.testing.assert_array_equal(np.c_[bodies.mass, bodies.position, bodies.velocity], rows[:, 1:])
    assert json.loads(orrery("info", path, "--json").stdout)["n"] == len(bodies)


@pytest.mark.parametrize("name", ["a.csv", "b.txt", "zoë\udcff.tsv"])
def test_every_input_array_survives_a_round_trip(tmp_path, name):
    others = {"id": [2**62 + 1, -1, 0, 7], "type": 3, "softening": 0.1, "radius": np.float32(0.5)}
    bodies = cloud(4, system=[5, 5, 2, 2], absorbed=[0, 0, 0, 1], units="pc/km/s/Msun", **others)
    assert set(FIELDS) - set(bodies.arrays) == {"acceleration", "potential"}
    bodies.position = np.asfortranarray(bodies.position)
    write(tmp_path / name, bodies)
    back = read(tmp_path / name)
    same(back, bodies)
    assert (back.units, back.G) == (bodies.units, bodies.G)

    view = back.position[1:]  # It keeps the library's memory alive.
    del back
    gc.collect()
    read(tmp_path / name).position[:] = 0
    np.testing.assert_array_equal(view, bodies.position[1:])


def test_bad_files_and_options_are_named(tmp_path):
    path = tmp_path / "rows.txt"
    path.write_text("1 0 0 0 0 0 0\n2 1 0 0 0 0 0\n3 2 0 0 0 0\n4 3 0 0 0 0 0\n")
    with pytest.raises(InvalidArgument, match=r"rows\.txt line 3"):
        read(path)
    with pytest.warns(OrreryWarning, match="line 3"):
        bodies = read(path, skip_bad_rows=True, columns=["x", "mass", "y", "z", "vx", "vy", "vz"])
    assert bodies.mass.tolist() == [0, 1, 3]
    for name, value in [("decimal_mark", ";"), ("elements", "polar"), ("G", -1), ("units", "cgs")]:
        with pytest.raises(InvalidArgument, match=f"^{name}: "):
            read(path, **{name: value})
    with pytest.raises(InvalidArgument, match="null"):
        read(f"{path}\0.csv")
    with pytest.raises(InvalidArgument, match="extension"):
        write(tmp_path / "bodies.doc", bodies)
    with pytest.raises(OrreryError, match="missing"):
        write(tmp_path / "missing" / "bodies.csv", bodies)
    assert [file.name for file in tmp_path.iterdir()] == ["rows.txt"]


@pytest.mark.parametrize("kind", ["jacobi", "heliocentric"])
def test_elements_agree_with_rebounds(kind, tmp_path):
    random = np.random.default_rng(3)
    mass = np.r_[1, random.uniform(0, 0.01, 4)]
    given = {"a": np.r_[0, random.uniform(1, 9, 4)], "e": random.uniform(0.1, 0.9, 5)}
    given |= {n: random.uniform(1, 179, 5) for n in ("inc", "node", "periapsis", "mean_anomaly")}
    bodies = Bodies.from_elements(mass, elements=kind, units="au/yr/Msun", **given)

    simulation = rebound.Simulation()
    simulation.G = bodies.G
    simulation.add(m=1)
    for m, a, e, *angles in np.column_stack([mass, *given.values()])[1:]:
        turns = dict(zip(["inc", "Omega", "omega", "M"], np.radians(angles), strict=True))
        primary = simulation.particles[0] if kind == "heliocentric" else None
        simulation.add(m=m, a=a, e=e, primary=primary, **turns)
    simulation.move_to_com()
    theirs = Bodies.from_rebound(simulation)
    np.testing.assert_allclose(bodies.position, theirs.position, atol=1e-12)
    np.testing.assert_allclose(bodies.velocity, theirs.velocity, atol=1e-12)

    table = bodies.to_elements(kind)
    for name, values in given.items():
        np.testing.assert_allclose(table[name], np.r_[np.nan, values[1:]], rtol=1e-10)
    assert table.to_astropy()["inc"].unit == u.deg
    write(tmp_path / "orbits.csv", bodies, elements=kind)
    assert "inc_deg" in (tmp_path / "orbits.csv").read_text()
    np.testing.assert_allclose(read(tmp_path / "orbits.csv").position, bodies.position, atol=1e-12)


def test_entries_that_are_arrays_make_a_grid():
    axes, tilts = [[2], [3], [4]] * u.au, [0.1, 0.2] * u.rad
    grid = Bodies.from_elements(
        [1, 1e-3, 0], a=[None, 1, axes], inc=[0, 0, tilts], units="au/yr/Msun"
    )
    assert grid.system.tolist() == np.repeat(range(6), 3).tolist()
    one = Bodies.from_elements([1, 1e-3, 0], a=[0, 1, 3], inc=[0, 0, tilts[1]], units="au/yr/Msun")
    same(grid[grid.system == 3].replace(system=None), one)
    year = Bodies.from_elements([1, 0], period=1 * u.yr, units="au/day/Msun")
    assert year.position[1, 0] == pytest.approx(1, 1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": [0, 1, 2], "e": [0, 0, 1.5]}, "^body 2: e = 1.5 is unbound"),
        ({"a": [0, 1, [2, 0]]}, "^body 2 of system 1: a is 0"),
        ({"a": [1, 2, 3]}, "^a: .*put the star first"),
        ({"a": [1, 2]}, "^a: has 2 entries"),
        ({"a": [0, 1, 2], "e": [0, None, 0]}, "^e: .*body 1"),
        ({"a": [0, 1, [2, 3]], "e": [0, 0, [0, 0, 0]]}, "^e: has entries of shape"),
        ({"a": 1, "period": 1}, "^period: says what a does"),
        ({"e": 0.1}, "^a: is required"),
        ({"a": 1, "Omega": 1}, "^Omega: .*node"),
        ({"a": 1, "mass": [1, -1, 0]}, "^mass: "),
    ],
)
def test_wrong_elements_are_refused(given, message):
    with pytest.raises(InvalidArgument, match=message):
        Bodies.from_elements(**{"mass": [1, 0, 0]} | given)

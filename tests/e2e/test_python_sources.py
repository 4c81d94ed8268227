"""Bodies keep their units, G, time and systems on every way into a job."""

import numpy as np
import orrery
import pytest
from orrery import Bodies, InvalidArgument, OrreryWarning
from python_rig import api, cloud, environment, planet, same

__all__ = ["api", "environment"]  # Fixtures.

SOLAR = "au/yr/Msun"
YEAR = {"integrator": "radau", "t_end": 1}
pytestmark = pytest.mark.filterwarnings("error::orrery.OrreryWarning")


def test_orbits_run_only_at_the_g_that_placed_them(api, tmp_path):
    (path := tmp_path / "orbits.csv").write_text("mass,a,jacobi\n1,,1\n1e-6,1,1\n")
    (wide := tmp_path / "wide.csv").write_text(path.read_text(), "utf-16")
    for bodies in planet(), orrery.read(path), orrery.read(wide), Bodies.join([planet()[:]]):
        for name, value in ("units", SOLAR), ("G", 39.48):
            with pytest.raises(InvalidArgument, match=f"^{name}: .*with G = 1.0.*from_elements"):
                api.run(bodies, **YEAR, **{name: value})
    for bodies in planet(units=SOLAR).to("si"), orrery.read(path, units=SOLAR):
        with pytest.raises(InvalidArgument, match=r"^G: .*orbits"):
            api.run(bodies, **YEAR, G=1)
    with pytest.raises(InvalidArgument, match=r"^G: .*orbits"):
        api.sweep(path, vary={"G": [1, 2]}, **YEAR)
    for source, given, a in [
        (path, {"units": SOLAR}, 1),
        (path, {"G": 39.48}, 1),
        (planet(), {"units": "nbody"}, 1),
        (planet(units=SOLAR), {"units": "si"}, 149597870700),
    ]:
        assert api.run(source, **YEAR, **given).to_elements()["a"][1] == pytest.approx(a, 1e-12)

    orrery.write(path, planet())  # As positions and velocities, which suit any G.
    assert api.forces(orrery.read(path), G=2).G == 2


def test_units_and_g_never_contradict_each_other(api):
    with pytest.raises(InvalidArgument, match=r"^G: is 1\.0, but in au/yr/Msun"):
        cloud(2, units=SOLAR, G=1)
    with pytest.raises(InvalidArgument, match=r"^G: is 1\.0, but in au/yr/Msun"):
        api.forces(cloud(2, units=SOLAR), G=1)
    with pytest.raises(InvalidArgument, match=r"^units: in au/yr/Msun G is 39\.47"):
        api.forces(cloud(2, G=1), units=SOLAR)
    with pytest.warns(OrreryWarning, match=r"G = 2\.0 replaces the bodies' own 3"):
        assert api.forces(cloud(2, G=3), G=2).G == 2
    rounded = cloud(2, units=SOLAR, G=39.5).to("au/day/Msun")
    np.testing.assert_allclose(rounded.G, 39.5 / 365.25**2, 1e-14)


def test_a_file_is_converted_to_the_jobs_units(api, tmp_path):
    for name in "a.csv", "a.hdf5":
        orrery.write(tmp_path / name, planet(units=SOLAR))
        result = api.forces(tmp_path / name, units="si")
        np.testing.assert_array_equal(result.position, planet(units=SOLAR).to("si").position)


def test_a_frame_keeps_its_time(api, tmp_path):
    frame = api.run(planet(units=SOLAR), integrator="radau", t_end=3)
    orrery.write(tmp_path / "si.hdf5", frame.to("si"))
    assert frame.to("si").time == orrery.read(tmp_path / "si.hdf5").time == 3 * 365.25 * 86400
    assert Bodies.join([frame, planet(units=SOLAR)]).time == frame[:1].time == 3
    assert frame.replace(time=7).time == 7
    with pytest.raises(InvalidArgument, match=r"^parts: some are at t = 3\.0 and some at t = 7"):
        Bodies.join([frame, frame.replace(time=7)])

    orrery.write(tmp_path / "frame.hdf5", frame)
    sources = frame, tmp_path / "frame.hdf5", frame.to_rebound()
    jobs = [api.submit(source, integrator="radau", t_end=4).wait() for source in sources]
    for job in jobs:
        assert [frame.time for frame in job.frames()] == [3, 4]
        np.testing.assert_array_equal(job.result().position, jobs[0].result().position)


def test_joined_systems_stay_apart(api, tmp_path):
    near, far = (Bodies.from_elements([1, 1e-3], a=[0, axes]) for axes in ([1, 2], [3, 4]))
    assert api.ensemble([near, far, planet()], t_end=1)["system"].tolist() == [0, 1, 2, 3, 4]
    assert Bodies.join([near, far]).system.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert Bodies.join([near[2:], far[:2]]).system.tolist() == [1, 1, 0, 0]
    near.system_names, far.system_names = ("a", "b"), ("c", "d")
    assert api.ensemble([far, near[2:]], t_end=1)["name"].tolist() == ["c", "d", "b"]
    orrery.write(tmp_path / "twice.csv", Bodies.join([near, near]))
    assert orrery.read(tmp_path / "twice.csv").system_names == ("0/a", "0/b", "1/a", "1/b")


def test_interleaved_rows_are_the_systems_of_their_labels(api):
    given = {"mass": [1, 2, 0, 0], "a": [0, 0, 3, 4], "system": [7, 5, 7, 5]}
    mixed = Bodies.from_elements(**given)
    np.testing.assert_allclose(mixed.to_elements()["a"], [np.nan, np.nan, 3, 4])
    for call in api.ensemble, api.sweep:
        with pytest.warns(OrreryWarning, match="put together"):
            assert call(mixed, t_end=1)["system"].tolist() == [7, 5]
    with pytest.warns(OrreryWarning, match="put together"):
        same(api.submit(mixed, t_end=1).wait().frame(0), mixed[[0, 2, 1, 3]])


def test_an_absorbed_body_stays_gone(api):
    merged = Bodies.from_elements([1, 0, 1e-3], a=[0, 1, 2]).replace(absorbed=[0, 1, 0])
    np.testing.assert_allclose(merged.to_elements()["a"], [np.nan, np.nan, 2])
    with pytest.warns(OrreryWarning, match="1 absorbed body is left out"):
        assert api.run(merged, **YEAR).mass.tolist() == [1, 1e-3]


def test_a_file_that_allows_one_g_is_read(tmp_path):
    (tmp_path / "gm.csv").write_text("GM,x,y,z,vx,vy,vz\n1,0,0,0,0,0,0\n1,1,0,0,0,0,0\n")
    with pytest.warns(OrreryWarning, match="G is 1"):
        assert orrery.read(tmp_path / "gm.csv", units="nbody").mass.tolist() == [1, 1]

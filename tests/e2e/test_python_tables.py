"""Tables as bodies, and bodies as tables."""

import numpy as np
import orrery
import pandas as pd
import pytest
from orrery import Bodies, InvalidArgument, OrreryWarning
from python_rig import api, cloud, environment, same

__all__ = ["api", "environment"]  # Fixtures.

pytestmark = pytest.mark.filterwarnings("error::orrery.OrreryWarning")


@pytest.mark.parametrize("stated", [{"units": "au/yr/Msun"}, {"G": 39.5}])
def test_a_table_keeps_the_units_g_and_time(api, tmp_path, stated):
    bodies = cloud(3, time=2, softening=0.1, **stated)
    table = bodies.to_table()
    orrery.write(tmp_path / "a.npz", bodies)
    with np.load(tmp_path / "a.npz") as archive:
        for source in table, table.columns, table.to_pandas()[:], table.to_astropy(), archive:
            result = api.forces(source)
            assert (result.units, result.G, result.time) == (bodies.units, bodies.G, 2)
            same(result.replace(acceleration=None, potential=None), bodies)


def test_a_text_file_is_the_same_through_pandas(tmp_path):
    bodies = cloud(4, units="pc/Myr/Msun", system=[0, 0, 1, 1])
    bodies.system_names = ("wide", "close")
    orrery.write(tmp_path / "a.csv", bodies.to_pandas())
    back = Bodies.from_table(pd.read_csv(tmp_path / "a.csv"))
    np.testing.assert_allclose(back.position, bodies.position, 1e-12)
    assert (back.units, back.G) == (bodies.units, pytest.approx(bodies.G, 1e-12))
    assert (back.system.tolist(), back.system_names) == ([0, 0, 1, 1], ("wide", "close"))


def test_stated_units_are_converted_and_never_relabelled():
    bodies = cloud(3, units="au/yr/Msun", time=1)
    for table in bodies.to_table(), bodies.to_pandas():
        converted = Bodies.from_table(table, units="si")
        same(converted, bodies.to("si"))
        assert (converted.G, converted.time) == (6.6743e-11, 365.25 * 86400)
    for table, given, message in [
        (bodies.to_pandas(), {"G": 1}, "^G: is 1.0, but in au/yr/Msun"),
        (cloud(3, G=2).to_pandas(), {"G": 1}, "^G: is 1.0, but the table states 2"),
        (cloud(3, G=2).to_pandas(), {"units": "si"}, "^G: is 2.0, but in si"),
        (pd.concat([bodies.to_pandas(), bodies.to("si").to_pandas()]), {}, "same value"),
        (cloud(3).to_pandas().assign(eps=1, soft=2), {}, "^softening: .*eps and soft"),
    ]:
        with pytest.raises(InvalidArgument, match=message):
            Bodies.from_table(table, **given)


def test_unused_columns_give_a_warning():
    table = cloud(3).to_pandas().assign(eps=0.5, Z=0.02, G=[12, 13, 14], units="kg")
    with pytest.warns(OrreryWarning, match="columns Z, G, units are not used"):
        bodies = Bodies.from_table(table)
    same(bodies, cloud(3, softening=0.5))
    assert (bodies.units, bodies.G) == (None, 1)


def test_only_forces_do_without_velocities(api):
    bodies = cloud(3).replace(velocity=None)
    for table in bodies.arrays, bodies.to_pandas():
        same(api.forces(table), api.forces(bodies))
        with pytest.raises(InvalidArgument, match=r"^velocity: is required"):
            api.run(table, t_end=1)


def test_a_long_table_of_diagnostics_has_every_row_and_a_rare_column(api):
    job = api.submit(cloud(20), softening=0.1, force="tree", t_end=0.01, dt=0.01, frames=1100)
    table = job.wait().diagnostics()
    assert table["frame"].tolist() == list(range(1101)) and table["step"].dtype == np.int64
    assert table["time"] == pytest.approx(np.linspace(0, 0.01, 1101))
    measured = np.flatnonzero(np.isfinite(table["force_error"]))
    assert (measured[0], measured[-1]) == (0, 1100) and len(measured) <= 33

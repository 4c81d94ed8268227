"""The Python client with astropy, pandas, REBOUND and matplotlib, and without them."""

import asyncio

import matplotlib.pyplot as plt
import numpy as np
import orrery
import pytest
import rebound
from astropy import constants
from astropy import units as u
from astropy.table import Table
from orrery import Bodies, InvalidArgument, _units
from python_rig import ENDLESS, SMALL, api, cloud, environment, python, same

__all__ = ["api", "environment"]  # Fixtures.

SPEED = np.sqrt(constants.GM_sun / u.au).to("km/s")


def earth(units):
    position = [[0, 0, 0] * u.km, [1, 0, 0] * u.au]
    return Bodies([1 * u.Msun, 1 * u.g], position, [[0, 0, 0], [0, 1, 0]] * SPEED, units=units)


@pytest.mark.parametrize("units", _units.names()[1:])
def test_quantities_go_in_and_come_out(api, units):
    year = 2 * np.pi * u.au / SPEED
    steps = {"t_end": year / 4, "dt": 0.25 * u.day, "integrator": "yoshida4", "precision": "double"}
    job = api.submit(earth(units), **steps)
    assert job.status.spec.physics.gravitational_constant == pytest.approx(earth(units).G, 1e-14)
    # GADGET's G is an older one.
    tolerance = 1e-3 if units == "gadget" else 1e-8
    position = job.result().quantity("position")[1].to_value("au")
    np.testing.assert_allclose(position, [0, 1, 0], atol=tolerance)
    assert u.isclose(job.diagnostics().to_astropy()["time"][-1], year / 4, 1e-14)
    np.testing.assert_allclose(earth(units).to("si").velocity[1, 1], SPEED.to_value("m/s"), 1e-14)


def test_bodies_are_converted_to_the_jobs_units(api):
    pull = api.forces(earth("au/yr/Msun"), units="si", precision="double").acceleration[1, 0]
    assert pull == pytest.approx(-(constants.GM_sun / constants.au**2).value, 1e-12)
    heavy = Bodies(np.float32([1e10]) * u.Msun, units="si")
    assert heavy.mass[0] == pytest.approx(1e10 * constants.M_sun.value)


def test_a_unit_is_never_dropped(api):
    class Foreign(np.ndarray):
        units = "Msol"

    for mass, units, message in [
        ([1, 2] * u.kg, None, "^units: quantities need physical units"),
        ([1, 2] * u.kg, "nbody", "^units: "),
        ([1, 2] * u.m, "si", "^mass: .*not convertible"),
        ([1 * u.kg, 2], "si", "^mass: mixes"),
        (np.ones(2).view(Foreign), "si", "^mass: .*not astropy's"),
    ]:
        with pytest.raises(InvalidArgument, match=message):
            Bodies(mass, units=units)
    with pytest.raises(InvalidArgument, match=r"^t_end: .*not convertible"):
        api.submit(earth("si"), t_end=1 * u.m)


def test_pandas_and_astropy_tables(api):
    bodies = cloud(5, id=[9, 2**60 + 1, 7, 6, 5])
    frame = bodies.to_pandas()
    same(api.forces(frame).replace(acceleration=None, potential=None), bodies)
    table = Table(earth("au/yr/Msun").to_table().to_astropy())  # Columns with units.
    np.testing.assert_allclose(Bodies.from_table(table, units="si").mass, earth("si").mass, 1e-14)

    steps = {"t_end": 1 * u.day, "softening": 1 * u.km, "precision": "double"}
    swept = api.sweep(earth("au/day/Msun"), vary={"dt": [6, 12] * u.h}, **steps).to_pandas()
    assert (swept.dt.tolist(), swept.steps.tolist()) == ([0.25, 0.5], [4, 2])


def test_rebound_gives_the_same_orbits(api):
    simulation = rebound.Simulation()
    simulation.units = ("au", "yr", "msun")
    simulation.add(m=1)
    simulation.add(m=1e-3, a=1, e=0.1, inc=0.3)
    simulation.add(m=1e-4, a=2, e=0.2, f=1)
    steps = {"t_end": 1, "dt": 5e-4, "integrator": "yoshida4", "precision": "double"}
    result = api.run(simulation, **steps)
    back = result.to_rebound()
    assert (back.t, back.G, back.units) == (1, simulation.G, simulation.units)
    same(Bodies.from_rebound(back), result)
    simulation.integrate(1)
    for ours, theirs in zip(back.particles, simulation.particles, strict=True):
        np.testing.assert_allclose(ours.xyz, theirs.xyz, atol=1e-8)

    simulation.N_active = 2
    with pytest.warns(orrery.OrreryWarning, match="N_active"):
        Bodies.from_rebound(simulation)


def test_plots_show_the_jobs_numbers(api):
    job = api.submit(**SMALL, frames=4)
    path = orrery.plot.orbits(job, bodies=[3], centre=0, plane="zx").lines[0].get_xydata()
    expected = [(frame.position[3] - frame.position[0])[[2, 0]] for frame in job.frames()]
    np.testing.assert_array_equal(path, expected)

    curve = orrery.plot.energy_error(job).lines[0]
    assert curve.get_xydata()[-1].tolist() == [0.125, job.energy_error]

    pair = Bodies([1, 3], [[1.5, -1.5, 0], [-1.5, 0.5, 9]], units="pc/Myr/Msun")
    axes = orrery.plot.density(pair, width=4, centre=(0, 0), pixels=2)
    assert axes.images[0].get_array().tolist() == [[None, 0.25], [0.75, None]]
    assert (axes.images[0].origin, axes.get_xlabel()) == ("lower", "x (pc)")
    orrery.plot.density(job).figure.canvas.draw()
    plt.close("all")


def test_plots_take_quantities_tables_and_awaited_jobs(server):
    pair = Bodies([1, 3], [[1.5, -1.5, 0], [-1.5, 0.5, 9]], units="pc/Myr/Msun")
    axes = orrery.plot.density(pair.to_pandas(), width=0.008 * u.kpc, centre=[0.001, 0] * u.kpc)
    assert axes.images[0].get_extent() == pytest.approx([-3, 5, -4, 4])

    async def plot():
        async with await orrery.aio.connect(server.address) as client:
            job = await client.submit(**SMALL, frames=2)
            for draw in orrery.plot.orbits, orrery.plot.density, orrery.plot.energy_error:
                draw(job, ax=axes)
            assert axes.lines[-1].get_ydata()[-1] == (await job.refresh()).energy_error
            with pytest.raises(InvalidArgument, match=r"^frames: .*give a job"):
                orrery.plot.orbits(job.frames())

    asyncio.run(plot())
    plt.close("all")


def test_times_of_waiting_may_be_quantities(server):
    with orrery.connect(server.address, reconnect=1 * u.min) as client:
        assert client._inner._connection.route.reconnect == 60
        job = client.submit(**ENDLESS)
        with pytest.raises(orrery.Timeout, match=r"after 0\.02 s"):
            job.wait(timeout=20 * u.ms)
        job.cancel()
        with pytest.raises(InvalidArgument, match=r"^shares: .*not convertible"):
            client.submit(**SMALL, shares=[1, 2] * u.m)


def test_a_default_in_a_sweep_is_nan_as_a_quantity(api):
    vary = {"dt": [None, 0.01], "labels": [None, {"a": "b"}]}
    table = api.sweep(earth("au/yr/Msun"), vary=vary, integrator="wh", t_end=0.1).to_astropy()
    np.testing.assert_array_equal(table["dt"].to_value("yr"), [np.nan, np.nan, 0.01, 0.01])


def test_the_extras_are_not_imported_until_they_are_used():
    code = (
        "import sys, orrery\n"
        "print({'astropy', 'pandas', 'rebound', 'matplotlib', 'IPython'} & set(sys.modules))\n"
        "sys.modules['pandas'] = None\n"
        "try: orrery.Bodies(1).to_pandas()\n"
        "except orrery.FailedPrecondition as error: print(error)"
    )
    with python(code) as process:
        assert process.communicate()[0] == "set()\nthis needs pandas: pip install pandas\n"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (("AU", "days", "Msun"), "au/day/Msun"),
        (("AU", "yrs", "Msun"), "au/yr/Msun"),
        (("aus", "years", "solarmass"), "au/yr/Msun"),
        (("parsec", "Myr", "Msun"), "pc/Myr/Msun"),
        (("m", "s", "kg"), "si"),
        (("AU", "sidereal_yr", "Msun"), None),
        (("AU", "yr2pi", "Msun"), None),
    ],
)
def test_rebounds_units_are_known_by_their_sizes(theirs, ours):
    simulation = rebound.Simulation()
    simulation.units = theirs
    simulation.add(m=1)
    bodies = Bodies.from_rebound(simulation)
    assert (bodies.units, bodies.G) == (ours, simulation.G)

"""A request id finds its own job again, and no other."""

import asyncio

import numpy as np
import orrery
import pytest
from orrery import Bodies, InvalidArgument, _job_match
from python_rig import ENDLESS, SMALL, api, cloud, environment, planet, same

__all__ = ["api", "environment"]  # Fixtures.


def test_no_call_takes_or_harms_another_job(api):
    bodies, first = planet(units="au/yr/Msun"), {"t_end": 1, "integrator": "radau"}
    first |= {"request_id": "python-taken", "escape_distance": 9}
    job = api.submit(bodies, **first).wait()
    for call, source, change, words in [
        (api.run, bodies, {"t_end": 7}, "t_end is 1.0, not 7.0"),
        (api.run, bodies, {"t_start": 1, "t_end": 2}, "t_start is 0.0, not 1.0"),
        (api.run, bodies, {"escape_distance": None}, "escape_distance is 9.0, not 0.0"),
        (api.submit, bodies, {"frames": 10}, "frames is 1, not 10"),
        (api.submit, bodies.replace(mass=[5, 1]), {}, "bodies are others"),
        (api.submit, bodies.replace(id=[1, 2]), {}, "bodies are others"),
        (api.ensemble, [bodies], {}, "max_steps is 0"),
        (api.forces, bodies, dict.fromkeys(first.keys() - {"request_id"}), "task is simulate"),
    ]:
        with pytest.raises(InvalidArgument, match=f"^request_id: .*{job.id}, whose {words}"):
            call(source, **first | change)
    same(api.run(bodies, **first, name="again", priority=3, precision="double"), job.result())

    job.continue_to(2)
    job.wait()
    with pytest.warns(orrery.OrreryWarning, match="goes on to t = 2"):
        assert api.submit(bodies, **first).id == job.id
    with pytest.raises(InvalidArgument, match=r"t_end is 2\.0, not 1\.5"):
        api.submit(bodies, **first | {"t_end": 1.5})


@pytest.fixture
def idle(api):
    """The client of a server that starts no job."""
    for device in api.devices():
        api.drain(device)
    yield api
    api.cancel_group("python-idle")
    for device in api.devices():
        api.undrain(device)


def test_bodies_are_compared_by_value_before_there_is_a_frame(idle):
    bodies = cloud(3).replace(mass=np.float32([1, 2, 3]))
    fixed = {"t_end": 1, "request_id": "python-queued", "group": "python-idle"}
    job = idle.submit(bodies, **fixed)
    assert idle.submit(bodies.replace(mass=[1, 2, 3]), **fixed).id == job.id
    with pytest.raises(InvalidArgument, match="bodies are others"):
        idle.run(bodies.replace(mass=[1, 2, 4]), **fixed)
    assert job.refresh().state == "queued"


def test_the_servers_defaults_are_no_difference(idle):
    kinds = ["king", "sphere", "cube", "hernquist", "galaxy", "two_galaxies"]
    cases = [(None, SMALL | {"model": kind, "n": 256}) for kind in kinds]
    cases += [(None, SMALL | {"integrator": "hermite"})]
    cases += [(None, SMALL | {"time_steps": "individual"})]
    cases += [(cloud(4), {"task": "forces"}), (cloud(4, system=[0, 0, 1, 1]), {"t_end": 1})]
    for units in orrery._units.names():
        relativity = {"integrator": "wh", "post_newtonian": units != "nbody"}
        cases += [(Bodies(**planet().arrays), {"t_end": 1, "units": units, **relativity})]
    for k, (bodies, given) in enumerate(cases):
        idle.submit(bodies, **given, request_id=f"python-default-{k}", group="python-idle")


def test_an_interrupt_spares_the_other_job(idle, monkeypatch):
    job = idle.submit(**ENDLESS, request_id="python-spared", group="python-idle")

    async def interrupt(*_, **__):
        raise asyncio.CancelledError

    monkeypatch.setattr(_job_match, "check", interrupt)
    for parameters, state in (SMALL, "queued"), (ENDLESS, "cancelled"):
        with pytest.raises(asyncio.CancelledError):
            idle.run(**parameters, request_id="python-spared", group="python-idle")
        assert job.refresh().state == state

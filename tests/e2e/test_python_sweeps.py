"""Sweeps over small systems, which go to the server as ensembles."""

import asyncio

import numpy as np
import orrery
import pytest
from harness.server import eventually
from python_rig import api, environment, same

__all__ = ["api", "environment"]  # Fixtures.


def planets(*axes, **more):
    return orrery.Bodies.from_elements(
        mass=[1, 1e-3, 1e-3], a=[0, 1, np.array(axes)], mean_anomaly=[0, 0, 30], **more
    )


@pytest.mark.parametrize("method", [{}, {"integrator": "wh", "dt": 0.05}], ids=["radau", "wh"])
def test_systems_are_one_job_with_the_table_of_a_job_each(api, method):
    group = f"python-batch-{len(method)}"
    fixed = {"t_end": 40, "encounter_distance": 0.7, **method}
    grid = planets(1.1, 2, 3, G=0.9)
    one = api.sweep(grid, group=group, **fixed)
    each = api.sweep(grid, wall_limit=3600, **fixed)  # A limit holds for one job.
    # The first has an encounter, which would stop it in an ensemble.
    assert one[0]["id"] != one[1]["id"] == one[2]["id"]
    assert len(set(each["id"])) == 3
    assert list(one.columns) == list(each.columns)
    for name in ("system", "state", "n", "steps", "time", "dt", "device", "message"):
        assert one[name].tolist() == each[name].tolist(), name
    for name in ("energy_initial", "energy_final", "energy_error", "virial_ratio"):
        np.testing.assert_allclose(one[name], each[name], 1e-13, 1e-14, err_msg=name)
    last = api.job(one[2]["id"]).result()
    same(last[last.system == 2].replace(system=None), api.job(each[2]["id"]).result())
    assert api.sweep(grid, group=group, **fixed)["id"].tolist() == one["id"].tolist()


def test_each_other_value_has_its_ensemble_of_systems_of_any_size(api):
    random = np.random.default_rng(3)
    systems = [
        orrery.Bodies.from_elements(
            mass=[1, *random.choice([0, 1e-4], k)],
            a=[0, *1.6 ** np.arange(k)],
            e=random.random() / 20,
        )
        for k in (1, 4, 2, 1, 4, 3)
    ]
    systems[1] = systems[1].replace(id=np.arange(5), position=np.float32(systems[1].position))
    systems[2] = systems[2].replace(velocity=systems[2].velocity + 0.1)
    sweep = {"vary": {"bodies": systems, "t_end": [1, 2]}, "integrator": "radau", "softening": 0.01}
    one, each = api.sweep(**sweep), api.sweep(**sweep, frames=2)
    assert one["id"].tolist() == [one[0]["id"], one[1]["id"]] * 6
    assert len(set(one["id"])) == 2 and len(set(each["id"])) == 12
    for name in ("bodies", "t_end", "n", "time", "energy_initial", "energy_final", "virial_ratio"):
        np.testing.assert_allclose(one[name], each[name], 1e-11, err_msg=name)


def test_a_bad_system_fails_alone(api):
    def pairs(*distances):
        return [orrery.Bodies([1, 0.1], [[0, 0, 0], [x, 0, 0]], np.eye(2, 3)) for x in distances]

    for bad in (0, np.nan):  # One is found at the start of the job, and one is refused.
        with pytest.warns(orrery.OrreryWarning, match="1 of 3 runs"):
            table = api.sweep(vary={"bodies": pairs(1, bad, 1.2)}, integrator="radau", t_end=0.1)
        assert table["state"].tolist() == ["succeeded", "failed", "succeeded"]


@pytest.mark.parametrize("by", ["its caller", "another"])
def test_cancelling_stops_the_ensemble_and_starts_nothing_else(api, server, by):
    async def cancelled():
        async with await orrery.aio.connect(server.address) as client:
            task = asyncio.create_task(client.sweep(planets(2, 3), t_end=1e9, group=by))
            await asyncio.to_thread(eventually, lambda: api.jobs(group=by, state="running"))
            task.cancel() if by == "its caller" else await client.cancel_group(by)
            return await task

    if by == "its caller":
        with pytest.raises(asyncio.CancelledError):
            asyncio.run(cancelled())
    else:
        with pytest.warns(orrery.OrreryWarning, match="2 of 2 runs"):
            rows = [(row["state"], row["n"]) for row in asyncio.run(cancelled())]
        assert rows == [("cancelled", 3)] * 2
    eventually(lambda: [job.state for job in api.jobs(group=by)] == ["cancelled"])

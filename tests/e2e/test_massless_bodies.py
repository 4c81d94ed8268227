"""Test particles with leapfrog and yoshida4."""

import numpy as np
import pytest
from harness.bodies import cluster
from harness.server import eventually
from orrery.v1 import physics_pb2
from rig import TEAM


def traced(count, massive):
    bodies = cluster(count)
    chosen = np.random.default_rng(2).permutation(count) < massive
    bodies["mass"] *= chosen * count / max(massive, 1)
    return bodies


@pytest.mark.parametrize(("count", "massive"), [(301, 0), (301, 1), (1003, 100), (20001, 4200)])
@pytest.mark.parametrize("own_softening", [False, True])
def test_the_forces_are_those_of_the_massive_bodies(client, count, massive, own_softening):
    bodies = traced(count, massive)
    lengths = np.linspace(0.01, 0.2, count) * own_softening
    _, (frame,) = client.run(
        bodies | ({"softening": lengths} if own_softening else {}), task="TASK_FORCES"
    )
    sources = np.flatnonzero(bodies["mass"])
    for i in [*sources[:10], *range(0, count, count // 50), count - 1]:
        others = sources[sources != i]
        d = bodies["position"][others] - bodies["position"][i]
        r = np.hypot(np.linalg.norm(d, axis=1), np.maximum(lengths[others], lengths[i]))
        pull = bodies["mass"][others] / r**3 @ d
        assert np.linalg.norm(frame.bodies["acceleration"][i] - pull) <= 1e-13 * np.linalg.norm(
            pull
        )
        assert frame.bodies["potential"][i] == pytest.approx(
            -sum(bodies["mass"][others] / r), 1e-13
        )


@pytest.mark.parametrize(
    "method", [{"integrator": "INTEGRATOR_YOSHIDA4"}, {"time_steps": "TIME_STEPS_INDIVIDUAL"}]
)
def test_they_move_as_very_light_bodies_do(client, method):
    physics = {"end_time": 1, "time_step": 0.1, "softening": 0.05, "precision": "PRECISION_DOUBLE"}
    bodies = traced(1000, 30)
    light = bodies | {"mass": bodies["mass"] + 1e-30}
    ends = [client.run(b, physics=physics | method)[1][-1].bodies for b in (bodies, light)]
    np.testing.assert_allclose(ends[0]["position"], ends[1]["position"], atol=1e-11, rtol=0)


def test_a_team_shares_them(start_server):
    pair = start_server("--devices=0,1", env={"POCL_DEVICES": "pthread pthread"}).client
    physics = {"end_time": 0.1, "time_step": 0.02, "softening": 0.05}
    _, (_, alone) = pair.run(traced(3001, 200), physics=physics)
    job, (_, split) = pair.run(traced(3001, 200), physics=physics, scheduling=TEAM)
    assert min(placement.share for placement in job.placements) > 0.4
    alike = len({placement.device_kind for placement in job.placements}) == 1
    assert np.abs(split.bodies["velocity"] - alone.bodies["velocity"]).max() <= (
        0 if alike else 1e-13
    )


def test_a_million_asteroids_are_an_ordinary_job(server):
    count = 10**6
    random = np.random.default_rng(1)
    radius, angle = random.uniform(2, 3.3, count), random.uniform(0, 2 * np.pi, count)
    radius[:2] = 1e-30, 5.2

    def circles(time):
        phase = angle + time * radius**-1.5
        return np.stack([np.cos(phase), np.sin(phase), 0 * phase], axis=1)

    bodies = {"mass": np.zeros(count), "position": radius[:, None] * circles(0)}
    bodies["velocity"] = np.cross([0, 0, 1], circles(0)) / np.sqrt(radius)[:, None]
    bodies["mass"][:2] = 1, 1e-9
    bodies["velocity"][0] = 0
    # The outermost falls to a tenth of an au, with a passage time of 0.023.
    comet = 2 + np.argmax(radius[2:])
    bodies["velocity"][comet] *= np.sqrt(2 * 0.1 / 3.4)

    before = server.total("orrery_interactions_total")
    physics = {"end_time": 0.01, "softening": 1e-6}
    job = server.client.wait(server.client.submit(bodies, physics=physics).id)
    assert job.method.force_method == physics_pb2.FORCE_METHOD_DIRECT
    assert job.method.time_step == 5e-4
    work = eventually(lambda: server.total("orrery_interactions_total") - before)
    assert work < 100 * count * job.progress.steps
    (last,) = server.client.frames(job.id, first_frame=1, fields=["BODY_FIELD_POSITION"])
    miss = np.abs(last.bodies["position"] - radius[:, None] * circles(0.01)).max(axis=1)
    assert np.delete(miss, comet).max() < 1e-10

"""Collisions, encounters and escapes."""

import grpc
import numpy as np
import pytest
from harness.calls import refused
from harness.planets import RADAU, WH, planets, second_opinion
from orrery.v1 import event_pb2, orrery_pb2
from scipy.optimize import minimize_scalar

MERGE = RADAU | {"collisions": "COLLISIONS_MERGE"}
HALT = RADAU | {"collisions": "COLLISIONS_HALT"}


def at_rest(masses, positions, radius):
    return {
        "mass": np.array(masses, float),
        "position": np.array(positions, float),
        "velocity": np.zeros((len(masses), 3)),
        "radius": np.full(len(masses), radius, float),
    }


def fall_time(start, end, gm):
    share = end / start
    return np.sqrt(start**3 / (2 * gm)) * (np.sqrt(share * (1 - share)) + np.arccos(np.sqrt(share)))


def events_of(frames):
    return [event for frame in frames for event in frame.events]


def test_a_merger_keeps_mass_momentum_volume_and_the_energy_account(client):
    bodies = at_rest([1, 3], [[0, 0, 0], [2, 0, 0]], 0.05)
    bodies["velocity"] += [0.3, -0.2, 0.1]
    job, frames = client.run(bodies, physics=MERGE | {"end_time": 4}, output={"frames": 4})
    (event,) = frames[2].events
    assert (event.kind, event.body, event.other) == (event_pb2.EVENT_KIND_MERGER, 0, 1)
    assert event.time == pytest.approx(fall_time(2, 0.1, 4), rel=1e-11)
    assert event.speed == pytest.approx(np.sqrt(8 * (1 / 0.1 - 1 / 2)), rel=1e-9)
    last = frames[-1].bodies
    assert (last["mass"].tolist(), last["absorbed"].tolist()) == ([0, 4], [1, 0])
    assert last["radius"] == pytest.approx([0, 0.05 * 2 ** (1 / 3)], rel=1e-15)
    assert last["position"][1] == pytest.approx([1.5 + 1.2, -0.8, 0.4], abs=1e-13)
    assert np.array_equal(last["position"][0], frames[2].bodies["position"][0])
    assert job.latest.merger_energy == pytest.approx(-1.5, rel=1e-12)
    assert job.energy_error < 1e-13

    client.stub.ContinueJob(orrery_pb2.ContinueJobRequest(id=job.id, end_time=8))
    job = client.wait(job.id)
    (later,) = client.frames(job.id, first_frame=-1)
    assert (job.latest.event_count, later.bodies["absorbed"].tolist()) == (1, [1, 0])
    assert job.energy_error < 1e-13


@pytest.mark.parametrize(
    "positions",
    [[[-1, 0, 0], [0, 0, 0], [1, 0, 0]], [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]]],
    ids=["chain", "ring"],
)
def test_simultaneous_collisions_make_one_body(client, positions):
    count = len(positions)
    job, frames = client.run(at_rest([1] * count, positions, 0.1), physics=MERGE | {"end_time": 3})
    assert len({event.time for event in frames[1].events}) == 1
    assert [event.body for event in frames[1].events] == list(range(1, count))
    assert frames[1].bodies["mass"].tolist() == [count] + [0] * (count - 1)
    assert frames[1].bodies["position"][0] == pytest.approx([0, 0, 0], abs=1e-14)
    assert job.energy_error < 1e-13


@pytest.mark.parametrize("seed", range(4))
def test_a_crowd_of_mergers_keeps_its_accounts(client, seed):
    random = np.random.default_rng(seed)
    bodies = at_rest(random.uniform(0.5, 2, 20), random.normal(size=(20, 3)), 0.15)
    bodies["velocity"] = random.normal(size=(20, 3))
    job, frames = client.run(bodies, physics=MERGE | {"end_time": 3}, output={"frames": 11})
    _, once = client.run(bodies, physics=MERGE | {"end_time": 3})
    assert events_of(frames) == once[1].events
    last = frames[-1].bodies
    assert last["absorbed"].sum() == len(once[1].events) > 5
    assert last["mass"].sum() == pytest.approx(bodies["mass"].sum(), rel=1e-15)
    assert last["mass"] @ last["velocity"] == pytest.approx(
        bodies["mass"] @ bodies["velocity"], abs=1e-12
    )
    assert job.energy_error < 1e-12


def test_a_fast_graze_is_not_stepped_over(client):
    bodies = at_rest([1e-12, 1e-12], [[0, 0, 0], [-10, 0, 0]], 1e-4)
    bodies["velocity"][1, 0] = 100
    for miss, mergers in ((1.999e-4, 1), (2.001e-4, 0)):
        bodies["position"][1, 1] = miss
        assert client.run(bodies, physics=MERGE | {"end_time": 1})[0].latest.event_count == mergers


def test_a_collision_halts_the_job_with_a_last_frame(client):
    bodies = at_rest([1, 3], [[0, 0, 0], [2, 0, 0]], 0.05)
    job, frames = client.run(bodies, physics=HALT | {"end_time": 10}, output={"frames": 10})
    assert [frame.diagnostics.time for frame in frames] == [0, 1, job.halt.time]
    assert job.halt.time == pytest.approx(fall_time(2, 0.1, 4), rel=1e-11)
    assert events_of(frames) == [job.halt]
    assert np.ptp(frames[-1].bodies["position"][:, 0]) == pytest.approx(0.1, rel=1e-9)
    assert client.run(bodies, physics=HALT | {"end_time": -10})[0].halt.time == -job.halt.time
    with refused(grpc.StatusCode.FAILED_PRECONDITION, "halted"):
        client.stub.ContinueJob(orrery_pb2.ContinueJobRequest(id=job.id, end_time=20))


@pytest.mark.parametrize("mass", [1e-9, 0])
@pytest.mark.parametrize("method", [RADAU, WH | {"time_step": 0.1}], ids=["radau", "wh"])
def test_a_comet_falls_into_the_star(client, method, mass):
    bodies = planets({"m": 1e-9, "a": 9}, {"m": mass, "a": 1, "e": 0.999, "M": -3})
    bodies["radius"] = np.array([0.005, 0, 0])
    _, frames = client.run(bodies, physics=MERGE | method | {"end_time": 9}, output={"frames": 5})
    (event,) = events_of(frames)
    anomaly = np.arccos(0.995 / 0.999)
    assert (event.body, event.other) == (2, 0)
    assert event.time == pytest.approx(3 - (anomaly - 0.999 * np.sin(anomaly)), abs=1e-5)
    assert frames[-1].bodies["absorbed"].tolist() == [0, 0, 1]
    assert np.linalg.norm(frames[-1].bodies["position"][2]) == pytest.approx(0.005, abs=1e-5)


@pytest.mark.parametrize("mass", [1e-9, 0])
@pytest.mark.parametrize(
    ("method", "tolerance"), [(RADAU, 1e-7), (WH | {"time_step": 0.1}, 1e-5)], ids=["radau", "wh"]
)
def test_encounters_are_logged_as_rebound_finds_them(client, method, tolerance, mass):
    bodies = planets({"m": 1e-5, "a": 1}, {"m": mass, "a": 1.1, "f": 1, "inc": np.pi - 0.01})
    physics = method | {"end_time": 12, "encounter_distance": 0.2}
    _, frames = client.run(bodies, physics=physics, output={"frames": 37})
    assert len(events_of(frames)) == 3

    def gap(time, name="position"):
        return np.linalg.norm(np.subtract(*second_opinion(bodies, time)[name][1:]))

    for frame in frames:
        for event in frame.events:
            assert 0 <= frame.diagnostics.time - event.time < 12 / 37
            bounds = (event.time - 0.2, event.time + 0.1)
            closest = minimize_scalar(gap, bounds=bounds, options={"xatol": 1e-10})
            assert (event.kind, event.body, event.other) == (event_pb2.EVENT_KIND_ENCOUNTER, 2, 1)
            assert (event.time, event.distance, event.speed) == pytest.approx(
                (closest.x, closest.fun, gap(closest.x, "velocity")), abs=tolerance
            )


@pytest.mark.parametrize("mass", [1e-12, 0])
@pytest.mark.parametrize("frames", [1, 97])
@pytest.mark.parametrize(
    ("method", "tolerance"), [(RADAU, 1e-9), (WH | {"time_step": 0.25}, 0.375)], ids=["radau", "wh"]
)
def test_an_escape_is_logged_once(client, method, tolerance, frames, mass):
    bodies = planets({"m": mass, "a": -1, "e": 2})
    bodies["velocity"] += 5  # It is measured from the centre of mass.
    physics = method | {"end_time": 10, "escape_distance": 7}
    job, found = client.run(bodies, physics=physics, output={"frames": frames})
    (event,) = events_of(found)
    anomaly = np.arccosh(4)
    assert (event.kind, event.body, event.other) == (event_pb2.EVENT_KIND_ESCAPE, 1, -1)
    assert event.time == pytest.approx(2 * np.sinh(anomaly) - anomaly, abs=tolerance)
    assert job.latest.event_count == 1


@pytest.mark.parametrize("mass", [1e-9, 0])
def test_a_long_step_of_wh_misses_no_collision(client, mass):
    bodies = planets({"m": mass, "a": 1, "e": 0.999, "f": np.pi}) | {"radius": np.array([0.005, 0])}
    _, frames = client.run(bodies, physics=MERGE | WH | {"end_time": 126, "time_step": 12.6})
    assert [event.time for event in frames[1].events] == pytest.approx([np.pi], abs=1e-3)


@pytest.mark.parametrize("mass", [1e-12, 0])
def test_an_escape_in_the_last_half_step_is_logged(client, mass):
    anomaly = np.arccosh(4)
    end = 2 * np.sinh(anomaly) - anomaly + 0.01
    physics = WH | {"end_time": end, "time_step": end / 30, "escape_distance": 7}
    job, _ = client.run(planets({"m": mass, "a": -1, "e": 2}), physics=physics)
    assert job.latest.event_count == 1


def test_an_absorbed_body_with_mass_is_refused(client):
    bodies = at_rest([1, 3], [[0, 0, 0], [2, 0, 0]], 0.05) | {"absorbed": np.array([0, 1])}
    with refused(grpc.StatusCode.INVALID_ARGUMENT, "bodies.absorbed", "mass 3"):
        client.submit(bodies, physics=MERGE | {"end_time": 1})

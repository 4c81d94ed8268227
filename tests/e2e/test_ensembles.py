"""Many small systems in one job."""

import grpc
import numpy as np
import pytest
from harness.calls import refused
from harness.planets import RADAU, WH, ensemble_of, planets, second_opinion, to_rebound
from orrery.v1 import event_pb2
from rig import OFTEN, succeeded, until
from test_orbits import reference

BOTH = pytest.mark.parametrize("method", [RADAU, WH], ids=["radau", "wh"])


def two_planets(axis, eccentricity=0.02):
    return planets(
        {"m": 1e-3, "a": 1, "e": 0.03}, {"m": 3e-4, "a": axis, "e": eccentricity, "f": 2}
    )


def pair(velocity, radius=0.0):
    return {
        "mass": np.ones(2),
        "position": np.array([[0.0, 0, 0], [1, 0, 0]]),
        "velocity": np.array([[0.0, 0, 0], velocity]),
        "radius": np.full(2, radius),
    }


def rows_of(frame, label):
    return frame.bodies["system"] == label


@BOTH
def test_each_row_has_the_bits_of_its_system_alone(client, method):
    systems = [two_planets(axis) for axis in np.linspace(1.1, 2.5, 50)]
    physics = method | {"end_time": 60}
    job, frames = client.run(ensemble_of(systems), physics=physics, ensemble={})
    outcomes = frames[1].outcomes
    assert outcomes["system"].tolist() == list(range(50))
    assert (outcomes["time"] == 60).all()
    assert job.latest.ensemble.survived == 50
    assert job.latest.step == outcomes["steps"].sum()
    assert job.energy_error == outcomes["energy_error"].max() < (1e-4 if method is WH else 1e-13)
    if method is WH:
        assert (
            0 < job.latest.ensemble.handovers == np.isfinite(outcomes["handover_time"]).sum() < 25
        )
    for label in (0, 7, 49):
        alone, own = client.run(systems[label], physics=physics)
        assert alone.latest.step == outcomes["steps"][label]
        for name in ("position", "velocity"):
            assert np.array_equal(
                own[1].bodies[name], frames[1].bodies[name][rows_of(frames[1], label)]
            )


def test_systems_of_all_sizes_agree_with_rebound(client):
    systems = [
        planets(*({"m": 1e-5 * (k < 20), "a": 1.3**k, "f": 2.4 * k} for k in range(count - 1)))
        for count in (2, 32, 5, 9)
    ]
    bodies = ensemble_of(systems)
    bodies["system"] = np.array([7, -3, 2**40, 0])[bodies["system"]]
    _, frames = client.run(bodies, physics={"end_time": -10}, ensemble={})
    assert frames[1].outcomes["system"].tolist() == [7, -3, 2**40, 0]
    assert (frames[1].outcomes["time"] == -10).all()
    expected = np.concatenate([second_opinion(system, -10)["position"] for system in systems])
    assert frames[1].bodies["position"] == pytest.approx(expected, abs=1e-11)


@BOTH
def test_each_system_stops_for_its_own_reason(client, method):
    tight = pair([0, 1e3, 0])
    tight["position"] *= 2e-6
    systems = [pair([0, 1.4, 0]), pair([0, 0, 0], 0.1), pair([0, 0.1, 0]), pair([0, 9, 0])]
    systems[3]["mass"][1] = 3
    physics = method | {"end_time": 30, "collisions": "COLLISIONS_HALT", "escape_distance": 10}
    _, frames = client.run(
        ensemble_of(systems), physics=physics | {"encounter_distance": 0.05}, ensemble={}
    )
    outcomes = frames[1].outcomes
    names = [event_pb2.Outcome.Name(code) for code in outcomes["outcome"]]
    assert names == ["OUTCOME_SURVIVED", "OUTCOME_COLLISION", "OUTCOME_ENCOUNTER", "OUTCOME_ESCAPE"]
    assert (outcomes["body"].tolist(), outcomes["other"].tolist()) == (
        [-1, 1, 1, 0],
        [-1, 0, 0, -1],
    )
    gaps = np.linalg.norm(np.diff(frames[1].bodies["position"], axis=0)[::2], axis=1)
    assert gaps[1:3] == pytest.approx([0.2, 0.05], rel=1e-9)
    assert gaps[3] == pytest.approx(40 / 3, abs=0.5 if method is WH else 1e-9)

    stuck = ensemble_of([tight, pair([0, 0, 0]), systems[0]])
    job, frames = client.run(stuck, physics=physics, ensemble={"max_steps": 5000})
    names = [event_pb2.Outcome.Name(code) for code in frames[1].outcomes["outcome"]]
    assert names == ["OUTCOME_STEP_LIMIT", "OUTCOME_STALLED", "OUTCOME_SURVIVED"]
    assert frames[1].outcomes["steps"][0] == 5000
    assert "1 were given up at --max-steps, and 1 stalled" in job.warnings[0]


def test_systems_merge_and_go_on(client):
    bodies = ensemble_of([pair([0, 0.1, 0], 0.1), pair([0, 1.4, 0], 0.1)])
    physics = {"end_time": 5, "collisions": "COLLISIONS_MERGE"}
    job, frames = client.run(bodies, physics=physics, ensemble={})
    assert frames[1].outcomes["mergers"].tolist() == [1, 0]
    assert frames[1].bodies["mass"].tolist() == [2, 0, 1, 1]
    assert job.energy_error < 1e-13


@BOTH
def test_megno_tells_order_from_chaos_as_rebound_does(client, method):
    systems = [two_planets(axis, e) for axis in (1.22, 1.27, 1.9, 2.3) for e in (0.02, 0.08)]
    physics = method | {"end_time": 2 * np.pi * 1000}
    _, frames = client.run(ensemble_of(systems), physics=physics, ensemble={"megno": True})
    megno = frames[1].outcomes["megno"]
    assert megno[4:] == pytest.approx(2, abs=0.05)
    assert (megno[:4] > 4).all()
    for system, ours in zip(systems, megno, strict=True):
        simulation = to_rebound(system, step=0.1)
        simulation.init_megno(seed=1)
        simulation.integrate(physics["end_time"])
        assert (simulation.megno() > 2.5) == (ours > 2.5)


def test_a_killed_ensemble_ends_with_the_same_bits(start_server):
    server = start_server(OFTEN)
    bodies = ensemble_of([two_planets(axis) for axis in np.linspace(1.1, 2.5, 3000)])
    job = {"physics": WH | {"end_time": 150}, "ensemble": {}}
    unbroken, frames = server.client.run(bodies, **job)
    job_id = server.client.submit(bodies, **job).id
    assert until(server, job_id, lambda job: job.progress.fraction > 0.1).progress.fraction < 1
    server.stop(9)
    server.start()
    assert succeeded(server, job_id).latest == unbroken.latest
    (last,) = server.client.frames(job_id, first_frame=1, outcomes=True)
    np.testing.assert_equal((last.bodies, last.outcomes), (frames[1].bodies, frames[1].outcomes))
    assert not list(server.client.frames(job_id))[1].outcomes


@pytest.mark.parametrize(
    ("labels", "job", "words"),
    [
        ([0, 0, 1], {}, ["system 1 has 1 body", "together"]),
        ([4] * 33, {}, ["system 4 has 33 bodies"]),
        ([0, 0], {"output": {"frames": 2}}, ["output.frames", "one system alone"]),
        ([0, 0], {"ensemble": None}, ["bodies.system", "only for an ensemble"]),
        ([0, 0], {"physics": {"end_time": 1, "integrator": 1}}, ["ensemble", "radau or wh"]),
    ],
)
def test_bad_ensembles_are_refused(client, labels, job, words):
    count = len(labels)
    bodies = {name: np.ones((count, 3)) for name in ("position", "velocity")}
    bodies |= {"mass": np.ones(count), "system": np.array(labels)}
    with refused(grpc.StatusCode.INVALID_ARGUMENT, *words):
        client.submit(bodies, **({"physics": {"end_time": 1}, "ensemble": {}} | job))


def test_the_limit_of_systems_from_both_sides(start_server):
    client = start_server("--max-systems=2").client
    client.run(ensemble_of([two_planets(2)] * 2), physics={"end_time": 1}, ensemble={})
    with refused(grpc.StatusCode.INVALID_ARGUMENT, "limit of 2", "--max-systems"):
        client.submit(ensemble_of([two_planets(2)] * 3), physics={"end_time": 1}, ensemble={})


def test_wh_leaves_systems_with_no_hierarchy_to_radau(client, data):
    def sitnikov(height):
        return {
            "mass": np.array([0.5, 0.5, 0]),
            "position": np.array([[0.5, 0, 0], [-0.5, 0, 0], [0, 0, height]]),
            "velocity": np.array([[0, 0.5, 0], [0, -0.5, 0], [0, 0, 0]]),
        }

    eight = reference(data, "figure_eight")[1]
    later = client.run(eight, physics=RADAU | {"end_time": 0.3})[1][1].bodies
    bodies = ensemble_of([eight, later, sitnikov(0.3), sitnikov(1.5)])
    physics = WH | {"end_time": 6, "time_step": 0.005}
    _, frames = client.run(bodies, physics=physics, ensemble={})
    # REBOUND stalls on these, where a body's acceleration passes through zero.
    _, expected = client.run(bodies, physics=RADAU | {"end_time": 6}, ensemble={})
    assert frames[1].bodies["position"] == pytest.approx(expected[1].bodies["position"], abs=1e-4)


def test_a_system_may_take_exactly_its_limit_of_steps(client):
    bodies, physics = ensemble_of([two_planets(2)]), WH | {"end_time": 10, "time_step": 0.125}
    for limit, survivors in ((80, 1), (79, 0)):
        job, _ = client.run(bodies, physics=physics, ensemble={"max_steps": limit})
        assert job.latest.ensemble.survived == survivors

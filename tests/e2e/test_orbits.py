"""Time integration through the service."""

import json

import numpy as np
import pytest
from harness.bodies import cluster
from orrery.v1 import job_pb2, orrery_pb2

INTEGRATORS = {"INTEGRATOR_LEAPFROG": 2, "INTEGRATOR_YOSHIDA4": 4}


def kepler(eccentricity, spectators=0):
    """Semi-major axis 1 and period 2 pi, from apocentre; then massless bodies far out."""
    x = np.array([1 + eccentricity, 0, 0])
    v = np.array([0, np.sqrt((1 - eccentricity) / (1 + eccentricity)), 0])
    others = cluster(spectators + 1)["position"][1:] + 20
    return {
        "mass": np.array([0.75, 0.25] + [0.0] * spectators),
        "position": np.vstack([-0.25 * x, 0.75 * x, others]),
        "velocity": np.vstack([-0.25 * v, 0.75 * v, 0 * others]),
    }


def separation(eccentricity, time):
    """Of `kepler`, from Kepler's equation."""
    anomaly = mean = np.pi + time
    for _ in range(100):
        anomaly = mean + eccentricity * np.sin(anomaly)
    minor = np.sqrt(1 - eccentricity**2)
    return -np.array([np.cos(anomaly) - eccentricity, minor * np.sin(anomaly), 0])


def reference(data, name):
    problem = json.loads((data / "reference/expected.json").read_text())["problems"][name]
    table = np.loadtxt(data / "reference" / problem["file"], delimiter=",", skiprows=1)
    return problem, {"mass": table[:, 0], "position": table[:, 1:4], "velocity": table[:, 4:7]}


def same_bits(a, b):
    return all(a.bodies[name].tobytes() == b.bodies[name].tobytes() for name in a.bodies)


@pytest.mark.parametrize("spectators", [0, 200])
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_order_of_convergence_holds_between_steps_too(client, integrator, spectators):
    errors = []
    for steps in (200, 400, 800):
        physics = {"end_time": 5, "time_step": 5 / steps, "integrator": integrator}
        physics["precision"] = "PRECISION_DOUBLE"
        _, frames = client.run(kepler(0.5, spectators), physics=physics, output={"frames": 3})
        misses = [
            f.bodies["position"][1] - f.bodies["position"][0] - separation(0.5, f.diagnostics.time)
            for f in frames[1:]
        ]
        errors.append(np.linalg.norm(misses, axis=1))
    orders = -np.diff(np.log2(errors), axis=0)
    assert orders == pytest.approx(np.full((2, 3), INTEGRATORS[integrator]), abs=0.05)


def test_the_figure_eight_closes(client, data):
    problem, bodies = reference(data, "figure_eight")
    physics = {"end_time": problem["t_end"], "time_step": 2e-4, "integrator": "INTEGRATOR_YOSHIDA4"}
    job, frames = client.run(bodies, physics=physics)
    assert frames[-1].diagnostics.time == problem["t_end"]
    for name in ("position", "velocity"):
        assert np.abs(frames[-1].bodies[name] - bodies[name]).max() < 1e-11
    energy = job.initial.kinetic_energy + job.initial.potential_energy
    assert energy == pytest.approx(problem["initial_energy"], rel=1e-14)


@pytest.mark.parametrize("count", [3, 700])
@pytest.mark.parametrize("precision", ["PRECISION_MIXED", "PRECISION_DOUBLE"])
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_frames_never_change_the_bits(client, integrator, precision, count):
    physics = {"end_time": 0.205, "time_step": 0.01, "integrator": integrator}
    physics["precision"] = precision
    runs = [
        client.run(cluster(count), physics=physics, output={"frames": frames})[1]
        for frames in (1, 1, 7, 41)
    ]
    assert [len(frames) for frames in runs] == [2, 2, 8, 42]
    for frames in runs:
        assert same_bits(frames[-1], runs[0][-1])
        assert frames[-1].diagnostics == runs[0][-1].diagnostics
        assert (frames[-1].diagnostics.time, frames[-1].diagnostics.step) == (0.205, 21)


@pytest.mark.parametrize("count", [1, 50, 5000])
def test_diagnostics_describe_their_frame(client, count):
    bodies = cluster(count)
    physics = {"end_time": 0.05, "time_step": 0.02, "softening": 0.1}
    _, frames = client.run(bodies, physics=physics, output={"frames": 2})
    assert np.array_equal(frames[0].bodies["position"], bodies["position"])
    for frame in frames:
        m, x, v = (frame.bodies[name] for name in ("mass", "position", "velocity"))
        found = frame.diagnostics
        assert found.kinetic_energy == pytest.approx(m @ (v * v).sum(axis=1) / 2, rel=1e-13)
        for vector, expected, conserved in [
            (found.momentum, m @ v, m @ bodies["velocity"]),
            (
                found.angular_momentum,
                m @ np.cross(x, v),
                m @ np.cross(bodies["position"], bodies["velocity"]),
            ),
        ]:
            assert [vector.x, vector.y, vector.z] == pytest.approx(expected, abs=1e-14)
            assert expected == pytest.approx(conserved, abs=1e-9)


@pytest.mark.parametrize("spectators", [0, 200])
def test_a_state_that_turns_non_finite_fails_with_its_step(client, spectators):
    # Too light to deflect each other, the two meet exactly at t = 1.
    bodies = kepler(0, spectators)
    bodies["mass"][:2] = 1e-200
    bodies["position"][:2] = [[-1, 0, 0], [1, 0, 0]]
    bodies["velocity"][:2] = [[1, 0, 0], [-1, 0, 0]]
    physics = {"end_time": 3, "time_step": 0.125}
    job = client.wait(client.submit(bodies, physics=physics, output={"frames": 8}).id)
    assert job.state == job_pb2.JOB_STATE_FAILED
    assert "step 8 " in job.failure.message
    assert job.retries == 0
    assert [frame.diagnostics.time for frame in client.frames(job.id)] == [0, 0.375, 0.75]


@pytest.mark.parametrize(
    "name", ["figure_eight", "kepler_e099", "benchmarks_game", "outer_solar_system"]
)
def test_a_chosen_step_is_sound_for_few_bodies(client, data, name):
    problem, bodies = reference(data, name)
    physics = {"end_time": problem["t_end"], "gravitational_constant": problem["G"]}
    job, frames = client.run(bodies, physics=physics)
    assert job.method.time_step_chosen
    assert job.energy_error < 1e-4
    expected = np.array(problem["final"]["positions"])
    assert np.abs(frames[-1].bodies["position"] - expected).max() < 0.02 * np.abs(expected).max()


@pytest.mark.parametrize("heat", [1, 0])
def test_a_chosen_step_is_sound_and_not_wasteful_for_a_softened_cluster(client, heat):
    bodies = cluster(300)
    bodies["velocity"] *= heat
    job, _ = client.run(bodies, physics={"end_time": 4, "softening": 0.05})
    assert job.energy_error < 1e-4
    assert job.progress.steps <= 10000


def test_the_chosen_step_follows_the_units(client):
    bodies = kepler(0.3)
    plain, _ = client.run(bodies, physics={"end_time": 10})
    scaled = bodies | {"position": bodies["position"] * 1e9, "velocity": bodies["velocity"] * 1e3}
    job, _ = client.run(scaled, physics={"end_time": 1e7, "gravitational_constant": 1e15})
    assert job.method.time_step == pytest.approx(plain.method.time_step * 1e6)


def test_the_benchmark_cluster_needs_its_softening(client, data):
    table = np.loadtxt(data / "nbabel/input1k")
    bodies = {"mass": table[:, 1], "position": table[:, 2:5], "velocity": table[:, 5:8]}
    physics = {"end_time": 10, "time_step": 0.001}
    soft, _ = client.run(bodies, physics=physics | {"softening": 0.01})
    assert soft.energy_error < 1e-5
    assert soft.method.virial_ratio == pytest.approx(1, abs=0.01)
    assert not soft.warnings
    hard, _ = client.run(bodies, physics=physics)
    assert hard.energy_error > 0.01
    assert any("--softening" in warning for warning in hard.warnings)


@pytest.mark.parametrize(("constant", "ratio"), [(6.674e-11, 1), (1, 6.674e-11)])
def test_a_massless_planet_shows_a_wrong_g(client, constant, ratio):
    bodies = {
        "mass": np.array([1.989e30, 0]),
        "position": np.array([[0, 0, 0], [1.496e11, 0, 0]]),
        "velocity": np.array([[5e4, 0, 0], [5e4, 29788, 0]]),
    }
    physics = {"end_time": 3600, "time_step": 3600, "gravitational_constant": constant}
    job, _ = client.run(bodies, physics=physics)
    assert job.method.virial_ratio == pytest.approx(ratio, rel=1e-3, abs=0)
    assert any("--G" in warning for warning in job.warnings) == (ratio != 1)


def test_extreme_units_do_not_pass_for_a_faulty_device(client):
    bodies = {
        "mass": np.array([1e200, 1e200]),
        "position": np.array([[1e120, 0, 0], [-1e120, 0, 0]]),
        "velocity": np.zeros((2, 3)),
    }
    physics = {"end_time": 1, "time_step": 0.1, "gravitational_constant": 1e-200}
    job, _ = client.run(bodies, physics=physics)
    assert job.retries == 0


def test_a_job_that_has_just_blown_up_still_pauses(client):
    bodies = cluster(3000)
    bodies["position"][:2] = [[-50 / 1024, 0, 0], [50 / 1024, 0, 0]]
    bodies["velocity"][:2] = [[1, 0, 0], [-1, 0, 0]]
    physics = {"end_time": 1e5, "time_step": 1 / 1024, "gravitational_constant": 1e-200}
    # The limit falls after step 50, and before the first routine check of the state.
    job_id = client.submit(bodies, physics=physics, scheduling={"wall_limit_seconds": 0.4}).id
    job = next(j for j in client.watch(job_id) if j.state >= job_pb2.JOB_STATE_PAUSED)
    assert job.state == job_pb2.JOB_STATE_PAUSED
    client.stub.ResumeJob(orrery_pb2.ResumeJobRequest(id=job_id, wall_limit_seconds=0))
    assert "step 50 " in client.wait(job_id).failure.message

"""The Hermite integrator, against conservation laws, Kepler's equation and REBOUND's IAS15."""

import signal

import numpy as np
import pytest
import rebound
import rig
from bench import hermite
from bench.hermite import energy_error, physics
from harness.bodies import cluster
from orrery.v1 import job_pb2, orrery_pb2


def system(*rows):
    table = np.array(rows, dtype=float)
    return {"mass": table[:, 0], "position": table[:, 1:4], "velocity": table[:, 4:7]}


def run(client, bodies, end_time, frames=1, **fields):
    return client.run(bodies, physics=physics(end_time, **fields), output={"frames": frames})[1]


def miss(bodies, frames, softening=0.0):
    """How far any body of any frame is from where IAS15 has it."""
    peer = rebound.Simulation()
    peer.softening = softening
    for m, x, v in zip(bodies["mass"], bodies["position"], bodies["velocity"], strict=True):
        peer.add(m=m, x=x[0], y=x[1], z=x[2], vx=v[0], vy=v[1], vz=v[2])
    worst = 0
    for frame in frames:
        peer.integrate(frame.diagnostics.time)
        places = np.array([particle.xyz for particle in peer.particles])
        worst = max(worst, np.abs(places - frame.bodies["position"]).max())
    return worst


EIGHT = system(
    (1, 0.97000436, -0.24308753, 0, 0.466203685, 0.43236573, 0),
    (1, -0.97000436, 0.24308753, 0, 0.466203685, 0.43236573, 0),
    (1, 0, 0, 0, -0.93240737, -0.86473146, 0),
)
# An inner orbit with e = 0.96, which stays regularised, and an inclined outer one.
TRIPLE = system((1, 0, 0, 0, 0, 0, 0), (0.5, 1, 0, 0, 0, 0.25, 0), (1, 0, 5, 3, -0.6, 0.1, 0.2))
PYTHAGOREAN = system((3, 1, 3, 0, 0, 0, 0), (4, -2, -1, 0, 0, 0, 0), (5, 1, -1, 0, 0, 0, 0))


def test_a_thousand_stars_keep_their_energy_and_hard_binaries_do_not_stall_them(start_server, data):
    server = start_server()
    stars = hermite.read_nbabel(data / "nbabel" / "input1k")
    single, paired = (
        hermite.counted_run(server, bodies, physics=physics(10), output={"frames": 7})
        for bodies in (stars, hermite.with_binaries(stars))
    )
    assert energy_error(single.frames) < 1e-6
    assert energy_error(paired.frames) < 1e-5

    # Predicting all bodies for a block step costs less than the forces on ten.
    def work(counted):
        return counted.interactions + 10 * 1024 * counted.frames[-1].diagnostics.step

    assert work(paired) < 10 * work(single)


def test_a_small_cluster_lives_through_core_collapse(client):
    history = hermite.evolve(client, 128, seed=1, until=2)
    assert 5 < history.first_binary < 40
    assert 5 < history.bounce < 40
    assert max(history.hardest) > 30
    assert max(history.errors) < 1e-4


@pytest.mark.parametrize("bodies", [EIGHT, TRIPLE], ids=["direct", "regularised"])
def test_errors_fall_as_the_fourth_power_of_the_step(client, bodies):
    runs = [run(client, bodies, 12.3, frames=7, step_accuracy=0.01 / 4**k) for k in range(4)]
    steps = [frames[-1].diagnostics.step for frames in runs]
    errors = [miss(bodies, frames) for frames in runs]
    assert 3.7 < -np.polyfit(np.log(steps), np.log(errors), 1)[0] < 5, (steps, errors)
    assert errors[-1] < 1e-7


@pytest.mark.parametrize("precision", ["PRECISION_MIXED", "PRECISION_DOUBLE"])
@pytest.mark.parametrize("softening", [0, 0.05])
def test_a_cluster_follows_ias15(client, precision, softening):
    bodies = cluster(150)
    bodies["mass"][::7] = 0
    bodies["position"] += 1000
    frames = run(client, bodies, 1, 3, step_accuracy=1e-3, precision=precision, softening=softening)
    assert miss(bodies, frames, softening) < 1e-7


def test_the_pythagorean_problem_ends_as_published(client):
    frames = run(client, PYTHAGOREAN, 70, frames=7, step_accuracy=1e-5)
    assert miss(PYTHAGOREAN, frames[:4]) < 1e-6
    light, middle, heavy = frames[-1].bodies["position"]
    assert np.linalg.norm(middle - heavy) < 1.2
    assert np.degrees(np.arctan2(light[1], light[0])) == pytest.approx(71.3, abs=0.5)
    assert energy_error(frames) < 1e-9


def test_encounters_of_two_binaries_keep_their_energy(client):
    # They are chaotic, so each type of CPU follows its own. About one in a hundred leaves a triple
    # that takes several times the usual steps, and so the usual error; smaller steps must cure it.
    random = np.random.default_rng(1)
    usual, careful = [], []
    for _ in range(12):
        rows = []
        for side in (-1, 1):
            along, across = np.linalg.qr(random.normal(size=(3, 2)))[0].T
            place, speed = np.array([4 * side, random.normal(), 0]), np.array([-0.3 * side, 0, 0])
            swing = random.uniform(0.05, 0.7) * across
            for sign in (-1, 1):
                mass = random.uniform(0.5, 1.5)
                rows.append((mass, *(place + sign * along / 2), *(speed + sign * swing)))
        for errors, options in (usual, {}), (careful, {"step_accuracy": 0.0025}):
            frames = run(client, system(*rows), 200, frames=5, **options)
            errors.append(energy_error(frames))
            assert errors[-1] < 4e-9 * frames[-1].diagnostics.step
    assert np.median(usual) < 1e-5
    assert max(careful) < 5e-6


@pytest.mark.parametrize(
    ("axis", "pericentre", "end_time"),
    [(75, 17, 1 / 16), (20, 10, 1 / 64), (8, 4, 1 / 256)],
    ids=["in and out of isolation", "wide", "tight"],
)
def test_a_companion_of_a_very_hard_binary_keeps_the_energy(client, axis, pericentre, end_time):
    # Three stars of a cluster of 1,024, whose other mass is in eight bodies. The binary holds
    # 200 kT and has e = 0.9; the companion's orbit is in units of its axis.
    m = 1 / 1024
    a, rest = 3 * m / 200, cluster(8)
    far = (2 * axis - pericentre) * a
    speed = np.sqrt(3 * m / far * pericentre / axis)
    for seed in range(4):
        along, across = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 2)))[0].T
        half = np.r_[1.9 * a * along, np.sqrt(2 * m / a / 19) * across] / 2
        triple = system((m, *half), (m, *-half), (m, far, 0, 0, 0, speed, 0))
        bodies = {name: np.concatenate([triple[name], rest[name]]) for name in triple}
        first, last = run(client, bodies, end_time)
        assert abs(last.energy - first.energy) < 5e-7 / 4  # The cluster's energy is -1/4.


@pytest.mark.parametrize("e", [0, 0.9, 1 - 1e-9, 1])
def test_an_isolated_binary_costs_nothing_an_orbit(client, e):
    bodies = system((0.75, 0, 0, 0, 0, 0, 0), (0.25, 1 + e, 0, 0, 0, np.sqrt((1 - e) / (1 + e)), 0))
    # A million orbits, and on to an eccentric anomaly of 3/2 pi.
    end = run(client, bodies, 2e6 * np.pi + np.pi / 2 + e)[-1]
    assert end.diagnostics.step < 3000
    apart = np.diff(end.bodies["position"], axis=0)[0]
    assert apart == pytest.approx([e, np.sqrt(1 - e * e), 0], abs=1e-7)


def test_a_massless_body_sees_both_stars_of_an_isolated_binary(client):
    bodies = system(
        (0.5, -0.5, 0, 0, 0, -0.5, 0), (0, 0, 4, 0, -0.5, 0, 0.1), (0.5, 0.5, 0, 0, 0, 0.5, 0)
    )
    assert miss(bodies, run(client, bodies, 100, frames=3, step_accuracy=1e-3)) < 1e-6


def test_massless_bodies_cost_only_their_sources(start_server):
    bodies = cluster(20000)
    bodies["mass"][40:] = 0
    counted = hermite.counted_run(start_server(), bodies, physics=physics(2**-20, time_step=2**-22))
    assert counted.frames[-1].diagnostics.step == 4
    assert counted.interactions < 10 * 40 * 20000


def test_a_body_on_which_all_pulls_cancel_keeps_its_step(client):
    angles = np.arange(7) * 2 * np.pi / 7
    ring = [(0.1, np.cos(a), np.sin(a), 0, -np.sin(a), np.cos(a), 0) for a in angles]
    bodies = system((1, 0, 0, 0, 0, 0, 0), *ring)
    end = run(client, bodies, 2)[-1]
    assert end.diagnostics.step < 300
    assert np.abs(end.bodies["position"][0]).max() < 1e-6


@pytest.mark.parametrize("kind", ["POINT_MASS", "HERNQUIST", "NFW", "MIYAMOTO_NAGAI"])
def test_external_potentials_keep_the_order(client, kind):
    potential = {"kind": f"POTENTIAL_KIND_{kind}", "mass": 300}
    potential |= {} if kind == "POINT_MASS" else {"scale_length": 3}
    potential |= {"scale_height": 1} if kind == "MIYAMOTO_NAGAI" else {}
    bodies = TRIPLE | {
        "position": TRIPLE["position"] + (20, 0, 0),
        "velocity": TRIPLE["velocity"] + (0, 2.5, 1),
    }
    coarse, fine = (
        energy_error(run(client, bodies, 30, 9, step_accuracy=eta, external_potentials=[potential]))
        for eta in (1e-2, 1e-2 / 16)
    )
    assert fine < min(1e-7, coarse / 100)


def test_units_and_the_direction_of_time_change_nothing(client):
    length, mass, g = 3e19, 2e35, 6.6743e-11
    speed = np.sqrt(g * mass / length)
    bodies = cluster(150)
    scaled = {
        "mass": bodies["mass"] * mass,
        "position": bodies["position"] * length,
        "velocity": bodies["velocity"] * -speed,
    }
    end = run(client, scaled, -length / speed, gravitational_constant=g)[-1].bodies["position"]
    assert end / length == pytest.approx(run(client, bodies, 1)[-1].bodies["position"], abs=1e-5)


def test_odd_frames_a_pause_and_a_kill_change_no_bit(start_server):
    server = start_server(rig.OFTEN, env={"POCL_MAX_PTHREAD_COUNT": "1"})
    bodies = hermite.with_binaries(cluster(400) | {"mass": np.full(400, 1 / 400)})
    unbroken = run(server.client, bodies, 24)[-1]

    job_id = server.client.submit(bodies, physics=physics(24), output={"frames": 37}).id
    rig.under_way(server, job_id)
    server.client.stub.PauseJob(orrery_pb2.PauseJobRequest(id=job_id))
    paused = rig.in_state(server, job_id, job_pb2.JOB_STATE_PAUSED)
    server.client.stub.ResumeJob(orrery_pb2.ResumeJobRequest(id=job_id))
    assert rig.until(server, job_id, lambda job: job.frame_count > paused.frame_count + 5)
    server.stop(signal.SIGKILL)
    server.start()
    rig.succeeded(server, job_id)
    *_, end = server.client.frames(job_id)
    assert end.diagnostics == unbroken.diagnostics
    for name in ("position", "velocity"):
        assert np.array_equal(end.bodies[name], unbroken.bodies[name])


def failure(client, bodies, end_time, **fields):
    job = client.wait(client.submit(bodies, physics=physics(end_time, **fields)).id)
    assert job.state == job_pb2.JOB_STATE_FAILED
    return job.failure


def test_a_step_that_vanishes_names_the_body_and_the_way_out(client):
    bodies = system((0, 9, 0, 0, 0, 0.3, 0), (0, 1, 0, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0, 0))
    found = failure(client, bodies | {"id": np.array([5, 6, 7])}, 2)
    assert found.code == 11  # OUT_OF_RANGE
    for words in ("body 1 (counting from 0; id 6)", "time of 1.1107", "--softening"):
        assert words in found.message
    run(client, bodies, 2, softening=0.01)


def test_coincident_bodies_are_named(client):
    twins = system((1, 1, 2, 3, 0, 0, 0), (1, 1, 2, 3, 0, 0, 0))
    assert "bodies 0 and 1" in failure(client, twins, 1).message


def test_one_body_drifts(client):
    for mass in (0, 1):
        end = run(client, system((mass, 1, 0, 0, 0, 2, 0)), 3.3)[-1]
        assert end.bodies["position"][0] == pytest.approx([1, 6.6, 0], abs=1e-13)

"""Radau and the Wisdom-Holman map on one system, with REBOUND as a second opinion."""

import grpc
import numpy as np
import pytest
from bench.chaos import digest
from harness.calls import refused
from harness.planets import RADAU, WH, planets, second_opinion, to_rebound, with_asteroids
from orrery.v1 import job_pb2, orrery_pb2
from rig import OFTEN, succeeded, under_way
from test_orbits import reference, same_bits

BOTH = pytest.mark.parametrize("method", [RADAU, WH], ids=["radau", "wh"])
JUPITER_DAYS = 4332.6
GIANTS = planets(
    {"m": 1e-3, "a": 1, "e": 0.05}, {"m": 3e-4, "a": 1.9, "e": 0.06, "inc": 0.04, "f": 2}
)


def energy_errors(frames):
    sums = [f.diagnostics for f in frames]
    energy = np.array([d.kinetic_energy + d.potential_energy for d in sums])
    return energy / energy[0] - 1


@pytest.fixture
def outer_planets(data):
    """About their centre of mass: far from the origin, rounded positions show in the energy."""
    problem, bodies = reference(data, "outer_solar_system")
    for name in ("position", "velocity"):
        bodies[name] = bodies[name] - np.average(bodies[name], axis=0, weights=bodies["mass"])
    return problem["G"], bodies


@pytest.mark.parametrize(
    "name", ["benchmarks_game", "figure_eight", "pythagorean", "outer_solar_system", "kepler_e099"]
)
def test_radau_meets_the_reference(client, data, name):
    problem, bodies = reference(data, name)
    physics = RADAU | {"end_time": problem["t_end"], "gravitational_constant": problem["G"]}
    job, frames = client.run(bodies, physics=physics)
    assert job.spec.physics.precision == 2
    for ours, theirs in (("position", "positions"), ("velocity", "velocities")):
        miss = np.abs(frames[-1].bodies[ours] - problem["final"][theirs]).max()
        assert miss < problem["tolerance"][ours]


def test_the_pythagorean_outcome(client, data):
    problem, bodies = reference(data, "pythagorean")
    late = problem["late"]
    _, frames = client.run(bodies, physics=RADAU | {"end_time": late["t_end"]})
    x, v = frames[-1].bodies["position"], frames[-1].bodies["velocity"]
    gap, speed = x[2] - x[1], v[2] - v[1]
    axis = 1 / (2 / np.linalg.norm(gap) - speed @ speed / 9)
    found = {
        "binary_a": axis,
        "binary_e": np.sqrt(1 - np.sum(np.cross(gap, speed) ** 2) / (9 * axis)),
        "escaper_distance": np.linalg.norm(x[0]),
        "escaper_speed": np.linalg.norm(v[0]),
        "escaper_direction_deg": np.degrees(np.arctan2(x[0, 1], x[0, 0])),
    }
    for name, tolerance in late["tolerance"].items():
        assert found[name] == pytest.approx(late["outcome"][name], abs=tolerance), name


def test_radau_keeps_the_energy_for_ten_thousand_orbits(client, outer_planets):
    gravity, bodies = outer_planets
    physics = RADAU | {"end_time": 1e4 * JUPITER_DAYS, "gravitational_constant": gravity}
    _, frames = client.run(bodies, physics=physics, output={"frames": 100})
    assert np.abs(energy_errors(frames)).max() < 1e-14


def test_wh_does_not_drift_and_is_no_worse_than_whfast(client, outer_planets):
    gravity, bodies = outer_planets
    physics = WH | {"end_time": 4e7, "time_step": 100, "gravitational_constant": gravity}
    job, frames = client.run(bodies, physics=physics, output={"frames": 400})
    assert not job.latest.HasField("handover_time")
    errors = energy_errors(frames)
    assert abs(errors[:100].mean() - errors[-100:].mean()) < errors.std()

    def whfast(corrector):
        simulation = to_rebound(bodies, gravity, 100)
        simulation.integrator.corrector = corrector
        first, found = simulation.energy(), []
        for _ in range(100):
            simulation.steps(1000)
            found.append(simulation.energy() / first - 1)
        return np.abs(found).max()

    assert np.abs(errors).max() < whfast(0) / 100
    assert np.abs(errors[:101]).max() < 1.01 * whfast(11)


@pytest.mark.parametrize("seed", range(12))
def test_wh_follows_any_two_body_orbit_in_one_step(client, seed):
    random = np.random.default_rng(seed)
    e = [0, 0.5, 0.999, 1.001, 3, 1000][seed % 6]
    limit = np.pi if e < 1 else 0.95 * np.arccos(-1 / e)
    orbit = {"m": 0.3, "a": 1 / (1 - e), "e": e, "inc": 1, "f": random.uniform(-limit, 0)}
    bodies, time = planets(orbit), 10 ** random.uniform(0, 3)
    job, frames = client.run(bodies, physics=WH | {"end_time": time, "time_step": time})
    assert job.latest.step == 1
    expected = second_opinion(bodies, time)["position"]
    assert np.abs(frames[-1].bodies["position"] - expected).max() < 1e-9 * np.abs(expected).max()


def test_wh_orders_its_planets_and_chooses_a_step(client):
    shuffled = {name: values[[2, 0, 1]] for name, values in GIANTS.items()}
    job, frames = client.run(GIANTS, physics=WH | {"end_time": 50})
    _, others = client.run(shuffled, physics=WH | {"end_time": 50})
    assert 30 < 2 * np.pi / job.method.time_step < 40
    assert np.array_equal(frames[-1].bodies["position"][[2, 0, 1]], others[-1].bodies["position"])
    assert frames[-1].bodies["position"] == pytest.approx(
        second_opinion(GIANTS, 50)["position"], abs=1e-5
    )


@pytest.mark.parametrize(
    "orbits",
    [
        ({"m": 1e-3, "a": 1}, {"m": 1e-3, "a": 1.15, "f": 2.5}),
        ({"m": 1e-3, "a": 5}, {"m": 1e-6, "a": 1, "e": 0.999, "f": 3.1}),
    ],
    ids=["planets", "star"],
)
def test_wh_hands_an_encounter_to_radau(client, orbits):
    bodies = planets(*orbits)
    job, frames = client.run(bodies, physics=WH | {"end_time": 16, "time_step": 0.1})
    assert job.latest.HasField("handover_time")
    assert job.energy_error < 1e-5
    expected = second_opinion(bodies, 16)["position"]
    assert frames[-1].bodies["position"] == pytest.approx(expected, abs=2e-3)


@BOTH
def test_frames_and_test_particles_leave_the_bits(client, method):
    bodies = with_asteroids(GIANTS, 40, (0.4, 2.5), 1)
    physics = method | {"end_time": 20.0}
    if method is WH:
        physics["time_step"] = 0.07
    _, few = client.run(bodies, physics=physics, output={"frames": 1})
    _, many = client.run(bodies, physics=physics, output={"frames": 13})
    assert [f.diagnostics.time for f in many] == [20.0 * k / 13 for k in range(14)]
    assert same_bits(few[-1], many[-1])
    assert all(np.array_equal(many[0].bodies[name], bodies[name]) for name in bodies)
    _, alone = client.run(GIANTS, physics=physics)
    assert np.array_equal(alone[-1].bodies["position"], few[-1].bodies["position"][:3])


@pytest.mark.parametrize(
    ("method", "typical", "worst"),
    [(RADAU, 1e-13, 1e-8), (WH | {"time_step": 0.05}, 1e-6, 1e-2)],
    ids=["radau", "wh"],
)
def test_test_particles_follow_rebound_through_encounters(client, method, typical, worst):
    bodies = with_asteroids(GIANTS, 60, (0.4, 2.5), 1)
    job, frames = client.run(bodies, physics=method | {"end_time": 15}, output={"frames": 7})
    assert not job.latest.HasField("handover_time")
    for frame in (frames[3], frames[7]):
        expected = second_opinion(bodies, frame.diagnostics.time)["position"]
        misses = np.linalg.norm(frame.bodies["position"] - expected, axis=1)
        assert np.median(misses) < typical
        assert misses.max() < worst


def test_test_particles_go_along_when_wh_hands_over(client):
    unstable = planets({"m": 1e-3, "a": 1}, {"m": 1e-3, "a": 1.15, "f": 2.5})
    bodies = with_asteroids(unstable, 10, (0.3, 0.4), 1)
    job, frames = client.run(bodies, physics=WH | {"end_time": 16, "time_step": 0.05})
    assert job.latest.handover_time > 0
    expected = second_opinion(bodies, 16)["position"]
    assert frames[-1].bodies["position"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", [RADAU, WH | {"time_step": 0.01}, {"time_step": 1e-4}])
def test_time_runs_backwards(client, method):
    job, frames = client.run(GIANTS, physics=method | {"end_time": -6}, output={"frames": 2})
    assert [f.diagnostics.time for f in frames] == [0, -3, -6]
    assert np.array_equal(frames[0].bodies["velocity"], GIANTS["velocity"])
    assert frames[2].diagnostics.angular_momentum.z > 0
    with refused(grpc.StatusCode.INVALID_ARGUMENT, "not earlier"):
        client.stub.ContinueJob(orrery_pb2.ContinueJobRequest(id=job.id, end_time=9))
    client.stub.ContinueJob(orrery_pb2.ContinueJobRequest(id=job.id, end_time=-9))
    assert client.wait(job.id).progress.time == -9
    (last,) = client.frames(job.id, first_frame=-1)
    for name, expected in second_opinion(GIANTS, -9).items():
        assert last.bodies[name] == pytest.approx(expected, abs=1e-7)


def perihelion(frame, gm):
    x, v = (np.diff(frame.bodies[name][:2], axis=0)[0] for name in ("position", "velocity"))
    towards = np.cross(v, np.cross(x, v)) / gm - x / np.linalg.norm(x)
    return np.arctan2(towards[1], towards[0])


@pytest.mark.parametrize("mass", [1.66e-7, 0])
@BOTH
def test_mercury_gains_43_arcseconds_a_century(client, method, mass):
    gravity, axis = 39.476926408897626, 0.387098
    bodies = planets({"m": mass, "a": axis, "e": 0.20563, "f": np.pi}, gravity=gravity)
    years = 415 * 2 * np.pi * np.sqrt(axis**3 / gravity)
    physics = method | {"end_time": years, "units": "UNITS_AU_YR_MSUN", "post_newtonian": True}
    job, frames = client.run(bodies, physics=physics)
    assert job.spec.physics.gravitational_constant == pytest.approx(gravity, rel=1e-14)
    gain = np.degrees(perihelion(frames[1], gravity * (1 + mass))) * 3600 * 100 / years
    assert gain == pytest.approx(42.98, abs=0.02)


def test_the_binary_pulsar_turns_as_observed_and_keeps_its_energy(client):
    """Weisberg and Huang 2016: PSR B1913+16 gains 4.2266 degrees a year."""
    gravity = 39.476926408897626
    period = 0.322997448918 / 365.25
    orbit = {"m": 1.390, "P": period, "e": 0.617134, "f": np.pi}
    bodies = planets(orbit, star=1.438, gravity=gravity)
    physics = {"end_time": 100 * period, "units": "UNITS_AU_YR_MSUN", "post_newtonian": True}
    _, frames = client.run(bodies, physics=RADAU | physics, output={"frames": 37})
    gain = np.degrees(perihelion(frames[-1], gravity * 2.828)) / (100 * period)
    assert gain == pytest.approx(4.2266, rel=2e-3)
    # The term itself is 1e-4 of the energy, and its square is what is left.
    assert np.abs(energy_errors(frames)).max() < 2e-8


def test_radau_in_an_external_potential(client):
    """Plummer's sphere has circular orbits of known speed; the second body has no mass."""
    speed = 1.25**-0.75
    bodies = {
        "mass": np.array([1e-20, 0]),
        "position": np.array([[1.0, 0, 0], [0, 0, -1]]),
        "velocity": np.array([[0, speed, 0], [0, -speed, 0]]),
    }
    potential = {"kind": "POTENTIAL_KIND_PLUMMER", "mass": 1, "scale_length": 0.5}
    physics = RADAU | {"end_time": 20.5 * np.pi / speed, "external_potentials": [potential]}
    job, frames = client.run(bodies, physics=physics)
    assert frames[1].bodies["position"] == pytest.approx(
        np.array([[0, 1, 0], [0, -1, 0]]), abs=1e-12
    )
    assert job.energy_error < 1e-14


@BOTH
def test_a_killed_job_ends_with_the_same_bits_and_events(start_server, method):
    server = start_server(OFTEN)
    bodies = with_asteroids(GIANTS, 400 if method is WH else 40, (0.4, 2.5), 1)
    job = {
        "physics": method | {"end_time": 900, "encounter_distance": 0.1},
        "output": {"frames": 23},
    }
    unbroken, frames = server.client.run(bodies, **job)
    job_id = server.client.submit(bodies, **job).id
    under_way(server, job_id)
    server.stop(9)
    server.start()
    assert succeeded(server, job_id).latest == unbroken.latest
    assert digest(server.client, job_id) == digest(server.client, unbroken.id)
    assert [f.events for f in server.client.frames(job_id, events=True)] == [
        f.events for f in frames
    ]
    assert sum(len(f.events) for f in frames) == unbroken.latest.event_count > 20


@pytest.mark.parametrize(
    ("mass", "words"), [(1, "body 1 (counting from 0) meets body 0"), (0, "body 1")]
)
def test_a_step_that_shrinks_to_nothing_names_the_body(client, mass, words):
    bodies = {
        "mass": np.array([1.0, mass]),
        "position": np.eye(3)[:2],
        "velocity": np.zeros((2, 3)),
    }
    job = client.wait(client.submit(bodies, physics=RADAU | {"end_time": 5}).id)
    assert job.state == job_pb2.JOB_STATE_FAILED
    assert words in job.failure.message
    assert "--collisions merge" in job.failure.message


@pytest.mark.parametrize(
    ("physics", "words"),
    [
        (RADAU | {"time_step": 0.1}, ["time_step", "--integrator wh"]),
        (WH | {"softening": 0.1}, ["softening", "--integrator radau"]),
        (WH | {"force_method": "FORCE_METHOD_TREE"}, ["force_method", "leapfrog"]),
        ({"post_newtonian": True}, ["post_newtonian", "radau or wh"]),
        ({"escape_distance": 5}, ["escape_distance", "radau or wh"]),
        (RADAU | {"post_newtonian": True}, ["post_newtonian", "--units"]),
        (RADAU | {"collisions": "COLLISIONS_MERGE"}, ["bodies.radius", "required"]),
        (RADAU | {"encounter_distance": -1}, ["encounter_distance", "not negative"]),
        ({"units": "UNITS_SI", "gravitational_constant": 1}, ["6.6743e-11", "not both"]),
    ],
)
def test_what_a_method_cannot_do_is_refused(client, physics, words):
    with refused(grpc.StatusCode.INVALID_ARGUMENT, *words):
        client.submit(GIANTS, physics=physics | {"end_time": 1})


def axis_of(bodies, index, centre=0):
    x, v = (bodies[name][index] - bodies[name][centre] for name in ("position", "velocity"))
    return 1 / (2 / np.linalg.norm(x) - v @ v / bodies["mass"][[centre, index]].sum())


def with_moon(mass):
    moon = {"mass": [mass], "position": GIANTS["position"][1:2] + np.array([0.005, 0, 0])}
    moon["velocity"] = GIANTS["velocity"][1:2] + np.array([0, np.sqrt(1e-3 / 0.005), 0])
    return {name: np.concatenate([GIANTS[name], moon[name]]) for name in GIANTS}


@pytest.mark.parametrize(
    ("bodies", "physics"),
    [
        (planets({"m": 0.3, "a": 1, "e": 0.99, "f": 3}, {"a": 10}), {"end_time": 200}),
        (planets({"m": 1e-3, "a": 0.05}, {"a": 30}), {"end_time": 50, "time_step": 0.5}),
        (
            planets({"m": 1e-3, "a": 5.2}, {"m": 1e-12, "a": 45.6, "e": 0.9917, "M": -0.1}),
            {"end_time": 80},
        ),
        (with_moon(1e-7), {"end_time": 3, "time_step": 2e-4}),
    ],
    ids=["eccentric-binary", "hot-jupiter", "comet", "moon"],
)
def test_what_wh_cannot_follow_is_not_passed_off(client, bodies, physics):
    job, frames = client.run(bodies, physics=WH | physics)
    assert job.latest.HasField("handover_time")
    expected = second_opinion(bodies, physics["end_time"])["position"]
    assert frames[-1].bodies["position"] == pytest.approx(expected, abs=1e-7)


def test_a_massless_moon_keeps_its_orbit_under_wh(client):
    bodies = with_moon(0)
    job, frames = client.run(bodies, physics=WH | {"end_time": 60, "time_step": 0.2})
    assert not job.latest.HasField("handover_time")
    expected = axis_of(second_opinion(bodies, 60), 3, centre=1)
    assert axis_of(frames[-1].bodies, 3, centre=1) == pytest.approx(expected, rel=5e-4)


def test_one_quick_particle_among_slow_ones(client):
    bodies = planets({"a": 1}, *({"a": 1000 + k, "f": k} for k in range(19)))
    _, frames = client.run(bodies, physics=RADAU | {"end_time": 3e4})
    assert frames[-1].bodies["position"][1] == pytest.approx(
        [np.cos(3e4), np.sin(3e4), 0], abs=1e-9
    )

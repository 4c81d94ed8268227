"""External potentials, with leapfrog, yoshida4 and forces jobs."""

import grpc
import mpmath
import numpy as np
import pytest
from harness.bodies import cluster
from rig import TEAM, refusal

MILKY_WAY = {"kind": "POTENTIAL_KIND_MILKY_WAY"}
A, B = 0.7, 0.2
SHAPES = {
    "POINT_MASS": ({}, lambda r, z: -1 / r),
    "PLUMMER": ({"scale_length": A}, lambda r, z: -1 / mpmath.hypot(r, A)),
    "HERNQUIST": ({"scale_length": A}, lambda r, z: -1 / (r + A)),
    "NFW": ({"scale_length": A}, lambda r, z: -mpmath.log(1 + r / A) / r),
    "MIYAMOTO_NAGAI": (
        {"scale_length": A, "scale_height": B},
        lambda r, z: -1 / mpmath.sqrt(r * r - z * z + (A + mpmath.hypot(z, B)) ** 2),
    ),
}


def potential(shape, mass=1):
    return {"kind": f"POTENTIAL_KIND_{shape}", "mass": mass} | SHAPES[shape][0]


def points(position, velocity=None, mass=0):
    position = np.array(position, float)
    velocity = np.zeros_like(position) if velocity is None else np.array(velocity, float)
    return {"mass": np.full(len(position), float(mass)), "position": position, "velocity": velocity}


def field(client, bodies, potentials, **physics):
    physics["external_potentials"] = potentials
    _, (frame,) = client.run(bodies, task="TASK_FORCES", physics=physics)
    return frame


def energies(frames):
    return np.array([frame.energy for frame in frames])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_pull_is_the_gradient_of_the_formula(client, shape):
    random = np.random.default_rng(1)
    places = random.normal(size=(40, 3)) * np.logspace(-9, 6, 40)[:, None]
    got = field(client, points(places), [potential(shape, 3)], gravitational_constant=2).bodies

    def exact(x, y, z):
        return 6 * SHAPES[shape][1](mpmath.norm([x, y, z]), z)

    with mpmath.workdps(60):
        for place, pull, depth in zip(places, got["acceleration"], got["potential"], strict=True):
            at = [mpmath.mpf(x) for x in place]
            gradient = [
                float(mpmath.diff(exact, at, order)) for order in np.eye(3, dtype=int).tolist()
            ]
            assert pull == pytest.approx(-np.array(gradient), rel=1e-14, abs=0)
            assert depth == pytest.approx(float(exact(*at)), rel=1e-14, abs=0)


def test_potentials_add_to_each_other_and_to_the_bodies_own(client):
    bodies = cluster(70000)  # More than are probed at once.
    parts = [potential("NFW"), potential("PLUMMER", 2)]
    own, both = (field(client, bodies, given, softening=0.01) for given in ([], parts))
    assert both.diagnostics.force_error == own.diagnostics.force_error
    assert both.diagnostics.potential_energy == own.diagnostics.potential_energy
    r = np.linalg.norm(bodies["position"], axis=1)
    depth = -np.log1p(r / A) / r - 2 / np.hypot(r, A)
    np.testing.assert_allclose(both.bodies["potential"] - own.bodies["potential"], depth, 1e-13)
    assert both.diagnostics.external_energy == pytest.approx(bodies["mass"] @ depth, rel=1e-13)


# From gala 1.11's MilkyWayPotential(version="v1"): kpc, and the acceleration in (km/s)^2 / kpc.
GALA = {
    (8.122, 0, 0): (-6599.334917, 0, 0),
    (0.05, 0.02, 0.01): (-453635.2156, -181454.0862, -91613.97126),
    (3, -4, 0.3): (-6443.811346, 8591.748461, -3537.561592),
    (20, 10, -40): (-358.2777601, -179.1388801, 724.2615861),
}


@pytest.mark.parametrize(
    ("units", "kpc", "kms", "tolerance"),
    [
        ("PC_KMS_MSUN", 1000, 1, 1e-8),
        ("PC_MYR_MSUN", 1000, 1.022712165, 1e-8),
        ("SI", 3.0856775815e19, 1000, 1e-8),
        ("GADGET", 1, 1, 4e-4),  # It has its own G and sun.
    ],
)
def test_the_milky_way_is_galas(client, units, kpc, kms, tolerance):
    frame = field(client, points(kpc * np.array(list(GALA))), [MILKY_WAY], units=f"UNITS_{units}")
    pulls = frame.bodies["acceleration"] * kpc / kms**2
    assert pulls == pytest.approx(np.array(list(GALA.values())), rel=tolerance)
    # Eilers, Hogg, Rix and Ness 2019 measure 229 km/s at the sun, good to 2 to 5%.
    assert np.sqrt(-8.122 * pulls[0, 0]) == pytest.approx(229, rel=0.02)


@pytest.mark.parametrize("eccentricity", [0, 0.9])
def test_a_lone_body_gets_a_step_that_resolves_its_pericentre(client, eccentricity):
    far = 1 + eccentricity
    body = points([[far, 0, 0]], [[0, np.sqrt((1 - eccentricity) / far), 0]], mass=1e-3)
    physics = {"end_time": 2 * np.pi, "external_potentials": [potential("POINT_MASS")]}
    job, frames = client.run(body, physics=physics | {"integrator": "INTEGRATOR_YOSHIDA4"})
    passage = (1 - eccentricity) ** 1.5 / np.sqrt(far)
    assert passage / 100 < job.method.time_step <= passage / 32
    assert frames[-1].bodies["position"] == pytest.approx(body["position"], abs=1e-4)
    assert energies(frames) == pytest.approx(-5e-4, rel=1e-6)
    assert not job.warnings


@pytest.mark.parametrize(
    ("shape", "position", "velocity"),
    [
        ("MIYAMOTO_NAGAI", [1, 0, 0.5], [0, 0.4, 0]),
        ("PLUMMER", [0, 0, 0], [1, 0, 0]),
        ("NFW", [30, 0, 0], [0, 0.02, 0]),
        ("POINT_MASS", [-100, 0.5, 0], [5, 0, 0]),
    ],
)
def test_the_chosen_step_keeps_the_energy(client, shape, position, velocity):
    physics = {"end_time": 200, "external_potentials": [potential(shape)]}
    job, frames = client.run(
        points([position], [velocity], 1), physics=physics, output={"frames": 50}
    )
    assert energies(frames) == pytest.approx(energies(frames)[0], rel=1e-3)
    assert job.progress.steps < 3e5


ORBIT = {
    "end_time": 2,
    "time_step": 0.01,
    "softening": 0.01,
    "external_potentials": [potential("HERNQUIST", 1.7**2)],
}


def satellite(count):
    """A light cluster on a circular orbit of unit radius and speed."""
    bodies = cluster(count)
    return {
        "mass": 1e-3 * bodies["mass"],
        "position": 0.01 * bodies["position"] + [1, 0, 0],
        "velocity": 0.3 * bodies["velocity"] + [0, 1, 0],
    }


@pytest.mark.parametrize(
    ("count", "physics"),
    [
        (100, {}),
        (600, {}),
        (600, {"integrator": "INTEGRATOR_YOSHIDA4"}),
        (600, {"force_method": "FORCE_METHOD_TREE"}),
        (600, {"time_steps": "TIME_STEPS_INDIVIDUAL", "time_step": 0.04}),
    ],
)
def test_a_cluster_follows_its_orbit(client, count, physics):
    bodies = satellite(count)
    job, frames = client.run(bodies, physics=ORBIT | physics, output={"frames": 3})
    centre = np.median(frames[-1].bodies["position"], axis=0)
    assert centre == pytest.approx([np.cos(2), np.sin(2), 0], abs=0.06)
    assert energies(frames) == pytest.approx(energies(frames)[0], rel=1e-4)
    assert job.energy_error < 1e-4
    assert not job.retries
    assert not job.warnings
    _, (_, last) = client.run(bodies, physics=ORBIT | physics)
    assert np.array_equal(last.bodies["position"], frames[-1].bodies["position"])


def test_radau_keeps_the_energy_in_the_milky_way(client):
    sun = points([[8122, 0, 20]], [[-13, 245, 8]], mass=1)
    physics = {"end_time": 1000, "units": "UNITS_PC_KMS_MSUN", "external_potentials": [MILKY_WAY]}
    ends = []
    for method, error in (("RADAU", 1e-13), ("YOSHIDA4", 1e-8)):
        job, frames = client.run(sun, physics=physics | {"integrator": f"INTEGRATOR_{method}"})
        assert frames[-1].diagnostics.external_energy != frames[0].diagnostics.external_energy
        assert job.energy_error < error
        ends.append(frames[-1].bodies["position"])
    assert ends[0] == pytest.approx(ends[1], abs=0.1)


def test_a_team_feels_them_once(start_server):
    pair = start_server("--devices=0,1", env={"POCL_DEVICES": "pthread pthread"}).client
    physics = ORBIT | {"end_time": 0.3}
    _, (_, alone) = pair.run(satellite(1500), physics=physics)
    job, (_, split) = pair.run(satellite(1500), physics=physics, scheduling=TEAM)
    assert min(placement.share for placement in job.placements) > 0.3
    alike = len({placement.device_kind for placement in job.placements}) == 1
    assert np.abs(split.bodies["position"] - alone.bodies["position"]).max() <= (
        0 if alike else 1e-6
    )


def test_a_body_on_a_point_mass_is_named(client):
    physics = {"end_time": 1, "time_step": 0.1, "external_potentials": [potential("POINT_MASS")]}
    job = client.wait(client.submit(points([[1, 0, 0], [0, 0, 0]]), physics=physics).id)
    assert "external force on body 1" in job.failure.message


@pytest.mark.parametrize(
    ("potentials", "words"),
    [
        ([{"mass": 1}], "[0].kind: is required"),
        ([potential("NFW"), potential("NFW", -1)], "[1].mass: is -1"),
        ([potential("NFW") | {"scale_length": np.nan}], "scale_length: is nan"),
        ([potential("MIYAMOTO_NAGAI") | {"scale_height": 0}], "scale_height: is 0"),
        ([potential("POINT_MASS") | {"scale_length": 1}], "POINT_MASS has none"),
        ([potential("PLUMMER") | {"scale_height": 1}], "PLUMMER has none"),
        ([MILKY_WAY | {"mass": 1}], "MILKY_WAY has none"),
        ([MILKY_WAY], "physical --units"),
        ([potential("NFW")] * 17, "at most 16"),
    ],
)
def test_a_bad_potential_is_refused(client, potentials, words):
    physics = {"end_time": 1, "external_potentials": potentials}
    assert words in refusal(
        grpc.StatusCode.INVALID_ARGUMENT, client.submit, cluster(2), physics=physics
    )

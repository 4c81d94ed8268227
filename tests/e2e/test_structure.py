"""Lagrangian radii, virial ratio and bound mass by frame."""

import numpy as np
import pytest
from harness.bodies import cluster
from harness.client import joined

FRACTIONS = [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9]


def measure(client, bodies, **physics):
    spec = {"task": "TASK_FORCES", "physics": physics, "output": {"structure": True}}
    _, (frame,) = client.run(bodies, **spec)
    return frame


def centre_of(frame):
    centre = frame.diagnostics.structure.centre
    return np.array([centre.x, centre.y, centre.z])


def check_radii(frame):
    structure, bodies = frame.diagnostics.structure, frame.bodies
    distance = np.linalg.norm(bodies["position"] - centre_of(frame), axis=1)
    shares = np.array(FRACTIONS) * (1 - 1e-11)
    expected = np.quantile(distance, shares, weights=bodies["mass"], method="inverted_cdf")
    assert structure.mass_fractions == FRACTIONS
    assert structure.lagrangian_radii == pytest.approx(expected, rel=1e-14, abs=0)


def moved(bodies, mass=1, size=1, by=0, speed=1, boost=0):
    return {
        "mass": mass * bodies["mass"],
        "position": size * bodies["position"] + by,
        "velocity": speed * bodies["velocity"] + boost,
    }


@pytest.mark.parametrize("count", [1, 2, 7, 100, 1000, 9001])
@pytest.mark.parametrize("equal", [True, False])
def test_the_radii_are_exact(client, count, equal):
    bodies = moved(cluster(count, seed=count), mass=2e33, size=3e16, by=1e21)
    bodies["mass"] = np.full(count, 2e30) if equal else bodies["mass"] * (np.arange(count) % 3 < 2)
    check_radii(measure(client, bodies))


def test_escapers_are_not_bound_and_do_not_move_the_centre(client):
    boost = np.array([50, 0, 0])
    bound = moved(cluster(3000), mass=0.8, by=[7, 8, 9], speed=0.3, boost=boost)
    escapers = moved(cluster(750, seed=2), mass=0.2, size=1e4, by=1e5, boost=boost + 3)
    bodies = joined([escapers, bound])
    frame = measure(client, bodies, softening=0.01)
    assert centre_of(frame) == pytest.approx([7, 8, 9], abs=0.25)
    assert frame.diagnostics.structure.bound_mass == pytest.approx(0.8, rel=1e-12)
    peculiar = bodies["velocity"] - bodies["mass"] @ bodies["velocity"]
    ratio = bodies["mass"] @ (peculiar**2).sum(axis=1) / -frame.diagnostics.potential_energy
    assert frame.diagnostics.structure.virial_ratio == pytest.approx(ratio, rel=1e-9)
    # An external potential binds nothing.
    deep = [{"kind": "POTENTIAL_KIND_POINT_MASS", "mass": 1e12}]
    again = measure(client, bodies, softening=0.01, external_potentials=deep)
    assert again.diagnostics.structure.bound_mass == frame.diagnostics.structure.bound_mass


def test_the_centre_is_one_of_two_clumps(client):
    twins = joined([moved(cluster(2000), by=[100, 0, 0]), moved(cluster(2000), by=[-100, 0, 0])])
    assert np.abs(centre_of(measure(client, twins))) == pytest.approx([100, 0, 0], abs=0.25)


def test_the_centre_is_a_small_remnant_in_its_stream(client):
    angle = np.linspace(0.5, 5.5, 4000)
    stream = moved(cluster(4000), by=1000 * np.stack([np.cos(angle), np.sin(angle), 0 * angle], 1))
    bodies = joined([stream, moved(cluster(400), mass=0.1, by=[1000, 0, 0])])
    assert centre_of(measure(client, bodies)) == pytest.approx([1000, 0, 0], abs=0.3)


def test_the_centre_of_a_uniform_ball_is_its_middle(client):
    bodies = cluster(20000)
    radius = np.random.default_rng(3).uniform(size=(20000, 1)) ** (1 / 3)
    bodies["position"] *= radius / np.linalg.norm(bodies["position"], axis=1, keepdims=True)
    radii = measure(client, bodies).diagnostics.structure.lagrangian_radii
    assert radii == pytest.approx(np.cbrt(FRACTIONS), rel=0.05)


def test_massless_bodies_have_a_structure_of_zeros(client):
    structure = measure(client, moved(cluster(300), mass=0)).diagnostics.structure
    assert {*structure.lagrangian_radii, structure.bound_mass, structure.virial_ratio} == {0}


@pytest.mark.parametrize("count", [50, 3000])
def test_each_frame_has_its_own_and_the_orbits_keep_their_bits(client, count):
    physics = {"end_time": 0.5, "time_step": 0.03, "softening": 0.05}
    bodies = cluster(count)
    _, plain = client.run(bodies, physics=physics)
    _, frames = client.run(bodies, physics=physics, output={"frames": 4, "structure": True})
    _, halves = client.run(bodies, physics=physics, output={"frames": 2, "structure": True})
    for frame in frames:
        check_radii(frame)
    assert [f.diagnostics.structure for f in frames[::2]] == [
        f.diagnostics.structure for f in halves
    ]
    assert np.array_equal(frames[-1].bodies["position"], plain[-1].bodies["position"])
    assert not plain[-1].diagnostics.HasField("structure")


def test_radau_has_it_too_and_after_mergers(client):
    bodies = cluster(30) | {"radius": np.full(30, 0.2)}
    physics = {"end_time": 2, "integrator": "INTEGRATOR_RADAU", "collisions": "COLLISIONS_MERGE"}
    _, frames = client.run(bodies, physics=physics, output={"frames": 3, "structure": True})
    assert frames[-1].bodies["absorbed"].any()
    for frame in frames:
        check_radii(frame)
        assert 0.5 < frame.diagnostics.structure.bound_mass < 1 + 1e-12

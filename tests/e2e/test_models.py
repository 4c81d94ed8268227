"""The seeded Plummer sphere."""

import numpy as np
import pytest

SCALE_RADIUS = 3 * np.pi / 16


def plummer(client, count, seed=0):
    model = {"kind": "MODEL_KIND_PLUMMER", "body_count": count, "seed": seed}
    job, (frame,) = client.run(model=model, task="TASK_FORCES")
    return job, frame.bodies


@pytest.mark.parametrize(("count", "tolerance"), [(2, 1e-6), (1000, 1e-6), (20000, 3e-3)])
def test_it_is_in_henon_units(client, count, tolerance):
    job, bodies = plummer(client, count)
    assert job.initial.total_mass == pytest.approx(1, rel=1e-12)
    assert job.initial.kinetic_energy == pytest.approx(0.25, rel=1e-12)
    assert job.initial.potential_energy == pytest.approx(-0.5, rel=tolerance)
    for name in ("position", "velocity"):
        assert np.abs(bodies[name].mean(axis=0)).max() < 1e-13


def test_it_has_plummers_density_and_dispersion(client):
    _, bodies = plummer(client, 40000, seed=5)
    x, v = bodies["position"], bodies["velocity"]
    radius = np.linalg.norm(x, axis=1)
    for fraction in (0.1, 0.5, 0.9):
        expected = SCALE_RADIUS / np.sqrt(fraction ** (-2 / 3) - 1)
        assert np.quantile(radius, fraction) == pytest.approx(expected, rel=0.03)
    # Isotropic, with a variance of -potential / 6 in each direction.
    scaled = v * np.sqrt(6 * np.hypot(radius, SCALE_RADIUS))[:, None]
    for shell in (radius < 0.5, radius > 1.5):
        assert np.cov(scaled[shell].T) == pytest.approx(np.eye(3), abs=0.05)
    assert np.cov((x / radius[:, None]).T) == pytest.approx(np.eye(3) / 3, abs=0.01)


def test_a_seed_fixes_the_bodies(client):
    first, again, other = (plummer(client, 300, seed)[1]["position"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.isin(first, other).any()


def test_one_body_rests_at_the_origin(client):
    _, bodies = plummer(client, 1)
    assert not bodies["position"].any()
    assert not bodies["velocity"].any()

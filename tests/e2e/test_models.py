"""The seeded models."""

import hashlib

import grpc
import numpy as np
import pytest
from harness.galaxies import DISC, HALO
from rig import refusal
from scipy import stats

KROUPA = {"mass_function": "MASS_FUNCTION_KROUPA"}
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


def draw(client, kind, count, physics=None, **options):
    """The bodies alone: a coarse tree is the quickest way past the forces of many."""
    model = {"kind": f"MODEL_KIND_{kind}", "body_count": count, **options}
    quick = {"softening": 0.01, "accuracy": 2e-3} if count > 20000 else {}
    job, (frame,) = client.run(model=model, task="TASK_FORCES", physics=physics or quick)
    return job, frame.bodies


def digest(bodies):
    arrays = (bodies[name].tobytes() for name in ("mass", "position", "velocity"))
    return hashlib.sha256(b"".join(arrays)).hexdigest()[:16]


def radii_of(bodies):
    return np.linalg.norm(bodies["position"] - np.median(bodies["position"], axis=0), axis=1)


@pytest.mark.parametrize(
    ("kind", "count", "options", "bits"),
    [
        ("PLUMMER", 300, {}, "0a18ac72e954ffd5"),
        ("PLUMMER", 5000, {}, "5d027376683f59db"),
        ("PLUMMER", 600000, {}, "e7f46015d9cea64a"),
        ("KING", 5000, KROUPA, "0890d0a263dcd113"),
        ("HERNQUIST", 300, {}, "d559691131c8d9ad"),
        ("CUBE", 300, {"mass": 3, "length": 7}, "3f5fff295a35b9da"),
        ("TWO_GALAXIES", 300, {}, "94ae2ea1bbe0f8e2"),
    ],
)
def test_a_seed_gives_these_bits_on_every_machine(client, kind, count, options, bits):
    assert digest(draw(client, kind, count, seed=7, **options)[1]) == bits


@pytest.mark.parametrize("kind", ["KING", "HERNQUIST"])
@pytest.mark.parametrize(
    ("count", "options", "tolerance"),
    [(2, {}, 1e-6), (1000, KROUPA, 1e-6), (10000, {}, 3e-3), (10000, KROUPA, 2e-2)],
)
def test_the_other_spheres_are_in_henon_units(client, kind, count, options, tolerance):
    job, bodies = draw(client, kind, count, **options)
    assert job.initial.total_mass == pytest.approx(1, rel=1e-12)
    assert job.initial.kinetic_energy == pytest.approx(0.25, rel=1e-12)
    assert job.initial.potential_energy == pytest.approx(-0.5, rel=tolerance)
    for name in ("position", "velocity"):
        assert np.abs(bodies["mass"] @ bodies[name]).max() < 1e-13


# In Henon units, from galpy 1.12's King model: radii of 10, 50 and 90% of the mass, and the edge.
@pytest.mark.parametrize(
    ("w0", "lagrangian", "tidal"),
    [
        (1, (0.4050, 0.8574, 1.4786), 2.566),
        (6, (0.2714, 0.8037, 2.1592), 5.464),
        (9, (0.1324, 0.9789, 3.2942), 8.334),
        (12, (0.1542, 0.9788, 2.6572), 6.209),
    ],
)
def test_a_king_model_has_galpys_radii(client, w0, lagrangian, tidal):
    radii = radii_of(draw(client, "KING", 100000, king_w0=w0)[1])
    assert np.quantile(radii, [0.1, 0.5, 0.9]) == pytest.approx(lagrangian, rel=0.02)
    assert 0.88 * tidal < radii.max() < 1.02 * tidal


def test_a_hernquist_sphere_has_its_published_mass_and_dispersion(client):
    _, bodies = draw(client, "HERNQUIST", 100000)
    # Scaled up from 99% of the mass. The formulae are 3 and 10 of Hernquist 1990.
    whole = 1 / 0.99
    a = whole**2 / 3
    x = radii_of(bodies) / a
    for share in (0.01, 0.1, 0.5, 0.9):
        assert np.quantile(x, share) == pytest.approx(1 / ((share / whole) ** -0.5 - 1), rel=0.04)
    variance = (
        x * (1 + x) ** 3 * np.log1p(1 / x) - x / (1 + x) * np.polyval([12, 42, 52, 25], x) / 12
    )
    for low, high in ((0, 0.3), (0.3, 2), (2, 30)):
        shell = (low < x) & (x < high)
        scaled = bodies["velocity"][shell] / np.sqrt(whole / a * variance[shell, None])
        assert np.cov(scaled.T) == pytest.approx(np.eye(3), abs=0.05)


@pytest.mark.parametrize(("kind", "binding"), [("SPHERE", 0.6), ("CUBE", 0.94116)])
@pytest.mark.parametrize(("count", "ratio"), [(2000, 0), (2000, 0.5), (20000, 1)])
def test_uniform_models_have_their_shape_and_virial_ratio(client, kind, binding, count, ratio):
    job, bodies = draw(client, kind, count, virial_ratio=ratio)
    assert job.initial.potential_energy == pytest.approx(-binding, rel=1 / np.sqrt(count))
    assert job.method.virial_ratio == pytest.approx(ratio, rel=1e-6 if count < 4096 else 0.01)
    x = bodies["position"]
    within = (
        np.linalg.norm(x, axis=1) ** 3 if kind == "SPHERE" else (2 * np.abs(x).max(axis=1)) ** 3
    )
    assert stats.kstest(within, "uniform").statistic < 2.5 / np.sqrt(count)
    if ratio:
        assert stats.normaltest(bodies["velocity"]).pvalue.min() > 1e-3


def test_kroupas_masses_have_his_slopes(client):
    _, bodies = draw(client, "PLUMMER", 100000, **KROUPA)
    suns = bodies["mass"] * 0.08 / bodies["mass"].min()

    def number(mass):
        light = (0.08**-0.3 - np.minimum(mass, 0.5) ** -0.3) / 0.3
        return light + 0.5 * (0.5**-1.3 - np.maximum(mass, 0.5) ** -1.3) / 1.3

    assert stats.kstest(suns, lambda mass: number(mass) / number(100)).pvalue > 0.01
    assert suns.mean() == pytest.approx(0.574, rel=0.03)
    assert 80 < suns.max() <= 100
    assert abs(stats.spearmanr(suns, radii_of(bodies)).statistic) < 0.01


def test_mass_and_length_scale_a_model_to_the_jobs_units(client):
    _, plain = draw(client, "KING", 500)
    job, scaled = draw(client, "KING", 500, {"units": "UNITS_PC_KMS_MSUN"}, mass=1e4, length=2)
    assert job.spec.model.king_w0 == 6
    assert job.method.virial_ratio == pytest.approx(1, rel=1e-6)
    for name, factor in (("mass", 1e4), ("position", 2), ("velocity", np.sqrt(43.00917 / 2))):
        np.testing.assert_allclose(scaled[name], factor * plain[name], rtol=1e-7)


def test_a_galaxys_disc_is_exponential_and_turns_as_its_forces_ask(client):
    job, bodies = draw(client, "GALAXY", 150000, {"softening": 1e-3})
    assert job.method.virial_ratio == pytest.approx(1, abs=0.015)
    assert set(bodies["type"]) == {HALO, DISC}
    disc = {name: values[bodies["type"] == DISC] for name, values in bodies.items()}
    assert disc["mass"].sum() == pytest.approx(0.05, rel=1e-12)
    x, v = (disc[name] - disc[name].mean(axis=0) for name in ("position", "velocity"))
    radius = np.hypot(x[:, 0], x[:, 1])
    assert stats.kstest(radius, stats.gamma(2, scale=0.2).cdf).statistic < 0.01
    assert stats.kstest(x[:, 2], stats.logistic(scale=0.015).cdf).statistic < 0.01
    # The virial theorem, along the plane and across it, with the forces of the bodies themselves.
    balance = (v**2).mean(axis=0) / -(x * disc["acceleration"]).mean(axis=0)
    assert balance[:2] == pytest.approx([1, 1], abs=0.02)
    assert balance[2] == pytest.approx(1, abs=0.06)
    assert (np.cross(x, v)[radius > 0.4, 2] > 0).all()


def test_two_galaxies_are_on_their_parabola(client):
    orbit = {"mass_ratio": 0.25, "pericentre": 2, "separation": 10, "inclination": 30}
    _, bodies = draw(client, "TWO_GALAXIES", 15000, **orbit)
    first, second = np.arange(8000, 12000), np.arange(14000, 15000)
    assert np.array_equal(np.flatnonzero(bodies["type"] == DISC), np.r_[first, second])
    assert bodies["mass"][12000:].sum() == pytest.approx(0.2, rel=1e-12)
    x, v = bodies["position"], bodies["velocity"]
    d, u = (a[second].mean(axis=0) - a[first].mean(axis=0) for a in (x, v))
    assert d == pytest.approx([10, 0, 0], abs=0.03)
    assert u == pytest.approx([-0.4, 0.2, 0], abs=0.03)
    for disc, axis in ((first, [0, 0, 1]), (second, [0, -0.5, 0.75**0.5])):
        spin = np.cross(x[disc] - x[disc].mean(axis=0), v[disc]).sum(axis=0)
        assert spin / np.linalg.norm(spin) == pytest.approx(axis, abs=0.02)


def test_a_galaxy_takes_softenings_by_type(client):
    lengths = [{"type": HALO, "softening": 0.1}, {"type": DISC, "softening": 0.02}]
    job, _ = draw(client, "TWO_GALAXIES", 6, {"type_softenings": lengths})
    assert (job.method.least_softening, job.method.most_softening) == (0.02, 0.1)


@pytest.mark.parametrize(
    ("kind", "step", "softening"),
    [
        ("PLUMMER", 0.04, 0.03),
        ("KING", 0.04, 0.03),
        ("HERNQUIST", 0.025, 0.02),
        ("GALAXY", 0.05, 0.04),
    ],
)
def test_an_equilibrium_holds_its_half_mass_radius_for_ten_crossing_times(
    client, kind, step, softening
):
    job, bodies = draw(client, kind, 100000)
    crossing = (-2 * (job.initial.kinetic_energy + job.initial.potential_energy)) ** -1.5
    expected = np.quantile(radii_of(bodies), 0.5, weights=bodies["mass"], method="inverted_cdf")
    job.spec.model.body_count = 4096
    physics = {"end_time": 10 * crossing, "time_step": step, "softening": softening}
    output = {"frames": 30, "structure": True}
    job, frames = client.run(model=job.spec.model, physics=physics, output=output)
    # So few bodies put a noise of up to 3% on one frame's radius, so the frames go by tens.
    radii = np.array([frame.diagnostics.structure.lagrangian_radii[5] for frame in frames[1:]])
    assert radii.reshape(3, 10).mean(axis=1) == pytest.approx(float(expected), rel=0.05)
    assert job.energy_error < 1e-2


@pytest.mark.parametrize(
    ("kind", "options", "physics", "words"),
    [
        ("PLUMMER", {"king_w0": 6}, {}, "king_w0: is only for a King model"),
        ("KING", {"king_w0": 13}, {}, "from 0.5 to 12"),
        ("KING", {"virial_ratio": 1}, {}, "only for a sphere or cube"),
        ("CUBE", {"virial_ratio": np.nan}, {}, "virial_ratio: is nan"),
        ("GALAXY", {"inclination": 0}, {}, "only for two galaxies"),
        ("GALAXY", KROUPA, {}, "not single stars"),
        ("GALAXY", {}, {"type_softenings": [{"type": HALO, "softening": 1}]}, "of type 2"),
        ("KING", {}, {"type_softenings": [{"type": HALO, "softening": 1}]}, "no types"),
        ("TWO_GALAXIES", {"body_count": 5}, {}, "at least 6"),
        ("TWO_GALAXIES", {"mass_ratio": 2}, {}, "from 0.01 to 1"),
        ("TWO_GALAXIES", {"pericentre": 9}, {}, "beyond the pericentre"),
        ("SPHERE", {"mass": 0}, {}, "mass: is 0"),
        ("SPHERE", {"length": -1}, {}, "length: is -1"),
        ("SPHERE", {"mass": 1e200}, {}, "range of float64"),
        (
            "SPHERE",
            {},
            {"integrator": "INTEGRATOR_RADAU", "collisions": "COLLISIONS_MERGE"},
            "no radii",
        ),
    ],
)
def test_a_bad_model_is_refused(client, kind, options, physics, words):
    model = {"kind": f"MODEL_KIND_{kind}", "body_count": 10} | options
    spec = {"model": model, "physics": physics | {"end_time": 1}}
    assert words in refusal(grpc.StatusCode.INVALID_ARGUMENT, client.submit, **spec)

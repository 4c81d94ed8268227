"""The tree's forces, held to a sum in NumPy; and how a solver is chosen."""

import json

import grpc
import numpy as np
import pytest
from harness.bodies import cluster
from harness.calls import refused
from orrery.v1 import physics_pb2

COUNT = 20000
TREE = {"force_method": "FORCE_METHOD_TREE"}
INVALID = grpc.StatusCode.INVALID_ARGUMENT


def sphere(random, radius):
    direction = random.normal(size=(len(radius), 3))
    return direction * (radius / np.linalg.norm(direction, axis=1))[:, None]


def system(name, count=COUNT):
    random = np.random.default_rng(7)
    share = random.uniform(size=count)
    mass = np.full(count, 1 / count)
    x = sphere(random, (share ** (-2 / 3) - 1) ** -0.5)
    hernquist = sphere(random, np.sqrt(share) / (1 - np.sqrt(share)))
    if name == "cube":
        x = random.uniform(-1, 1, (count, 3))
    elif name == "hernquist":
        x = hernquist
    elif name == "disc":
        radius, angle = random.gamma(2, size=count), 2 * np.pi * share
        x = np.c_[radius * np.cos(angle), radius * np.sin(angle), random.normal(0, 0.02, count)]
        x[::4] = 0.1 * hernquist[::4]
    elif name == "clumps":
        x[::3] += [1e6, 3e5, -2e5]
    elif name in ("line", "even line"):
        x = np.outer(share if name == "line" else np.linspace(0, 1, count), [0.6, 0.64, -0.48])
    elif name == "point":
        x[:10000] = [0.3, 0.1, -0.2]
    elif name == "far body":
        x[5] = [6e8, -8e8, 1e8]
    elif name == "heavy body":
        mass[5] *= 1e9
    return {"mass": mass, "position": x, "velocity": np.zeros_like(x)}


def exact_field(bodies, rows, softening):
    x, lengths = bodies["position"], np.broadcast_to(softening, bodies["mass"].shape)
    pulls, potentials = [], []
    for i in rows:
        d = x - x[i]
        r2 = np.einsum("ij,ij->i", d, d) + np.maximum(lengths, lengths[i]) ** 2
        r2[i] = np.inf
        depth = bodies["mass"] / np.sqrt(r2)
        pulls.append((depth / r2) @ d)
        potentials.append(-depth.sum())
    return np.array(pulls), np.array(potentials)


def check(client, bodies, lengths, accuracy=2e-3, **physics):
    physics = TREE | physics | {"accuracy": accuracy}
    job, (frame,) = client.run(bodies, task="TASK_FORCES", physics=physics)
    rows = np.r_[5, np.random.default_rng(1).choice(len(bodies["mass"]), 1500, replace=False)]
    pull, potential = exact_field(bodies, rows, lengths)
    miss = np.linalg.norm(frame.bodies["acceleration"][rows] - pull, axis=1)
    size = np.linalg.norm(pull, axis=1)
    assert np.quantile(miss / size, 0.99) <= accuracy
    assert (miss / np.maximum(size, np.median(size))).max() <= 20 * accuracy
    assert np.abs(frame.bodies["potential"][rows] / potential - 1).max() <= 2 * accuracy
    assert job.force_error.samples == 1024
    assert 0.5 < job.force_error.median / np.median(miss / size) < 2
    assert job.force_error.percentile_99 <= accuracy
    assert not job.warnings
    return job, frame


SYSTEMS = ["cube", "plummer", "hernquist", "disc", "clumps", "line", "far body", "heavy body"]


@pytest.mark.parametrize(
    ("name", "softening"),
    [(name, e) for name in SYSTEMS for e in (0, 0.02)] + [("point", 0.02), ("even line", 0)],
)
def test_the_default_accuracy_is_met(client, name, softening):
    check(client, system(name), softening, softening=softening)


@pytest.mark.parametrize("name", [*SYSTEMS, "point"])
def test_the_finest_mixed_accuracy_is_met(client, name):
    check(client, system(name, 12000), 0.003, 1e-5, softening=0.003)


@pytest.mark.parametrize("accuracy", [1e-7, 1e-10])
def test_double_goes_lower(client, accuracy):
    check(client, system("disc", 12000), 0, accuracy, precision="PRECISION_DOUBLE")


def test_units_and_origin_do_not_matter(client):
    bodies = system("plummer")
    bodies |= {"mass": 2e35 * bodies["mass"], "position": 3e16 * (bodies["position"] + 1e6)}
    check(client, bodies, 1e14, softening=1e14)


def test_softening_by_type_and_by_body_are_one_thing(client):
    bodies = system("disc")
    kind = (np.arange(COUNT) % 3).astype("<i4")
    lengths = np.array([0.01, 0.3, 0.05])[kind]
    by_type = [{"type": 1, "softening": 0.3}, {"type": 2, "softening": 0.05}]
    job, typed = check(
        client, bodies | {"type": kind}, lengths, softening=0.01, type_softenings=by_type
    )
    assert (job.method.least_softening, job.method.most_softening) == (0.01, 0.3)
    _, own = check(client, bodies | {"softening": lengths}, lengths)
    assert np.array_equal(own.bodies["acceleration"], typed.bodies["acceleration"])
    assert np.array_equal(own.bodies["softening"], lengths)


def test_softenings_that_all_differ_are_right(client):
    lengths = 10 ** np.random.default_rng(2).uniform(-3, -0.5, COUNT)
    check(client, system("plummer") | {"softening": lengths}, lengths)


def test_the_spline_is_newtons_law_beyond_its_length(client):
    def potential(distance):
        bodies = {"mass": np.ones(2), "position": np.outer([0, distance], [1.0, 0, 0])}
        physics = {"softening": 0.5, "softening_kernel": "SOFTENING_KERNEL_SPLINE"}
        bodies["velocity"] = np.zeros((2, 3))
        return client.run(bodies, task="TASK_FORCES", physics=physics)[0].initial.potential_energy

    assert potential(0) == pytest.approx(-2, rel=1e-14)
    assert potential(1.4) == pytest.approx(-1 / 1.4, rel=1e-14)
    assert potential(0.7) == pytest.approx(-28 / 15 / 1.4, rel=1e-14)


def test_a_pair_too_close_for_float32_is_computed_in_float64(client):
    bodies = system("plummer", 3000)
    bodies["position"][[4, 5]] = [[0, 0, 0], [1e-14, 0, 0]]
    job, _ = check(client, bodies, 0)
    assert job.method.tree.precision == physics_pb2.PRECISION_DOUBLE


def test_a_system_too_wide_for_the_tree_is_summed_directly_or_refused(client):
    bodies = system("plummer")
    bodies["position"][5, 0] = 1e19
    job, _ = client.run(bodies, task="TASK_FORCES", physics={"accuracy": 2e-3})
    assert job.method.force_method == physics_pb2.FORCE_METHOD_DIRECT
    job = client.wait(client.submit(bodies, task="TASK_FORCES", physics=TREE).id)
    assert "--force direct" in job.failure.message


def test_one_small_softening_leaves_the_chosen_step_alone(client):
    def step(least):
        bodies = cluster(100) | {"softening": np.r_[least, np.full(99, 0.05)]}
        return client.run(bodies, physics={"end_time": 0.1})[0].method.time_step

    assert step(1e-4) == step(0.05)


def test_coincident_bodies_without_softening_are_named(client):
    job = client.wait(client.submit(system("point"), task="TASK_FORCES", physics=TREE).id)
    assert "bodies 0 and 1" in job.failure.message
    assert "--softening" in job.failure.message


@pytest.mark.parametrize(
    ("count", "flags", "expected"),
    [
        (65536, ["--softening", 0.01], "direct"),
        (65537, ["--softening", 0.01], "tree"),
        (65537, [], "direct"),
        (65537, ["--softening", 0.01, "--precision", "double"], "direct"),
        (40000, ["--accuracy", 2e-3], "tree"),
        (5000, ["--accuracy", 1e-5], "direct"),
        (1, ["--force", "tree"], "tree"),
    ],
)
def test_the_solver_is_chosen_and_named(server, orrery, count, flags, expected):
    source = ["--model", "plummer", "--n", count]
    result = orrery("forces", *source, *flags, "-o", "f.csv", "--json", server=server)
    job = json.loads(result.stdout)
    assert job["force"] == expected
    assert f"Forces    {expected}" in result.stderr
    assert job["force_error"] <= 2e-3 if expected == "tree" else job["force_error"] is None


def test_the_command_line_reads_and_keeps_softenings(server, orrery, tmp_path):
    rows = ["mass x y z vx vy vz type eps", "1 0 0 0 0 0 0 1 3", "1 4 0 0 0 0 0 2 1"]
    (tmp_path / "in.txt").write_text("\n".join(rows))

    def energy(*flags):
        result = orrery(
            "run", "in.txt", "--t-end", 1, "--json", "-o", "o.csv", *flags, server=server
        )
        return json.loads(result.stdout)["energy_initial"], result.stderr

    assert energy()[0] == pytest.approx(-1 / 5)
    assert np.genfromtxt(tmp_path / "o.csv", delimiter=",", names=True)["softening"].tolist() == [
        3,
        1,
    ]
    replaced, notes = energy("--type-softening", "2=7.5,1=0")
    assert replaced == pytest.approx(-1 / 8.5)
    assert "replaces the file's softenings" in notes
    bad = orrery("run", "in.txt", "--t-end", 1, "--type-softening", "0.4", server=server, status=2)
    assert "TYPE=EPS" in bad.stderr
    (tmp_path / "in.txt").write_text("m x[kpc] y z vx vy vz eps[pc]\n1 0 0 0 0 0 0 50\n")
    assert "different units" in orrery("info", "in.txt", status=2).stderr


INDIVIDUAL = {"time_steps": "TIME_STEPS_INDIVIDUAL"}
BY_TYPE = {"type_softenings": [{"type": 1, "softening": 0.1}]}
TYPES = {"type": np.array([1, 2, 1], "<i4")}


@pytest.mark.parametrize(
    ("physics", "columns", "words"),
    [
        ({"accuracy": 1e-6}, {}, ["accuracy", "--precision double"]),
        ({"accuracy": 0.5}, {}, ["accuracy", "at most 0.1"]),
        ({"accuracy": float("nan")}, {}, ["accuracy", "finite"]),
        (TREE | {"accuracy": 1e-12, "precision": "PRECISION_DOUBLE"}, {}, ["--force direct"]),
        (INDIVIDUAL, {}, ["time_steps", "softening"]),
        (INDIVIDUAL, {"softening": np.array([1.0, 0, 1])}, ["time_steps", "some bodies"]),
        (INDIVIDUAL | {"softening": 1, "integrator": "INTEGRATOR_YOSHIDA4"}, {}, ["leapfrog"]),
        ({"step_accuracy": 0.01}, {}, ["step_accuracy", "--time-steps individual"]),
        (BY_TYPE, {}, ["type_softenings", "no types"]),
        (BY_TYPE, TYPES, ["type_softenings", "type 2"]),
        ({"type_softenings": 2 * BY_TYPE["type_softenings"]}, TYPES, ["type 1 twice"]),
        ({"softening": 1}, {"softening": np.ones(3)}, ["bodies.softening", "one or the other"]),
        ({}, {"softening": np.array([1.0, -1, 1])}, ["bodies.softening", "body 1", "negative"]),
    ],
)
def test_what_cannot_be_done_is_refused(client, physics, columns, words):
    with refused(INVALID, *words):
        client.submit(cluster(3) | columns, physics=physics | {"end_time": 1})

"""Forces through the service, against a sum in extended precision."""

import json

import numpy as np
import pytest
from harness.bodies import cluster
from orrery.v1 import job_pb2

BOUNDS = {"PRECISION_MIXED": (5e-7, 1e-5), "PRECISION_DOUBLE": (1e-14, 1e-12)}
SPECIAL = [0, 77]  # The bodies that a case makes light, heavy, close or far.
SAMPLE = 300


def exact_field(bodies, targets, gravitational_constant=1.0, softening=0.0):
    assert np.finfo(np.longdouble).nmant >= 63
    position = bodies["position"].astype(np.longdouble)
    acceleration, potential = [], []
    for i in targets:
        d = position - position[i]
        r2 = (d * d).sum(axis=1) + np.longdouble(softening) ** 2
        r2[i] = np.inf
        pull = bodies["mass"] / np.sqrt(r2) * gravitational_constant
        acceleration.append((pull / r2) @ d)
        potential.append(-pull.sum())
    return np.array(acceleration), np.array(potential)


def plain(bodies):
    return {}


def softened(bodies):
    return {"softening": 0.05}


def si_units(bodies):
    bodies["mass"] *= 2e34
    bodies["position"] *= 3.086e16
    return {"gravitational_constant": 6.6743e-11}


def far_origin(bodies):
    bodies["position"] += [1e6, -1e6, 1e6]


def light_bodies(bodies):
    bodies["mass"][SPECIAL] *= 1e-12


def heavy_body(bodies):
    bodies["mass"][SPECIAL[0]] *= 1e12


def close_pair(bodies):
    bodies["position"][SPECIAL[1]] = bodies["position"][SPECIAL[0]] + [6e-7, 0, 8e-7]


def close_pair_far_apart_in_memory(bodies):
    bodies["position"][-1] = bodies["position"][SPECIAL[0]] + [6e-7, 0, 8e-7]


def softened_close_pair(bodies):
    close_pair_far_apart_in_memory(bodies)
    return {"softening": 0.01}


def far_body(bodies):
    bodies["position"][SPECIAL[1]] = [6e8, 8e8, 0]


def two_clumps(bodies):
    bodies["position"][::2, 0] += 100


def thin_disc(bodies):
    bodies["position"][:, 2] *= 1e-3


CASES = [
    plain,
    softened,
    si_units,
    far_origin,
    light_bodies,
    heavy_body,
    close_pair,
    close_pair_far_apart_in_memory,
    softened_close_pair,
    far_body,
    two_clumps,
    thin_disc,
]


@pytest.mark.parametrize("count", [100, 1000, 17001])
@pytest.mark.parametrize("case", CASES)
def test_forces_meet_their_bounds(client, case, count):
    bodies = cluster(count)
    physics = case(bodies) or {}
    special = [*SPECIAL, count - 1]
    targets = [*special, *np.random.default_rng(2).permutation(count)[:SAMPLE]]
    acceleration, potential = exact_field(bodies, targets, **physics)
    for precision, (median, percentile) in BOUNDS.items():
        physics |= {"precision": precision, "force_method": "FORCE_METHOD_DIRECT"}
        _, (frame,) = client.run(bodies, task="TASK_FORCES", physics=physics)
        miss = frame.bodies["acceleration"][targets] - acceleration
        errors = np.sqrt((miss**2).sum(axis=1) / (acceleration**2).sum(axis=1))
        assert np.median(errors) <= median
        assert np.percentile(errors, 99) <= percentile
        assert errors[: len(special)].max() <= percentile
        assert np.abs(frame.bodies["potential"][targets] / potential - 1).max() <= percentile


def test_one_body_feels_nothing(client):
    _, (frame,) = client.run(cluster(1), task="TASK_FORCES")
    assert frame.bodies["acceleration"].tolist() == [[0, 0, 0]]
    assert frame.bodies["potential"].tolist() == [0]


@pytest.mark.parametrize("count", [2, 500])
def test_coincident_bodies_are_named(client, count):
    bodies = cluster(count) | {"id": np.arange(count) + 1000}
    bodies["position"][-1] = bodies["position"][0]
    job = client.wait(client.submit(bodies, physics={"end_time": 1}).id)
    assert job.state == job_pb2.JOB_STATE_FAILED
    assert f"bodies 0 and {count - 1} " in job.failure.message
    assert f"ids 1000 and {999 + count}" in job.failure.message
    assert "--softening" in job.failure.message
    assert job.frame_count == 0
    client.run(bodies, task="TASK_FORCES", physics={"softening": 0.01})


def tipsy_bodies(path):
    """The sample's 20,000 dark and 2,000 star records, which both begin m, x, v."""
    words = np.fromfile(path, "<f4", offset=32).astype(float)
    dark, stars = words[: 20000 * 9].reshape(-1, 9), words[20000 * 9 :].reshape(-1, 11)
    return np.concatenate([dark[:, :7], stars[:, :7]])


def gadget_bodies(path, order, facts):
    """Format 1: a header, positions, velocities, ids, and masses unless the header has them."""
    raw, count = path.read_bytes(), facts["N"]
    starts = np.cumsum([4] + [size + 8 for size in facts["block_bytes"]])
    x, v = (np.frombuffer(raw, order + "f4", 3 * count, at).reshape(-1, 3) for at in starts[1:3])
    mass = np.repeat(facts["mass_table"], facts["npart"])
    if not mass.any():
        mass = np.frombuffer(raw, order + "f4", count, starts[4])
    return np.column_stack([mass, x, v]).astype(float)


READERS = {
    "nbabel/input128": lambda path, _: np.loadtxt(path)[:, 1:],
    "nbabel/input1k": lambda path, _: np.loadtxt(path)[:, 1:],
    "solar/de430ic_1969Jun28.txt": lambda path, facts: np.loadtxt(
        path, skiprows=1, max_rows=facts["N"]
    )[:, 1:],
    "tipsy/model3_child_compact.tipsy": lambda path, _: tipsy_bodies(path),
    "gadget/galaxy_bigendian.dat": lambda path, facts: gadget_bodies(path, ">", facts),
    "gadget/gassphere_littleendian.dat": lambda path, facts: gadget_bodies(path, "<", facts),
}


@pytest.mark.parametrize("name", READERS)
def test_energies_of_public_files(client, data, name):
    facts = json.loads((data / "facts.json").read_text())["files"][name]
    table = READERS[name](data / name, facts)
    bodies = {"mass": table[:, 0], "position": table[:, 1:4], "velocity": table[:, 4:7]}
    potentials = {0: facts["potential"], 0.05: facts.get("potential_plummer_0.05")}
    # In float32 the asteroids, 1e-6 of the energy, vanish in a partial sum that holds Jupiter.
    mixed = 1e-6 if name.startswith("solar") else 2e-7
    for precision, tolerance in [("PRECISION_MIXED", mixed), ("PRECISION_DOUBLE", 1e-13)]:
        for softening, potential in potentials.items():
            if potential is None:
                continue
            physics = {"precision": precision, "softening": softening}
            job, _ = client.run(bodies, task="TASK_FORCES", physics=physics)
            assert job.initial.total_mass == pytest.approx(facts["total_mass"], rel=1e-13, abs=0)
            assert job.initial.kinetic_energy == pytest.approx(facts["kinetic"], rel=1e-13, abs=0)
            assert job.initial.potential_energy == pytest.approx(potential, rel=tolerance, abs=0)

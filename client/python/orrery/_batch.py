"""Runs of a sweep that go to the server as one ensemble, as in client/cli/sweep_batch.cc."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from orrery._arrays import Array
from orrery._bodies import REQUIRED, Bodies
from orrery._frames import Frame
from orrery._submission import Submission
from orrery.v1 import job_pb2, physics_pb2

_MOST_BODIES = 32
# Within these the server warns of nothing.
_SMALL_ENERGY_ERROR = 1e-3


def _fits(submission: Submission) -> bool:
    """Limits hold for one job, and the table's energies are summed here, by Newton's law alone."""
    spec, physics, bodies = submission.spec, submission.spec.physics, submission.bodies
    return (
        physics.integrator in (physics_pb2.INTEGRATOR_RADAU, physics_pb2.INTEGRATOR_WH)
        and not (physics.post_newtonian or physics.external_potentials or physics.type_softenings)
        and not (spec.HasField("ensemble") or spec.output.structure or spec.output.frames > 1)
        and not (spec.output.limit_bytes or spec.scheduling.wall_limit_seconds)
        and bodies is not None
        and 2 <= len(bodies) <= _MOST_BODIES
        and not ("softening" in bodies or "absorbed" in bodies)
        and ("radius" in bodies) == bool(physics.collisions)
    )


def find(submissions: Sequence[Submission]) -> list[Submission]:
    """An ensemble for each two or more that differ only in their bodies.

    A system's label is its place in `submissions`.
    """
    alike: defaultdict[bytes, dict[int, Bodies]] = defaultdict(dict)
    for place, one in enumerate(submissions):
        if one.bodies is not None and _fits(one):
            alike[one.spec.SerializeToString(deterministic=True)][place] = one.bodies
    ensembles = []
    for common, systems in alike.items():
        if len(systems) < 2:
            continue
        spec = job_pb2.JobSpec.FromString(common)
        spec.ensemble.SetInParent()
        spec.name = spec.name or f"{len(systems)} runs"
        names = [*REQUIRED, "radius"] if spec.physics.collisions else REQUIRED
        arrays = {name: np.concatenate([one[name] for one in systems.values()]) for name in names}
        arrays["system"] = np.repeat(list(systems), [len(one) for one in systems.values()])
        keys = " ".join(f"{place} {submissions[place].request_id}" for place in systems)
        request_id = hashlib.sha256(keys.encode()).hexdigest()[:32]
        ensembles.append(Submission(spec, Bodies().replace(**arrays), request_id))
    return ensembles


def _sums(physics: physics_pb2.Physics, bodies: Bodies, rows: Array) -> tuple[Array, Array]:
    """The energy and Method.virial_ratio of each system, for `rows` of shape (systems, k)."""
    mass, position, velocity = (bodies[name][rows].astype(np.float64) for name in REQUIRED)
    depth = np.zeros_like(mass)
    with np.errstate(all="ignore"):
        for j in range(rows.shape[1]):
            squared = ((position - position[:, [j]]) ** 2).sum(axis=2) + physics.softening**2
            squared[:, j] = math.inf
            pull = physics.gravitational_constant * mass[:, [j]] / np.sqrt(squared)
            depth += np.where(mass[:, [j]] > 0, pull, 0)
        potential = -(mass * depth).sum(axis=1) / 2
        kinetic = (mass * (velocity**2).sum(axis=2)).sum(axis=1) / 2
        drift = (mass[..., None] * velocity).sum(axis=1) / mass.sum(axis=1)[:, None]
        internal = ((velocity - drift[:, None]) ** 2).sum(axis=2)
        # Per unit mass, for one mass among test particles.
        massless = (internal * (depth > 0)).sum(axis=1) / depth.sum(axis=1)
        ratio = np.where(potential != 0, (mass * internal).sum(axis=1) / -potential, massless)
    return kinetic + potential, ratio


def figures(job: job_pb2.Job, start: Bodies, end: Frame) -> dict[int, dict[str, Any]]:
    """The cells of each system's row, by its label.

    A system is left out if a job of its own would have more to say: it stopped early, had a
    merger, or would get a warning.
    """
    physics, outcomes = job.spec.physics, end.outcomes
    assert outcomes is not None
    labels, firsts, sizes = np.unique(start.system, return_index=True, return_counts=True)
    initial, final, ratio = np.empty((3, len(labels)))
    for size in np.unique(sizes):
        chosen = sizes == size
        rows = firsts[chosen, None] + np.arange(size)
        initial[chosen], ratio[chosen] = _sums(physics, start, rows)
        final[chosen], _ = _sums(physics, end, rows)
    least, most = np.where(sizes <= 16, 0.01, 0.2), np.where(sizes <= 16, 20, 4)
    plain = (
        (outcomes["outcome"] == "survived")
        & (outcomes.columns.get("mergers", 0) == 0)
        & (outcomes["energy_error"] < _SMALL_ENERGY_ERROR)
        & ((ratio == 0) | ((least < ratio) & (ratio < most)))
    )
    chose_step = physics.integrator == physics_pb2.INTEGRATOR_WH and not physics.time_step
    columns = {name: outcomes[name] for name in ("steps", "time", "energy_error")}
    columns |= {"energy_initial": initial, "energy_final": final, "virial_ratio": ratio}
    common = {
        "dt": math.nan if chose_step else physics.time_step,
        "wall_seconds": job.run_seconds / len(labels),
        "message": "",  # The ensemble's warnings are about the others.
    }
    return {
        labels.item(k): common | {name: column.item(k) for name, column in columns.items()}
        for k in np.flatnonzero(plain).tolist()
    }

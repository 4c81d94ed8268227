"""Small systems, made and checked with REBOUND."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import rebound

from harness.bodies import Columns
from harness.client import joined

RADAU: dict[str, Any] = {"integrator": "INTEGRATOR_RADAU"}
WH: dict[str, Any] = {"integrator": "INTEGRATOR_WH"}


def from_rebound(simulation: Any) -> Columns:
    count = simulation.N
    bodies = {
        "mass": np.zeros(count),
        "position": np.zeros((count, 3)),
        "velocity": np.zeros((count, 3)),
    }
    simulation.serialize_particle_data(
        m=bodies["mass"], xyz=bodies["position"], vxvyvz=bodies["velocity"]
    )
    return bodies


def to_rebound(bodies: Columns, gravity: float = 1, step: float | None = None) -> Any:
    """With IAS15; or given a step, with WHFast. Massless bodies must come last."""
    simulation = rebound.Simulation()
    simulation.G = gravity
    for m, (x, y, z), (vx, vy, vz) in zip(
        bodies["mass"], bodies["position"], bodies["velocity"], strict=True
    ):
        simulation.add(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    if not bodies["mass"].all():
        simulation.N_active = int(np.count_nonzero(bodies["mass"]))
    if step is not None:
        simulation.integrator = "whfast"
        simulation.dt = step
    return simulation


def second_opinion(bodies: Columns, time: float, gravity: float = 1) -> Columns:
    simulation = to_rebound(bodies, gravity)
    simulation.integrator.epsilon = 1e-13  # By default it can step over a weak, fast encounter.
    simulation.integrate(time)
    return from_rebound(simulation)


def planets(*orbits: dict[str, float], star: float = 1, gravity: float = 1) -> Columns:
    """A star, and bodies with REBOUND's Jacobi elements; the centre of mass is at rest at 0."""
    simulation = rebound.Simulation()
    simulation.G = gravity
    simulation.add(m=star)
    for orbit in orbits:
        simulation.add(**orbit)
    simulation.move_to_com()
    return from_rebound(simulation)


def with_asteroids(system: Columns, count: int, axes: tuple[float, float], gm: float) -> Columns:
    """Adds massless bodies on mildly eccentric and inclined orbits about the first body."""
    random = np.random.default_rng(1)
    radius, angle = random.uniform(*axes, count), random.uniform(0, 2 * np.pi, count)
    outward = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    onward = np.cross([0, 0, 1], outward) + random.normal(scale=0.04, size=(count, 3))
    asteroids = {
        "mass": np.zeros(count),
        "position": system["position"][0] + radius[:, None] * outward,
        "velocity": system["velocity"][0] + np.sqrt(gm / radius)[:, None] * onward,
    }
    return {name: np.concatenate([system[name], asteroids[name]]) for name in asteroids}


def ensemble_of(systems: Sequence[Columns]) -> Columns:
    sizes = [len(system["mass"]) for system in systems]
    return joined(systems) | {"system": np.repeat(np.arange(len(systems)), sizes)}

"""REBOUND simulations to and from bodies."""

from typing import Any

import numpy as np

from orrery import _units
from orrery._bodies import Bodies
from orrery.errors import warn

# REBOUND's names for length, time and mass.
_UNITS = {
    "si": ("m", "s", "kg"),
    "au/yr/Msun": ("au", "yr", "msun"),
    "au/day/Msun": ("au", "day", "msun"),
    "pc/Myr/Msun": ("pc", "myr", "msun"),
}


def to_bodies(simulation: Any) -> Bodies:
    simulation = simulation.copy()  # Synchronising would change the caller's trajectory.
    simulation.synchronize()
    count = len(simulation.particles)
    mass, radius = np.empty(count), np.empty(count)
    position, velocity = np.empty((count, 3)), np.empty((count, 3))
    simulation.serialize_particle_data(m=mass, r=radius, xyz=position, vxvyvz=velocity)
    if 0 <= simulation.N_active < count and mass[simulation.N_active :].any():
        warn(
            f"the particles from N_active = {simulation.N_active} on have mass, so here they pull "
            "on all the others; set their masses to 0 to keep them test particles",
        )
    theirs = tuple(simulation.units[kind] for kind in ("length", "time", "mass"))
    units = next((name for name, parts in _UNITS.items() if parts == theirs), None)
    if units and abs(simulation.G / _units.named(units).G - 1) > 1e-3:
        units = None  # G was set by hand afterwards.
    return Bodies(
        mass,
        position,
        velocity,
        radius=radius if radius.any() else None,
        units=units,
        G=simulation.G,
    )


def to_simulation(bodies: Bodies) -> Any:
    if "absorbed" in bodies:
        bodies = bodies[bodies.absorbed == 0]
    simulation = _units.extra("rebound").Simulation()
    if bodies.units in _UNITS:
        simulation.units = _UNITS[bodies.units]
    simulation.G = bodies.G
    simulation.t = bodies.time
    radii = bodies.radius if "radius" in bodies else np.zeros(len(bodies))
    rows = np.column_stack([bodies.mass, radii, bodies.position, bodies.velocity])
    for m, r, x, y, z, vx, vy, vz in rows.tolist():
        simulation.add(m=m, r=r, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    return simulation

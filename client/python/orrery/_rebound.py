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


def _units_of(simulation: Any) -> str | None:
    """By their sizes, since REBOUND has several names for each."""
    known, names = _units.extra("rebound.units"), simulation.units
    theirs = [
        sizes.get(names[kind], 0)
        for kind, sizes in [
            ("length", known.lengths_SI),
            ("time", known.times_SI),
            ("mass", known.masses_SI),
        ]
    ]
    for units in _units.SYSTEMS:
        # The Sun's mass depends on the edition of G; and G may have been set by hand.
        if units.sizes and np.allclose(theirs, units.sizes, [1e-8, 1e-8, 1e-3], 0):
            return units.name if _units.suits(units.name, simulation.G) else None
    return None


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
    return Bodies(
        mass,
        position,
        velocity,
        radius=radius if radius.any() else None,
        units=_units_of(simulation),
        G=simulation.G,
        time=simulation.t or None,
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

"""GADGET's two colliding galaxies, and what a run of them is judged by."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from orrery.v1 import frame_pb2, job_pb2

from harness.bodies import Columns
from harness.client import Client

FILE = Path("hdf5") / "gadget4_galaxy_snapshot_000.hdf5"
HALO, DISC = 1, 2
SOFTENINGS = {HALO: 1.0, DISC: 0.4}
END_TIME = 3
MASS_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


def load(data: Path, stride: int = 1) -> Columns:
    """Every `stride`-th body, made that much heavier."""
    parts = []
    with h5py.File(data / FILE) as file:
        for kind in SOFTENINGS:
            group = file[f"PartType{kind}"]
            chosen = np.argsort(group["ParticleIDs"][:])[::stride]
            parts.append(
                {
                    "mass": np.full(len(chosen), stride * file["Header"].attrs["MassTable"][kind]),
                    "position": group["Coordinates"][:][chosen].astype("<f8"),
                    "velocity": group["Velocities"][:][chosen].astype("<f8"),
                    "type": np.full(len(chosen), kind, "<i4"),
                }
            )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass
class Outcome:
    job: job_pb2.Job
    energy_error: float  # The largest of any frame, as is the next.
    angular_momentum_error: float
    radii: NDArray[np.float64]  # At the end, around MASS_SHARES of the mass.
    passage_time: float
    passage_distance: float  # Between the discs.


def _spin(at: frame_pb2.Diagnostics) -> NDArray[np.float64]:
    return np.array([at.angular_momentum.x, at.angular_momentum.y, at.angular_momentum.z])


def _lagrangian_radii(bodies: Columns, position: NDArray[Any]) -> NDArray[np.float64]:
    centre = np.median(position[bodies["type"] == DISC], axis=0)
    radius = np.linalg.norm(position - centre, axis=1)
    order = np.argsort(radius)
    inside = np.cumsum(bodies["mass"][order]) / bodies["mass"].sum()
    return np.asarray(np.interp(MASS_SHARES, inside, radius[order]))


def _first_passage(times: list[float], offsets: list[NDArray[Any]]) -> tuple[float, float]:
    """On a parabola through the three frames around it."""
    distance = np.linalg.norm(offsets, axis=1)
    k = int(np.argmax(np.diff(distance) > 0))
    fit = np.polyfit(times[k - 1 : k + 2], offsets[k - 1 : k + 2], 2)
    fine = np.linspace(times[k - 1], times[k + 1], 1001)
    between = np.linalg.norm(np.vander(fine, 3) @ fit, axis=1)
    return float(fine[between.argmin()]), float(between.min())


def collide(client: Client, bodies: Columns, *, widening: float = 1, **physics: Any) -> Outcome:
    """A run with GADGET's softenings times `widening`. `physics` are further fields of Physics."""
    physics |= {
        "end_time": END_TIME,
        "gravitational_constant": 43007.1,
        "softening_kernel": "SOFTENING_KERNEL_SPLINE",
        "type_softenings": [{"type": k, "softening": widening * e} for k, e in SOFTENINGS.items()],
    }
    job = client.wait(client.submit(bodies, physics=physics, output={"frames": 75}).id)
    if job.state != job_pb2.JOB_STATE_SUCCEEDED or job.retries:
        raise RuntimeError(f"the job did not run cleanly: {job}")
    frames = list(client.frames(job.id, fields=["BODY_FIELD_POSITION"]))
    sums = [frame.diagnostics for frame in frames]
    places = [frame.bodies["position"] for frame in frames]
    energies = np.array([at.kinetic_energy + at.potential_energy for at in sums])
    spins = np.array([_spin(at) for at in sums])
    disc, left = bodies["type"] == DISC, bodies["position"][:, 0] < 0
    offsets = [np.median(x[disc & left], 0) - np.median(x[disc & ~left], 0) for x in places]
    return Outcome(
        job,
        float(np.abs(energies / energies[0] - 1).max()),
        float(np.linalg.norm(spins - spins[0], axis=1).max() / np.linalg.norm(spins[0])),
        _lagrangian_radii(bodies, places[-1]),
        *_first_passage([at.time for at in sums], offsets),
    )

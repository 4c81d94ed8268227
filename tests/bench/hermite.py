"""The Hermite integrator: its rate, hard binaries, and core collapse."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from harness.bodies import Columns
from harness.client import Client, Frame
from harness.server import BIN, ROOT, Server, eventually
from numpy.typing import NDArray
from orrery.v1 import orrery_pb2

from bench.tools import Figures, finish, own_server

FRACTIONS = (0.02, 0.1, 0.5, 0.75)
HALF_MASS_RADIUS = 0.7686  # Of Plummer's sphere, in N-body units.
SEEDS = range(1, 9)
PATIENCE = 1.95  # Relaxation times: twenty frames.


def physics(end_time: float, **fields: Any) -> dict[str, Any]:
    return {"integrator": "INTEGRATOR_HERMITE", "end_time": end_time} | fields


def plummer(count: int, seed: int = 1) -> dict[str, Any]:
    return {"kind": "MODEL_KIND_PLUMMER", "body_count": count, "seed": seed}


def energy_error(frames: list[Frame]) -> float:
    """The largest among the frames."""
    return max(abs(frame.energy / frames[0].energy - 1) for frame in frames)


def read_nbabel(path: Path) -> Columns:
    table = np.loadtxt(path)
    return {"mass": table[:, 1], "position": table[:, 2:5], "velocity": table[:, 5:8]}


def with_binaries(bodies: Columns, share: float = 0.1, seed: int = 1) -> Columns:
    """Pairs off stars of equal mass in N-body units, with binding energies that are even in their
    logarithm from 1 to 100 kT, and thermal eccentricities. Each pair takes one star's orbit."""
    random = np.random.default_rng(seed)
    mass, x, v = (bodies[name].copy() for name in ("mass", "position", "velocity"))
    for i in range(math.ceil(share * len(mass) / 2)):
        axis = mass[i] ** 2 * 3 * len(mass) / 100 ** random.random()  # kT is 1 / 6N.
        e = math.sqrt(random.random())
        along, across = np.linalg.qr(random.normal(size=(3, 2)))[0].T
        dx = axis * (1 + e) / 2 * along
        dv = math.sqrt(2 * mass[i] / axis * (1 - e) / (1 + e)) / 2 * across
        x[-1 - i], v[-1 - i] = x[i] + dx, v[i] + dv
        x[i], v[i] = x[i] - dx, v[i] - dv
    return {"mass": mass, "position": x, "velocity": v}


@dataclass
class Counted:
    frames: list[Frame]
    seconds: float
    interactions: float


def counted_run(server: Server, bodies: Columns | None = None, **fields: Any) -> Counted:
    """For a server that has run nothing else but through this function."""

    def total(name: str) -> float:
        return sum(v for series, v in server.metrics().items() if series.startswith(name))

    steps, before = total("orrery_steps_total"), total("orrery_interactions_total")
    job, frames = server.client.run(bodies, **fields)
    eventually(lambda: total("orrery_steps_total") >= steps + frames[-1].diagnostics.step)
    return Counted(frames, job.run_seconds, total("orrery_interactions_total") - before)


def rate(count: int) -> Figures:
    """One time unit of a Plummer sphere, beside steps so short that all bodies take each."""
    step = 2.0**-34

    def all_active(client: Client, steps: int) -> float:
        job = client.submit(model=plummer(count), physics=physics(steps * step, time_step=step))
        done = finish(client, job.id)
        if done.progress.steps != steps:
            raise RuntimeError("some body took a shorter step")
        return done.run_seconds

    with own_server() as server:
        short = min(all_active(server.client, 1) for _ in range(3))
        steps = max(16, min(1024, round(1 / short)))
        peak = steps * count**2 / (all_active(server.client, 1 + steps) - short)
    with own_server() as server:
        counted_run(server, model=plummer(count), physics=physics(step, time_step=step))
        run = counted_run(server, model=plummer(count), physics=physics(1))
    return {
        "seconds": run.seconds,
        "block_steps": run.frames[-1].diagnostics.step,
        "steps_a_body": run.interactions / count**2,
        "all_active_interactions_per_second": peak,
        "share_of_all_active": run.interactions / run.seconds / peak,
        "energy_error": energy_error(run.frames),
    }


def binaries() -> Figures:
    """NBabel's 1,024 stars to t = 10, as they are and with a tenth in hard binaries."""
    stars = read_nbabel(ROOT.parent / "shared" / "data" / "nbabel" / "input1k")
    figures: Figures = {}
    with own_server() as server:
        counted_run(server, stars, physics=physics(0.1))
        for name, bodies in (("single", stars), ("binaries", with_binaries(stars))):
            run = counted_run(server, bodies, physics=physics(10), output={"frames": 10})
            figures |= {
                f"{name}_seconds": run.seconds,
                f"{name}_interactions": run.interactions,
                f"{name}_block_steps": run.frames[-1].diagnostics.step,
                f"{name}_energy_error": energy_error(run.frames),
            }
    return figures | {"slowdown": figures["binaries_seconds"] / figures["single_seconds"]}


def survey(bodies: Columns) -> tuple[NDArray[Any], float, float]:
    """Of stars of equal mass: the Lagrangian radii about the density centre of Casertano and Hut,
    the core radius, and the binding energy of the hardest pair in kT."""
    x, v, m = bodies["position"], bodies["velocity"], bodies["mass"][0]
    r = np.sqrt(sum((column[:, None] - column) ** 2 for column in x.T))
    np.fill_diagonal(r, np.inf)
    density = np.partition(r, 5, axis=1)[:, 5] ** -3
    radii = np.linalg.norm(x - density @ x / density.sum(), axis=1)
    core = math.sqrt(np.average(radii**2, weights=density**2))
    binding = m * m / r.min(axis=1) - m / 4 * ((v - v[r.argmin(axis=1)]) ** 2).sum(axis=1)
    return np.quantile(radii, FRACTIONS), core, float(binding.max() * 6 * len(x))


@dataclass
class History:
    """Times are in initial half-mass relaxation times, with ten frames to each."""

    times: list[float] = field(default_factory=list)
    radii: list[list[float]] = field(default_factory=list)
    cores: list[float] = field(default_factory=list)
    hardest: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    first_binary: float = math.inf  # When one first holds 10 kT in two frames running.
    bounce: float = math.inf  # When the core is smallest.

    def smooth_cores(self) -> tuple[list[float], NDArray[Any]]:
        """Geometric means of five frames, as a core of a dozen stars is noisy, and their times."""
        return self.times[2:-2], np.exp(np.convolve(np.log(self.cores), np.ones(5) / 5, "valid"))

    def add(self, time: float, bodies: Columns, error: float) -> None:
        radii, core, hardest = survey(bodies)
        if self.hardest and min(hardest, self.hardest[-1]) > 10:
            self.first_binary = min(self.first_binary, self.times[-1])
        self.times.append(time)
        self.radii.append(radii.tolist())
        self.cores.append(core)
        self.hardest.append(hardest)
        self.errors.append(error)
        # The core shrinks again later, so the least radius counts once it has stood for a while.
        if self.bounce == math.inf and time > self.first_binary + PATIENCE:
            times, cores = self.smooth_cores()
            if time > times[cores.argmin()] + PATIENCE:
                self.bounce = times[cores.argmin()]


def evolve(client: Client, count: int, seed: int, until: float) -> History:
    """Follows a Plummer sphere until its bounce is known, and to `until` times the later of that
    and its first binary."""
    relaxation = 0.138 * count * HALF_MASS_RADIUS**1.5 / math.log(0.11 * count)
    job = client.submit(
        model=plummer(count, seed), physics=physics(80 * relaxation), output={"frames": 800}
    )
    history = History()
    for frame in client.frames(job.id):
        if frame.index == 0:
            first = frame.energy
        history.add(frame.index / 10, frame.bodies, abs(frame.energy / first - 1))
        if history.times[-1] >= until * max(history.first_binary, history.bounce):
            client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job.id))
            return history
    raise RuntimeError(f"seed {seed} ended too soon: {client.get(job.id)}")


def collapse(count: int, plot: Path | None) -> Figures:
    """Eight Plummer spheres through core collapse, and the first on to twice that time. Their
    histories are left in the build folder."""
    runs = []
    with own_server() as server:
        for seed in SEEDS:
            runs.append(evolve(server.client, count, seed, 2 if seed == 1 else 1))
            (BIN.parent / f"collapse-{count}-{seed}.json").write_text(json.dumps(asdict(runs[-1])))
    if plot:
        draw(runs, count, plot)
    return summary(runs)


def summary(runs: list[History]) -> Figures:
    figures: Figures = {}
    for name in ("bounce", "first_binary"):
        times = [getattr(run, name) for run in runs]
        figures |= {f"{name}_seed_{seed}": time for seed, time in enumerate(times, 1)}
        figures[f"median_{name}"] = float(np.median(times))
    return figures | {
        "energy_error_to_twice_collapse": max(runs[0].errors),
        "hardest_binary_kT": max(runs[0].hardest),
        "energy_error_of_other_seeds": max(max(run.errors) for run in runs[1:]),
    }


def draw(runs: list[History], count: int, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 9), layout="constrained")
    radii, core, binding, error = figure.subplots(4, sharex=True, height_ratios=(3, 3, 2, 2))
    labels = [f"{share:.0%}" for share in FRACTIONS]
    radii.semilogy(runs[0].times, runs[0].radii, label=labels, lw=1)
    radii.set(title=f"Plummer spheres of {count:,} bodies", ylabel="Lagrangian radius, seed 1")
    radii.legend(loc="upper left", fontsize="small", ncols=len(labels))
    for seed, run in enumerate(runs, 1):
        style: dict[str, Any] = {"color": f"C{seed - 1}", "lw": 0.8}
        style |= {"color": "black", "lw": 1.2, "zorder": 3} if seed == 1 else {}
        times, cores = run.smooth_cores()
        core.semilogy(times, cores, label=f"seed {seed}", **style)
        core.plot(run.bounce, cores[times.index(run.bounce)], "o", **style)
        binding.semilogy(run.times, np.maximum(run.hardest, 1), **style)
        binding.plot(run.first_binary, 10, "o", **style)
        error.semilogy(run.times[1:], run.errors[1:], **style)
    core.set(ylabel="core radius; dots at bounce")
    core.legend(loc="lower left", fontsize="small", ncols=2)
    binding.set(ylabel="hardest binary / kT")
    error.set(xlabel="time / half-mass relaxation time", ylabel="energy error")
    figure.savefig(path)

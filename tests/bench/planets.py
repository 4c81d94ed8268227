"""Radau and wh beside REBOUND, which runs on every core of this machine."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from harness.bodies import Columns
from harness.client import Client
from harness.planets import (
    RADAU,
    WH,
    ensemble_of,
    from_rebound,
    planets,
    second_opinion,
    to_rebound,
    with_asteroids,
)

from bench.tools import Figures, finish, own_server

T = TypeVar("T")
CORES = len(os.sched_getaffinity(0))
ORBIT = 2 * np.pi
STEP = ORBIT / 31
METHODS = {"wh": (WH | {"time_step": STEP}, STEP), "radau": (RADAU, None)}


def two_planets(axis: float, eccentricity: float) -> Columns:
    return planets({"m": 1e-3, "a": 1}, {"m": 3e-4, "a": axis, "e": eccentricity, "f": 2})


def on_all_cores(work: Callable[[Columns], T], systems: Sequence[Columns]) -> list[T]:
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        return list(pool.map(work, systems, chunksize=1 + len(systems) // (8 * CORES)))


def peer_run(system: Columns, end: float, step: float | None) -> tuple[float, float, Columns]:
    """REBOUND at its fastest for our error: its seconds, its energy error, and the bodies."""
    simulation = to_rebound(system, step=step)
    if step is not None:
        simulation.integrator.safe_mode = 0
        simulation.integrator.corrector = 11
    energy = simulation.energy()
    start = time.perf_counter()
    simulation.integrate(end)
    seconds = time.perf_counter() - start
    return seconds, abs(simulation.energy() / energy - 1), from_rebound(simulation)


def timed(
    client: Client, bodies: Columns, physics: dict[str, Any], **fields: Any
) -> tuple[float, Any]:
    """A whole job's running time once its kernels are built, and its last frame."""
    finish(client, client.submit(bodies, physics=physics | {"end_time": 1e-3}, **fields).id)
    job_id = client.wait(client.submit(bodies, physics=physics, **fields).id).id
    (frame,) = client.frames(job_id, first_frame=1, outcomes=True)
    return finish(client, job_id).run_seconds, frame


def ensembles(count: int) -> Figures:
    """Stable three-body systems for 1,000 orbits. REBOUND's time is scaled from a sample."""
    random = np.random.default_rng(1)
    sample = [two_planets(random.uniform(2, 3), random.uniform(0, 0.1)) for _ in range(64 * CORES)]
    bodies = ensemble_of([sample[i % len(sample)] for i in range(count)])
    figures: Figures = {}
    with own_server() as server:
        for name, (method, step) in METHODS.items():
            physics = method | {"end_time": 1000 * ORBIT}
            seconds, frame = timed(server.client, bodies, physics, ensemble={})
            peer = on_all_cores(partial(peer_run, end=physics["end_time"], step=step), sample)
            peer_seconds = np.mean([run[0] for run in peer]) * count / CORES
            figures |= {
                f"{name}: seconds": seconds,
                f"{name}: times as fast as REBOUND": float(peer_seconds / seconds),
                f"{name}: median energy error": float(np.median(frame.outcomes["energy_error"])),
                f"{name}: REBOUND's": float(np.median([run[1] for run in peer])),
            }
    return figures


def asteroids(count: int) -> Figures:
    """Eight planets and a main belt for 1,000 years. REBOUND has 1,024 asteroids a core."""
    masses = [1.66e-7, 2.45e-6, 3.04e-6, 3.23e-7, 9.55e-4, 2.86e-4, 4.37e-5, 5.15e-5]
    axes = [0.387, 0.723, 1, 1.524, 5.203, 9.537, 19.19, 30.07]
    system = planets(
        *({"m": m, "a": a, "e": 0.03, "f": 2.4 * a} for m, a in zip(masses, axes, strict=True))
    )
    bodies = with_asteroids(system, count, (2.2, 3.2), 1)
    end, step = 1000 * ORBIT, 6 / 365.25 * ORBIT
    sample = {name: values[: 9 + 1024] for name, values in bodies.items()}
    peer = on_all_cores(partial(peer_run, end=end, step=step), [sample] * CORES)
    with own_server() as server:
        seconds, frame = timed(server.client, bodies, WH | {"end_time": end, "time_step": step})
    exact = second_opinion({name: values[: 9 + 16] for name, values in bodies.items()}, end)

    def miss(found: Columns) -> float:
        gaps = found["position"][9 : 9 + 16] - exact["position"][9:]
        return float(np.median(np.linalg.norm(gaps, axis=1)))

    peer_seconds = np.mean([run[0] for run in peer]) * count / (1024 * CORES)
    return {
        "seconds": seconds,
        "times as fast as REBOUND": float(peer_seconds / seconds),
        "median miss of an asteroid, au": miss(frame.bodies),
        "REBOUND's": miss(peer[0][2]),
    }


def one_system() -> Figures:
    """Three bodies, and nine, where the scheduler puts them."""
    nine = planets(*({"m": 1e-5, "a": 1.5**k, "e": 0.02, "f": 2.4 * k} for k in range(8)))
    figures: Figures = {}
    with own_server() as server:
        for system in (two_planets(2, 0.05), nine):
            for name, (method, step) in METHODS.items():
                end = ORBIT * (1e5 if step else 1e4) / len(system["mass"])
                seconds, frame = timed(server.client, system, method | {"end_time": end})
                label = f"{name}, {len(system['mass'])} bodies"
                figures[f"{label}: microseconds a step"] = 1e6 * seconds / frame.diagnostics.step
                figures[f"{label}: time over REBOUND's"] = seconds / peer_run(system, end, step)[0]
    return figures


def peer_megno(system: Columns, end: float) -> float:
    simulation = to_rebound(system, step=STEP / 2)
    simulation.init_megno(seed=1)
    simulation.integrate(end)
    return float(simulation.megno())


def megno_map(side: int, plot: Path | None) -> Figures:
    """Two planets for 2,000 orbits, over the outer one's axis and eccentricity."""
    axes, eccentricities = np.linspace(1.3, 2.3, side), np.linspace(0, 0.4, side)
    systems = [two_planets(a, e) for e in eccentricities for a in axes]
    end, chaotic = 2000 * ORBIT, 2.5
    physics = WH | {"end_time": end, "time_step": STEP / 2, "encounter_distance": 0.07}
    with own_server() as server:
        _, frames = server.client.run(
            ensemble_of(systems), physics=physics, ensemble={"megno": True}
        )
    outcomes = frames[1].outcomes
    ours = np.where(outcomes["time"] == end, outcomes["megno"], np.inf)
    theirs = np.nan_to_num(on_all_cores(partial(peer_megno, end=end), systems), nan=np.inf)
    if plot is not None:
        draw_maps(axes, eccentricities, {"Orrery": ours, "REBOUND": theirs}, plot)
    regular = np.abs(theirs - 2) < 0.05
    return {
        "share classed as REBOUND does": float(np.mean((ours > chaotic) == (theirs > chaotic))),
        "share that REBOUND puts within 2 +- 0.05": float(regular.mean()),
        "of those, the share that we do": float(np.mean(np.abs(ours[regular] - 2) < 0.05)),
        "our median on those": float(np.median(ours[regular])),
    }


def draw_maps(axes: Any, eccentricities: Any, maps: dict[str, Any], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
    for panel, (name, megno) in zip(panels, maps.items(), strict=True):
        values = np.clip(megno, 2, 6).reshape(len(eccentricities), len(axes))
        image = panel.pcolormesh(axes, eccentricities, values, vmin=2, vmax=6, cmap="viridis_r")
        panel.set(title=name, xlabel="the outer planet's axis")
    panels[0].set(ylabel="its eccentricity")
    figure.colorbar(image, label="MEGNO", extend="max")
    figure.savefig(path, dpi=100)

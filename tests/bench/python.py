"""The Python client: bodies to and from it over loopback, and its sweeps."""

import os
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import orrery
from harness.server import BIN, Server

from bench.tools import Figures, cpu_seconds, own_server

T = TypeVar("T")

_ROUNDS = 5
_STEP: orrery.Parameters = {"t_end": 1e-6, "dt": 1e-6, "softening": 0.1, "force": "direct"}


def resident_bytes(field: str) -> int:
    [kibibytes] = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def _measure(name: str, size: int, server: int, move: Callable[[], T]) -> tuple[T, Figures]:
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start, cpu_start = resident_bytes("VmRSS"), time.perf_counter(), time.process_time()
    server_start = cpu_seconds(server)
    result = move()
    return result, {
        f"{name}_mb_per_s": size / 1e6 / (time.perf_counter() - start),
        f"{name}_mb_per_client_cpu_s": size / 1e6 / (time.process_time() - cpu_start),
        f"{name}_server_cpu_s": cpu_seconds(server) - server_start,
        f"{name}_peak_growth_in_copies": (resident_bytes("VmHWM") - before) / size,
    }


def _disk_rate(server: Server, bodies: orrery.Bodies) -> float:
    """MB/s for the same bytes, written straight to a file and synced."""
    start = time.perf_counter()
    with tempfile.TemporaryFile(dir=server.folder) as file:
        size = sum(file.write(array.data) for array in bodies.arrays.values())
        file.flush()
        os.fsync(file.fileno())
        return size / 1e6 / (time.perf_counter() - start)


def _medians(rounds: list[Figures]) -> Figures:
    return {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}


def _uploads(name: str, server: Server, bodies: orrery.Bodies) -> Figures:
    size = sum(array.nbytes for array in bodies.arrays.values())
    rounds = []
    with orrery.connect(server.address) as client:
        for device in client.devices():
            client.drain(device)  # A job must not take cores from the end of its upload.
        for _ in range(_ROUNDS):
            job, figures = _measure(
                name, size, server.process.pid, lambda: client.submit(bodies, **_STEP)
            )
            rounds.append(figures | {f"{name}_plain_file_mb_per_s": _disk_rate(server, bodies)})
            job.delete(force=True)
        for device in client.devices():
            client.undrain(device)
    return _medians(rounds)


def _downloads(server: Server, bodies: orrery.Bodies) -> Figures:
    size = sum(array.nbytes for array in bodies.arrays.values())
    rounds = []
    with orrery.connect(server.address) as client:
        job = client.submit(bodies, **_STEP).wait(progress=False)
        for _ in range(_ROUNDS):
            frame, figures = _measure("download", size, server.process.pid, lambda: job.frame(0))
            if not all(np.array_equal(frame[name], bodies[name]) for name in bodies.arrays):
                raise RuntimeError("the bodies came back changed")
            rounds.append(figures)
            del frame
    return _medians(rounds)


def transfer(count: int) -> Figures:
    """Medians. A download's own arrays are one copy.

    An upload ends when the job is durable, so it is measured again with the data folder in memory.
    """
    random = np.random.default_rng(1)
    mass = np.zeros(count)
    mass[0] = 1  # With one mass, a step is quick on any device.
    bodies = orrery.Bodies(mass, random.normal(size=(count, 3)), random.normal(size=(count, 3)))
    warnings.simplefilter("ignore", orrery.OrreryWarning)
    figures: Figures = {"megabytes": sum(array.nbytes for array in bodies.arrays.values()) / 1e6}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, Server(Path(folder)) as server:
        figures |= _uploads("upload_to_memory", server, bodies)
    with own_server() as server:
        return figures | _uploads("upload", server, bodies) | _downloads(server, bodies)


def sweep(count: int) -> Figures:
    """Runs a second, for two planets over 16 orbits. A limit makes each run a job of its own."""
    os.environ["ORRERY_BIN"] = str(BIN)
    grid = orrery.Bodies.from_elements(mass=[1, 1e-5, 1e-5], a=[0, 1, np.linspace(2, 3, count)])
    with own_server() as server, orrery.connect(server.address) as client:

        def rate(systems: int, wall_limit: float | None) -> float:
            start = time.perf_counter()
            table = client.sweep(
                grid[: 3 * systems], integrator="wh", dt=0.1, t_end=100, wall_limit=wall_limit
            )
            seconds = time.perf_counter() - start
            if len(set(table["id"])) != (systems if wall_limit else 1):
                raise RuntimeError("the sweep took the other path")
            return systems / seconds

        rate(2, None), rate(2, 3600)  # Compiles the kernels.
        return {
            "as_ensemble_per_s": rate(count, None),
            "as_jobs_per_s": rate(min(count, 500), 3600),
        }

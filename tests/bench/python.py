"""The Python client: bodies to and from it over loopback, and its sweeps."""

import os
import re
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import orrery

from bench.tools import Figures, cpu_seconds, own_server

T = TypeVar("T")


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


def _disk_rate(path: Path, bodies: orrery.Bodies) -> float:
    """MB/s for the same bytes, written straight to a file and synced."""
    start = time.perf_counter()
    with path.open("wb") as file:
        size = sum(file.write(array.data) for array in bodies.arrays.values())
        file.flush()
        os.fsync(file.fileno())
    return size / 1e6 / (time.perf_counter() - start)


def transfer(count: int) -> Figures:
    """An upload ends when the job is on disk. A download's own arrays are one copy."""
    random = np.random.default_rng(1)
    position, velocity = random.normal(size=(2, count, 3))
    # Test particles about one mass, so that frame 0 does not wait for a long force evaluation.
    bodies = orrery.Bodies(np.eye(1, count)[0], position, velocity)
    size = sum(array.nbytes for array in bodies.arrays.values())
    physics: orrery.Parameters = {"t_end": 1e-6, "dt": 1e-6, "softening": 0.1, "force": "direct"}
    warnings.simplefilter("ignore", orrery.OrreryWarning)
    with own_server() as server, orrery.connect(server.address) as client:
        client.run(bodies[:20_000], progress=False, **physics)
        for device in client.devices():
            client.drain(device.id)  # The job must not take cores from the end of its upload.
        job, upload = _measure(
            "upload", size, server.process.pid, lambda: client.submit(bodies, **physics)
        )
        for device in client.devices():
            client.undrain(device.id)
        job.wait(progress=False)
        frame, download = _measure("download", size, server.process.pid, lambda: job.frame(0))
        disk = _disk_rate(server.folder / "plain", bodies)
    if not all(np.array_equal(frame[name], array) for name, array in bodies.arrays.items()):
        raise RuntimeError("the bodies came back changed")
    return {"megabytes": size / 1e6, "disk_mb_per_s": disk} | upload | download


def sweep(count: int) -> Figures:
    """Runs a second, for two planets over 16 orbits. A limit makes each run a job of its own."""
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

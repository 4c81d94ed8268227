"""Bodies to and from the Python client, over loopback."""

import re
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import orrery

from bench.tools import Figures, own_server

T = TypeVar("T")


def resident_bytes(field: str) -> int:
    [kibibytes] = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def _measure(name: str, size: int, move: Callable[[], T]) -> tuple[T, Figures]:
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start, cpu_start = resident_bytes("VmRSS"), time.perf_counter(), time.process_time()
    result = move()
    return result, {
        f"{name}_mb_per_s": size / 1e6 / (time.perf_counter() - start),
        f"{name}_mb_per_client_cpu_s": size / 1e6 / (time.process_time() - cpu_start),
        f"{name}_peak_growth_in_copies": (resident_bytes("VmHWM") - before) / size,
    }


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
        job, upload = _measure("upload", size, lambda: client.submit(bodies, **physics))
        for device in client.devices():
            client.undrain(device.id)
        job.wait(progress=False)
        frame, download = _measure("download", size, lambda: job.frame(0))
    if not all(np.array_equal(frame[name], array) for name, array in bodies.arrays.items()):
        raise RuntimeError("the bodies came back changed")
    return {"megabytes": size / 1e6} | upload | download

"""Files of bodies, written and read through the code that the command line uses."""

import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import orrery
from harness.server import BIN
from orrery._files import handle_of

from bench.python import resident_bytes
from bench.tools import Figures

EXTENSIONS = ("hdf5", "gadget", "gadget2", "tipsy", "npy", "npz", "csv", "txt")
BLOCK = 1 << 19


def _rates(name: str, path: Path, work: Callable[[], object]) -> Figures:
    """The best of three, by the clock and by this process's CPU time; and the peak of memory."""
    wall, cpu, growth = [], [], []
    for _ in range(3):
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before, start, cpu_start = resident_bytes("VmRSS"), time.perf_counter(), time.process_time()
        work()
        wall.append(time.perf_counter() - start)
        cpu.append(time.process_time() - cpu_start)
        growth.append(resident_bytes("VmHWM") - before)
    megabytes = path.stat().st_size / 1e6
    return {
        f"{name}_mb_per_s": megabytes / min(wall),
        f"{name}_mb_per_cpu_s": megabytes / min(cpu),
        f"{name}_peak_growth_mb": max(growth) / 1e6,
    }


def _disk(path: Path, size: int) -> Figures:
    """Plain bytes: written and synced, and read into new memory."""
    block = os.urandom(BLOCK)

    def write() -> None:
        with path.open("wb", buffering=0) as file:
            for _ in range(size // BLOCK + 1):
                file.write(block)
            os.fsync(file.fileno())

    return _rates("bytes_write", path, write) | _rates(
        "bytes_read", path, lambda: np.fromfile(path)
    )


def _format(path: Path, bodies: orrery.Bodies) -> Figures:
    name, handle = path.suffix[1:], handle_of(bodies)  # Python's copy of the bodies is not timed.
    figures = _rates(f"{name}_write", path, lambda: handle.call("write", os.fsencode(path)))
    figures |= _rates(f"{name}_read", path, lambda: orrery.read(path))
    if not np.allclose(orrery.read(path).velocity, bodies.velocity, rtol=1e-7, atol=0):
        raise RuntimeError(f"the bodies came back changed from {name}")
    path.unlink()
    return figures


def _short_numbers(path: Path, bodies: orrery.Bodies) -> Figures:
    """Six decimals, as many programs write: twice the numbers in a megabyte."""
    rows = 10**4
    np.savetxt(path, np.column_stack(list(bodies[:rows].arrays.values())), "%.6f")
    path.write_bytes(path.read_bytes() * max(1, len(bodies) // rows))
    return _rates("short_txt_read", path, lambda: orrery.read(path))


def speeds(count: int) -> Figures:
    """Writes include the sync; reads come from the page cache. A body takes 56 bytes."""
    os.environ["ORRERY_BIN"] = str(BIN)
    warnings.simplefilter("ignore", orrery.OrreryWarning)
    random = np.random.default_rng(1)
    bodies = orrery.Bodies(random.random(count), *random.normal(size=(2, count, 3)))
    # In the build folder: the system's temporary one may be in memory, where syncs are free.
    with tempfile.TemporaryDirectory(dir=BIN.parent, prefix="bench-") as folder:
        figures = {"bodies_mb": 56 * count / 1e6} | _disk(Path(folder, "bytes"), 56 * count)
        for extension in EXTENSIONS:
            figures |= _format(Path(folder, f"bodies.{extension}"), bodies)
        figures |= _short_numbers(Path(folder, "short.txt"), bodies)
    return figures

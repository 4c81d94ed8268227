"""CPU time and peak memory of the client, the server and its worker, at a size and ten times it."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.server import BIN, Server

from bench.growth_cases import CASES, Case, Command
from bench.tools import Figures, cpu_seconds, devices, own_server, resident_megabytes

# A child's peak starts at its parent's size, so a small process starts the client and reports.
METER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


def _client(server: Server, command: Command) -> Figures:
    paths = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
    settings = {"ORRERY_SERVER": server.address, "ORRERY_BIN": str(BIN), "PYTHONPATH": paths}
    result = subprocess.run(
        [sys.executable, "-S", "-c", METER, *command],
        cwd=server.folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise RuntimeError(result.stderr)
    seconds, megabytes = map(float, result.stdout.split())
    return {"client_s": seconds, "client_mb": megabytes}


def _measure(case: Case, size: int) -> Figures:
    """On a new server. A run at a hundredth of the usual size first loads the kernels."""
    with own_server("--max-labels=1000", "--max-queued-jobs=0") as server:
        _client(server, case.prepare(server, max(2, case.usual // 100)))
        command = case.prepare(server, size)
        pids = {"server": server.process.pid, "worker": devices(server)[0].worker_pid}
        pids = {name: pid for name, pid in pids.items() if pid}
        for pid in pids.values():
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        figures = _client(server, command)
        for name, pid in pids.items():
            figures[f"{name}_s"] = cpu_seconds(pid) - before[name]
            figures[f"{name}_mb"] = resident_megabytes(pid, "VmHWM")
        return figures


def tenfold(names: Sequence[str]) -> Figures:
    """Of the cases named, or of all."""
    if unknown := set(names) - CASES.keys():
        raise SystemExit(f"no case {min(unknown)}; choose from {', '.join(CASES)}")
    figures: Figures = {}
    for name in names or CASES:
        case = CASES[name]
        for size in case.usual, 10 * case.usual:
            figures |= {f"{name}_{size}_{k}": v for k, v in _measure(case, size).items()}
    return figures

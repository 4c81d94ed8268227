"""Writes tests/releases/VERSION, which later versions are tested against.

PYTHONPATH=tests:client/python .venv/bin/python -m harness.release VERSION
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from orrery.v1 import job_pb2, orrery_pb2

from harness import interface
from harness.bodies import Columns, cluster
from harness.client import Client
from harness.planets import RADAU, WH, ensemble_of, planets, with_asteroids
from harness.postgres import Postgres, Store
from harness.server import BIN, ROOT, Server, eventually

RELEASES = ROOT / "tests" / "releases"
FRAMES = 4


def workloads() -> dict[str, tuple[Columns, dict[str, Any]]]:
    """One of each kind of plan and checkpoint."""
    fixed = {"end_time": 0.16, "time_step": 0.01, "softening": 0.05}
    system = planets({"m": 1e-3, "a": 1, "e": 0.1}, {"m": 3e-4, "a": 2, "f": 1})
    return {
        "leapfrog": (cluster(130), {"physics": fixed}),
        "tree": (cluster(130), {"physics": fixed | {"force_method": "FORCE_METHOD_TREE"}}),
        "hermite": (cluster(16), {"physics": {"integrator": "INTEGRATOR_HERMITE", "end_time": 1}}),
        "radau": (system, {"physics": RADAU | {"end_time": 20}}),
        "wh": (with_asteroids(system, 5, (3, 4), 1), {"physics": WH | {"end_time": 20}}),
    }


def hashes(client: Client, job_id: str) -> list[str]:
    """Of each stored frame."""
    found = []
    for frame in client.frames(job_id, no_follow=True, outcomes=True):
        state = hashlib.sha256(repr((frame.diagnostics.time, frame.energy)).encode())
        for name in "mass", "position", "velocity":
            state.update(frame.bodies[name].tobytes())
        state.update(b"".join(frame.outcomes[n].tobytes() for n in frame.outcomes if n == "time"))
        found.append(state.hexdigest()[:16])
    return found


def fill(server: Server) -> dict[str, Any]:
    """Leaves jobs finished, and paused half-way. Returns what each holds, and where it ends."""
    client, ends = server.client, {}
    for name, (bodies, spec) in workloads().items():
        whole, _ = client.run(bodies, name=name, output={"frames": FRAMES}, **spec)
        output = {"frames": FRAMES, "limit_bytes": 3 * (76 * len(bodies["mass"]) + 192)}
        half = client.submit(bodies, name=f"half of {name}", output=output, **spec).id
        eventually(lambda: client.get(half).state == job_pb2.JOB_STATE_PAUSED)  # noqa: B023
        ends[half] = whole.id
    system = workloads()["radau"][0]
    client.run(
        ensemble_of([system] * 2), name="ensemble", physics=WH | {"end_time": 9}, ensemble={}
    )
    return {
        job.id: {"name": job.spec.name, "state": job.state, "frames": hashes(client, job.id)}
        | ({"ends_as": ends[job.id]} if job.id in ends else {})
        for job in client.stub.ListJobs(orrery_pb2.ListJobsRequest()).jobs
    }


def main(version: str) -> None:
    kept = RELEASES / version
    kept.mkdir()
    (kept / "api.binpb").write_bytes(interface.descriptor().SerializeToString())
    (kept / "names.txt").write_text("".join(f"{name}\n" for name in sorted(interface.names())))
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        folder = Path(scratch) / "kept"
        with Server(Path(scratch), data_dir=folder / "data") as server:
            jobs = fill(server)
        (kept / "jobs.json").write_text(json.dumps(jobs, indent=1) + "\n")
        store = Store(postgres, folder)
        shutil.copytree(folder / "data", store.volume)
        migrate = ["migrate", f"--data-dir={store.volume}", f"--store={store.url()}"]
        subprocess.run([BIN / "orrery-server", *migrate], check=True)
        dump = ["pg_dump", "--no-owner", f"--file={folder / 'store.sql'}", store.url()]
        subprocess.run(dump, check=True)
        archive = [
            "tar",
            "--owner=0",
            "--group=0",
            "--numeric-owner",
            "-cJf",
            f"{kept}/data.tar.xz",
        ]
        subprocess.run([*archive, "-C", folder, "."], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

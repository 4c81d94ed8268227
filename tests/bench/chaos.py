"""Kills workers and the server at random under load, and compares each job with an unbroken run."""

import contextlib
import hashlib
import os
import random
import signal
import tempfile
import time
from pathlib import Path
from typing import Any

import grpc
from harness.bodies import Columns, cluster
from harness.client import Client
from harness.server import Server, eventually
from orrery.v1 import job_pb2, orrery_pb2

# The kills come from outside, so neither a job nor a device may be given up for them.
FLAGS = (
    "--checkpoint-interval=0.03s",
    "--time-slice=0.05s",
    "--max-retries=1000000",
    "--quarantine-failures=1000000",
)
UNFINISHED = [job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING]
BACKLOG = 6
LONGEST_PEACE_SECONDS = 0.25

Work = tuple[Columns | None, dict[str, Any]]


def digest(client: Client, job_id: str) -> list[tuple[int, str]]:
    """The number of each frame, and a hash of all its bits."""
    hashes = []
    for frame in client.frames(job_id):
        state = hashlib.sha256(frame.diagnostics.SerializeToString())
        for name in sorted(frame.bodies):
            state.update(frame.bodies[name].tobytes())
        hashes.append((frame.index, state.hexdigest()))
    return hashes


def workloads() -> list[Work]:
    """Inputs and frames in the store and in files; frames on steps and between them."""

    def spec(steps: int, frames: int, **physics: Any) -> dict[str, Any]:
        physics |= {"end_time": steps / 1024, "time_step": 1 / 1024, "softening": 0.05}
        return {"physics": physics, "output": {"frames": frames}}

    plummer = {"model": {"kind": "MODEL_KIND_PLUMMER", "body_count": 1500, "seed": 3}}
    return [
        (cluster(100), spec(10, 1)),
        (cluster(60), spec(5000, 11)),
        (cluster(2500), spec(100, 7)),
        (cluster(700), spec(100, 50, precision="PRECISION_DOUBLE")),
        (None, spec(60, 9, integrator="INTEGRATOR_YOSHIDA4") | plummer),
    ]


def kill_something(server: Server, dice: random.Random) -> None:
    if dice.random() < 0.4:
        server.stop(signal.SIGKILL)
        server.start()
        return

    def workers() -> list[int]:
        devices = server.client.stub.ListDevices(orrery_pb2.ListDevicesRequest()).devices
        return [d.worker_pid for d in devices if d.job_id and d.worker_pid] or [
            d.worker_pid for d in devices if d.worker_pid
        ]

    with contextlib.suppress(ProcessLookupError):  # The last kill had not been noticed yet.
        os.kill(dice.choice(eventually(workers)), signal.SIGKILL)


def run(kills: int, seed: int) -> dict[str, float]:
    """A job is lost if it does not succeed, and changed if any frame differs by a bit."""
    dice = random.Random(seed)
    work = workloads()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), *FLAGS) as server:
        unbroken = [digest(server.client, server.client.run(b, **spec)[0].id) for b, spec in work]
        acknowledged: dict[str, int] = {}
        for _ in range(kills):
            waiting = server.client.stub.ListJobs(orrery_pb2.ListJobsRequest(states=UNFINISHED))
            for _ in range(BACKLOG - len(waiting.jobs)):
                kind = dice.randrange(len(work))
                acknowledged[server.client.submit(work[kind][0], **work[kind][1]).id] = kind
            time.sleep(dice.uniform(0, LONGEST_PEACE_SECONDS))
            kill_something(server, dice)

        lost = changed = 0
        for job_id, kind in acknowledged.items():
            try:
                if server.client.wait(job_id).state != job_pb2.JOB_STATE_SUCCEEDED:
                    lost += 1
                elif digest(server.client, job_id) != unbroken[kind]:
                    changed += 1
            except grpc.RpcError:
                lost += 1
    return {"kills": kills, "jobs": len(acknowledged), "lost": lost, "changed": changed}

"""Figures of one job on several devices. Rates are in interactions a second."""

import json
import os
import subprocess

from harness.bodies import cluster
from harness.server import BIN, Server, eventually
from orrery.v1 import device_pb2, orrery_pb2

from bench.tools import Figures, devices, interaction_rate, own_server, pin


def _rate_with(server: Server, members: set[int], count: int, steps: int, pinned: bool) -> float:
    """Of a job on just these devices; if `pinned`, each on a core of its own."""
    stub = server.client.stub
    for index, device in enumerate(devices(server)):
        if index in members:
            stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id=device.id))
        else:
            stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id=device.id))
    eventually(
        lambda: all(devices(server)[i].state == device_pb2.DEVICE_STATE_IDLE for i in members)
    )
    for index in members if pinned else ():
        pin(devices(server)[index].worker_pid, {sorted(os.sched_getaffinity(0))[-1 - index]})
    kind = devices(server)[min(members)].kind if len(members) == 1 else None
    scheduling = {"device_count": len(members), "device_kind": kind}
    return interaction_rate(server.client, cluster(count), steps, scheduling=scheduling)


def _summary(first: float, second: float, both: float) -> Figures:
    return {
        "first_rate": first,
        "second_rate": second,
        "both_rate": both,
        "percent_of_sum": 100 * both / (first + second),
    }


def two_cores(count: int = 65536, steps: int = 30) -> Figures:
    """Two PoCL workers of one thread, pinned to separate cores: each alone, then together."""
    env = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": "1"}
    with own_server("--devices=cpu", env=env) as server:
        return _summary(*(_rate_with(server, m, count, steps, True) for m in ({0}, {1}, {0, 1})))


def two_devices(count: int = 524288) -> Figures:
    """The machine's first two devices, such as a GPU and its host's CPU."""
    with own_server("--devices=0,1") as server:
        print(f"  on {' and '.join(device.name for device in devices(server))}", flush=True)
        runs = [({0}, count, 30), ({1}, count // 4, 10), ({0, 1}, count, 60)]
        return _summary(*(_rate_with(server, *run, False) for run in runs))


def eight_gpu_model(gpus: int = 8) -> Figures:
    """A model, not a measurement: efficiency in `mixed`, from one GPU's speed and copy rates.

    A follower loses the time that its positions and sums travel, and the leader then adds each
    follower's sums in turn. Copies of different GPUs are taken not to slow each other.
    """
    figures: Figures = json.loads(subprocess.check_output(BIN.parent / "tests" / "copy_bench"))
    with own_server("--devices=0") as server:
        speed = devices(server)[0].mixed_interactions_per_second

    def copy(way: str, size: int) -> float:
        return figures[f"{way}_latency_s"] + size / figures[f"{way}_bytes_per_s"]

    for count in (131072, 1048576, 4194304):
        # Follower k's rows of the triangle of pairs involve this many bodies.
        parts = [int(count * (1 - k / gpus) ** 0.5) for k in range(1, gpus)]
        lost = sum(
            copy("down", 24 * parts[0])
            + copy("up", 24 * n)
            + copy("down", n)
            + copy("down", 32 * n)
            for n in parts
        )
        adding = sum(copy("up", n) + copy("up", 32 * n) for n in parts)
        alone = count**2 / speed
        step = (alone + lost) / gpus + adding
        figures[f"model_percent_{count}"] = 100 * alone / gpus / step
    return figures

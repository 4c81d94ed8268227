"""Figures of the service itself: latency, memory, queues, watchers and time slices.

Each function starts a server of its own, and returns its figures by name.
"""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import grpc
from harness.bodies import CHUNK_BODIES, cluster, to_bodies
from harness.calls import endless_job, model_job
from harness.client import Client
from harness.server import BIN, Server, eventually
from orrery.v1 import job_pb2
from orrery.v1 import orrery_pb2 as api

from bench.tools import Figures, cpu_seconds, devices, own_server, resident_megabytes

ALLOCATIONS = "orrery_buffer_allocations_total"


def _connect(server: Server, stack: ExitStack) -> Client:
    """A client with a connection of its own, whose window stays small unless it reads."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.http2.bdp_probe", 0)]
    return Client(stack.enter_context(grpc.insecure_channel(server.address, options)))


def _peak_megabytes(server: Server) -> float:
    return resident_megabytes(server.process.pid, "VmHWM")


def _workers(server: Server) -> list[int]:
    return [device.worker_pid for device in devices(server) if device.worker_pid]


def _drain(server: Server) -> None:
    for device in devices(server):
        server.client.stub.DrainDevice(api.DrainDeviceRequest(id=device.id))


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _milliseconds(name: str, action: Callable[[], object], repeats: int) -> Figures:
    times = sorted(1e3 * _seconds(action) for _ in range(repeats))
    return {
        f"{name}_median_ms": statistics.median(times),
        f"{name}_p99_ms": times[repeats * 99 // 100],
    }


def _small_request(bodies: int = 100, steps: int = 10) -> api.SubmitJobRequest:
    spec = job_pb2.JobSpec(physics=model_job(bodies, steps)["physics"])
    return api.SubmitJobRequest(spec=spec, bodies=to_bodies(cluster(bodies)))


def _round_trip(client: Client, request: api.SubmitJobRequest) -> None:
    """Submits, waits, and fetches the last frame."""
    job = client.wait(client.stub.SubmitJob(request).id)
    if job.state != job_pb2.JOB_STATE_SUCCEEDED:
        raise RuntimeError(job.failure.message)
    (_,) = client.frames(job.id, first_frame=-1)


def _submit_many(server: Server, request: api.SubmitJobRequest, jobs: int, clients: int) -> float:
    """The seconds until all are acknowledged. Each client has one call open at a time."""
    with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
        stubs = [_connect(server, stack).stub for _ in range(clients)]

        def submit(index: int) -> None:
            for _ in range(index, jobs, clients):
                stubs[index].SubmitJob(request)

        return _seconds(lambda: list(pool.map(submit, range(clients))))


def small_job(bodies: int = 100, steps: int = 10, repeats: int = 500) -> Figures:
    """Submit, wait and fetch on a warm server, and the device buffers that they allocate."""
    request = _small_request(bodies, steps)
    with own_server() as server:
        for _ in range(10):
            _round_trip(server.client, request)
        before = server.total(ALLOCATIONS)
        figures = _milliseconds("latency", lambda: _round_trip(server.client, request), repeats)
        return figures | {"allocations": server.total(ALLOCATIONS) - before}


def serving_memory(bodies: int = 1 << 22, download: bool = True) -> Figures:
    """Peak memory of the serving process. A download has to wait for one force evaluation."""
    columns = cluster(bodies)
    with own_server() as server:
        if not download:
            _drain(server)
        start = time.perf_counter()
        job = server.client.submit(columns, task=job_pb2.TASK_FORCES, physics={"softening": 0.01})
        megabytes = server.total("orrery_uploaded_bytes_total") / 1e6
        figures = {"upload_mb_per_s": megabytes / (time.perf_counter() - start)}
        if download:
            server.client.wait(job.id)
            stream = server.client.stub.StreamFrames(api.StreamFramesRequest(id=job.id))
            seconds = _seconds(lambda: sum(1 for _ in stream))
            figures["download_mb_per_s"] = (
                server.total("orrery_streamed_bytes_total") / 1e6 / seconds
            )
        return figures | {"peak_mb": _peak_megabytes(server)}


def jobs_in_a_row(jobs: int = 100_000, warm_up: int = 5_000) -> Figures:
    """What grows between the end of the warm-up and the end of the run."""
    request = _small_request()
    with own_server() as server:

        def after(count: int) -> Figures:
            for _ in range(count):
                _round_trip(server.client, request)
            time.sleep(1)  # The last job's clearing up.
            workers = _workers(server)
            pids = [server.process.pid, *workers]
            return {
                "server_mb": resident_megabytes(server.process.pid),
                "worker_mb": sum(map(resident_megabytes, workers)),
                "descriptors": sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids),
                "allocations": server.total(ALLOCATIONS),
                "worker_restarts": server.total("orrery_worker_restarts_total"),
            }

        start, end = after(warm_up), after(jobs)
    return end | {f"{name}_growth": end[name] - start[name] for name in end}


def durable_jobs(jobs: int = 20_000, clients: int = 64) -> Figures:
    """Small jobs a second: acknowledged as durable, and also run to their end."""
    request = _small_request()
    with own_server() as server:
        _round_trip(server.client, request)
        start = time.perf_counter()
        submit_seconds = _submit_many(server, request, jobs, clients)
        while server.metrics()['orrery_jobs{state="succeeded"}'] <= jobs:
            if server.metrics()['orrery_jobs{state="failed"}']:
                raise RuntimeError(server.log())
            time.sleep(0.1)
        return {
            "acknowledged_per_s": jobs / submit_seconds,
            "finished_per_s": jobs / (time.perf_counter() - start),
            "peak_mb": _peak_megabytes(server),
        }


def _watched_job(server: Server, count: int, read: bool, job: dict[str, Any]) -> Figures:
    """Runs a job with watchers, each on its own connection and there from the start."""
    _drain(server)
    job_id = server.client.submit(**job).id
    with ExitStack() as stack:
        request = api.StreamFramesRequest(id=job_id)
        streams = [_connect(server, stack).stub.StreamFrames(request) for _ in range(count)]
        eventually(lambda: server.total("orrery_open_streams") == count)
        for device in devices(server):
            server.client.stub.UndrainDevice(api.UndrainDeviceRequest(id=device.id))
        frames = 0
        while read and streams:
            responses = [(stream, next(stream, None)) for stream in streams]
            streams = [stream for stream, response in responses if response]
            frames += sum(response.chunk.last for _, response in responses if response)
        ended = server.client.wait(job_id)
        return {
            "run_seconds": ended.run_seconds,
            "frames_missed": count * ended.frame_count - frames,
            "peak_mb": _peak_megabytes(server),
        }


def watchers(count: int = 1000, bodies: int = 4096, steps: int = 1000, frames: int = 10) -> Figures:
    """Many watchers that read every frame of one job."""
    job = model_job(bodies, steps, output={"frames": frames})
    with own_server(f"--max-streams={count + 1}") as server:
        return _watched_job(server, count, True, job)


def stalled_watchers(
    count: int = 1, bodies: int = CHUNK_BODIES, steps: int = 200, frames: int = 100
) -> Figures:
    """What watchers that never read cost the job and the server."""
    job = model_job(bodies, steps, output={"frames": frames})
    runs = []
    for watching in 0, count:
        with own_server(f"--max-streams={count + 1}") as server:
            server.client.run(**model_job(bodies, 1))
            runs.append(_watched_job(server, watching, False, job))
    alone, watched = runs
    return {
        "slowdown_percent": 100 * (watched["run_seconds"] / alone["run_seconds"] - 1),
        "extra_mb": watched["peak_mb"] - alone["peak_mb"],
        "peak_mb": watched["peak_mb"],
    }


def full_queue(jobs: int = 100_000, users: int = 100, repeats: int = 200) -> Figures:
    """A page of 100 from the server, and the scheduler alone with 8 devices and `users` users."""
    command = [str(BIN.parent / "tests" / "decision_bench"), str(jobs), str(users)]
    decision = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    with own_server(f"--max-queued-jobs={jobs}") as server:
        _drain(server)
        _submit_many(server, api.SubmitJobRequest(spec=job_pb2.JobSpec(**model_job(100))), jobs, 64)
        request = api.ListJobsRequest(states=[job_pb2.JOB_STATE_QUEUED])

        def next_page() -> None:
            request.page_token = server.client.stub.ListJobs(request).next_page_token

        figures = _milliseconds("list", next_page, repeats) | {"peak_mb": _peak_megabytes(server)}
    return figures | {f"decision_{name}": value for name, value in decision.items()}


def idle_cpu(seconds: float = 20) -> Figures:
    """Percent of one core, for the server and its workers together."""
    with own_server() as server:
        _round_trip(server.client, _small_request())
        pids = [server.process.pid, *_workers(server)]
        before = sum(map(cpu_seconds, pids))
        time.sleep(seconds)
        return {"percent": 100 * (sum(map(cpu_seconds, pids)) - before) / seconds}


def time_slices(bodies: int = 16384, seconds: float = 30, interval: float = 0.5) -> Figures:
    """How soon short jobs start beside a long one, and the speed that the long one loses.

    It needs a machine with one GPU or none, or the short jobs take another device.
    """
    request = _small_request()
    with own_server() as server, endless_job(server.client, bodies) as long_id:
        client = server.client
        waits: list[float] = []

        def short_job() -> None:
            job = client.wait(client.stub.SubmitJob(request).id)
            waits.append((job.start_time.ToMicroseconds() - job.create_time.ToMicroseconds()) / 1e6)

        def moment_of_progress() -> tuple[float, float]:
            changes = client.watch(long_id)
            first = next(changes).progress.fraction
            fraction = next(j.progress.fraction for j in changes if j.progress.fraction > first)
            return time.perf_counter(), fraction

        def speed(meanwhile: Callable[[], None]) -> float:
            start, first = moment_of_progress()
            while time.perf_counter() < start + seconds / 3:
                meanwhile()
                time.sleep(interval)
            end, last = moment_of_progress()
            return (last - first) / (end - start)

        _round_trip(client, request)
        pairs = [(speed(lambda: None), speed(short_job)) for _ in range(3)]
    return {
        "start_median_s": statistics.median(waits),
        "start_worst_s": max(waits),
        "cost_percent": statistics.median(100 * (1 - shared / alone) for alone, shared in pairs),
    }

"""Several servers on one PostgreSQL, all on this machine: faults, fail-over and claims."""

import collections
import os
import random
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import grpc
import orrery
from harness.calls import model_job
from harness.client import Client
from harness.postgres import Postgres, Store
from harness.server import BIN, Server, eventually
from orrery.v1 import job_pb2, orrery_pb2

from bench.chaos import BACKLOG, UNFINISHED, digest, workloads
from bench.tools import Figures, cpu_seconds

T = TypeVar("T")

ONE_THREAD = {"POCL_MAX_PTHREAD_COUNT": "1"}
CHAOS_LEASE_SECONDS = 0.5
CHAOS_FLAGS = (
    "--checkpoint-interval=0.03s",
    "--time-slice=0.05s",
    f"--lease={CHAOS_LEASE_SECONDS}s",
)


@contextmanager
def new_store(postgres: Postgres) -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(dir=BIN.parent, prefix="bench-") as folder,
        Store(postgres, Path(folder)) as store,
    ):
        yield store


def load() -> Figures:
    return {"load average over the last minute": os.getloadavg()[0]}


def on_any(servers: Sequence[Server], dice: random.Random, call: Callable[[Client], T]) -> T:
    """As a client with several addresses does."""

    def attempt() -> list[T]:
        try:
            return [call(dice.choice(servers).client)]
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            return []

    return eventually(attempt, 300)[0]


def run_chaos(postgres: Postgres, faults: int, seed: int) -> Figures:
    """A job is lost if it does not succeed, and changed if any frame differs by a bit."""
    dice = random.Random(seed)
    work = workloads()
    kinds: collections.Counter[str] = collections.Counter()
    acknowledged: dict[str, int] = {}
    with new_store(postgres) as store:
        with Server(store.folder / "single", env=ONE_THREAD) as single:
            unbroken = [digest(single.client, single.client.run(b, **s)[0].id) for b, s in work]
        servers = [store.start(name, *CHAOS_FLAGS, env=ONE_THREAD) for name in "abc"]

        def submit(awake: list[Server]) -> None:
            kind, request_id = dice.randrange(len(work)), str(len(acknowledged))
            bodies, spec = work[kind]
            job = on_any(awake, dice, lambda client: client.submit(bodies, request_id, **spec))
            acknowledged[job.id] = kind

        def fill_queue(awake: list[Server]) -> None:
            request = orrery_pb2.ListJobsRequest(states=UNFINISHED)
            waiting = on_any(awake, dice, lambda client: client.stub.ListJobs(request))
            for _ in range(BACKLOG - len(waiting.jobs)):
                submit(awake)

        for _ in range(faults):
            fill_queue(servers)
            time.sleep(dice.uniform(0, 0.5))
            victim = dice.choice(servers)
            fault = dice.choices(["kills", "freezes", "restarts", "crashes"], [4, 4, 1, 1])[0]
            kinds[fault] += 1
            if fault == "kills":
                victim.stop(signal.SIGKILL)
                victim.start()
            elif fault == "freezes":  # Its worker goes on. Most freezes outlast the lease.
                victim.process.send_signal(signal.SIGSTOP)
                fill_queue([server for server in servers if server is not victim])
                time.sleep(dice.uniform(0, 3 * CHAOS_LEASE_SECONDS))
                victim.process.send_signal(signal.SIGCONT)
            else:
                postgres.stop(crash=fault == "crashes")
                postgres.start()

        def outcome(client: Client, job_id: str) -> str:
            if client.wait(job_id).state != job_pb2.JOB_STATE_SUCCEEDED:
                return "lost"
            return "same" if digest(client, job_id) == unbroken[acknowledged[job_id]] else "changed"

        outcomes: collections.Counter[str] = collections.Counter()
        for job_id in acknowledged:
            try:
                outcomes[on_any(servers, dice, lambda c, job_id=job_id: outcome(c, job_id))] += 1  # type: ignore[misc]
            except grpc.RpcError:
                outcomes["lost"] += 1
        logs = "".join(server.log() for server in servers)
        return {
            "server kills": kinds["kills"],
            "server freezes": kinds["freezes"],
            "database restarts": kinds["restarts"],
            "database crashes": kinds["crashes"],
            "leases that ran out": logs.count("a server's lease ran out"),
            "jobs": len(acknowledged),
            "lost": outcomes["lost"],
            "changed": outcomes["changed"],
            "doubled": int(store.sql("SELECT count(*) FROM jobs")) - len(acknowledged),
            "checkpoints found damaged": logs.count("checkpoint is damaged"),
        } | load()


def chaos(faults: int = 200) -> Figures:
    with Postgres() as postgres:
        return run_chaos(postgres, faults, seed=1)


def fail_over(rounds: int = 5) -> Figures:
    """From a signal to a job's server until a client sees the job running on another."""
    figures = {}
    with Postgres() as postgres, new_store(postgres) as store:
        front_server = store.start("front", "--devices=none")
        front = front_server.client
        servers = {name: store.start(name, env=ONE_THREAD) for name in "ab"}
        job_id = front.submit(**model_job(1024, 1e10)).id

        def host_other_than(lost: str) -> str:
            running = (j for j in front.watch(job_id) if j.state == job_pb2.JOB_STATE_RUNNING)
            hosts = (job.placements[0].device_id.split("/")[0] for job in running)
            return next(host for host in hosts if host != lost)

        host = host_other_than("")
        for how in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
            seconds = []
            for _ in range(rounds):
                time.sleep(0.5)
                victim, start = servers[host], time.monotonic()
                victim.process.send_signal(how)
                host = host_other_than(host)
                seconds.append(time.monotonic() - start)
                victim.stop(signal.SIGKILL if how == signal.SIGSTOP else how)
                victim.start()
            figures[f"{how.name}, median s"] = statistics.median(seconds)
            figures[f"{how.name}, longest s"] = max(seconds)

        with orrery.connect(f"{front_server.address},{servers['a'].address}") as client:
            start = time.monotonic()
            front_server.process.send_signal(signal.SIGSTOP)
            client.devices()
            figures["a client leaves a frozen server, s"] = time.monotonic() - start
    return figures | load()


def database_cpu_seconds(postgres: Postgres) -> float:
    """Of its processes that are alive."""
    pid = postgres.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(cpu_seconds(int(child)) for child in children)


def empty_a_queue(working: int, others: int, jobs: int) -> Figures:
    """Each of the smallest jobs is claimed, run and stored. CPU times a job exclude those at rest.

    `others` have no device, but hear of every change as any server does.
    """
    options = "-c", "autovacuum=off", "-c", "max_connections=300"
    with Postgres(*options) as postgres, new_store(postgres) as store:
        names = [f"s{n}" for n in range(working)]
        servers = [store.start(name, env=ONE_THREAD) for name in names]
        client = servers[0].client
        spec = model_job(2, 1, group="all")
        client.wait(client.submit(**spec).id)  # It compiles the kernels.
        for name in names:
            client.stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id=name))
        time.sleep(1)
        with ThreadPoolExecutor(16) as pool:
            for future in [pool.submit(client.submit, **spec) for _ in range(jobs)]:
                future.result()
            servers += pool.map(lambda n: store.start(f"api{n}", "--devices=none"), range(others))

        def clocks() -> tuple[float, float, float]:
            serving = sum(cpu_seconds(server.process.pid) for server in servers)
            return time.monotonic(), database_cpu_seconds(postgres), serving

        def since(start: tuple[float, float, float]) -> list[float]:
            return [now - then for now, then in zip(clocks(), start, strict=True)]

        time.sleep(1)
        start = clocks()
        time.sleep(4)
        idle_seconds, idle_database, idle_serving = since(start)

        start = clocks()
        for name in names:
            client.stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id=name))
        everyone = orrery_pb2.GetGroupRequest(name="all")
        while client.stub.GetGroup(everyone).succeeded <= jobs:
            time.sleep(0.5)
        time.sleep(0.5)  # For the news to reach everybody.
        seconds, database, serving = since(start)
        database -= idle_database * seconds / idle_seconds
        serving -= idle_serving * seconds / idle_seconds

        # From the first job's end to the last one's.
        span = "SELECT max(state_micros) - min(state_micros) FROM jobs WHERE position > 1"
        missed = sum(s.metrics()['orrery_claims_total{outcome="missed"}'] for s in servers)
        return {
            "jobs a second": (jobs - 1) / (int(store.sql(span)) / 1e6),
            "missed claims a job": missed / jobs,
            "database CPU ms a job": 1e3 * database / jobs,
            "servers' CPU ms a job": 1e3 * serving / jobs,
            "idle database, % of a core": 100 * idle_database / idle_seconds,
            "idle servers, % of a core": 100 * idle_serving / idle_seconds,
        } | load()


def claims() -> Figures:
    return {
        f"{count} servers: {name}": value
        for count in (1, 3)
        for name, value in empty_a_queue(count, 0, jobs=2000).items()
    }


def large_pool() -> Figures:
    """As many servers as 1,000 GPUs need, at eight each."""
    return empty_a_queue(3, 122, jobs=2000)

"""What the reliability tests share: a server on the faulty driver, and a job worth interrupting."""

import functools
import tempfile
from pathlib import Path

import grpc
import pytest
from bench.chaos import digest
from harness.bodies import cluster
from harness.server import BIN, Server, eventually
from orrery.v1 import job_pb2, orrery_pb2

# One thread a device, so that jobs take about as long on any machine.
ONE_DEVICE = {
    "OCL_ICD_VENDORS": str(BIN.parent / "tests" / "liborrery_faulty_driver.so"),
    "POCL_MAX_PTHREAD_COUNT": "1",
}
TWO_DEVICES = ONE_DEVICE | {"POCL_DEVICES": "pthread pthread"}
OFTEN = "--checkpoint-interval=0.05s"
TEAM = {"device_count": 2, "device_shares": [1, 1]}
TIME_STEP = 1 / 1024
STEPS = 400
FRAMES = 15  # Most fall between steps.


def submit(server, steps=STEPS, frames=FRAMES, bodies=None, limit_bytes=0, **fields):
    """By default a job of about a second, whose input and frames are in files."""
    physics = {"end_time": steps * TIME_STEP, "time_step": TIME_STEP, "softening": 0.05}
    output = {"frames": frames, "limit_bytes": limit_bytes}
    return server.client.submit(
        bodies or cluster(3000), physics=physics, output=output, **fields
    ).id


def submit_small(server, **fields):
    return submit(server, **({"steps": 10, "frames": 1, "bodies": cluster(100)} | fields))


def submit_endless(server, **fields):
    return submit(server, steps=10**9, frames=1, **fields)


@functools.cache
def unbroken(team):
    """The frames of the default job on a server that nothing disturbs."""
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), env=TWO_DEVICES) as server:
        job_id = submit(server, scheduling=TEAM if team else None)
        frames = digest(server.client, succeeded(server, job_id).id)
    assert [index for index, _ in frames] == list(range(FRAMES + 1))
    return frames


def until(server, job_id, condition):
    """The job, as soon as it meets a condition."""
    for job in server.client.watch(job_id):
        if condition(job):
            return job
    raise AssertionError(f"the job ended first:\n{job}")


def in_state(server, job_id, state):
    return until(server, job_id, lambda job: job.state == state)


def under_way(server, job_id):
    job = until(server, job_id, lambda job: job.frame_count >= 2)
    assert job.frame_count < job.spec.output.frames, "the job is too short to interrupt"
    return job


def succeeded(server, job_id):
    job = server.client.wait(job_id)
    assert job.state == job_pb2.JOB_STATE_SUCCEEDED, job
    return job


def finishes_unchanged(server, job_id, team=False):
    job = succeeded(server, job_id)
    assert digest(server.client, job_id) == unbroken(team=team)
    assert not job.bits_may_differ
    return job


def inject(rule, action, call, device=-1, marker=0, times="once"):
    """Places a fault in the file `rule`, as tests/faulty_driver/faults.h describes it."""
    rule.with_suffix(".new").write_text(f"{action} {call} {device} {marker} {times}\n")
    rule.with_suffix(".new").rename(rule)


def devices(server):
    return server.client.stub.ListDevices(orrery_pb2.ListDevicesRequest()).devices


def device_in(server, state, index=0):
    eventually(lambda: devices(server)[index].state == state)
    return devices(server)[index]


def count(server, metric, label):
    """A metric, summed over the series that have a label."""
    return sum(v for k, v in server.metrics().items() if k.startswith(metric) and label in k)


def restarts(server, cause):
    return count(server, "orrery_worker_restarts_total", f'cause="{cause}"')


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def job_files(server, job_id):
    return sorted((server.data_dir / "jobs" / job_id).glob("*"))


def refusal(code, call, *arguments, **fields):
    """The message with which a call fails."""
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments, **fields)
    assert raised.value.code() == code, raised.value
    return raised.value.details()

"""Small jobs that run on one device at the same time."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
import rig
from bench.chaos import digest
from harness.bodies import cluster, to_bodies
from harness.calls import model_job
from harness.server import Server, eventually
from orrery.v1 import job_pb2
from orrery.v1 import orrery_pb2 as api
from servers_rig import with_device

SEATS = 6
TOGETHER = f"--max-jobs-together={SEATS}"
MARKER = 0.00123456789


def sweep(server, steps=1200):
    """Jobs that differ in all that a launch could mix up. Most frames fall between steps."""
    ids = []
    for number, count in enumerate([1024, 1000, 513, 1024, 700, 900]):
        physics = model_job(count, steps)["physics"] | {
            "softening": 0.05 + 0.01 * number,
            "precision": "PRECISION_DOUBLE" if number == 2 else "PRECISION_MIXED",
            "integrator": "INTEGRATOR_YOSHIDA4" if number == 4 else "INTEGRATOR_LEAPFROG",
        }
        bodies = cluster(count, seed=number)
        ids.append(server.client.submit(bodies, physics=physics, output={"frames": 23}).id)
    return ids


def digests(server, ids):
    return [digest(server.client, rig.succeeded(server, job_id).id) for job_id in ids]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    with Server(folder, "--max-jobs-together=1", env=rig.ONE_DEVICE) as server:
        return digests(server, sweep(server))


def as_user(user):
    return [("orrery-user-bin", user.encode())]


def endless(server, user="ann", count=256):
    request = api.SubmitJobRequest(spec=job_pb2.JobSpec(**model_job(count, 1e10)))
    return server.client.stub.SubmitJob(request, metadata=as_user(user)).id


def runs(server, count):
    eventually(lambda: rig.devices(server)[0].running_jobs == count)


def all_advance(server, ids):
    for job_id in ids:
        steps = server.client.get(job_id).progress.steps
        rig.until(server, job_id, lambda job, steps=steps: job.progress.steps > steps)


def sweep_under_way(server):
    """They are queued first, so that they start together."""
    server.client.stub.DrainDevice(api.DrainDeviceRequest(id="0"))
    ids = sweep(server)
    server.client.stub.UndrainDevice(api.UndrainDeviceRequest(id="0"))
    runs(server, SEATS)
    rig.under_way(server, ids[0])
    return ids


def start_faulty(start_server, rule, *flags):
    return start_server(TOGETHER, *flags, env=rig.ONE_DEVICE | {"FAULTY_DRIVER_RULE": str(rule)})


def test_they_overlap_and_the_device_counts_once(start_server, orrery):
    server = start_server(TOGETHER, "--max-devices=1", "--time-slice=1h", env=rig.ONE_DEVICE)
    *ids, last = (endless(server) for _ in range(SEATS + 1))
    all_advance(server, ids)
    assert server.total("orrery_device_running_jobs") == SEATS
    assert f"run together, {SEATS} at most" in server.client.get(last).state_reason
    assert f"runs job {ids[0]} and {SEATS - 1} more" in orrery("devices", server=server).stdout
    assert re.search(f'"running_jobs": ?{SEATS}', orrery("devices", "--json", server=server).stdout)
    busy = server.total("orrery_device_busy_seconds_total")
    assert busy <= server.client.get(ids[0]).run_seconds + 1e-6

    server.client.stub.CancelJob(api.CancelJobRequest(id=ids[0]))
    all_advance(server, [*ids[1:], last])
    assert server.total("orrery_job_preemptions_total") == 0


def test_a_pause_and_a_cancel_change_no_bit_of_any(start_server, alone):
    server = start_server(TOGETHER, rig.OFTEN, env=rig.ONE_DEVICE)
    ids = sweep_under_way(server)
    server.client.stub.PauseJob(api.PauseJobRequest(id=ids[0]))
    server.client.stub.CancelJob(api.CancelJobRequest(id=ids[1]))
    assert digests(server, ids[2:4]) == alone[2:4]
    server.client.stub.ResumeJob(api.ResumeJobRequest(id=ids[0]))
    assert digests(server, [ids[0], *ids[4:]]) == [alone[0], *alone[4:]]
    assert server.total("orrery_worker_restarts_total") == 0


def test_shared_launches_change_no_bit_through_pauses_and_a_crash(start_server, tmp_path, alone):
    """A CPU is told to step them as a GPU does."""
    vendor = re.search(r"vendor_id\s*: (\S+)", Path("/proc/cpuinfo").read_text())[1]
    row = {"vendor": vendor, "cpu": True, "tile": 256, "span": 256, "unroll": 1, "convoy": True}
    rows = [row | {"bodies": 1, "float64": float64} for float64 in (False, True)]
    (tmp_path / "tunings.json").write_text(json.dumps({"version": 1, "direct": rows}))
    env = rig.ONE_DEVICE | {"ORRERY_TUNINGS": str(tmp_path / "tunings.json")}
    single = start_server("--max-jobs-together=1", env=env)
    expected = digests(single, sweep(single))
    assert all(one != other for one, other in zip(expected, alone, strict=True)), "no convoy"

    server = start_server(TOGETHER, rig.OFTEN, env=env)
    ids = sweep_under_way(server)
    server.client.stub.PauseJob(api.PauseJobRequest(id=ids[0]))
    rig.under_way(server, ids[4])
    os.kill(rig.devices(server)[0].worker_pid, signal.SIGKILL)
    eventually(lambda: rig.restarts(server, "crash") == 1)
    server.client.stub.ResumeJob(api.ResumeJobRequest(id=ids[0]))
    assert digests(server, ids) == expected


def test_a_killed_worker_is_one_strike_and_fails_none(start_server, alone):
    flags = (TOGETHER, rig.OFTEN, "--max-retries=0", "--quarantine-failures=2")
    server = start_server(*flags, env=rig.ONE_DEVICE)
    ids = sweep_under_way(server)
    os.kill(rig.devices(server)[0].worker_pid, signal.SIGKILL)
    eventually(lambda: rig.restarts(server, "crash") == 1)
    assert digests(server, ids) == alone
    assert max(server.client.get(job_id).retries for job_id in ids) == 1
    assert "quarantined" not in server.log()


def test_after_a_crash_they_join_again_from_a_checkpoint(start_server):
    server = start_server(TOGETHER, rig.OFTEN, "--time-slice=0.1s", env=rig.ONE_DEVICE)
    ids = [endless(server) for _ in range(3)]
    all_advance(server, ids)
    os.kill(rig.devices(server)[0].worker_pid, signal.SIGKILL)
    for job_id in ids:
        rig.until(server, job_id, lambda job: job.retries == 1)
    runs(server, 3)


def test_they_are_checkpointed_when_the_server_stops(start_server, alone):
    server = start_server(TOGETHER, env=rig.ONE_DEVICE)
    ids = sweep_under_way(server)
    assert server.stop() == 0
    server.start()
    assert digests(server, ids) == alone
    assert not any(server.client.get(job_id).retries for job_id in ids)


@pytest.mark.parametrize(("user", "count"), [("bob", 256), ("ann", 3000)])
def test_another_job_gets_its_turns(start_server, user, count):
    server = start_server(TOGETHER, "--time-slice=0.05s", env=rig.ONE_DEVICE)
    ids = [endless(server) for _ in range(SEATS + 2)]
    all_advance(server, ids)
    other = endless(server, user, count)
    for _ in range(3):
        all_advance(server, [other, *ids])
    assert rig.count(server, "orrery_job_preemptions_total", "held") >= SEATS
    assert rig.count(server, "orrery_job_preemptions_total", "evicted") == 0


def test_a_job_that_kills_workers_uses_up_no_others_retries(start_server, tmp_path):
    server = start_faulty(start_server, tmp_path / "rule", "--max-retries=2", "--time-slice=0.05s")
    ids = [endless(server) for _ in range(3)]
    all_advance(server, ids)
    rig.inject(tmp_path / "rule", "crash", "write", marker=MARKER, times="always")
    bodies = cluster(200)
    bodies["mass"][7] = MARKER
    physics = model_job(200)["physics"]
    request = api.SubmitJobRequest(spec={"physics": physics}, bodies=to_bodies(bodies))
    job = server.client.wait(server.client.stub.SubmitJob(request, metadata=as_user("ann")).id)
    assert (job.state, job.retries) == (job_pb2.JOB_STATE_FAILED, 2)
    all_advance(server, ids)
    assert [server.client.get(job_id).retries for job_id in ids] == [1, 1, 1]


def test_the_others_do_not_hide_one_that_hangs(start_server, tmp_path):
    server = start_faulty(start_server, tmp_path / "rule", "--hang-timeout=4s")
    ids = [endless(server) for _ in range(3)]
    all_advance(server, ids)
    rig.inject(tmp_path / "rule", "hang", "launch")
    eventually(lambda: rig.restarts(server, "hang") == 1)
    for job_id in ids:
        rig.until(server, job_id, lambda job: job.retries == 1)


def test_other_servers_count_their_device_once(store):
    first = with_device(store, "first", TOGETHER, "--max-devices=2")
    ids = [endless(first) for _ in range(SEATS)]
    counted = "SELECT sum(devices) FROM jobs WHERE state = 2"
    for left in range(SEATS, SEATS - 3, -1):
        runs(first, left)
        assert int(store.sql(counted)) == 1
        first.client.stub.CancelJob(api.CancelJobRequest(id=ids.pop(0)))
    second = with_device(store, "second", TOGETHER, "--max-devices=2")
    eventually(lambda: second.total("orrery_device_running_jobs") >= 1)
    all_advance(first, ids)

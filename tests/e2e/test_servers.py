"""Servers on one PostgreSQL store act as one service."""

import asyncio
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import orrery as package
import pytest
import rig
from bench.chaos import digest
from harness.calls import model_job, refused
from harness.server import eventually
from orrery import aio
from orrery.v1 import device_pb2, job_pb2
from orrery.v1 import orrery_pb2 as api
from servers_rig import NO_DEVICE, host_of, only_frames_are_left, running_on, summed, with_device


def endless(server, user="ann", **fields):
    request = api.SubmitJobRequest(spec=job_pb2.JobSpec(**model_job(256, 1e10, **fields)))
    return server.client.stub.SubmitJob(request, metadata=[("orrery-user-bin", user.encode())]).id


def test_a_server_without_devices_takes_every_call_about_another_servers_jobs(store):
    front = store.start("front", NO_DEVICE, env={"OCL_ICD_VENDORS": "/nonexistent"})
    stub = front.client.stub
    job_id = rig.submit(front)
    assert "waiting for a server" in front.client.get(job_id).state_reason
    assert front.total("orrery_healthy") == 1
    removed = rig.submit_small(front)

    with ThreadPoolExecutor() as pool:
        watch = front.client.watch(stub.PauseJob(api.PauseJobRequest(id=removed)).id)
        next(watch)
        streamed = pool.submit(digest, front.client, job_id)
        back = with_device(store, "back")
        assert host_of(rig.under_way(front, job_id)) == "back"
        assert stub.PauseJob(api.PauseJobRequest(id=job_id)).state == job_pb2.JOB_STATE_PAUSED
        assert back.client.get(job_id).state_reason == "its user paused it"
        stub.ResumeJob(api.ResumeJobRequest(id=job_id))
        assert streamed.result() == rig.unbroken(team=False)
    back.client.stub.DeleteJob(api.DeleteJobRequest(id=removed, force=True))
    with refused(grpc.StatusCode.NOT_FOUND):
        list(watch)
    rig.succeeded(front, job_id)
    only_frames_are_left(front, job_id)
    stub.ContinueJob(api.ContinueJobRequest(id=job_id, end_time=(rig.STEPS + 8) * rig.TIME_STEP))
    assert rig.succeeded(front, job_id).frame_count == rig.FRAMES + 2

    with refused(grpc.StatusCode.INVALID_ARGUMENT, "only 1 device", "on one server"):
        rig.submit_small(front, scheduling={"device_count": 2})
    group = [endless(front, "local", group="sweep") for _ in range(2)]
    first = rig.until(front, group[0], lambda job: job.progress.steps > 0)
    rig.until(front, group[0], lambda job: job.progress.steps > first.progress.steps)
    [device] = eventually(lambda: [d for d in rig.devices(front) if d.job_id in group])
    assert device.id == first.placements[0].device_id
    assert stub.CancelGroup(api.CancelGroupRequest(name="sweep")).cancelled == 2

    doomed = rig.submit_endless(front)
    rig.until(front, doomed, lambda job: job.frame_count > 0)
    stub.DeleteJob(api.DeleteJobRequest(id=doomed, force=True))
    with refused(grpc.StatusCode.NOT_FOUND):
        back.client.get(doomed)
    eventually(lambda: not (store.volume / "jobs" / doomed).exists())
    rig.device_in(front, device_pb2.DEVICE_STATE_IDLE)

    both = [front, back]

    def counted():  # At each renewal of a lease, so an older count may still hold `doomed`.
        stored = sum(server.total("orrery_jobs") for server in both)
        return stored, summed(both, 'orrery_jobs{state="cancelled"}')

    eventually(lambda: counted() == (3, 2))
    assert summed(both, "orrery_jobs_submitted_total") == 5
    assert summed(both, 'orrery_jobs_ended_total{state="cancelled"}') == 4
    front.stop()
    eventually(lambda: back.total("orrery_jobs") == 3)


def test_quotas_and_request_ids_hold_across_servers(store):
    servers = [store.start(n, NO_DEVICE, "--max-queued-jobs=25", "--max-streams=1") for n in "abc"]

    def submit(number):
        try:
            return servers[number % 3].client.submit(None, str(number // 3), **model_job(8)).id
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED, error
            return None

    with ThreadPoolExecutor(12) as pool:
        ids = list(pool.map(submit, range(120)))
    assert ids[0::3] == ids[1::3] == ids[2::3]
    accepted = set(ids) - {None}
    assert len(accepted) == 25
    for server in servers:
        assert {
            job.id for job in server.client.stub.ListJobs(api.ListJobsRequest()).jobs
        } == accepted

    def may_watch(server):
        watch = server.client.watch(ids[0])
        try:
            return bool(next(watch))
        except grpc.RpcError as error:
            assert "--max-streams" in error.details()
            return False
        finally:
            watch.cancel()
            eventually(lambda: server.total("orrery_open_streams") == 0)

    watch = servers[0].client.watch(ids[0])
    next(watch)
    eventually(lambda: not may_watch(servers[1]))
    watch.cancel()
    eventually(lambda: may_watch(servers[2]))


def test_a_device_quota_holds_across_servers(store):
    servers = [with_device(store, name, "--max-devices=1", "--time-slice=0.05s") for name in "ab"]
    started = time.monotonic()
    ids = [endless(server) for server in servers * 2]
    other = endless(servers[0], "bob")
    running = "SELECT count(*) FROM jobs WHERE submitter = 'ann' AND state = 2"

    def all_have_run():
        assert int(store.sql(running)) <= 1
        return all(servers[0].client.get(job_id).run_seconds > 0.2 for job_id in [*ids, other])

    eventually(all_have_run)
    assert sum(servers[1].client.get(i).run_seconds for i in ids) < time.monotonic() - started


def test_time_used_on_one_server_counts_against_a_user_on_another(store):
    first = with_device(store, "first")
    used = endless(first, "ann")
    rig.until(first, used, lambda job: job.run_seconds > 1.5)
    first.client.stub.CancelJob(api.CancelJobRequest(id=used))
    eventually(lambda: float(store.sql("SELECT sum(seconds) FROM usage")) > 1.4)
    front = store.start("front", NO_DEVICE)
    first.stop()

    # Ann came first, and the new server has never seen her.
    ann, bob = endless(front, "ann"), endless(front, "bob")
    with_device(store, "second", "--time-slice=0.02s")
    rig.until(front, bob, lambda job: job.run_seconds > 0.7)
    ann_job, bob_job = front.client.get(ann), front.client.get(bob)
    assert ann_job.run_seconds < max(0.3, bob_job.run_seconds - 1)


def test_a_user_with_many_jobs_gets_no_more_of_two_servers_than_one_with_few(store):
    a, b = (with_device(store, name, "--time-slice=0.05s") for name in "ab")
    # A job cannot give way while its kernels are compiled.
    for job_id in [endless(a, "local", group="warm-up") for _ in "ab"]:
        rig.until(a, job_id, lambda job: job.progress.steps > 0)
    a.client.stub.CancelGroup(api.CancelGroupRequest(name="warm-up"))
    jobs = {"ann": [endless(a, "ann") for _ in range(8)], "bob": [endless(b, "bob") for _ in "12"]}

    def seconds():
        return [sum(a.client.get(i).run_seconds for i in ids) for ids in jobs.values()]

    ann, bob = eventually(lambda: sum(now := seconds()) > 6 and now)
    assert 0.35 < bob / (ann + bob) < 0.65  # By jobs it would be 0.2.


def test_a_user_over_their_share_cannot_keep_a_server_to_themselves(store):
    flags = "--time-slice=0.05s", "--eviction-slice=0.5s", "--lease=10m"
    a = with_device(store, "a", *flags)
    running_on(a, endless(a, "ann"), "a")
    b = with_device(store, "b", *flags)
    a.process.send_signal(signal.SIGSTOP)  # So both of Bob's jobs are loaded on b.
    ids = [endless(b, "bob") for _ in range(2)]
    for job_id in ids:
        running_on(b, job_id, "b")
    a.process.send_signal(signal.SIGCONT)
    store.sql(
        "INSERT INTO usage VALUES ('ann', 1000, now()) "
        "ON CONFLICT (submitter) DO UPDATE SET seconds = 1000"
    )
    eventually(lambda: {host_of(b.client.get(job_id)) for job_id in ids} == {"a", "b"}, 20)


def test_jobs_spread_to_a_new_server_and_leave_one_that_is_drained_or_stopped(store, orrery):
    # Only a checkpoint made on the way out can carry these jobs' steps along.
    flags = "--time-slice=0.05s", "--checkpoint-interval=1h", "--lease=10m"
    a = with_device(store, "a", *flags)
    ids = [endless(a), endless(a)]
    for job_id in ids:
        running_on(a, job_id, "a")
    b = with_device(store, "b", *flags)
    eventually(lambda: {host_of(a.client.get(job_id)) for job_id in ids} == {"a", "b"})

    table = orrery("devices", server=b).stdout
    assert "a/0" in table and "b/0" in table
    assert '"a/0"' in orrery("devices", "drain", "0", server=b, status=2).stderr
    orrery("devices", "drain", "a", server=b)
    rig.device_in(b, device_pb2.DEVICE_STATE_DRAINED)
    for job_id in ids:
        running_on(a, job_id, "b")
    a.stop()
    a.start()
    assert rig.devices(a)[0].state == device_pb2.DEVICE_STATE_DRAINED

    assert b.total("orrery_checkpoints_total") == 0
    assert b.stop() == 0
    assert store.sql("SELECT count(*) FROM jobs WHERE owner != 0") == "0"
    assert len(rig.devices(a)) == 1
    steps = [a.client.get(job_id).progress.steps for job_id in ids]
    orrery("devices", "undrain", "a/0", server=a)
    for job_id, before in zip(ids, steps, strict=True):
        assert running_on(a, job_id, "a").progress.steps >= before - 1 > 0
    assert a.total("orrery_servers_lost_total") == 0


def test_clients_turn_to_the_next_address(store, orrery):
    back = with_device(store, "back")
    fronts = [store.start(name, NO_DEVICE) for name in ("x", "y", "z")]
    addresses = ",".join(server.address for server in [*fronts, back])
    fronts[0].stop()
    job_id = rig.submit(back)
    with (
        package.connect(addresses) as client,
        ThreadPoolExecutor() as pool,
    ):
        waited = pool.submit(orrery, "wait", job_id, "--json", env={"ORRERY_SERVER": addresses})
        frames = client.job(job_id).frames()
        indices = [next(frames).index]
        back.process.send_signal(signal.SIGSTOP)  # So that the job outlasts the first two.
        eventually(lambda: fronts[1].total("orrery_open_streams") >= 2 or waited.done())
        fronts[1].stop(signal.SIGKILL)
        eventually(lambda: fronts[2].total("orrery_open_streams") >= 1 or waited.done())
        back.process.send_signal(signal.SIGCONT)
        assert indices + [frame.index for frame in frames] == list(range(rig.FRAMES + 1))
        assert json.loads(waited.result().stdout)["state"].lower() == "succeeded"
        assert f"going on with {fronts[2].address}" in waited.result().stderr

    async def count_devices():
        async with await aio.connect(addresses) as client:
            return len(await client.devices())

    assert asyncio.run(count_devices()) == 1
    dead = ",".join(server.address for server in fronts[:2])
    assert dead in orrery("list", "--server", dead, status=1).stderr
    with pytest.raises(package.errors.Unavailable, match=dead):
        package.connect(dead)


def test_clients_pass_over_a_frozen_server(store, orrery):
    frozen, sound = (store.start(name, NO_DEVICE) for name in "ab")
    job_id = rig.submit_small(sound)
    frozen.process.send_signal(signal.SIGSTOP)
    addresses = f"{frozen.address}, {sound.address}"
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(orrery, "get", job_id, "--server", addresses)
        with package.connect(addresses) as client:
            assert client.job(job_id).id == job_id
        assert job_id in shown.result().stdout


def test_one_server_expires_old_jobs_and_sweeps_forsaken_files(store):
    back = with_device(store, "back")
    job_id = rig.succeeded(back, rig.submit(back, steps=4, frames=2)).id
    only_frames_are_left(back, job_id)
    frames = digest(back.client, job_id)
    stray = store.volume / "jobs" / job_id / "checkpoint-1-9.log"
    old, new = (store.volume / "jobs" / name / "input" for name in ("a" * 12, "b" * 12))
    for path in (stray, old, new):
        path.parent.mkdir(exist_ok=True)
        path.write_text("left by a server that died")
    for path in (old, old.parent, new.parent):
        os.utime(path, (0, 0))
    back.stop()

    front = store.start("front", NO_DEVICE)
    eventually(lambda: not stray.exists() and not old.parent.exists())
    assert digest(front.client, job_id) == frames
    front.stop()
    assert new.exists(), "it may be another server's upload"
    store.start("strict", NO_DEVICE, "--expire-after=1ms")
    eventually(lambda: not stray.parent.exists())

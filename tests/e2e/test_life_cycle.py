"""Slices, pauses, limits, continuing and draining: none of them changes a bit."""

import os
import random
import signal
import time
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import pytest
import rig
from harness.bodies import cluster
from harness.server import Server, eventually
from orrery.v1 import device_pb2, job_pb2, orrery_pb2

PAUSED = job_pb2.JOB_STATE_PAUSED
PRECONDITION = grpc.StatusCode.FAILED_PRECONDITION


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ("--time-slice=0.1s", "--checkpoint-interval=1h")
    with Server(tmp_path_factory.mktemp("life_cycle"), *flags, env=rig.ONE_DEVICE) as running:
        yield running


def pause(server, job_id):
    return server.client.stub.PauseJob(orrery_pb2.PauseJobRequest(id=job_id))


def resume(server, job_id, **limits):
    return server.client.stub.ResumeJob(orrery_pb2.ResumeJobRequest(id=job_id, **limits))


def cancel(server, job_id):
    return server.client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job_id))


def extend(server, job_id, steps, frames=1):
    request = orrery_pb2.ContinueJobRequest(
        id=job_id, end_time=steps * rig.TIME_STEP, frames=frames
    )
    return server.client.stub.ContinueJob(request)


def preemptions(server, how):
    return rig.count(server, "orrery_job_preemptions_total", how)


def test_a_short_job_passes_a_long_one_that_tells_its_time_left(server):
    long = rig.submit_endless(server)
    job = rig.until(server, long, lambda job: job.progress.HasField("remaining_seconds"))
    assert job.progress.remaining_seconds > 1000
    rig.succeeded(server, rig.submit_small(server))
    rig.until(server, long, lambda later: later.progress.steps > job.progress.steps)
    assert cancel(server, long).state == job_pb2.JOB_STATE_CANCELLED
    rig.device_in(server, device_pb2.DEVICE_STATE_IDLE)


def test_jobs_take_turns_without_leaving_the_device(server):
    before = preemptions(server, "held"), server.total("orrery_checkpoints_total")
    jobs = [rig.submit(server), rig.submit(server)]
    assert "waiting" in rig.in_state(server, jobs[1], job_pb2.JOB_STATE_QUEUED).state_reason
    for job_id in jobs:
        rig.finishes_unchanged(server, job_id)
    assert preemptions(server, "held") >= before[0] + 2
    assert server.total("orrery_checkpoints_total") == before[1]


def test_jobs_that_do_not_fit_together_evict_each_other(start_server):
    env = rig.ONE_DEVICE | {"FAULTY_DRIVER_MEMORY": "1750000"}
    server = start_server("--time-slice=0.1s", "--eviction-slice=0.1s", env=env)
    for job_id in [rig.submit(server), rig.submit(server)]:
        assert rig.finishes_unchanged(server, job_id).retries == 0
    assert preemptions(server, "evicted") >= 2
    too_large = rig.refusal(
        grpc.StatusCode.RESOURCE_EXHAUSTED, rig.submit, server, bodies=cluster(20_000)
    )
    assert "device memory" in too_large


def test_a_paused_job_stands_still_with_a_checkpoint(server):
    checkpoints = server.total("orrery_checkpoints_total")
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    paused = pause(server, job_id)
    assert paused.state == PAUSED
    rig.succeeded(server, rig.submit_small(server))
    assert pause(server, job_id) == paused
    assert server.total("orrery_checkpoints_total") == checkpoints + 1
    resume(server, job_id)
    rig.finishes_unchanged(server, job_id)
    assert "succeeded" in rig.refusal(PRECONDITION, pause, server, job_id)
    assert "succeeded" in rig.refusal(PRECONDITION, resume, server, job_id)


def test_a_paused_job_is_not_blamed_for_its_worker(server):
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    pause(server, job_id)
    os.kill(rig.devices(server)[0].worker_pid, signal.SIGKILL)
    rig.succeeded(server, rig.submit_small(server))
    resume(server, job_id)
    assert rig.finishes_unchanged(server, job_id).retries == 0


def test_a_job_pauses_at_its_wall_limit(server):
    job_id = rig.submit(server, scheduling={"wall_limit_seconds": 0.1})
    job = rig.in_state(server, job_id, PAUSED)
    assert "wall-time limit" in job.state_reason
    assert job.run_seconds >= 0.1
    assert job.progress.steps >= job.latest.step
    assert server.client.get(job_id) == job
    assert "higher limit" in rig.refusal(PRECONDITION, resume, server, job_id)
    resume(server, job_id, wall_limit_seconds=0)
    rig.finishes_unchanged(server, job_id)


def test_a_job_pauses_before_its_output_limit(server):
    job_id = rig.submit(server, limit_bytes=700_000)
    job = rig.in_state(server, job_id, PAUSED)
    assert "output limit" in job.state_reason
    assert job.frame_count == 3
    assert job.output_bytes <= 700_000
    assert "output_limit_bytes" in rig.refusal(PRECONDITION, resume, server, job_id)
    resume(server, job_id, output_limit_bytes=0)
    rig.finishes_unchanged(server, job_id)


@pytest.mark.parametrize("count", [100, 3000])
def test_a_continued_job_equals_a_longer_one(server, count):
    whole = rig.succeeded(server, rig.submit(server, steps=40, frames=4, bodies=cluster(count)))
    job_id = rig.submit(server, steps=10, frames=1, bodies=cluster(count))
    rig.succeeded(server, job_id)
    assert "end_time" in rig.refusal(grpc.StatusCode.INVALID_ARGUMENT, extend, server, job_id, 10)
    extend(server, job_id, 30, frames=2)
    rig.succeeded(server, job_id)
    extend(server, job_id, 40)
    job = rig.succeeded(server, job_id)
    assert (job.spec, job.progress) == (whole.spec, whole.progress)
    assert rig.digest(server.client, job_id) == rig.digest(server.client, whole.id)


def test_a_continued_job_keeps_only_its_frames(server):
    job_id = rig.succeeded(server, rig.submit(server, steps=1, frames=1)).id
    extend(server, job_id, 2)
    rig.succeeded(server, job_id)
    extend(server, job_id, rig.STEPS, frames=rig.FRAMES)
    rig.until(server, job_id, lambda job: job.frame_count > 3)
    pause(server, job_id)
    eventually(lambda: any("checkpoint" in f.name for f in rig.job_files(server, job_id)))
    resume(server, job_id)
    rig.succeeded(server, job_id)
    kept = ["frames-1.log", "frames-2.log", "frames-3.log"]
    eventually(lambda: [file.name for file in rig.job_files(server, job_id)] == kept)


def test_a_wrong_g_and_a_large_energy_error_are_said(server):
    bodies = cluster(100)
    sound, _ = server.client.run(bodies, physics={"end_time": 0.1, "softening": 0.1})
    assert not sound.warnings
    fast = bodies | {"velocity": bodies["velocity"] * np.sqrt(43007)}
    wrong_g, _ = server.client.run(fast, physics={"end_time": 0.001, "softening": 0.1})
    assert ["--G" in warning for warning in wrong_g.warnings] == [True]
    coarse, _ = server.client.run(bodies, physics={"end_time": 20, "time_step": 2})
    assert coarse.energy_error > 0.01
    assert ["--dt" in warning for warning in coarse.warnings] == [True]


def test_draining_moves_a_job_closes_the_device_and_outlasts_a_restart(start_server):
    server = start_server(env=rig.TWO_DEVICES)
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    (busy,) = (device for device in rig.devices(server) if device.job_id == job_id)
    server.client.stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id=busy.id))
    assert rig.device_in(server, device_pb2.DEVICE_STATE_DRAINED, busy.index).worker_pid == 0
    assert not rig.is_alive(busy.worker_pid)
    job = rig.finishes_unchanged(server, job_id)
    assert job.retries == 0
    assert job.placements[0].device_id != busy.id

    server.stop()
    server.start()
    assert rig.devices(server)[busy.index].state == device_pb2.DEVICE_STATE_DRAINED
    server.client.stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id=str(busy.index)))
    rig.device_in(server, device_pb2.DEVICE_STATE_IDLE, busy.index)


def test_two_devices_run_two_jobs_or_one_together(start_server):
    server = start_server("--time-slice=0.1s", env=rig.TWO_DEVICES)
    apart = [rig.finishes_unchanged(server, i) for i in [rig.submit(server), rig.submit(server)]]
    assert apart[0].placements[0].device_id != apart[1].placements[0].device_id

    job_id = rig.submit(server, scheduling=rig.TEAM, limit_bytes=700_000)
    rig.in_state(server, job_id, PAUSED)
    resume(server, job_id, output_limit_bytes=0)
    rig.succeeded(server, rig.submit_small(server))
    job = rig.finishes_unchanged(server, job_id, team=True)
    assert job.retries == 0
    assert [p.share for p in job.placements] == pytest.approx([0.5, 0.5], abs=0.1)

    def exchanges():
        descriptors = Path(f"/proc/{server.process.pid}/fd").iterdir()
        return [fd for fd in descriptors if "exchange" in os.path.realpath(fd)]

    eventually(lambda: not exchanges())


def test_a_job_that_moves_to_another_type_of_device_says_so(start_server):
    server = start_server(env=rig.TWO_DEVICES | {"FAULTY_DRIVER_GPU": "1"})
    job_id = rig.submit_endless(server, bodies=cluster(100))
    on_gpu = rig.until(server, job_id, lambda job: job.progress.steps > 0)
    assert on_gpu.placements[0].device_kind == device_pb2.DEVICE_KIND_GPU
    assert not on_gpu.bits_may_differ
    server.stop()
    server.flags = ["--devices=cpu"]
    server.start()
    steps = rig.in_state(server, job_id, job_pb2.JOB_STATE_RUNNING).progress.steps
    on_cpu = rig.until(server, job_id, lambda job: job.progress.steps > steps)
    assert on_cpu.placements[0].device_kind == device_pb2.DEVICE_KIND_CPU
    assert on_cpu.bits_may_differ


def test_no_order_of_commands_and_faults_changes_a_result(start_server, seed=1, rounds=150):
    dice = random.Random(seed)
    env = rig.TWO_DEVICES | {"FAULTY_DRIVER_MEMORY": "2600000"}
    flags = ("--time-slice=0.01s", "--eviction-slice=0.01s", "--max-retries=99")
    server = start_server(*flags, "--quarantine-failures=99", env=env)
    stub = server.client.stub
    kinds = [None, rig.TEAM]

    def submit(kind):
        return rig.submit(server, steps=30, frames=7, scheduling=kinds[kind])

    jobs = {submit(kind): kind for kind in range(len(kinds))}
    unbroken = [rig.digest(server.client, job_id) for job_id in jobs]
    drained = set()

    def add(_):
        kind = dice.randrange(len(kinds))
        jobs[submit(kind)] = kind

    def delete(job_id):
        stub.DeleteJob(orrery_pb2.DeleteJobRequest(id=job_id, force=True))
        del jobs[job_id]

    def toggle_device(_):
        if drained:
            stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id=drained.pop()))
        elif dice.random() < 0.3:
            drained.add(stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id=dice.choice("01"))).id)

    def kill(_):
        if (pid := dice.choice(rig.devices(server)).worker_pid) and dice.random() < 0.3:
            os.kill(pid, signal.SIGKILL)

    actions = [add, add, delete, toggle_device, kill]
    actions += 2 * [partial(pause, server)] + 4 * [partial(resume, server)]
    unfinished = [job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING, PAUSED]
    for _ in range(rounds):
        open_jobs = stub.ListJobs(orrery_pb2.ListJobsRequest(states=unfinished)).jobs
        try:
            if open_jobs:
                dice.choice(actions)(dice.choice(open_jobs).id)
            else:
                add(None)
        except grpc.RpcError as error:
            assert error.code() == PRECONDITION  # The job has just ended.
        except ProcessLookupError:
            pass  # So has the worker.
        time.sleep(dice.uniform(0, 0.04))

    if drained:
        toggle_device(None)
    for job_id, kind in jobs.items():
        if server.client.get(job_id).state == PAUSED:
            resume(server, job_id)
        rig.succeeded(server, job_id)
        assert rig.digest(server.client, job_id) == unbroken[kind]
    assert rig.restarts(server, "fault") + rig.restarts(server, "hang") == 0
    eventually(lambda: {p.name for p in (server.data_dir / "jobs").iterdir()} == jobs.keys())

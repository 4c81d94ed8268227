"""Damaged files, a full disk, and what is removed when."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import grpc
import harness.server
import pytest
import rig
from harness.server import eventually
from orrery.v1 import job_pb2, orrery_pb2


def flip_a_bit(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def stopped_in_mid_job(start_server):
    """A stopped server, and a job of it with an input, frames and a checkpoint on disk."""
    server = start_server(env=rig.ONE_DEVICE)
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    server.stop()
    files = {path.name.split("-")[0]: path for path in rig.job_files(server, job_id)}
    assert files.keys() == {"input", "frames", "checkpoint"}
    return server, job_id, files


def test_a_start_cuts_torn_tails_and_removes_leftovers(start_server):
    server, job_id, files = stopped_in_mid_job(start_server)
    published = files["frames"].read_bytes()
    files["frames"].write_bytes(published + published[:1000])
    unpublished = files["frames"].with_name("frames-99")
    abandoned_upload = server.data_dir / "jobs" / "abcdefgh1234"
    not_ours = server.data_dir / "jobs" / "notes.txt"
    abandoned_upload.mkdir()
    for path in (unpublished, abandoned_upload / "input", not_ours):
        path.write_bytes(b"ORL")

    server.start()
    assert files["frames"].read_bytes() == published
    assert [p.exists() for p in (unpublished, abandoned_upload, not_ours)] == [False, False, True]
    job = rig.finishes_unchanged(server, job_id)
    eventually(lambda: not files["input"].exists())
    eventually(lambda: all(p.name.startswith("frames") for p in rig.job_files(server, job_id)))
    assert sum(path.stat().st_size for path in rig.job_files(server, job_id)) == job.output_bytes


def test_a_damaged_checkpoint_costs_only_time(start_server):
    server, job_id, files = stopped_in_mid_job(start_server)
    flip_a_bit(files["checkpoint"], 5000)
    server.start()
    rig.finishes_unchanged(server, job_id)
    assert "checkpoint is damaged" in server.log()


def test_a_job_with_nothing_sound_to_start_from_fails_and_keeps_its_frames(start_server):
    server, job_id, files = stopped_in_mid_job(start_server)
    files["checkpoint"].unlink()
    flip_a_bit(files["input"], 5000)
    server.start()
    job = server.client.wait(job_id)
    assert job.failure.code == grpc.StatusCode.DATA_LOSS.value[0]
    assert "damaged" in job.failure.message
    assert rig.digest(server.client, job_id) == rig.unbroken(team=False)[: job.frame_count]


def test_a_damaged_frame_is_reported_and_its_neighbours_are_served(start_server):
    server = start_server(env=rig.ONE_DEVICE)
    job = rig.succeeded(server, rig.submit(server, steps=2, frames=2))
    (segment,) = server.data_dir.glob("jobs/*/frames*")
    flip_a_bit(segment, job.output_bytes // 2)
    frames = server.client.frames(job.id)
    assert next(frames).index == 0
    assert "damaged" in rig.refusal(grpc.StatusCode.DATA_LOSS, next, frames)
    assert [frame.index for frame in server.client.frames(job.id, first_frame=2)] == [2]


def test_a_missing_database_does_not_cost_the_frames(start_server):
    server, _, files = stopped_in_mid_job(start_server)
    (server.data_dir / "jobs.db").unlink()
    with pytest.raises(RuntimeError, match=r"jobs\.db is missing"):
        server.start()
    assert files["frames"].exists()


def test_deleting_a_running_job_leaves_nothing(start_server):
    server = start_server(rig.OFTEN, env=rig.ONE_DEVICE)
    job_id = rig.submit(server, steps=10**5, frames=10**4)
    rig.under_way(server, job_id)
    delete = server.client.stub.DeleteJob
    rig.refusal(grpc.StatusCode.FAILED_PRECONDITION, delete, orrery_pb2.DeleteJobRequest(id=job_id))
    delete(orrery_pb2.DeleteJobRequest(id=job_id, force=True))
    rig.refusal(grpc.StatusCode.NOT_FOUND, server.client.get, job_id)
    rig.succeeded(server, rig.submit_small(server))
    eventually(lambda: not (server.data_dir / "jobs" / job_id).exists())


def test_only_ended_jobs_expire_and_only_by_policy(start_server):
    server = start_server(env=rig.ONE_DEVICE)
    old = rig.succeeded(server, rig.submit(server, steps=1, frames=1)).id
    paused = rig.submit_endless(server)
    server.client.stub.PauseJob(orrery_pb2.PauseJobRequest(id=paused))

    def restart_and_list(*flags):
        server.stop()
        server.flags = list(flags)
        server.start()
        return [job.id for job in server.client.stub.ListJobs(orrery_pb2.ListJobsRequest()).jobs]

    assert restart_and_list("--expire-after=1h") == [paused, old]
    assert restart_and_list("--expire-after=1ms") == [paused]
    eventually(lambda: not rig.job_files(server, old))


def start_servers_through(command, tmp_path, monkeypatch):
    program = shlex.quote(str(harness.server.BIN / "orrery-server"))
    wrapper = tmp_path / "orrery-server"
    wrapper.write_text(f'#!/bin/sh\nexec {command} {program} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setattr(harness.server, "BIN", tmp_path)


def test_folders_that_take_no_writes_fail_no_job(start_server, tmp_path, monkeypatch):
    if subprocess.run(["unshare", "--user", "true"]).returncode != 0:
        pytest.skip("this system allows no user namespaces")
    rig.unbroken(team=False)
    start_servers_through("unshare --user", tmp_path, monkeypatch)  # Modes then bind root too.
    server = start_server(rig.OFTEN, env=rig.ONE_DEVICE)
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    jobs = server.data_dir / "jobs"
    for folder in jobs, jobs / job_id:
        folder.chmod(0o500)
    eventually(lambda: "cannot write to its data folder" in server.client.get(job_id).state_reason)
    eventually(lambda: server.total("orrery_healthy") == 0)

    jobs.chmod(0o700)
    assert (
        "Permission denied" in rig.in_state(server, job_id, job_pb2.JOB_STATE_PAUSED).state_reason
    )
    eventually(lambda: server.total("orrery_healthy") == 1)
    (jobs / job_id).chmod(0o700)
    server.client.stub.ResumeJob(orrery_pb2.ResumeJobRequest(id=job_id))
    assert rig.finishes_unchanged(server, job_id).retries == 0


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """Gives the test's first server a data folder of 48 MiB, and returns the test's way into it.

    The file system is mounted in a namespace of its own, which needs no privilege.
    """
    rig.unbroken(team=False)
    folder = tmp_path / "server0" / "data"
    folder.mkdir(parents=True)
    mount = 'mount -t tmpfs -o size=48m tmpfs "$0" && echo mounted && cat'
    with subprocess.Popen(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as keeper:
        if not keeper.stdout.readline():
            pytest.skip("this system allows no user namespaces")
        enter = f"nsenter --target {keeper.pid} --user --mount --preserve-credentials"
        start_servers_through(enter, tmp_path, monkeypatch)
        yield Path(f"/proc/{keeper.pid}/root{folder}")


def fill(folder, leave=0):
    with (folder / "filler").open("ab", buffering=0) as filler, contextlib.suppress(OSError):
        while (disk := os.statvfs(folder)).f_bavail * disk.f_frsize > leave:
            filler.write(bytes(1 << 20))


def waits_for_disk(server, job_id):
    eventually(lambda: "disk is full" in server.client.get(job_id).state_reason)


def test_work_stops_at_the_free_disk_limit_and_goes_on_by_itself(small_disk, start_server):
    server = start_server(f"--min-free-disk-bytes={16 << 20}", env=rig.ONE_DEVICE)
    assert "keeps 16 MiB" in rig.refusal(
        grpc.StatusCode.RESOURCE_EXHAUSTED, rig.submit, server, frames=150
    )
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    fill(small_disk, leave=12 << 20)
    waits_for_disk(server, job_id)
    assert "disk" in rig.refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, rig.submit_small, server)
    (small_disk / "filler").unlink()
    assert rig.finishes_unchanged(server, job_id).retries == 0


def test_a_disk_without_one_free_byte_loses_nothing(small_disk, start_server):
    server = start_server("--min-free-disk-bytes=0", rig.OFTEN, env=rig.ONE_DEVICE)
    old = rig.succeeded(server, rig.submit_small(server)).id
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    fill(small_disk)
    waits_for_disk(server, job_id)
    eventually(lambda: not (small_disk / "reserve").exists())
    fill(small_disk)  # Takes the room that the server had kept for itself.

    def a_write_fails():
        try:
            server.client.stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id="0"))
            server.client.stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id="0"))
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED

    eventually(a_write_fails)
    eventually(lambda: server.total("orrery_healthy") == 0)
    assert len(rig.digest(server.client, old)) == 2
    waits_for_disk(server, job_id)

    (small_disk / "filler").unlink()
    eventually(lambda: server.total("orrery_healthy") == 1)
    server.client.stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id="0"))
    assert rig.finishes_unchanged(server, job_id).retries == 0


def test_a_server_starts_on_a_full_disk_and_lets_jobs_be_deleted(small_disk, start_server):
    server = start_server("--min-free-disk-bytes=0", env=rig.ONE_DEVICE)
    big = rig.succeeded(server, rig.submit(server, steps=10, frames=120)).id
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    server.stop(signal.SIGKILL)
    fill(small_disk)
    server.start()
    waits_for_disk(server, job_id)
    assert server.client.get(job_id).state == job_pb2.JOB_STATE_QUEUED
    server.client.stub.DeleteJob(orrery_pb2.DeleteJobRequest(id=big))
    rig.finishes_unchanged(server, job_id)

"""deploy/backup.sh, and what a server makes of its archives."""

import fcntl
import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import rig
from bench.chaos import digest
from harness.bodies import cluster
from harness.server import ROOT, Server, eventually
from orrery.v1 import job_pb2, orrery_pb2

BACKUP = ROOT / "deploy" / "backup.sh"


def back_up(data_dir, status=0, env=None):
    result = subprocess.run([BACKUP, data_dir], capture_output=True, env=os.environ | (env or {}))
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr.decode()


def restore(archive, folder, check=True):
    """As docs/operations.md says to, for a Server on `folder`."""
    (folder / "data").mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder / "data"], input=archive, check=check)
    return folder


def all_jobs(server):
    request = orrery_pb2.ListJobsRequest(page_size=1000)
    response = server.client.stub.ListJobs(request)
    assert not response.next_page_token
    return {job.id: job for job in response.jobs}


def submit_brief(server):
    """Its input and frames are in files, which are made and removed within a moment."""
    return rig.submit(server, steps=4, frames=2, bodies=cluster(2000))


def test_backups_taken_under_load_restore_every_job_with_the_same_bits(start_server, tmp_path):
    server = start_server(rig.OFTEN, "--time-slice=0.02s", env=rig.TWO_DEVICES)
    stop = threading.Event()
    kept = []

    def load(submit):
        while not stop.is_set():
            kept.append(submit(server))
            doomed = submit(server)
            rig.succeeded(server, kept[-1])
            rig.succeeded(server, doomed)
            server.client.stub.DeleteJob(orrery_pb2.DeleteJobRequest(id=doomed))
            stop.wait(0.03)

    bits = {
        submit: digest(server.client, rig.succeeded(server, submit(server)).id)
        for submit in (rig.submit_small, submit_brief)
    }
    backups = []
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, submit) for submit in bits]
        try:
            eventually(lambda: len(kept) >= 4)
            for _ in range(3):
                long_job = rig.submit(server)
                rig.under_way(server, long_job)
                acknowledged = {long_job, *kept}
                backups.append((acknowledged, long_job, back_up(server.data_dir)))
                if len(backups) < 3:
                    server.client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=long_job))
        finally:
            stop.set()
        for done in loads:
            done.result()

    # The server itself noticed nothing.
    assert rig.finishes_unchanged(server, long_job).retries == 0
    assert server.total("orrery_worker_restarts_total") == 0
    assert not (server.data_dir / ".backup").exists()
    server.stop()
    shutil.rmtree(server.data_dir)

    for number, (acknowledged, long_job, archive) in enumerate(backups):
        with Server(restore(archive, tmp_path / f"copy{number}"), env=rig.TWO_DEVICES) as copy:
            jobs = all_jobs(copy)
            assert jobs.keys() >= acknowledged
            assert jobs[long_job].state != job_pb2.JOB_STATE_SUCCEEDED, "not taken in mid-job"
            assert jobs[long_job].frame_count >= 2
            rig.finishes_unchanged(copy, long_job)
            for job in jobs.values():
                if submit := {100: rig.submit_small, 2000: submit_brief}.get(job.body_count):
                    assert digest(copy.client, rig.succeeded(copy, job.id).id) == bits[submit]
            assert "damaged" not in copy.log()


def test_a_stopped_server_is_backed_up_and_half_an_archive_is_refused(start_server, tmp_path):
    server = start_server(env=rig.ONE_DEVICE)
    job_id = rig.succeeded(server, submit_brief(server)).id
    frames = digest(server.client, job_id)
    server.stop()
    archive = back_up(server.data_dir)
    with Server(restore(archive, tmp_path / "whole"), env=rig.ONE_DEVICE) as copy:
        assert digest(copy.client, job_id) == frames
    with pytest.raises(RuntimeError, match=r"jobs\.db is missing"):
        Server(restore(archive[: len(archive) // 2], tmp_path / "half", check=False))


def test_a_backup_that_fails_says_why_and_lets_the_server_go_on(start_server, tmp_path):
    server = start_server(env=rig.ONE_DEVICE)
    assert "name the server's --data-dir" in back_up(tmp_path, status=2)

    other = os.open(server.data_dir, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX)
    assert "another backup" in back_up(server.data_dir, status=1)
    os.close(other)

    # A copy that tells in which state it finds the server, and then fails or is interrupted.
    report = f"#!/bin/sh\ngrep State /proc/{server.process.pid}/status >&2\n"
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for ending, status in [("exit 1", 1), ("kill $PPID", -signal.SIGTERM)]:
        (tmp_path / "cp").write_text(report + ending)
        (tmp_path / "cp").chmod(0o755)
        assert "stopped" in back_up(server.data_dir, status=status, env=path)
        assert not (server.data_dir / ".backup").exists()
        rig.succeeded(server, rig.submit_small(server))

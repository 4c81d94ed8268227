"""The server stops, by any means, and loses nothing."""

import os
import signal
import subprocess

import rig
from bench import chaos
from harness.server import BIN, eventually
from orrery.v1 import job_pb2, orrery_pb2


def test_jobs_in_every_state_survive_a_kill(start_server):
    server = start_server(rig.OFTEN, env=rig.ONE_DEVICE)
    done = rig.succeeded(server, rig.submit_small(server, request_id="once"))
    frames = rig.digest(server.client, done.id)
    paused = rig.submit_endless(server)
    server.client.stub.PauseJob(orrery_pb2.PauseJobRequest(id=paused))
    running = rig.submit(server)
    rig.under_way(server, running)
    worker = rig.devices(server)[0].worker_pid
    queued = rig.submit_small(server)

    server.stop(signal.SIGKILL)
    eventually(lambda: not rig.is_alive(worker), 10)
    server.start()

    assert server.client.get(done.id) == done
    assert rig.submit_small(server, request_id="once") == done.id
    assert rig.finishes_unchanged(server, running).retries == 0
    for job_id in (done.id, queued):
        assert rig.digest(server.client, job_id) == frames
    assert server.client.get(paused).state == job_pb2.JOB_STATE_PAUSED


def test_a_worker_stuck_in_its_driver_does_not_outlive_the_server(start_server, tmp_path):
    rule = tmp_path / "rule"
    server = start_server(env=rig.ONE_DEVICE | {"FAULTY_DRIVER_RULE": str(rule)})
    rig.inject(rule, "hang", "launch")
    rig.submit_small(server)
    eventually(lambda: not rule.exists())
    worker = rig.devices(server)[0].worker_pid
    assert os.getpgid(worker) == worker
    server.stop(signal.SIGKILL)
    eventually(lambda: not rig.is_alive(worker), 10)


def test_sigterm_checkpoints_even_if_the_workers_get_it_too(start_server):
    server = start_server("--checkpoint-interval=1h", env=rig.ONE_DEVICE)
    job_id = rig.submit(server)
    steps = rig.under_way(server, job_id).latest.step
    worker = rig.devices(server)[0].worker_pid
    os.kill(worker, signal.SIGTERM)
    assert server.stop(signal.SIGTERM) == 0
    assert not rig.is_alive(worker)

    server.start()
    assert rig.finishes_unchanged(server, job_id).retries == 0
    eventually(lambda: server.total("orrery_steps_total") > 0)
    assert server.total("orrery_steps_total") <= rig.STEPS - steps


def test_sigterm_does_not_wait_for_a_frozen_worker(start_server):
    server = start_server("--shutdown-timeout=0.2s", "--hang-timeout=1h", env=rig.ONE_DEVICE)
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    worker = rig.devices(server)[0].worker_pid
    os.kill(worker, signal.SIGSTOP)
    assert server.stop(signal.SIGTERM) == 0
    assert not rig.is_alive(worker)
    server.start()
    rig.finishes_unchanged(server, job_id)


def test_a_job_that_keeps_going_down_with_its_server_is_paused(start_server):
    server = start_server("--checkpoint-interval=1h", env=rig.ONE_DEVICE)
    job_id = rig.submit_endless(server)
    for _ in range(8):
        rig.in_state(server, job_id, job_pb2.JOB_STATE_RUNNING)
        server.stop(signal.SIGKILL)
        server.start()
    job = server.client.get(job_id)
    assert job.state == job_pb2.JOB_STATE_PAUSED and "lost 8 times" in job.state_reason
    server.client.stub.ResumeJob(orrery_pb2.ResumeJobRequest(id=job_id))
    assert rig.in_state(server, job_id, job_pb2.JOB_STATE_RUNNING).retries == 0


def test_two_servers_cannot_share_a_folder(start_server):
    server = start_server(env=rig.ONE_DEVICE)
    command = [BIN / "orrery-server", "--listen=127.0.0.1:0", "--metrics-listen="]
    second = subprocess.run(
        [*command, f"--data-dir={server.data_dir}"], capture_output=True, text=True, timeout=60
    )
    assert second.returncode != 0
    assert "in use by another server" in second.stderr
    rig.succeeded(server, rig.submit_small(server))


def test_random_kills_lose_and_change_nothing():
    result = chaos.run(kills=12, seed=1)
    assert result["jobs"] >= chaos.BACKLOG
    assert (result["lost"], result["changed"]) == (0, 0)

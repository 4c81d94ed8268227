"""Real faults inside a real driver; tests/faulty_driver/faults.h has the rules."""

import functools
import os
import signal
import subprocess

import grpc
import pytest
import rig
from harness.bodies import cluster
from harness.calls import model_job
from harness.client import Client
from harness.server import BIN, eventually
from orrery.v1 import device_pb2, job_pb2, orrery_pb2

MARKER = 0.00123456789


@pytest.fixture
def rule(tmp_path):
    return tmp_path / "rule"


@pytest.fixture
def inject(rule):
    return functools.partial(rig.inject, rule)


@pytest.fixture
def start(start_server, rule):
    def start_faulty(*flags, env=rig.ONE_DEVICE):
        return start_server(rig.OFTEN, *flags, env=env | {"FAULTY_DRIVER_RULE": str(rule)})

    return start_faulty


def marked_bodies(count=100):
    bodies = cluster(count)
    bodies["mass"][7] = MARKER
    return bodies


@pytest.mark.parametrize(
    ("action", "call", "cause"),
    [
        ("crash", "read", "crash"),
        ("hang", "launch", "hang"),
        ("fail", "launch", "fault"),
        ("corrupt", "read", "fault"),
        ("babble", "launch", "fault"),
    ],
)
def test_a_fault_in_mid_job_costs_one_retry_and_no_bit(start, inject, action, call, cause):
    server = start(*(["--hang-timeout=4s"] if action == "hang" else []))
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    worker = rig.devices(server)[0].worker_pid
    inject(action, call)
    assert rig.finishes_unchanged(server, job_id).retries == 1
    assert rig.restarts(server, cause) == 1
    assert not rig.is_alive(worker)


@pytest.mark.parametrize(("action", "call"), [("fail", "allocate"), ("corrupt", "write")])
def test_a_fault_while_a_job_loads(start, inject, action, call):
    server = start()
    inject(action, call)
    assert rig.finishes_unchanged(server, rig.submit(server)).retries == 1


def test_a_worker_releases_no_kernel(start, inject, rule):
    """server/opencl/kernel.h says why."""
    inject("crash", "release")
    server = start()
    for method in ("FORCE_METHOD_DIRECT", "FORCE_METHOD_TREE"):
        job = model_job(1000)
        job["physics"]["force_method"] = method
        assert rig.succeeded(server, server.client.submit(**job).id).retries == 0
    assert rule.exists(), "the fault struck"


@pytest.mark.parametrize(
    ("action", "call"), [("crash", "map"), ("corrupt", "map"), ("corrupt", "read")]
)
def test_a_device_that_fails_its_self_test_is_quarantined_and_probed_again(
    start, inject, rule, action, call
):
    inject(action, call, times="always")
    server = start("--quarantine-failures=2", "--reprobe-interval=0.3s")
    job_id = rig.submit_small(server)
    assert "self-test" in rig.device_in(server, device_pb2.DEVICE_STATE_QUARANTINED).state_reason
    assert "quarantined" in server.client.get(job_id).state_reason
    eventually(lambda: server.total("orrery_healthy") == 0)

    rule.unlink()
    assert rig.succeeded(server, job_id).retries == 0
    eventually(lambda: server.total("orrery_healthy") == 1)


def why_quarantined(start, folder, text, wrong):
    """Of a GPU whose compiler takes `text` for `wrong`."""
    env = {
        "FAULTY_DRIVER_GPU": "0",
        "FAULTY_DRIVER_MISREAD": f"{text}=>{wrong}",
        "ORRERY_CACHE_DIR": str(folder / "cache"),
    }
    server = start("--quarantine-failures=1", env=rig.ONE_DEVICE | env)
    return rig.device_in(server, device_pb2.DEVICE_STATE_QUARANTINED).state_reason


@pytest.mark.parametrize(
    ("text", "wrong_when", "named"),
    [
        ("scaled_inverse_cube(r2);", "!EQUAL_MASSES", "a force is off"),
        ("scaled_inverse_cube(r2);", "EQUAL_MASSES", "equal masses"),
        ("source.w * inverse_cube(r2), dx", "!POTENTIAL", "convoy"),
        ("weight = source.w * inverse_cube(r2);", "!POTENTIAL", "convoy"),
        ("float cube = inverse_cube(r2[s][t]);", "mutual", "convoy"),
    ],
)
def test_a_gpu_whose_compiler_errs_gets_no_job(start, tmp_path, text, wrong_when, named):
    wrong = text.replace("(r2", f"(({wrong_when} ? 1.0001f : 1) * r2")
    assert named in why_quarantined(start, tmp_path, text, wrong)


def test_nor_does_one_on_which_company_would_change_a_bit(start, tmp_path):
    text, wrong = "(targets[t].w * cube)", "(targets[t].w * cube * 1.0000001f)"
    assert "other bits" in why_quarantined(start, tmp_path, text, wrong)


def test_a_self_test_that_hangs_is_cut_short(start, inject):
    rig.unbroken(team=False)  # Fills the program cache, so that a sound self-test is quick.
    inject("hang", "map")
    server = start("--start-timeout=3s")
    assert rig.restarts(server, "self_test") >= 1
    rig.succeeded(server, rig.submit_small(server))


def test_a_hung_device_does_not_keep_the_port_closed(inject, rule, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hung")
    inject("hang", "launch", device=1, times="always")
    command = [
        BIN / "orrery-server",
        f"--listen=unix:{folder}/socket",
        "--metrics-listen=",
        f"--data-dir={folder}/data",
        f"--address-file={folder}/address.json",
        "--start-timeout=1h",
    ]
    env = os.environ | rig.TWO_DEVICES | {"FAULTY_DRIVER_RULE": str(rule)}
    with subprocess.Popen(command, env=env) as process:
        try:
            eventually((folder / "socket").exists)
            with grpc.insecure_channel(f"unix:{folder}/socket") as channel:
                grpc.channel_ready_future(channel).result(60)
                Client(channel).run(cluster(100), physics={"end_time": 0.01})
            assert not (folder / "address.json").exists()
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_job_that_kills_workers_fails_and_takes_no_device(start, inject):
    server = start("--max-retries=3", "--quarantine-failures=2")
    inject("crash", "write", marker=MARKER, times="always")
    job = server.client.wait(rig.submit_small(server, bodies=marked_bodies()))
    assert (job.state, job.retries) == (job_pb2.JOB_STATE_FAILED, 3)
    assert "4 times" in job.failure.message
    assert "Segmentation fault" in job.failure.message
    assert rig.succeeded(server, rig.submit_small(server)).retries == 0
    assert "quarantined" not in server.log()


def test_a_sweep_that_kills_workers_takes_no_device(start, inject):
    server = start("--max-retries=1")
    inject("crash", "write", marker=MARKER, times="always")
    jobs = [rig.submit_small(server, bodies=marked_bodies(), group="sweep") for _ in range(3)]
    assert {server.client.wait(job_id).state for job_id in jobs} == {job_pb2.JOB_STATE_FAILED}
    rig.succeeded(server, rig.submit_small(server))
    assert "quarantined" not in server.log()


def test_unrelated_jobs_that_kill_workers_keep_no_other_waiting(start, inject):
    server = start("--max-retries=1", "--reprobe-interval=1h")
    inject("crash", "write", marker=MARKER, times="always")
    for _ in range(3):
        rig.submit_small(server, bodies=marked_bodies())
    eventually(lambda: "quarantined" in server.log())
    job_id = rig.submit_small(server)
    eventually(lambda: server.client.get(job_id).state == job_pb2.JOB_STATE_SUCCEEDED)


def test_a_job_leaves_a_bad_device_for_a_sound_one_of_another_type(start, inject):
    server = start(env=rig.ONE_DEVICE | {"POCL_DEVICES": "pthread basic"})
    job_id = rig.submit(server, bodies=marked_bodies(3000))
    first = rig.under_way(server, job_id).placements[0]
    (device,) = (device for device in rig.devices(server) if device.id == first.device_id)
    inject("crash", "write", device=device.index, marker=MARKER, times="always")
    os.kill(device.worker_pid, signal.SIGKILL)
    job = rig.succeeded(server, job_id)
    assert job.placements[0].device_name != first.device_name
    assert (job.retries, job.bits_may_differ) == (2, True)


def test_a_device_that_kills_every_job_is_quarantined_and_takes_no_job(start, inject):
    server = start(env=rig.TWO_DEVICES)
    stub = server.client.stub
    stub.DrainDevice(orrery_pb2.DrainDeviceRequest(id="1"))
    inject("crash", "write", device=0, marker=MARKER, times="always")
    jobs = [rig.submit_small(server, bodies=marked_bodies()) for _ in range(3)]
    rig.device_in(server, device_pb2.DEVICE_STATE_QUARANTINED)
    stub.UndrainDevice(orrery_pb2.UndrainDeviceRequest(id="1"))
    for job_id in jobs:
        assert rig.succeeded(server, job_id).placements[0].device_id == rig.devices(server)[1].id


def test_a_job_moves_to_a_twin_device_with_the_same_bits(start, inject):
    server = start("--quarantine-failures=1", env=rig.TWO_DEVICES)
    job_id = rig.submit(server)
    first = rig.under_way(server, job_id).placements[0].device_id
    inject("crash", "launch")
    assert rig.finishes_unchanged(server, job_id).placements[0].device_id != first


def test_a_leaking_worker_is_recycled_in_mid_job_for_free(start, inject):
    server = start(f"--max-leak-bytes={8 << 20}", "--checkpoint-interval=1h")
    inject("leak", "launch", times="always")
    job = rig.finishes_unchanged(server, rig.submit(server))
    assert rig.restarts(server, "leak") >= 1
    assert server.total("orrery_checkpoints_total") >= 1
    assert job.retries == 0


def test_a_frozen_idle_worker_is_replaced(start):
    server = start("--hang-timeout=2s")
    os.kill(rig.devices(server)[0].worker_pid, signal.SIGSTOP)
    eventually(lambda: rig.restarts(server, "hang") == 1)
    rig.succeeded(server, rig.submit_small(server))


def test_a_long_step_is_no_hang(start):
    server = start("--hang-timeout=3s")
    model = {"kind": "MODEL_KIND_PLUMMER", "body_count": 600_000}
    job_id = server.client.submit(model=model, physics={"end_time": 1, "time_step": 1}).id
    job = rig.until(server, job_id, lambda job: job.run_seconds > 5)
    assert (job.progress.steps, job.retries) == (0, 0)
    server.client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job_id))
    rig.device_in(server, device_pb2.DEVICE_STATE_IDLE)
    assert server.total("orrery_worker_restarts_total") == 0


def test_the_cpu_never_takes_over_from_a_broken_gpu(start, inject):
    inject("crash", "map", device=1, times="always")
    server = start("--quarantine-failures=1", env=rig.TWO_DEVICES | {"FAULTY_DRIVER_GPU": "1"})
    waiting = rig.submit_small(server)
    asked = rig.submit_small(server, scheduling={"device_kind": device_pb2.DEVICE_KIND_CPU})
    assert not rig.succeeded(server, asked).warnings
    job = server.client.get(waiting)
    assert job.state == job_pb2.JOB_STATE_QUEUED
    assert "(Pretend GPU) is quarantined" in job.state_reason


def test_a_job_on_the_cpu_of_a_machine_with_a_gpu_says_so(start):
    server = start("--devices=cpu", env=rig.TWO_DEVICES | {"FAULTY_DRIVER_GPU": "1"})
    (warning,) = rig.succeeded(server, rig.submit_small(server)).warnings
    assert "has a GPU" in warning


@pytest.mark.parametrize(("action", "device"), [("crash", 0), ("crash", 1), ("hang", 1)])
def test_a_team_survives_the_loss_of_a_member(start, inject, action, device):
    server = start(*(["--hang-timeout=3s"] if action == "hang" else []), env=rig.TWO_DEVICES)
    job_id = rig.submit(server, scheduling=rig.TEAM)
    rig.under_way(server, job_id)
    survivor = rig.devices(server)[1 - device].worker_pid
    inject(action, "launch", device=device)
    assert rig.finishes_unchanged(server, job_id, team=True).retries == 1
    assert rig.devices(server)[1 - device].worker_pid == survivor

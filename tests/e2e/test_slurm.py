"""deploy/slurm/node.sh on a real Slurm."""

import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest
import rig
from harness.server import BIN, ROOT, eventually
from harness.slurm import NODE, Slurm, obstacle
from orrery.v1 import device_pb2, job_pb2
from servers_rig import NO_DEVICE, host_of, with_device

SCRIPT = str(ROOT / "deploy" / "slurm" / "node.sh")
# A job can move only by the checkpoint and the handover of a clean stop.
ON_CPU = ["--devices=cpu", "--checkpoint-interval=1h", "--lease=1h"]


@pytest.fixture(scope="module")
def slurm():
    if reason := obstacle():
        pytest.skip(reason)
    with Slurm() as running:
        yield running


@pytest.fixture
def api(store):
    return store.start("api", NO_DEVICE)


@pytest.fixture
def allocate(slurm, store, api, tmp_path):
    """Submits the script, by default with the flags that name the test's service."""
    (tmp_path / "url").write_text(store.url())
    service = ["--store-file", str(tmp_path / "url"), f"--data-dir={store.volume}"]
    inherited = {name: os.environ[name] for name in {"HOME", "XDG_CACHE_HOME"} & set(os.environ)}
    inherited |= {"OCL_ICD_VENDORS": rig.ONE_DEVICE["OCL_ICD_VENDORS"]}
    jobs = []

    def submit(*flags, sbatch=(), service=service, env=None):
        env = inherited | {"PATH": f"{BIN}:{slurm.env['PATH']}"} | (env or {})
        jobs.append(slurm.submit([*sbatch, SCRIPT, *service, *flags], env))
        return jobs[-1]

    yield submit
    slurm.run("scancel", "--quiet", *jobs)
    for job in jobs:
        print(job, slurm.output(job), sep="\n")


def socket_of(slurm, allocation):
    """Waits until the allocation's server serves."""
    found = eventually(lambda: re.search(r'listen="?unix:([^"\s]+)', slurm.output(allocation)))
    return Path(found[1])


def server_of(slurm, allocation):
    pattern = f"orrery-server --listen=unix:{socket_of(slurm, allocation)} "
    return int(subprocess.check_output(["pgrep", "-f", pattern]))


def seconds(clock):
    hours, minutes, rest = map(int, clock.split(":"))
    return (hours * 60 + minutes) * 60 + rest


def has_checkpoint(server, job_id):
    return any(path.name.startswith("checkpoint-") for path in rig.job_files(server, job_id))


def test_a_cancelled_allocation_hands_its_job_to_the_next(slurm, allocate, api):
    first = allocate(*ON_CPU)
    socket, pid = socket_of(slurm, first), server_of(slurm, first)
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    listeners = subprocess.check_output(["ss", "-Hltnp"], text=True)
    assert f"pid={api.process.pid}," in listeners and f"pid={pid}," not in listeners

    eventually(lambda: rig.devices(api))
    rig.device_in(api, device_pb2.DEVICE_STATE_IDLE)
    worker = int(subprocess.check_output(["pgrep", "--newest", "--parent", str(pid)]))
    job_id = rig.submit(api)
    assert host_of(rig.under_way(api, job_id)) == f"{NODE}-{first}"
    # So that the job cannot end first. Slurm sends SIGCONT just before SIGTERM.
    os.kill(worker, signal.SIGSTOP)
    slurm.run("scancel", first)
    assert slurm.wait(first)["JobState"] == "CANCELLED"
    assert not socket.parent.exists() and not rig.is_alive(pid)
    assert api.client.get(job_id).state == job_pb2.JOB_STATE_QUEUED and has_checkpoint(api, job_id)
    eventually(lambda: not rig.devices(api))

    allocate(*ON_CPU)
    assert rig.finishes_unchanged(api, job_id).retries == 0


def test_an_array_adds_a_server_for_each_task_within_its_cores(slurm, allocate, api):
    allocate(*ON_CPU, sbatch=["--array=1-2", "--cpus-per-task=3"])
    eventually(lambda: [device.compute_units for device in rig.devices(api)] == [3, 3])
    assert len({device.id.split("/")[0] for device in rig.devices(api)}) == 2


def test_a_server_that_dies_fails_its_allocation(slurm, allocate):
    allocation = allocate(NO_DEVICE, env={"ORRERY_SERVER_PROGRAM": str(BIN / "orrery-server")})
    os.kill(server_of(slurm, allocation), signal.SIGKILL)
    ended = slurm.wait(allocation)
    assert (ended["JobState"], ended["ExitCode"]) == ("FAILED", "137:0")
    assert not socket_of(slurm, allocation).parent.exists()


def test_an_allocation_that_could_do_no_work_ends_and_says_why(slurm, allocate, store, tmp_path):
    url, volume = f"--store-file={tmp_path / 'url'}", f"--data-dir={store.volume}"
    cases = {
        allocate(): (2, "this allocation has no GPU"),
        allocate("--devices", "all"): (2, "this allocation has no GPU"),
        allocate(sbatch=["--gpus=1"]): (1, "--devices gpu: no OpenCL device of that kind"),
        allocate(*ON_CPU, service=[volume]): (2, "give --store-file"),
        allocate(*ON_CPU, service=[url]): (2, "give --data-dir"),
        allocate(*ON_CPU, f"--data-dir={tmp_path / 'unmounted'}"): (2, "mount the service's"),
        allocate(*ON_CPU, env={"PATH": "/usr/bin"}): (2, "set ORRERY_SERVER_PROGRAM"),
        allocate(*ON_CPU, "--lease=soon"): (2, "--lease: cannot read"),
    }
    for allocation, (status, advice) in cases.items():
        assert slurm.wait(allocation)["ExitCode"] == f"{status}:0"
        assert advice in slurm.output(allocation)
    assert not (tmp_path / "unmounted").exists()


@pytest.mark.parametrize(
    ("env", "advice"),
    [
        ({}, "start this with sbatch"),
        ({"SLURM_JOB_ID": "1", "SLURMD_NODENAME": "a", "SLURM_JOB_NUM_NODES": "4"}, "--array=1-4"),
    ],
)
def test_it_needs_an_allocation_of_one_node(env, advice):
    result = subprocess.run([SCRIPT], env=env | {"PATH": os.defpath}, capture_output=True)
    assert result.returncode == 2 and advice in result.stderr.decode()


def test_a_node_checkpoints_and_leaves_before_its_time_limit(slurm, allocate, api, store):
    """Last, since Slurm first looks at time limits 30 s after it starts."""
    job_id = rig.submit_endless(api)
    allocation = allocate(*ON_CPU, sbatch=["--time=1:00:00"])
    seen = rig.until(api, job_id, lambda job: job.progress.steps > 200).progress.steps
    assert not has_checkpoint(api, job_id)
    # Only now, so that a slow start cannot miss the warning. Limits are whole minutes.
    minutes = 2 + seconds(slurm.show(allocation)["RunTime"]) // 60
    slurm.run("scontrol", "update", f"job={allocation}", f"TimeLimit={minutes}")

    ended = slurm.wait(allocation)
    assert (ended["JobState"], ended["ExitCode"]) == ("COMPLETED", "0:0")
    assert seconds(ended["RunTime"]) < seconds(ended["TimeLimit"])
    left = api.client.get(job_id)
    assert left.state == job_pb2.JOB_STATE_QUEUED and has_checkpoint(api, job_id)
    assert left.progress.steps >= seen and left.retries == 0

    heir = with_device(store, "heir")
    rig.until(heir, job_id, lambda job: job.progress.steps > left.progress.steps)
    computed = heir.total("orrery_steps_total")
    assert computed < heir.client.get(job_id).progress.steps - seen / 2

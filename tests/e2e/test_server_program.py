"""orrery-server as an operator meets it: flags, ports, signals, health and reflection."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness.calls import model_job, refused
from harness.client import Client
from harness.server import BIN, ROOT, eventually
from orrery.v1 import orrery_pb2 as api


def command(folder, *flags):
    safe = ["--listen=127.0.0.1:0", "--metrics-listen=", f"--data-dir={folder / 'data'}"]
    return [BIN / "orrery-server", *safe, *flags]


@pytest.fixture
def run(tmp_path):
    """Runs a server that should end by itself with this status."""

    def finished(*flags, status, env=None):
        result = subprocess.run(
            command(tmp_path, *flags),
            capture_output=True,
            text=True,
            timeout=60,
            env=os.environ | (env or {}),
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return finished


def test_help_and_the_manual_name_the_same_flags(run):
    flags = set(re.findall(r"^  (--[a-z-]+)", run("--help", status=0), re.MULTILINE))
    assert {"--listen", "--metrics-listen", "--data-dir", "--devices"} <= flags
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert not flags - set(re.findall(r"--[a-z-]+", manual))
    assert re.fullmatch(r"orrery-server \d+\.\d+\.\d+\n", run("--version", status=0))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--lissen=x"], 'unknown flag "--lissen"'),
        (["--devices"], "--devices needs a value"),
        (["--devices", "tpu"], "--devices"),
        (["--time-slice", "5"], "a duration with its unit"),
        (["--time-slice=0s"], "--time-slice must be greater than 0"),
        (["--max-output-bytes=99999999TiB"], "--max-output-bytes"),
        (["--max-streams=-1"], "--max-streams must not be negative"),
        (["--listen=50051"], "HOST:PORT"),
        # With no folder, it could not get as far as listening even if the check were gone.
        (["--metrics-listen=0.0.0.0:0", "--private", "--data-dir="], "--allow-public-metrics"),
        (["--log-format=xml"], "text or json"),
        (["serve"], 'unknown command "serve"'),
        (["add-token", "ann"], "--users-file"),
    ],
    ids=str,
)
def test_bad_usage(run, flags, words):
    assert words in run(*flags, status=2)


def test_a_port_in_use_says_what_to_do(run, server, tmp_path):
    for flag, address in [
        ("--listen", server.address),
        ("--metrics-listen", server.metrics_address),
    ]:
        message = run(f"{flag}={address}", status=1)
        assert f"{address}: it is already in use" in message and flag in message
    assert not (tmp_path / "data").exists()


def test_no_device_says_what_to_do(run, tmp_path):
    (tmp_path / "vendors").mkdir()
    message = run(status=1, env={"OCL_ICD_VENDORS": str(tmp_path / "vendors")})
    assert "OpenCL" in message and "install" in message.lower()


def test_a_unix_socket_is_not_taken_from_a_live_server(run, start_server, tmp_path_factory):
    listen = f"--listen=unix:{tmp_path_factory.mktemp('u')}/s"
    first = start_server(listen)
    assert "already in use" in run(listen, status=1)
    first.client.run(**model_job(2))
    first.stop(signal.SIGKILL)
    first.start()
    assert len(first.client.stub.ListJobs(api.ListJobsRequest()).jobs) == 1


def test_a_private_server_goes_with_its_stdin(tmp_path):
    address_file = tmp_path / "address.json"
    flags = command(tmp_path, "--private", f"--address-file={address_file}")
    with subprocess.Popen(flags, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        eventually(address_file.exists)
        process.send_signal(signal.SIGINT)
        client = Client(grpc.insecure_channel(json.loads(address_file.read_text())["listen"]))
        next(client.frames(client.submit(**model_job(256, 1e10)).id))
        worker = client.stub.ListDevices(api.ListDevicesRequest()).devices[0].worker_pid
        assert process.communicate(timeout=20) == (None, b"")
    assert process.returncode == 0
    assert not (tmp_path / "data").exists() and not os.path.exists(f"/proc/{worker}")

    for _ in range(20):  # Still starting, at whatever point.
        subprocess.run(flags, stdin=subprocess.DEVNULL, check=True)
        assert not (tmp_path / "data").exists()


def test_a_private_server_goes_quietly_while_it_opens_its_store(tmp_path):
    flags = command(tmp_path, "--private")
    for turn in range(200):
        with subprocess.Popen(flags, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            while process.poll() is None and not (tmp_path / "data" / "jobs.db").exists():
                time.sleep(1e-4)
            time.sleep(turn % 20 * 2e-4)
            assert process.communicate(timeout=20) == (None, b"")
        assert process.returncode == 0 and not (tmp_path / "data").exists()


def test_a_private_server_never_removes_what_it_found(run, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "thesis.tex").touch()
    assert "not an empty folder" in run("--private", status=2)
    assert (tmp_path / "data" / "thesis.tex").exists()


def test_sigterm_reports_not_serving_and_ends_streams(start_server):
    server = start_server()
    client = server.client
    health = health_pb2_grpc.HealthStub(client.channel).Watch(health_pb2.HealthCheckRequest())
    assert next(health).status == health_pb2.HealthCheckResponse.SERVING
    frames = client.frames(client.submit(**model_job(256, 1e10)).id)
    next(frames)
    server.process.terminate()
    assert next(health).status == health_pb2.HealthCheckResponse.NOT_SERVING
    with refused(grpc.StatusCode.UNAVAILABLE, "stopping"):
        next(frames)
    assert server.process.wait(30) == 0


def test_grpcurl_finds_its_way_by_reflection(server):
    if not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not installed")

    def grpcurl(*words, data=None):
        flags = ["-d", json.dumps(data)] if data else []
        line = ["grpcurl", "-plaintext", *flags, server.address, *words]
        return subprocess.run(line, capture_output=True, text=True, check=True).stdout

    assert "orrery.v1.Orrery" in grpcurl("list").split()
    assert "rpc StreamFrames" in grpcurl("describe", "orrery.v1.Orrery")
    for service in "", "orrery.v1.Orrery":
        answer = grpcurl("grpc.health.v1.Health/Check", data={"service": service})
        assert json.loads(answer) == {"status": "SERVING"}
    job = json.loads(grpcurl("orrery.v1.Orrery/SubmitJob", data={"spec": model_job(4)}))
    assert "JOB_STATE_SUCCEEDED" in grpcurl("orrery.v1.Orrery/WatchJob", data={"id": job["id"]})

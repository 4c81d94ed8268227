"""The container's scripts, the Compose files and the systemd unit, with no engine and no systemd.

deploy/container/try.sh runs the image itself.
"""

import json
import os
import re
import shutil
import subprocess

import grpc
import harness.server
import pytest
import rig
from harness.server import BIN, ROOT, eventually

DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "systemd" / "orrery.service").read_text()
DOCKERFILE = (DEPLOY / "container" / "Dockerfile").read_text()
OVERRIDES = [(), ("gpu",), ("tls",), ("gpu", "tls")]


def run(*command, env=None):
    return subprocess.run(command, capture_output=True, text=True, env=env)


def compose(*overrides, **variables):
    program = shutil.which("docker-compose")
    if not program:
        pytest.skip("docker-compose is missing")
    files = [f"--file={DEPLOY / '.'.join(['compose', *o, 'yaml'])}" for o in [(), *zip(overrides)]]
    return run(program, "--env-file=/dev/null", *files, "config", "--format=json", env=variables)


def services(*overrides, **variables):
    result = compose(*overrides, GRAFANA_PASSWORD="chosen", **variables)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def published(services):
    return {
        name: [port["host_ip"] for port in service["ports"]] for name, service in services.items()
    }


def shutdown_seconds():
    usage = run(BIN / "orrery-server", "--help").stdout
    return int(re.search(r"--shutdown-timeout DURATION +\(default (\d+)s\)", usage)[1])


@pytest.mark.parametrize("overrides", OVERRIDES, ids="+".join)
def test_compose_confines_every_service_to_loopback(overrides):
    stack = services(*overrides)
    assert published(stack) == {name: ["127.0.0.1"] for name in ("orrery", "prometheus", "grafana")}
    for service in stack.values():
        assert service["read_only"] and service["cap_drop"] == ["ALL"]
        assert not service.keys() & {"network_mode", "privileged", "cap_add", "user"}
        for mount in service["volumes"]:
            if mount["type"] == "bind":
                assert mount["read_only"]
                assert os.path.exists(mount["source"]) or mount["source"] == str(DEPLOY / "tls")
    server = stack["orrery"]
    assert ("deploy" in server) == ("gpu" in overrides)
    assert int(server["stop_grace_period"].removesuffix("s")) > shutdown_seconds() + 1
    assert f"VOLUME {server['volumes'][0]['target']}\n" in DOCKERFILE


@pytest.mark.parametrize("variables", [{}, {"GRAFANA_PASSWORD": ""}])
def test_compose_has_no_default_password(variables):
    result = compose(**variables)
    assert result.returncode != 0
    assert "GRAFANA_PASSWORD" in result.stderr and "choose a password" in result.stderr


def test_only_the_api_with_tls_and_tokens_can_be_published():
    address = {"ORRERY_ADDRESS": "192.0.2.1"}
    assert published(services(**address)) == published(services())
    stack = services("tls", **address)
    assert published(stack) == published(services()) | {"orrery": ["192.0.2.1"]}
    flags = {flag.split("=")[0] for flag in stack["orrery"]["command"]}
    assert flags == {"--tls-cert", "--tls-key", "--users-file"}


@pytest.fixture
def start_container(start_server, tmp_path, monkeypatch):
    """Starts a service's command through the entry point. Server's flags move it to loopback."""
    (tmp_path / "orrery-server").symlink_to(DEPLOY / "container" / "entrypoint.sh")
    monkeypatch.setattr(harness.server, "BIN", tmp_path)

    def start(service, **env):
        env |= rig.ONE_DEVICE | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        return start_server(*service["command"], env=env | service.get("environment", {}))

    return start


def test_the_health_check_follows_the_server_that_compose_starts(start_container, tmp_path):
    rule = tmp_path / "rule"
    rig.inject(rule, "crash", "map", times="always")
    service = services(ORRERY_FLAGS="--reprobe-interval=0.3s --max-bodies 100")["orrery"]
    server = start_container(service, FAULTY_DRIVER_RULE=str(rule))
    port = {"ORRERY_METRICS_PORT": server.metrics_address.split(":")[1]}

    def check():
        result = run(DEPLOY / "container" / "health.sh", env=os.environ | port)
        return result.returncode, result.stdout.split(";")[0].strip()

    assert check() == (1, "not healthy")
    rule.unlink()
    eventually(lambda: check() == (0, "healthy"))
    rig.succeeded(server, rig.submit_small(server))
    assert "--max-bodies" in rig.refusal(grpc.StatusCode.INVALID_ARGUMENT, rig.submit, server)
    assert server.stop() == 0
    assert check() == (1, f"nothing serves metrics on port {port['ORRERY_METRICS_PORT']}")


def test_the_gpu_override_never_settles_for_the_cpu(start_container):
    with pytest.raises(RuntimeError, match="--devices gpu: no OpenCL device of that kind"):
        start_container(services("gpu")["orrery"])


def test_the_image_compiles_every_folder_that_cmake_reads():
    folders = re.findall(r"^add_subdirectory\((\w+)\)", (ROOT / "CMakeLists.txt").read_text(), re.M)
    copied = re.findall(r"^COPY (?!--from)(\S+)", DOCKERFILE, re.M)
    assert folders and set(folders) <= set(copied)
    assert all((ROOT / path).exists() for path in copied)


def test_the_image_names_the_libraries_that_are_loaded_at_run_time():
    """It finds those that are linked by itself."""
    sources = [path for top in ("base", "client", "server") for path in (ROOT / top).rglob("*")]
    text = "".join(path.read_text() for path in sources if path.suffix in (".cc", ".h"))
    libraries = re.findall(r'dlopen\("([^"]+)"', text)
    assert libraries
    installed = re.search(r"--no-install-recommends (.*)", DOCKERFILE)[1].split()
    for library in libraries:
        assert run("dpkg-query", "-S", f"*-linux-gnu/{library}").stdout.split(":")[0] in installed


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit = tmp_path / "orrery.service"
    unit.write_text(UNIT.replace("/usr/local/bin", str(BIN)))
    # A misspelt setting only gets a warning.
    verdict = run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    assert verdict.returncode == 0 and "orrery" not in verdict.stderr, verdict.stderr
    # In tenths of its scale from 0 to 10, on which a plain service has 9.6.
    verdict = run("systemd-analyze", "security", "--offline=true", "--threshold=17", unit)
    assert verdict.returncode == 0, verdict.stdout
    assert int(re.search(r"TimeoutStopSec=(\d+)s", UNIT)[1]) > shutdown_seconds() + 1

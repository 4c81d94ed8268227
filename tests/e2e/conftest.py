import os
import subprocess

import pytest
from harness.postgres import Postgres, Store
from harness.server import BIN, ROOT, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server that tests share. They leave no job running on it."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def start_server(tmp_path):
    """Starts servers for one test alone."""
    started = []

    def start(*flags, env=None):
        started.append(Server(tmp_path / f"server{len(started)}", *flags, env=env))
        return started[-1]

    yield start
    for running in started:
        running.stop()
        print(running.log())


@pytest.fixture(scope="session")
def postgres():
    with Postgres("-c", "fsync=off") as running:
        yield running


@pytest.fixture
def store(postgres, tmp_path):
    """A new PostgreSQL store, which starts servers for one test alone."""
    with Store(postgres, tmp_path) as new:
        yield new
    for running in new.servers:
        print(running.folder.name, running.log(), sep="\n")


@pytest.fixture
def orrery(tmp_path):
    """Runs the command line in the test's folder, and checks its exit status."""

    def run(*arguments, server=None, status=0, env=None):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ORRERY_")}
        environment |= ({"ORRERY_SERVER": server.address} if server else {}) | (env or {})
        command = [BIN / "orrery", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment
        )
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of public data files."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI needs {folder}")
        pytest.skip(f"{folder} is missing")
    return folder

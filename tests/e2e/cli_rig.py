"""What the tests of the command line share."""

import csv
import os
import subprocess

import numpy as np
import pytest
from harness.server import BIN

MODEL = ["--model", "plummer", "--softening", "0.05"]
SMALL = [*MODEL, "--n", "32", "--t-end", "0.125", "--dt", "0.015625"]
ENDLESS = [*MODEL, "--n", "512", "--t-end", "1e4", "--dt", "0.001"]
SWEEP = ["sweep", *SMALL, "-o", "table.csv"]


@pytest.fixture
def spawn(tmp_path):
    """Starts the command line without waiting for it. Its TMPDIR is too long for a socket."""
    started = []
    temporary = tmp_path / ("long" * 30)
    temporary.mkdir()

    def start(*arguments, server=None, **options):
        env = {k: v for k, v in os.environ.items() if not k.startswith("ORRERY_")}
        env |= {"TMPDIR": str(temporary), "TERM": "xterm"}
        env |= {"ORRERY_SERVER": server.address} if server else {}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [BIN / "orrery", *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, text=True, **options))
        return started[-1]

    start.temporary = temporary
    yield start
    for process in started:
        process.kill()
        process.communicate()


def read_until(stream, text):
    lines = []
    for line in stream:
        lines.append(line)
        if text in line:
            return lines
    pytest.fail(f"no {text!r} in {lines}")


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def numbers(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def submit(orrery, server, *arguments):
    return orrery("submit", *arguments, server=server).stdout.strip()

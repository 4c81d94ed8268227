"""orrery-server tune, and the file that it writes."""

import json
import os
import subprocess

import numpy as np
import pytest
from harness.bodies import cluster
from harness.server import BIN


def server_program(tunings, *arguments, status=0):
    safe = ["--listen=127.0.0.1:0", "--metrics-listen=", f"--data-dir={tunings.parent / 'data'}"]
    result = subprocess.run(
        [BIN / "orrery-server", *arguments, *safe],
        capture_output=True,
        text=True,
        timeout=600,
        env=os.environ | {"ORRERY_TUNINGS": str(tunings)},
    )
    assert result.returncode == status, result
    return result.stdout + result.stderr


def velocities(client):
    physics = {"end_time": 0.02, "time_step": 0.01, "softening": 0.05}
    return client.run(cluster(3000), physics=physics)[1][-1].bodies["velocity"]


def test_what_is_found_is_stored_and_changes_only_the_last_bits(tmp_path, client, start_server):
    path = tmp_path / "tunings.json"
    printed = server_program(path, "tune", "2048", "--devices=0")
    assert "passed over" not in printed and str(path) in printed
    tunings = json.loads(path.read_text())
    found = [row for row in tunings["direct"] if row["bodies"] <= 2048]
    assert [row.get("float64", False) for row in found] == [False, True]
    assert found[0]["device"] in printed

    # A span that the default is not, for all the vendor's devices, saved by a Windows editor.
    del found[0]["device"]
    tunings["direct"] = [found[0] | {"span": 96}]
    path.write_text(json.dumps(tunings, indent=1), encoding="utf-8-sig", newline="\r\n")
    tuned = start_server(env={"ORRERY_TUNINGS": str(path)}).client
    usual, other = velocities(client), velocities(tuned)
    assert 0 < np.abs(other - usual).max() < 1e-8
    assert np.array_equal(other, velocities(tuned))


@pytest.mark.parametrize("command", [[], ["tune"]])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2}', "version is 2"),
        ('{"version": 1, "direct": [{"tile": 100, "span": 32, "unroll": 1}]}', "row 1"),
        ('{"version": 1, "direct": [{"tiles": 64}]}', "tiles"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(tmp_path, command, text, cause):
    path = tmp_path / "tunings.json"
    path.write_text(text)
    message = server_program(path, *command, status=1)
    assert str(path) in message and cause in message
    assert path.read_text() == text

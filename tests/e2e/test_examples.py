"""Every example, at its small size."""

import os
import subprocess

import pytest
from harness.server import BIN, ROOT

# What some of them must find.
FINDINGS = {
    "mercury": "43.0 arcseconds",
    "pythagorean": "escape",
}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.sh")), ids=lambda p: p.stem)
def test_example(server, tmp_path, path):
    env = os.environ | {
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "ORRERY_SERVER": server.address,
        "ORRERY_EXAMPLE_SMALL": "1",
    }
    result = subprocess.run([path], capture_output=True, text=True, cwd=tmp_path, env=env)
    assert result.returncode == 0, result.stderr
    assert FINDINGS.get(path.stem, "succeeded") in result.stdout
    assert "nan" not in result.stdout.split()

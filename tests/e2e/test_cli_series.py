"""Names with {frame} in them, beside the files of other runs."""

import json

import pytest
from cli_rig import SMALL

ROWS = "1 0 0 0 0 0 0\n2 1 0 0 0 3 0\n"


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        ("d0002/s_0002.txt", "d0002/s_{frame}.txt"),
        ("d0002/s_0002.txt", "./d{frame}/s_{frame}.txt"),
        ("link.txt", "d0002/s_{frame}.txt"),
        ("d0002/s_0002.txt", "to_{frame}1.txt"),
    ],
)
def test_a_series_never_replaces_its_input(orrery, tmp_path, source, pattern):
    for folder in "d0000", "d0002":
        (tmp_path / folder).mkdir()
    (path := tmp_path / "d0002/s_0002.txt").write_text(ROWS)
    for link in "link.txt", "to_00011.txt":
        (tmp_path / link).symlink_to(path)
    error = orrery("run", source, "--t-end", 1, "-o", pattern, status=2).stderr
    assert "would replace from frame 0" in error and "next_" in error
    assert path.read_text() == ROWS


def test_a_table_is_not_named_as_a_frame(orrery):
    saving = ["-o", "s{frame}.csv", "--diagnostics", "s0001.csv"]
    assert "would replace the bodies" in orrery("run", *SMALL, *saving, status=2).stderr


def test_files_left_from_a_longer_run_are_named(orrery, server, tmp_path):
    def run(frames):
        return orrery("run", *SMALL, "--frames", frames, *saving, "--json", server=server)

    saving = ["-o", "s_{frame}.txt"]
    for name in "s_9.txt", "s_0009.csv", "t_0009.txt":
        (tmp_path / name).write_text(ROWS)
    long = run(4)
    job = json.loads(long.stdout)["id"]
    assert "left from" not in long.stderr
    assert "left from" not in orrery("fetch", job, "--frame", 1, *saving, server=server).stderr
    assert "2 files, s_0003.txt to s_0004.txt, are left from another run" in run(2).stderr
    orrery("run", "s_9.txt", "--t-end", 0.01, *saving, server=server)

    draw = ["render", job, "--size", 16, "-o", "p{frame}.png"]
    assert "left from" not in orrery(*draw, server=server).stderr
    assert "p0004.png is left from" in orrery(*draw, "--frame", 3, server=server).stderr

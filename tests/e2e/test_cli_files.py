"""The command line's usage errors, and the commands that need no server."""

import gzip
import json
import subprocess

import pytest
from harness.server import BIN

MODEL = ["--model", "plummer", "--n", "8"]
ROWS = "1 0 0 0 0 0 0\n2 1 0 0 0 3 0\n"


def test_reference_files_convert_to_the_same_numbers(orrery, data):
    def numbers(text):
        return [[float(cell) for cell in row.split(",")] for row in text.splitlines()[1:]]

    paths = list((data / "reference").glob("*.csv"))
    assert paths
    for path in paths:
        assert numbers(orrery("convert", path, "-").stdout) == numbers(path.read_text())


def test_rows_that_are_no_bodies_are_refused_by_line(orrery, data):
    error = orrery("info", data / "solar/de430ic_1969Jun28.txt", status=2).stderr
    assert "line 356" in error
    assert "356, 357, 358" in error
    assert "--skip-bad-rows" in error


def test_a_binary_file_in_no_known_format_is_named_as_one(orrery, tmp_path):
    (tmp_path / "rows.gz").write_bytes(gzip.compress(ROWS.encode()))
    assert "gunzip" in orrery("info", "rows.gz", status=2).stderr
    assert "binary file in no format" in orrery("info", BIN / "orrery", status=2).stderr


def test_info_reads_a_pipe():
    command = [BIN / "orrery", "--json", "info", "-"]
    info = json.loads(subprocess.run(command, input=ROWS, capture_output=True, text=True).stdout)
    assert (info["n"], info["total_mass"], info["kinetic_energy"]) == (2, 3, 9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "the commands are run, submit"),
        (["launch"], "unknown command or option launch"),
        (["run", *MODEL, "--t-end", 1, "--speed", 3], "unknown option --speed"),
        (["run", *MODEL], "--t-end is required"),
        (["run", "--t-end", 1], "give a file, or --model"),
        (["run", "in.txt", *MODEL, "--t-end", 1], "not both"),
        (["run", "absent.txt", "--t-end", 1], "absent.txt"),
        (["run", *MODEL, "--t-end", 1, "--dt", 0], "--dt: must be positive"),
        (["run", *MODEL, "--t-end", "nan"], '--t-end: "nan" is not a finite number'),
        (["run", *MODEL, "--t-end", 1, "--softening", -1], "--softening: must not be negative"),
        (["run", *MODEL, "--t-end", 1, "--integrator", "euler"], "leapfrog, yoshida4"),
        (["run", *MODEL, "--t-end", 1, "--force", "guess"], "auto, direct"),
        (["run", *MODEL, "--t-end", 1, "--units", "cgs"], "au/yr/Msun"),
        (["run", *MODEL, "--t-end", 1, "--priority", 101], "at most 100"),
        (["run", *MODEL, "--t-end", 1, "--label", "bare"], "KEY=VALUE"),
        (["run", *MODEL, "--t-end", 1, "--devices", 3, "--shares", "1,2"], "2 weights"),
        (["run", *MODEL, "--t-end", 1, "-o", "absent/out.csv"], "cannot write absent/out.csv"),
        (["run", *MODEL, "--t-end", 1, "-o", "out.png"], ".csv"),
        (["run", "in.txt", "--t-end", 1, "--diagnostics", "in.txt"], "would replace"),
        (["run", *MODEL, "--t-end", 1, "--fields", "potential"], "this job has no potential"),
        (["forces", *MODEL], "--output is required"),
        (["wait"], "give a job's id"),
        (["list", "--state", "late"], "queued, running"),
        (["sweep", *MODEL, "--t-end", 1, "--seed", "1..1000000"], "more than 100000"),
        (["sweep", *MODEL, "--t-end", "1,0"], "--t-end: must not be 0"),
    ],
)
def test_bad_usage_exits_2_before_any_server_is_asked(orrery, tmp_path, arguments, message):
    (tmp_path / "in.txt").write_text(ROWS)
    result = orrery(*arguments, status=2, env={"ORRERY_SERVER": f"unix:{tmp_path}/none"})
    assert message in result.stderr
    assert result.stdout == ""


def test_an_error_is_json_too(orrery):
    error = json.loads(orrery("info", "absent.txt", "--json", status=2).stdout)["error"]
    assert error["code"] == "INVALID_ARGUMENT"
    assert "absent.txt" in error["message"]


def test_a_files_bytes_stay_text_in_an_error(orrery, tmp_path):
    (tmp_path / "in.txt").write_text(ROWS + "\x1b[2J 0 0 0 0 0 0\n")
    assert '"\\x1b[2J" is not a number' in orrery("info", "in.txt", status=2).stderr


def test_help_and_version(orrery):
    assert "--softening" in orrery("run", "--help").stdout
    assert orrery("--version").stdout.startswith("orrery 0.")

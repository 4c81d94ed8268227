"""Ensembles, events, and the sweeps that become ensembles, from the command line."""

import json
import signal
import time

import numpy as np
import pytest
from cli_rig import numbers, rows, spawn, submit

__all__ = ["spawn"]  # A fixture.

PLANETS = "mass,a,e,mean_anomaly\n1\n0.001,1,0,0\n0.001,2,0,90\n"
GRID = ["base.csv", "--grid", "2.a=1.1:2:4", "--grid", "2.e=0,0.1,0.2", "--t-end", 40]
JACOBI = ["--elements", "jacobi"]
# Two bodies that fall together, and one that leaves.
CRASH = """id,mass,x,y,z,vx,vy,vz,radius
11,1,0,0,0,0,0,0,0.1
22,0.5,1,0,0,0,0,0,0.1
33,0,0,5,0,0,4,0,0
"""
EVENTFUL = ["in.csv", "--integrator", "radau", "--t-end", 3, "--frames", 6]


@pytest.fixture(autouse=True)
def base(tmp_path):
    (tmp_path / "base.csv").write_text(PLANETS)


def test_a_grid_has_a_row_a_system_and_any_row_reruns_alone(orrery, server, tmp_path):
    run = ["run", *GRID, *JACOBI, "--encounter-distance", 0.7, "--megno", "--save-as", "cartesian"]
    saving = ["--outcomes", "all.csv", "-o", "bodies.csv", "--json"]
    job = json.loads(orrery(*run, *saving, server=server).stdout)
    table = rows(tmp_path / "all.csv")
    assert [(row["2.a"], row["2.e"]) for row in table] == [
        (a, e) for a in ("1.1", "1.4", "1.7", "2") for e in ("0", "0.1", "0.2")
    ]
    outcomes = [row["outcome"] for row in table]
    assert (outcomes[0], outcomes[9]) == ("encounter", "survived")
    assert job["ensemble"]["survived"] == outcomes.count("survived")
    assert job["ensemble"]["encounters"] == outcomes.count("encounter")
    assert (
        f"{outcomes.count('survived')} survived" in orrery("get", job["id"], server=server).stdout
    )

    orrery("fetch", job["id"], "--outcomes", "fetched.csv", server=server)
    assert rows(tmp_path / "fetched.csv") == table
    for label in (0, 7):
        orrery(*run, "--system", label, "--outcomes", "one.csv", "-o", "b.csv", server=server)
        assert rows(tmp_path / "one.csv") == [table[label]]
        assert rows(tmp_path / "b.csv") == rows(tmp_path / "bodies.csv")[3 * label : 3 * label + 3]


def test_named_systems_keep_their_names_and_need_not_be_adjacent(orrery, server, tmp_path):
    text = 'system,mass,a,e\n"=far, away",1\nbound,1\n"=far, away",0,-1,3\nbound,0,1,0\n'
    (tmp_path / "in.csv").write_text(text)
    run = ["run", "in.csv", "--t-end", 50, "--escape-distance", 10, "--request-id"]
    for _ in range(2):
        orrery(*run, "named", "--outcomes", "o.csv", "-o", "end.csv", server=server)
    found = [(row["system"], row["outcome"], row["body"]) for row in rows(tmp_path / "o.csv")]
    assert found == [("'=far, away", "escape", "1"), ("bound", "survived", "-1")]
    assert "whose --megno" in orrery(*run, "named", "--megno", server=server, status=2).stderr
    orrery("run", "end.csv", "--t-end", 1, "--system", "=far, away", "-o", "1.csv", server=server)
    assert [row["system"] for row in rows(tmp_path / "1.csv")] == ["'=far, away"] * 2


def test_events_are_saved_and_watched_with_ids(orrery, server, tmp_path):
    (tmp_path / "in.csv").write_text(CRASH)
    options = [*EVENTFUL, "--collisions", "merge", "--escape-distance", 15, "--request-id", "e"]
    job = submit(orrery, server, *options)
    watched = orrery("watch", job, "--events", "watched.csv", server=server).stdout
    assert watched.count("body 1 (id 22) into body 0 (id 11)") == 1
    result = orrery("run", *options, "--events", "e.csv", "-o", "end.csv", server=server)
    assert "taken by mergers" in result.stdout
    events = rows(tmp_path / "e.csv")
    assert events == rows(tmp_path / "watched.csv")
    found = [(row["kind"], row["body_id"], row["other_id"]) for row in events]
    assert found == [("merger", "22", "11"), ("escape", "33", "")]
    assert float(events[0]["distance"]) == pytest.approx(0.2)
    assert [row["absorbed"] for row in rows(tmp_path / "end.csv")] == ["0", "1", "0"]
    shown = json.loads(orrery("watch", job, "--json", server=server).stdout)
    assert [event["body_id"] for event in shown["events"]] == [22, 33]
    assert shown["energy_final"] == pytest.approx(shown["energy_initial"], rel=1e-10)
    orrery("run", "end.csv", *options[1:-2], server=server)


def test_a_halt_is_reported(orrery, server, tmp_path):
    (tmp_path / "in.csv").write_text(CRASH)
    run = ["run", *EVENTFUL, "--collisions", "halt", "-o", "end.csv"]
    job = json.loads(orrery(*run, "--json", server=server).stdout)
    assert job["halt"]["time"] == job["time"] < 1
    assert np.diff(numbers(tmp_path / "end.csv")[:2, 1]) == pytest.approx(0.2)
    assert "Halted    collision at t = " in orrery("get", job["id"], server=server).stdout


@pytest.mark.parametrize("method", [["radau"], ["wh", "--dt", 0.05]], ids=["radau", "wh"])
def test_a_sweep_of_small_systems_is_one_job_with_the_same_table(orrery, server, tmp_path, method):
    sweep = ["sweep", "base.csv", "--grid", "2.a=1.1,2,3", "--t-end", 40, "--integrator", *method]
    sweep += ["--encounter-distance", 0.7, *JACOBI, "--save-as", "cartesian"]
    orrery(*sweep, "-o", "one.csv", "--save-dir", "one", server=server)
    # A limit holds for one job, so with it each run is one.
    alone = ["--wall-limit", "1h", "--group", f"alone-{method[0]}"]
    orrery(*sweep, *alone, "-o", "each.csv", "--save-dir", "each", server=server)
    one, each = rows(tmp_path / "one.csv"), rows(tmp_path / "each.csv")
    # The first has an encounter, which would stop it in an ensemble.
    assert one[0]["id"] != one[1]["id"] == one[2]["id"]
    assert len({row["id"] for row in each}) == 3
    for ours, theirs in zip(one, each, strict=True):
        assert list(ours) == list(theirs)
        for column in ("2.a", "state", "n", "steps", "time", "dt", "device", "run", "message"):
            assert ours[column] == theirs[column], column
        for column in ("energy_initial", "energy_final", "energy_error", "virial_ratio"):
            assert float(ours[column]) == pytest.approx(float(theirs[column]), 1e-13, 1e-14)
        assert rows(tmp_path / ours["result"]) == rows(tmp_path / theirs["result"])
    again = json.loads(orrery(*sweep, "--json", server=server).stdout)
    assert again["reused"] == 3
    assert [run["id"] for run in again["runs"]] == [row["id"] for row in one]


def test_an_ensemble_sweep_is_submitted_now_and_collected_later(orrery, server, tmp_path):
    sweep = ["sweep", *GRID, *JACOBI, "--group", "later", "-o", "t.csv"]
    orrery(*sweep, "--no-wait", server=server)
    submitted = [row["id"] for row in rows(tmp_path / "t.csv")]
    assert "1 succeeded" in orrery("wait", "--group", "later", server=server).stdout
    orrery(*sweep, server=server)
    found = [(row["id"], row["state"], row["time"]) for row in rows(tmp_path / "t.csv")]
    assert found == [(submitted[0], "SUCCEEDED", "40")] * 12


def test_ctrl_c_cancels_an_ensemble_sweep(orrery, spawn, server):
    endless = ["base.csv", "--grid", "2.a=2,3", "--t-end", 1e9, "--group", "stopped"]
    process = spawn("sweep", *endless, server=server)
    while "RUNNING" not in orrery("list", "--group", "stopped", server=server).stdout:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert "1 cancelled" in orrery("wait", "--group", "stopped", server=server, status=1).stdout


def test_one_bad_system_does_not_fail_a_sweep(orrery, server, tmp_path):
    for name, x in (("a.txt", 1), ("b.txt", 0), ("c.txt", 1.2)):
        (tmp_path / name).write_text(f"1 0 0 0 0 0 0\n0.1 {x} 0 0 0 1 0\n")
    sweep = ["sweep", "a.txt", "b.txt", "c.txt", "--integrator", "radau", "--t-end", 1]
    orrery(*sweep, "-o", "t.csv", server=server, status=1)
    states = [row["state"] for row in rows(tmp_path / "t.csv")]
    assert states == ["SUCCEEDED", "FAILED", "SUCCEEDED"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid", "2.a=1:2:0.1"], "not a step"),
        (["--grid", "a=1:2:3"], "write BODY.ELEMENT"),
        (["--grid", "2.x=1:2:3"], "choose from mass, a, period"),
        (["--grid", "3.a=1:2:3"], "the file's are 0 to 2"),
        (["--grid", "0.a=1:2:3"], "is the centre"),
        (["--grid", "2.a=1,2", "--grid", "2.P=1,2"], "set the same thing"),
        (["--grid", "2.a=1:2:4000", "--grid", "2.e=0:1:4000"], "at most 10000000"),
        (["--grid", "2.e=0:1.5:3"], "body 2 of system 2 (2.e=1.5): e = 1.5 is unbound"),
        (["--grid", "2.a=1,2", "--system", 2], "at most 1"),
        (["--grid", "2.a=1,2", "--events", "e.csv"], "use --outcomes"),
        ([*JACOBI, "--stride", 2, "-o", "out.csv"], "need every body"),
    ],
)
def test_a_bad_grid_is_refused_at_once(orrery, tmp_path, arguments, message):
    nowhere = {"ORRERY_SERVER": f"unix:{tmp_path}/none"}
    result = orrery("run", "base.csv", "--t-end", 1, *arguments, status=2, env=nowhere)
    assert message in result.stderr

"""The command line against real servers."""

import contextlib
import csv
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_rig import ENDLESS, MODEL, SMALL, SWEEP, numbers, read_until, rows, spawn, submit
from harness.bodies import cluster
from harness.server import BIN, eventually
from orrery.v1 import job_pb2

__all__ = ["spawn"]  # A fixture.


def descendants(pid):
    listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True).stdout
    children = [int(child) for child in listed.split()]
    return children + [below for child in children for below in descendants(child)]


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def test_run_with_a_private_server_reports_and_saves(orrery, tmp_path, data):
    result = orrery("run", data / "nbabel/input128", "--t-end", 0.125, "-o", "out.csv", "--json")
    job = json.loads(result.stdout)
    assert (job["state"], job["n"], job["time"]) == ("SUCCEEDED", 128, 0.125)
    assert job["energy_initial"] == pytest.approx(-0.25, rel=1e-6)
    assert job["steps"] > 0
    assert all(type(job[key]) is float for key in ("energy_final", "energy_error", "wall_seconds"))
    for said in (job["devices"][0]["name"], "chosen", "virial ratio 2K/|W| = 1 "):
        assert said in result.stderr
    assert "\x1b" not in result.stderr
    assert (tmp_path / "out.csv").read_text().startswith("mass,x,y,z,vx,vy,vz,id\n")
    saved = json.loads(orrery("info", "out.csv", "--json").stdout)
    assert saved["kinetic_energy"] == pytest.approx(job["kinetic_energy"], rel=1e-12)


def test_a_chunked_upload_comes_back_as_the_same_bits(orrery, server, tmp_path):
    bodies = cluster(17000)
    table = np.column_stack([bodies["mass"], bodies["position"], bodies["velocity"]])
    np.savetxt(tmp_path / "in.txt", table)
    fields = ["--fields", "mass,position,velocity"]
    orrery("forces", "in.txt", *fields, "-o", "out.csv", server=server)
    assert np.array_equal(numbers(tmp_path / "out.csv"), table)


def test_forces_of_two_bodies(orrery, server, tmp_path):
    (tmp_path / "in.txt").write_text("1 0 0 0 0 0 0\n3 2 0 0 0 0 0\n")
    orrery("forces", "in.txt", "--G", 2, "--precision", "double", "-o", "f.csv", server=server)
    assert (tmp_path / "f.csv").read_text().startswith("ax,ay,az,potential\n")
    assert numbers(tmp_path / "f.csv") == pytest.approx(
        np.array([[1.5, 0, 0, -3], [-0.5, 0, 0, -1]])
    )


def test_bodies_at_fault_and_limits_exit_2(orrery, server, tmp_path):
    (tmp_path / "in.txt").write_text("1 0 0 0 0 0 0\n" * 2)
    (tmp_path / "out.csv").write_text("old")
    result = orrery(
        "run", "in.txt", "--t-end", 1, "-o", "out.csv", "--json", server=server, status=2
    )
    assert json.loads(result.stdout)["state"] == "FAILED"
    assert "softening" in result.stderr
    assert (tmp_path / "out.csv").read_text() == "old"
    orrery("run", *MODEL, "--n", "1e12", "--t-end", 1, server=server, status=2)
    orrery("get", "nothing", server=server, status=2)


def test_a_jobs_life(orrery, server, tmp_path):
    job = submit(orrery, server, *SMALL, "--frames", 4, "--label", "a=b=c", "--priority", -5)
    assert "succeeded" in orrery("wait", job, server=server).stdout
    shown = json.loads(orrery("get", job, "--json", server=server).stdout)
    assert (shown["labels"], shown["priority"], shown["steps"]) == ({"a": "b=c"}, -5, 8)
    assert job in orrery("list", "--state", "succeeded", server=server).stdout

    orrery("fetch", job, "-o", "f{frame}.csv", "--diagnostics", "d.csv", server=server)
    assert [float(row["time"]) for row in rows(tmp_path / "d.csv")] == [k / 32 for k in range(5)]
    for options, frame in ([], 4), (["--frame", 1], 1), (["--frame", -2], 3):
        orrery("fetch", job, *options, "-o", "one.csv", server=server)
        assert (tmp_path / "one.csv").read_text() == (tmp_path / f"f{frame:04}.csv").read_text()
    thin = ["--stride", 3, "--fields", "position", "--float32"]
    orrery("fetch", job, *thin, "-o", "thin.csv", server=server)
    expected = numbers(tmp_path / "f0004.csv")[::3, 1:4].astype(np.float32)
    assert np.array_equal(numbers(tmp_path / "thin.csv"), expected)
    assert (
        "0 to 4"
        in orrery("fetch", job, "--frame", 5, "-o", "x.csv", server=server, status=2).stderr
    )

    orrery("continue", job, "--t-end", 0.25, "--frames", 2, server=server)
    watched = json.loads(orrery("watch", job, "--first-frame", 4, "--json", server=server).stdout)
    assert [frame["time"] for frame in watched["frames"]] == [0.125, 0.1875, 0.25]
    orrery("delete", job, server=server)
    orrery("get", job, server=server, status=2)


def test_a_private_server_splits_a_job_in_the_shares_given(orrery):
    two = {"POCL_DEVICES": "pthread pthread"}
    split = ["--n", 2048, "--t-end", 0.01, "--dt", 0.005, "--shares", "3,1", "--device-kind", "cpu"]
    job = json.loads(orrery("run", *MODEL, *split, "--json", env=two).stdout)
    assert [device["share"] for device in job["devices"]] == pytest.approx([0.75, 0.25], abs=0.05)


def test_pause_resume_and_cancel(orrery, server):
    job = submit(orrery, server, *ENDLESS)
    assert "not finished" in orrery("wait", job, "--timeout", 0.2, server=server, status=1).stderr
    orrery("pause", job, server=server)
    eventually(lambda: server.client.get(job).state == job_pb2.JOB_STATE_PAUSED)
    orrery("delete", job, server=server, status=1)
    assert "PAUSED" not in orrery("resume", job, server=server).stdout
    orrery("cancel", job, server=server)
    assert "was cancelled" in orrery("wait", job, server=server, status=1).stderr


def test_run_returns_when_its_job_pauses_at_a_limit(orrery, server):
    result = orrery("run", *ENDLESS, "--wall-limit", 0.2, "--json", server=server, status=1)
    job = json.loads(result.stdout)
    assert job["state"] == "PAUSED"
    assert f"orrery resume {job['id']}" in result.stderr
    orrery("resume", job["id"], "--wall-limit", "1h", server=server)
    assert server.client.get(job["id"]).spec.scheduling.wall_limit_seconds == 3600
    orrery("delete", job["id"], "--force", server=server)


def test_names_stay_text(orrery, server):
    name = "\x1b[31mred\u009b"
    job = submit(orrery, server, *SMALL, "--label", f"k={name}")
    assert "\\x1b[31mred\\xc2\\x9b" in orrery("get", job, server=server).stdout
    shown = orrery("get", job, "--json", server=server).stdout
    assert shown.isascii()
    assert json.loads(shown)["labels"] == {"k": name}


def test_a_result_that_cannot_be_saved_is_rescued(spawn, tmp_path):
    (tmp_path / "gone").mkdir()
    os.mkfifo(tmp_path / "in.txt")
    process = spawn("run", "in.txt", "--t-end", 1, "--dt", 0.5, "-o", "gone/out.csv")
    with (tmp_path / "in.txt").open("w") as bodies:  # It opens once -o has been checked.
        (tmp_path / "gone").rmdir()
        bodies.write("1 0 0 0 2 0 0\n")
    _, error = process.communicate()
    assert process.returncode == 1
    [rescued] = tmp_path.glob("orrery-*.csv")
    assert rescued.name in error
    assert numbers(rescued).tolist() == [[1, 2, 0, 0, 2, 0, 0]]


def test_a_terminal_gets_a_bar_that_is_erased(spawn, server):
    ours, theirs = pty.openpty()
    process = spawn("run", *ENDLESS, server=server, stderr=theirs)
    os.close(theirs)
    screen = b""
    while b"%  t = " not in screen:
        screen += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):
        while True:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert screen.rpartition(b"\r\x1b[K")[2].startswith(b"interrupted")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_private_server_leaves_nothing_behind(spawn, how):
    process = spawn("run", *ENDLESS, start_new_session=True)
    read_until(process.stderr, "Step")
    family = descendants(process.pid)
    assert len(family) >= 2
    assert list(spawn.temporary.iterdir())
    os.killpg(process.pid, how)
    assert process.wait(30) == -how
    eventually(lambda: not any(map(is_alive, family)), 10)
    assert not list(spawn.temporary.iterdir())


def test_a_private_servers_start_up_error_reaches_the_user(orrery, tmp_path):
    (tmp_path / "vendors").mkdir()
    env = {"OCL_ICD_VENDORS": str(tmp_path / "vendors")}
    assert "OpenCL" in orrery("run", *SMALL, env=env, status=1).stderr


def test_a_missing_server_program_is_explained(tmp_path):
    alone = shutil.copy(BIN / "orrery", tmp_path)
    env = {"PATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    result = subprocess.run([alone, "devices"], env=env, capture_output=True, text=True)
    assert result.returncode == 1
    assert "cannot start orrery-server" in result.stderr
    assert os.listdir(tmp_path) == ["orrery"]


def test_ctrl_c_cancels_run_but_only_detaches_wait_and_watch(spawn, server):
    run = spawn("run", *ENDLESS, server=server)
    job = read_until(run.stderr, "Job")[-1].split()[1]
    for command in ("wait", "watch"):
        follower = spawn(command, job, server=server)
        read_until(follower.stderr, "Step")
        follower.send_signal(signal.SIGINT)
        assert "detached" in follower.communicate()[1]
        assert not server.client.get(job).HasField("end_time")
    run.send_signal(signal.SIGINT)
    assert run.wait() == -signal.SIGINT
    assert server.client.wait(job).state == job_pb2.JOB_STATE_CANCELLED


def test_a_server_that_was_never_there_fails_at_once(orrery):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        error = orrery("wait", "any", "--server", address, status=1).stderr
    assert address in error
    assert "orrery-server" in error


def test_a_proxy_is_not_used_for_a_local_server(orrery, server):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        env = {"grpc_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_grpc_proxy": ""}
        orrery("list", server=server, env=env)


def test_watch_carries_on_across_restarts(orrery, spawn, start_server):
    server = start_server()
    job = submit(orrery, server, *ENDLESS, "--frames", 200000)
    watch = spawn("watch", job, "--diagnostics", "-", server=server)
    lines = [watch.stdout.readline() for _ in range(4)]
    for how in (signal.SIGKILL, signal.SIGTERM):
        server.stop(how)
        server.start()
        read_until(watch.stderr, "the server is back")
        stored = server.client.get(job).frame_count
        while len(lines) < stored + 4:
            lines.append(watch.stdout.readline())
    orrery("cancel", job, server=server)
    lines += watch.stdout.readlines()
    assert watch.wait() == 1
    frames = [int(row["frame"]) for row in csv.DictReader(lines)]
    assert frames == list(range(server.client.get(job).frame_count))

    job = submit(orrery, server, *ENDLESS)
    wait = spawn("wait", job, "--reconnect", 0.3, server=server)
    read_until(wait.stderr, "Job")
    server.stop()
    assert wait.wait(30) == 1
    assert "error: lost the server" in wait.stderr.read()


def test_devices_drain_and_why_a_job_waits(orrery, spawn, start_server):
    server = start_server("--devices=0")

    def state():
        return json.loads(orrery("devices", "--json", server=server).stdout)["devices"][0]["state"]

    orrery("devices", "drain", 0, server=server)
    eventually(lambda: state() == "DRAINED")
    run = spawn("run", *SMALL, server=server)
    assert "drained" in read_until(run.stderr, "Waiting")[-1]
    orrery("devices", "undrain", 0, server=server)
    assert run.wait() == 0


def test_a_sweep_on_a_private_server_does_only_what_its_table_lacks(orrery, tmp_path):
    orrery(*SWEEP, "--seed", "1..2", "--integrator", "leapfrog,yoshida4", "--save-dir", "runs")
    first = rows(tmp_path / "table.csv")
    assert [(row["seed"], row["integrator"][0], row["state"]) for row in first] == [
        (seed, integrator, "SUCCEEDED") for seed in "12" for integrator in "ly"
    ]
    assert len({row["energy_final"] for row in first}) == 4
    assert all(len(rows(tmp_path / row["result"])) == 32 for row in first)

    wider = orrery(*SWEEP, "--seed", "1..3", "--integrator", "leapfrog,yoshida4", "--json")
    report = json.loads(wider.stdout)
    assert report["reused"] == 4
    assert [run["seed"] for run in report["runs"]] == [1, 1, 2, 2, 3, 3]
    assert rows(tmp_path / "table.csv")[:4] == first


def test_a_sweep_is_one_group_and_the_server_remembers_it(orrery, server, tmp_path):
    sweep = [*SWEEP, "--seed", "1..5", "--group", "five"]
    assert orrery(*sweep, "--no-wait", server=server).stdout == "five\n"
    group = json.loads(orrery("wait", "--group", "five", "--json", server=server).stdout)
    assert group["succeeded"] == 5
    (tmp_path / "table.csv").unlink()
    assert json.loads(orrery(*sweep, "--json", server=server).stdout)["reused"] == 5
    jobs = json.loads(orrery("list", "--group", "five", "--json", server=server).stdout)["jobs"]
    assert {job["id"] for job in jobs} == {row["id"] for row in rows(tmp_path / "table.csv")}
    orrery("delete", "--group", "five", server=server)
    orrery("get", "--group", "five", server=server, status=2)


def test_an_interrupted_sweep_keeps_its_rows_and_is_cancelled_as_one(
    orrery, spawn, server, tmp_path
):
    sweep = ["sweep", *MODEL, "--n", 256, "--dt", 0.001, "--t-end", "0.01,1e4,2e4"]
    sweep += ["--group", "long", "-o", "table.csv"]
    table = tmp_path / "table.csv"
    process = spawn(*sweep, server=server)
    eventually(table.exists)  # It is saved as soon as the short run ends.
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert [row["state"] for row in rows(table)] == ["SUCCEEDED", "CANCELLED", "CANCELLED"]

    orrery(*sweep, "--no-wait", server=server)
    assert [row["state"] == "CANCELLED" for row in rows(table)] == [False] * 3
    orrery("cancel", "--group", "long", server=server)
    group = json.loads(orrery("wait", "--group", "long", "--json", server=server, status=1).stdout)
    assert (group["succeeded"], group["cancelled"]) == (1, 2)


def test_a_sweep_reports_failures_and_destroys_no_file(orrery, server, tmp_path):
    (tmp_path / "=pair.txt").write_text("1 0 0 0 0 0 0\n" * 2)
    (tmp_path / "one.txt").write_text("1 0 0 0 0 0 0\n")
    sweep = ["sweep", "=pair.txt", "one.txt", "--softening", "0,1", "--dt", 0.1, "-o", "table.csv"]
    assert "1 of 4 runs" in orrery(*sweep, "--t-end", 1, server=server, status=1).stderr
    first = rows(tmp_path / "table.csv")
    assert [row["state"] for row in first] == ["FAILED"] + ["SUCCEEDED"] * 3
    assert first[0]["file"] == "'=pair.txt"

    orrery(*sweep, "--t-end", 2, server=server, status=1)
    assert rows(tmp_path / "table.old1.csv") == first
    (tmp_path / "table.csv").write_text("my,notes\n")
    assert "not a sweep's table" in orrery(*sweep, "--t-end", 1, server=server, status=2).stderr


def test_tls_mutual_tls_and_tokens(orrery, start_server, tmp_path):
    for name in ("server", "alice"):
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        make += f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        make += f" -keyout {name}.key -out {name}.pem"
        subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    add = [BIN / "orrery-server", "add-token", "bob", f"--users-file={tmp_path}/users"]
    (tmp_path / "token").write_bytes(subprocess.run(add, check=True, capture_output=True).stdout)
    tls = [f"--tls-cert={tmp_path}/server.pem", f"--tls-key={tmp_path}/server.key"]
    run = ["run", *SMALL, "--json", "--tls-ca", "server.pem"]

    server = start_server(*tls, f"--users-file={tmp_path}/users")
    assert json.loads(orrery(*run, "--token-file", "token", server=server).stdout)["user"] == "bob"
    assert "token" in orrery(*run, server=server, status=1).stderr
    wrong = orrery(*run, server=server, env={"ORRERY_TOKEN": "mistyped"}, status=1)
    assert "mistyped" not in wrong.stderr
    assert "--tls" in orrery("list", server=server, status=1).stderr
    assert "--tls-ca" in orrery("list", "--tls-ca", "alice.pem", server=server, status=1).stderr

    server = start_server(*tls, f"--tls-client-ca={tmp_path}/alice.pem")
    identity = ["--tls-cert", "alice.pem", "--tls-key", "alice.key"]
    assert json.loads(orrery(*run, *identity, server=server).stdout)["user"] == "alice"
    assert "certificate" in orrery(*run, server=server, status=1).stderr

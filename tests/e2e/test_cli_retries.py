"""Commands that are repeated, cut short or run beside one another."""

import contextlib
import json
import signal
import socket
import subprocess
import threading
import time

import numpy as np
import pytest
from cli_rig import ENDLESS, MODEL, SMALL, SWEEP, numbers, rows, spawn, submit
from harness.bodies import cluster
from harness.server import eventually
from orrery.v1 import job_pb2, orrery_pb2

__all__ = ["spawn"]  # A fixture.


class Relay:
    """Stands between the command line and a test's server, and holds traffic back."""

    def __init__(self, server):
        host, port = server.address.rsplit(":", 1)
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.byte_limit = float("inf")  # Requests wait once this much has passed.
        self.lose_answers_after = None  # Until the connection ends, once a request has these bytes.
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while self.listener.fileno() >= 0:
            with contextlib.suppress(OSError):
                near, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=(near,), daemon=True).start()

    def serve(self, near):
        deaf = threading.Event()
        with contextlib.suppress(OSError), near, socket.create_connection(self.target) as far:
            threading.Thread(target=self.pass_requests, args=(near, far, deaf), daemon=True).start()
            try:
                while data := far.recv(65536):
                    if not deaf.is_set():
                        near.sendall(data)
            finally:
                near.shutdown(socket.SHUT_RDWR)

    def pass_requests(self, near, far, deaf):
        passed = 0
        with contextlib.suppress(OSError):
            while data := near.recv(65536):
                eventually(lambda so_far=passed: so_far < self.byte_limit)
                if self.lose_answers_after and self.lose_answers_after in data:
                    self.lose_answers_after = None
                    deaf.set()
                far.sendall(data)
                passed += len(data)
            far.shutdown(socket.SHUT_WR)


def jobs(server, **fields):
    return server.client.stub.ListJobs(orrery_pb2.ListJobsRequest(**fields)).jobs


def test_a_submit_whose_answer_is_lost_in_a_restart_makes_one_job(spawn, start_server):
    server = start_server()
    relay = Relay(server)
    relay.lose_answers_after = b"only once"
    with relay.listener:
        process = spawn("submit", *SMALL, "--name", "only once", server=relay)
        [stored] = eventually(lambda: jobs(server))
        server.stop(signal.SIGKILL)
        server.start()
        output, error = process.communicate(timeout=60)
    assert "lost the server" in error
    assert (process.returncode, output) == (0, stored.id + "\n")
    assert [job.id for job in jobs(server)] == [stored.id]


def test_ctrl_c_in_an_upload_leaves_nothing_behind(spawn, start_server, tmp_path):
    (tmp_path / "in.txt").write_text("1 0 0 0 0 0 0\n" * 1_000_000)
    server = start_server()
    relay = Relay(server)
    relay.byte_limit = 3_000_000
    with relay.listener:
        process = spawn("run", "in.txt", "--t-end", 1, "-o", "out.csv", server=relay)
        eventually(lambda: list(server.data_dir.glob("jobs/*/*")))
        process.send_signal(signal.SIGINT)
        time.sleep(0.1)
        relay.byte_limit = float("inf")
        assert process.wait(60) == -signal.SIGINT
        eventually(lambda: not list(server.data_dir.glob("jobs/*")), 20)
    assert not jobs(server)
    assert not list(tmp_path.glob("*out.csv*"))


def test_a_request_id_serves_only_its_own_job(orrery, server, tmp_path):
    (tmp_path / "a.txt").write_text("0.3 0.1 0 0 0 1e-3 0\n7 1.7 0 0 0 0.9 0\n")
    (tmp_path / "moved.txt").write_text("0.3 0.1 0 0 0 1e-3 0\n7 1.8 0 0 0 0.9 0\n")
    (tmp_path / "fewer.txt").write_text("1 0 0 0 0 0 0\n")
    same = ["--request-id", "mine", "--dt", 0.01]
    job = submit(orrery, server, "a.txt", "--t-end", 0.1, *same)
    orrery("wait", job, server=server)
    for command, arguments, said in (
        ("run", ["a.txt", "--t-end", 0.2], "--t-end is 0.1, not 0.2"),
        ("submit", ["a.txt", "--t-end", 0.05], "--t-end is 0.1, not 0.05"),
        ("submit", ["a.txt", "--t-end", 0.1, "--G", 2], "--G is 1, not 2"),
        ("submit", ["fewer.txt", "--t-end", 0.1], "body count is 2, not 1"),
        ("submit", ["moved.txt", "--t-end", 0.1], "bodies are not those"),
        ("forces", ["a.txt", "-o", "f.csv"], "task is simulate"),
    ):
        assert said in orrery(command, *arguments, *same, server=server, status=2).stderr
    assert submit(orrery, server, "a.txt", "--t-end", 0.1, "--G", 1, *same) == job
    orrery("continue", job, "--t-end", 0.3, server=server)
    again = orrery("run", "a.txt", "--t-end", 0.1, *same, "--json", server=server)
    assert json.loads(again.stdout)["id"] == job
    assert "goes on to t = 0.3" in again.stderr
    orrery("submit", "a.txt", "--t-end", 0.2, *same, server=server, status=2)


@pytest.mark.parametrize("command", ["run", "forces"])
def test_a_retry_knows_the_bodies_of_its_upload(orrery, server, tmp_path, command):
    bodies = cluster(17000)
    columns = [np.arange(17000), 3e29 * bodies["mass"], 7e15 * bodies["position"] + 1e17]
    np.savetxt(tmp_path / "in.txt", np.column_stack([*columns, bodies["velocity"]]))
    job = [command, "in.txt", "--G", 6.7e-11, "--t-end", 1, "--dt", 1, "--request-id", command]
    first, second = (orrery(*job, "-o", "o.csv", "--json", server=server).stdout for _ in "12")
    assert json.loads(first)["id"] == json.loads(second)["id"]


def test_a_retry_finds_its_job_after_new_limits(orrery, server):
    limited = [*ENDLESS, "--wall-limit", 0.05, "--request-id", "limited"]
    job = submit(orrery, server, *limited)
    orrery("wait", job, server=server, status=1)
    orrery("resume", job, "--wall-limit", "1h", "--output-limit", "1MB", server=server)
    assert submit(orrery, server, *limited) == job
    orrery("delete", job, "--force", server=server)


def test_ctrl_c_on_a_sweep_spares_the_rest_of_its_group(orrery, spawn, server):
    sweep = ["sweep", *ENDLESS, "--seed"]
    group = orrery(*sweep, "4..6", "--no-wait", server=server).stdout.strip()
    process = spawn(*sweep, "1..3", server=server)
    eventually(lambda: len(jobs(server, group=group)) == 6)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    ended = jobs(server, group=group, states=[job_pb2.JOB_STATE_CANCELLED])
    orrery("delete", "--group", group, "--force", server=server)
    assert sorted(job.spec.model.seed for job in ended) == [1, 2, 3]


def test_a_sweep_runs_afresh_a_job_that_was_continued(orrery, server, tmp_path):
    def sweep():
        (tmp_path / "table.csv").unlink(missing_ok=True)
        orrery(*SWEEP, "--seed", "1..2", "--group", "continued", server=server)
        return rows(tmp_path / "table.csv")

    first = sweep()
    orrery("continue", first[0]["id"], "--t-end", 0.5, server=server)
    second = sweep()
    assert [a["id"] == b["id"] for a, b in zip(first, second, strict=True)] == [False, True]
    assert (second[0]["time"], second[0]["energy_final"]) == ("0.125", first[0]["energy_final"])
    assert sweep() == second
    assert server.client.wait(first[0]["id"]).progress.time == 0.5


def test_a_sweep_waits_for_room_in_the_queue(orrery, start_server, tmp_path):
    server = start_server("--max-queued-jobs=2", "--max-output-bytes=1000000")
    sweep = ["sweep", *MODEL, "--t-end", 0.1, "--dt", 0.001, "--seed", "1..4", "-o", "table.csv"]
    assert "no room" in orrery(*sweep, "--n", "512,50000,256", server=server, status=1).stderr
    states = [row["state"] for row in rows(tmp_path / "table.csv")]
    assert states == ["SUCCEEDED"] * 4 + ["FAILED"] * 4 + ["SUCCEEDED"] * 4
    orrery(*sweep, "--n", 500, "--no-wait", "--group", "all", server=server)
    assert len(jobs(server, group="all")) == 4


def test_a_group_is_awaited_through_a_pause_but_not_a_limit(orrery, server):
    job = submit(orrery, server, *ENDLESS, "--group", "held")
    orrery("pause", job, server=server)
    eventually(lambda: server.client.get(job).state == job_pb2.JOB_STATE_PAUSED)
    wait = ["wait", "--group", "held", "--timeout"]
    assert "not finished" in orrery(*wait, 0.3, server=server, status=1).stderr
    orrery("resume", job, "--wall-limit", server.client.get(job).run_seconds + 0.1, server=server)
    assert "not every job" in orrery(*wait, 60, server=server, status=1).stderr
    orrery("delete", job, "--force", server=server)


@pytest.mark.parametrize(("mass", "said"), [(2e42, "too large"), (2e-50, "too small")])
def test_float32_refuses_what_it_cannot_hold(orrery, server, tmp_path, mass, said):
    (tmp_path / "in.txt").write_text(f"{mass} 0 0 0 0 0 0\n{mass} 1 0 0 0 1 0\n")
    job = ["in.txt", "--G", 1 / mass, "--t-end", 0.1, "--dt", 0.01, "--frames", 2]
    error = orrery("run", *job, "--float32", "-o", "f{frame}.csv", status=1).stderr
    assert f"mass is {said}" in error
    assert "leave out --float32" in error
    assert [numbers(path)[0, 0] for path in tmp_path.glob("f000?.csv")] == [mass] * 3

    shared = submit(orrery, server, *job)
    orrery("wait", shared, server=server)
    fetch = ["fetch", shared, "--float32", "-o", "out.csv"]
    assert said in orrery(*fetch, server=server, status=2).stderr
    assert not (tmp_path / "out.csv").exists()
    orrery(*fetch, "--fields", "position", server=server)


def test_one_reader_is_told_each_fact_once(orrery, spawn, server, tmp_path):
    piped = spawn("run", *SMALL, server=server, stderr=subprocess.STDOUT).stdout.read()
    with (tmp_path / "log").open("w") as log:
        spawn("run", *SMALL, server=server, stdout=log, stderr=log).wait()
    beside_bodies = orrery("run", *SMALL, "-o", "-", server=server).stderr
    apart = orrery("run", *SMALL, server=server).stdout
    for text in (piped, (tmp_path / "log").read_text(), beside_bodies, apart):
        labels = [line.split()[0] for line in text.splitlines()]
        for label in ("Job", "Bodies", "Physics", "Device", "Step", "Virial", "State"):
            assert labels.count(label) == 1, text

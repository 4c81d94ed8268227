"""What `orrery ui` serves, and to whom."""

import json
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from cli_rig import SMALL, numbers
from harness.server import ROOT, eventually
from orrery import _units
from ui_rig import serving

FORM = {"model": "plummer", "n": 8, "t-end": 0.01, "softening": 0.1}


@pytest.fixture(scope="module")
def ui(server):
    with serving("--server", server.address) as running:
        yield running


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer "}, 401),
        ({"Authorization": "Bearer " + "0" * 32}, 401),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "127.0.0.1.other.example", "Origin": "http://127.0.0.1.other.example"}, 403),
    ],
)
def test_only_its_own_page_is_answered(headers, status, ui):
    before = [job["id"] for job in ui.json("jobs?limit=1")["jobs"]]
    assert ui.ask("/api/jobs?limit=1", **headers).status == status
    assert ui.ask("/api/jobs", FORM, **headers).status == status
    assert ui.ask("/", **headers).status == (403 if status == 403 else 200)
    assert [job["id"] for job in ui.json("jobs?limit=1")["jobs"]] == before


def test_it_listens_on_loopback_and_answers_through_a_tunnel(ui):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f"{ui.port:04X}")]
    assert listening == [f"0100007F:{ui.port:04X}"]
    assert ui.ask("/api/devices", Host="localhost:9", Origin="http://localhost:9").status == 200


def test_every_answer_is_closed_to_other_sites(ui):
    preflight = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
    answers = [ui.ask(path) for path in ["/", "/main.js", "/api/devices", "/none"]]
    answers.append(ui.ask("/api/jobs", method="OPTIONS", **preflight))
    assert [answer.status for answer in answers] == [200, 200, 200, 404, 403]
    for answer in answers:
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert answer.headers["Cross-Origin-Resource-Policy"] == "same-origin"
        assert not any(name.lower().startswith("access-control") for name in answer.headers)
        assert ui.token.encode() not in answer.body


@pytest.mark.parametrize(
    ("path", "form", "status", "message"),
    [
        ("/../CMakeLists.txt", None, 404, "no such page"),
        ("/", {}, 405, "no such method"),
        ("/api/jobs/none", None, 404, "none"),
        ("/api/jobs/%ff", None, 400, "UTF-8"),
        ("/api/jobs?limit=x", None, 400, "limit:"),
        ("/api/jobs", FORM | {"n": "many"}, 400, "--n:"),
        ("/api/jobs", FORM | {"output": "x.csv"}, 400, "unknown option --output"),
        ("/api/jobs", FORM | {"name": b"\xff"}, 400, "--name:"),
        ("/api/jobs", FORM | {"name": "x" * 16384}, 400, "over 16 KiB"),
        ("/api/jobs", {}, 400, "--model"),
    ],
)
def test_bad_requests_are_named(path, form, status, message, ui):
    answer = ui.ask(path, form)
    assert (answer.status, answer.headers.get_content_type()) == (status, "text/plain")
    assert message in answer.body.decode()


def test_points_keep_their_detail_in_large_units_far_from_the_origin(ui, orrery, server, tmp_path):
    random = np.random.default_rng(1)
    position, velocity = 1e50 + 1e41 * random.normal(size=(2, 100, 3))
    table = np.column_stack([np.ones(100), position, velocity, random.integers(-3, 9, 100)])
    np.savetxt(tmp_path / "far.txt", table, "%.17g", header="mass x y z vx vy vz type", comments="")
    physics = ["--t-end", 1e-9, "--dt", 1e-9, "--t-start", -1e-9]
    job = json.loads(orrery("run", "far.txt", *physics, "--json", server=server).stdout)["id"]

    packed = ui.ask(f"/api/jobs/{job}/points?frame=0").body
    count, *centre, radius, _, fast, time = np.frombuffer(packed, "<f8", 8)
    points = np.frombuffer(packed, "<f4", 400, 64).reshape(-1, 4).astype(float)
    assert (count, time) == (100, -1e-9)
    assert np.abs(centre + radius * points[:, :3] - position).max() < 1e-6 * 1e41
    assert fast * points[:, 3] == pytest.approx(np.linalg.norm(velocity, axis=1), rel=1e-6)
    assert np.array_equal(np.frombuffer(packed, "<i4", offset=64 + 1600), table[:, 7])
    assert ui.ask(f"/api/jobs/{job}/points?frame=3").status == 404


def test_the_page_and_the_pictures_label_every_system_of_units_alike():
    script = (ROOT / "client/web/page/format.js").read_text()
    rows = re.findall(r'^  "?([\w/]+)"?: (\[.*\]),$', script, re.MULTILINE)
    page = {name: json.loads(row) for name, row in rows}
    source = (ROOT / "client/render/labels.cc").read_text()
    source = source.replace("kKpcPerKmsInGyr}", re.search(r"InGyr = (.*);", source)[1] + "}")
    pictures = re.findall(r'{"([\w/]+)", ".*?", "(\w+)", "(\w+)"(?:, ([\d.]+))?}', source, re.A)
    assert list(page) == [name for name, *_ in pictures] == _units.names()[1:]

    year = 365.25 * 86400
    seconds = {"s": 1, "days": 86400, "yr": year, "Myr": 1e6 * year, "Gyr": 1e9 * year}
    for name, length, time, written in pictures:
        times = float(written or 1)
        assert page[name][:1] + page[name][2:] == [length, time, times]
        assert times * seconds[time] == pytest.approx(_units.named(name).size(_units.TIME), 1e-6)


@pytest.mark.parametrize("parabolic", [False, True])
def test_the_energy_error_is_the_servers(parabolic, ui, orrery, server, tmp_path):
    (tmp_path / "pair.txt").write_text("1 -1 0 0 0 -0.70710678 0\n1 1 0 0 0 0.70710678 0\n")
    source = ["pair.txt", "--t-end", 1, "--dt", 0.125] if parabolic else SMALL
    saving = ["--frames", 4, "--diagnostics", "d.csv", "--json"]
    job = json.loads(orrery("run", *source, *saving, server=server).stdout)
    history = ui.json(f"jobs/{job['id']}/history?first=1")
    assert [row[0] for row in history] == list(numbers(tmp_path / "d.csv")[1:, 1])
    assert history[-1][1] == job["energy_error"] > 0
    assert ui.json(f"jobs/{job['id']}/history?first=5") == []


def test_a_private_server_and_the_browsers_file_go_with_it(tmp_path):
    browser, temporary = tmp_path / "browser", tmp_path / "tmp"
    browser.write_text('#!/bin/sh\necho "$@" >"$0.new"; mv "$0.new" "$0.arguments"\n')
    browser.chmod(0o755)
    temporary.mkdir()
    with serving(BROWSER=str(browser), TMPDIR=str(temporary)) as ui:
        job = ui.json("jobs", FORM)["id"]
        eventually(lambda: ui.json(f"jobs/{job}")["state"] == "SUCCEEDED")
        eventually((tmp_path / "browser.arguments").exists)
        page = Path((tmp_path / "browser.arguments").read_text().strip())
        assert ui.link in page.read_text() and ui.token not in str(page)
        assert page.stat().st_mode & 0o077 == 0
        ui.process.send_signal(signal.SIGINT)
        assert ui.process.wait(60) == -signal.SIGINT
    assert list(temporary.iterdir()) == []


def test_it_says_why_it_cannot_start(ui, orrery, server, tmp_path):
    taken = orrery("ui", "--no-browser", "--port", ui.port, server=server, status=1)
    assert "choose another --port" in taken.stderr
    assert "--port:" in orrery("ui", "--port", 70000, status=2).stderr
    absent = orrery("ui", "--no-browser", "--server", f"unix:{tmp_path}/none", status=1)
    assert "cannot reach a server" in absent.stderr

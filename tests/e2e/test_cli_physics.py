"""Units, potentials, time running backwards, and the options that go with them."""

import json

import numpy as np
import pytest
from cli_rig import MODEL, numbers, rows, submit

EARTH = "mass,x,y,z,vx,vy,vz\n1,0,0,0,0,0,0\n0,1,0,0,0,6.283066640494,0\n"
YEAR = ["--t-end", 1.0000188866, "--dt", 0.002, "--integrator", "yoshida4"]


def test_units_go_to_the_outputs_and_come_back(orrery, server, tmp_path):
    (tmp_path / "earth.csv").write_text(EARTH)
    saving = ["-o", "one.csv", "--diagnostics", "d.csv"]
    first = orrery("run", "earth.csv", *YEAR, "--units", "AU/yr/msun", *saving, server=server)
    assert "au/yr/Msun" in first.stdout
    for name in ("one.csv", "d.csv"):
        assert float(rows(tmp_path / name)[1]["G[au/yr/Msun]"]) == pytest.approx(39.476926)
    job = json.loads(orrery("run", "one.csv", *YEAR, "-o", "2.txt", "--json", server=server).stdout)
    assert job["units"] == "au/yr/Msun"
    np.testing.assert_allclose(np.loadtxt(tmp_path / "2.txt")[1, 1:4], [1, 0, 0], atol=1e-5)
    assert json.loads(orrery("info", "2.txt", "--json").stdout)["units"] == "au/yr/Msun"
    assert "not si" in orrery("run", "one.csv", *YEAR, "--units", "UNITS_SI", status=2).stderr
    both = ["--units", "au/yr/Msun", "--G", 1]
    assert "leave out --G" in orrery("run", "one.csv", *YEAR, *both, status=2).stderr


def test_time_runs_backwards_and_is_continued(orrery, server, tmp_path):
    (tmp_path / "in.txt").write_text("1 0 0 0 2 0 0\n")
    back = ["in.txt", "--t-end", "-1e0", "--dt", 0.25, "--request-id", "backwards"]
    job = submit(orrery, server, *back)
    orrery("wait", job, server=server)
    orrery("continue", job, "--t-end", -3, server=server)
    orrery("wait", job, server=server)
    assert "goes on to t = -3" in orrery("run", *back, "-o", "out.csv", server=server).stderr
    assert numbers(tmp_path / "out.csv")[0, 1] == -6


def test_potentials_are_summed(orrery, server, tmp_path):
    (tmp_path / "in.txt").write_text("1 3 0 0 0 1 0\n")
    fields = ["--potential", "point-mass:mass=6", "--potential", "Plummer:a=4,mass=1e+1"]
    run = ["run", "in.txt", *fields, "--t-end", 1, "--dt", 0.01, "--diagnostics", "d.csv"]
    job = json.loads(orrery(*run, "--json", server=server).stdout)
    assert job["potentials"] == ["point-mass:mass=6", "plummer:mass=10,a=4"]
    assert job["energy_initial"] == pytest.approx(0.5 - 6 / 3 - 10 / 5)
    assert float(rows(tmp_path / "d.csv")[0]["external_energy"]) == pytest.approx(-4)


@pytest.mark.parametrize(
    "more",
    [
        ["--units", "nbody"],
        ["--potential", "nfw:mass=1,a=1"],
        ["--structure"],
        ["--mass-function", "kroupa"],
        ["--model-mass", 2],
        ["--model-length", 2],
    ],
)
def test_a_request_id_does_not_hide_a_new_option(orrery, server, more):
    job = [*MODEL, "--n", 8, "--t-end", 0.01, "--dt", 0.01, "--request-id", "options"]
    orrery("run", *job, server=server)
    assert f"whose {more[0]} is" in orrery("run", *job, *more, server=server, status=2).stderr


def test_radii_and_absorbed_bodies_are_left_out_without_collisions(orrery, server, tmp_path):
    header = "mass,x,y,z,vx,vy,vz"
    text = f"{header},radius,absorbed\n1,0,0,0,0,0,0,0.1,0\n0,0,0,0,0,0,0,0,1\n"
    (tmp_path / "in.csv").write_text(text)
    result = orrery("run", "in.csv", "--t-end", 1, "--dt", 1, "-o", "out.csv", server=server)
    assert "radius column is left out" in result.stderr
    assert "1 absorbed body is left out" in result.stderr
    assert (tmp_path / "out.csv").read_text() == f"{header}\n1,0,0,0,0,0,0\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--potential", "nfw:mass=1"], "lacks a; write nfw:mass=M,a=A"),
        (["--potential", "milky-way:mass=1"], 'takes no "mass"'),
        (["--potential", "plummer:mass=1,a=-2"], "a positive number for a"),
        (["--potential", "donut"], "miyamoto-nagai"),
        (["--king-w0", 5], "goes with --model"),
        (["--events", "e.csv"], "this job logs none"),
        (["--outcomes", "o.csv"], "is for an ensemble"),
        (["--outcomes", "o.csv", "--events", "o.csv"], "would replace the events"),
        (["--system", 3], "needs a file with a system column"),
    ],
)
def test_bad_options_are_refused_at_once(orrery, tmp_path, arguments, message):
    (tmp_path / "in.csv").write_text(EARTH)
    nowhere = {"ORRERY_SERVER": f"unix:{tmp_path}/none"}
    result = orrery("run", "in.csv", "--t-end", 1, *arguments, status=2, env=nowhere)
    assert message in result.stderr

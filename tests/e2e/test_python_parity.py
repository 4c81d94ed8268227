"""The Python client and the command line treat the same input alike."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from harness.server import ROOT
from orrery import Bodies, InvalidArgument, OrreryWarning, read, write
from orrery._columns import MEANINGS
from python_rig import api, environment, planet, same

__all__ = ["api", "environment"]  # Fixtures.


@pytest.fixture
def cli(orrery, server):
    """Takes the keywords of the Python client."""

    def call(command, path, status=0, **keywords):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in keywords.items()]
        return orrery(command, path, *flags, server=server, status=status)

    return call


@pytest.mark.parametrize("first", ["python", "cli"])
def test_both_find_a_request_ids_job_and_refuse_another(api, cli, tmp_path, first):
    bodies = planet(units="au/yr/Msun").replace(radius=1e-3, id=[4, 2], time=0.3, softening=1e-4)
    write(path := tmp_path / "a.npz", bodies)
    write(other := tmp_path / "b.npz", bodies.replace(mass=[2, 1e-6]))
    given = {"t_end": 0.9, "integrator": "radau", "collisions": "merge"}
    given["request_id"] = f"parity-{first}"
    api.run(path, **given) if first == "python" else cli("run", path, **given)
    assert cli("submit", path, **given).stdout.strip() == api.submit(path, **given).id
    for source, change in (other, {}), (path, {"t_end": 2}), (path, {"frames": 3}):
        assert "a different job" in cli("submit", source, 2, **given | change).stderr
        with pytest.raises(InvalidArgument, match="a different job"):
            api.run(source, **given | change)


def test_neither_sweeps_g_over_orbital_elements(api, cli, tmp_path):
    write(path := tmp_path / "orbits.csv", planet(), elements="jacobi")
    assert "follow from it" in cli("sweep", path, 2, G="1,2", t_end=1).stderr
    with pytest.raises(InvalidArgument, match="follow from it"):
        api.sweep(path, vary={"G": [1, 2]}, t_end=1)


def sweep_three_ways(api, cli, tmp_path, systems, **given):
    """Both clients must take the same rows from an ensemble, and lose no warning by it.

    Returns the table of a job each, and which rows came from the ensemble.
    """
    write(path := tmp_path / "systems.npz", Bodies.join(systems, as_systems=True))
    ours = list(api.sweep(path, **given))
    theirs = json.loads(cli("sweep", path, json="true", **given).stdout)["runs"]
    each = api.sweep(path, wall_limit=3600, **given)  # A limit holds for one job.
    shared = []
    for rows in ours, theirs:
        assert [row["message"] or "" for row in rows] == each["message"].tolist()
        shared.append([api.job(row["id"]).status.spec.HasField("ensemble") for row in rows])
    assert shared[0] == shared[1]
    return each, shared[0]


@pytest.mark.parametrize(("count", "least", "most"), [(16, 0.01, 20), (17, 0.2, 4)])
def test_both_run_alone_a_system_far_from_equilibrium(api, cli, tmp_path, count, least, most):
    circles = Bodies.from_elements([1, *[1e-9] * (count - 1)], a=np.arange(count))
    ratios = [0.85 * least, 0.99 * least, 1.01 * least, 0.99 * most, 1.01 * most]
    systems = [circles.replace(velocity=np.sqrt(ratio) * circles.velocity) for ratio in ratios]
    each, shared = sweep_three_ways(api, cli, tmp_path, systems, t_end=0.01)
    assert shared == [False, False, True, True, False]
    assert "virial ratio" in each[0]["message"] and "virial ratio" in each[-1]["message"]


def test_both_run_alone_a_system_with_a_large_energy_error(api, cli, tmp_path):
    orbits = np.linspace(0.4, 0.8, 21)
    systems = [Bodies.from_elements([1, 1e-3], a=1, e=[0, e], mean_anomaly=[0, 90]) for e in orbits]
    each, shared = sweep_three_ways(api, cli, tmp_path, systems, step_accuracy=1e-3, t_end=30)
    assert shared == (each["energy_error"] < 1e-3).tolist()
    assert shared[0] and any("energy error" in message for message in each["message"])


def test_both_leave_out_absorbed_bodies(api, cli, tmp_path):
    merged = Bodies.from_elements([1, 0, 1e-3], a=[0, 1, 2]).replace(absorbed=[0, 1, 0])
    write(path := tmp_path / "merged.csv", merged)
    given, words = {"t_end": 1, "integrator": "radau"}, "1 absorbed body is left out"
    assert words in cli("run", path, output="out.csv", **given).stderr
    with pytest.warns(OrreryWarning, match=words):
        same(api.run(path, **given), read(tmp_path / "out.csv"))


@pytest.mark.filterwarnings("ignore:.*kernel")
@pytest.mark.parametrize("integrator", ["leapfrog", "radau"])
def test_both_go_on_with_a_files_softening_and_kernel(api, cli, tmp_path, integrator):
    first = api.run(planet(), t_end=0.1, softening=0.5, softening_kernel="spline")
    write(path := tmp_path / "first.hdf5", first)
    given = {"t_end": 0.2, "integrator": integrator}
    cli("run", path, output="cli.csv", **given)
    second = api.run(path, **given)
    assert (second.energy == pytest.approx(first.energy, rel=1e-3)) == (integrator == "leapfrog")
    write(tmp_path / "python.csv", second)
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "cli.csv").read_text()
    assert set(read(tmp_path / "python.csv").softening) == {0.5}


def test_a_table_takes_every_name_that_a_text_file_does(tmp_path):
    source = (ROOT / "client/formats/text_columns.cc").read_text()
    lines = re.findall(r'"([a-z0-9 ]+)"', re.search(r"kAliases\[\] = {(.*?)};", source, re.S)[1])
    names = {name: line.split()[0] for line in lines for name in line.split()}
    del names["gm"]  # It also fixes G, so a table must say mass.
    assert names.items() <= MEANINGS.items() and "eps" in names
    whole = planet().replace(id=[4, 2], type=1, softening=0.5, radius=2, system=3, absorbed=0)
    for name, usual in names.items():
        table = pd.DataFrame(whole.to_table().columns).drop(columns="G")
        table = table.rename(columns={usual: name.title()})
        table.to_csv(tmp_path / "a.csv", index=False)
        same(Bodies.from_table(table), read(tmp_path / "a.csv"))

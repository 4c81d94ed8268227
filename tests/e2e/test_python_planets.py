"""Events, ensembles and the rest of the physics, through the Python client."""

import numpy as np
import orrery
import pytest
from orrery import Bodies
from python_rig import SMALL, api, environment, same

__all__ = ["api", "environment"]  # Fixtures.

# From rest at a distance of 2, two unit masses are 1 apart after this time.
FALL = (np.pi / 2 + 1) / np.sqrt(2)
PAIR = Bodies(1, [[-1, 0, 0], [1, 0, 0]], np.zeros((2, 3)), radius=0.5)


def test_events_come_with_their_frames(api):
    job = api.submit(PAIR, integrator="radau", collisions="merge", t_end=3, frames=3)
    assert [len(frame.events) for frame in job.frames()] == [0, 0, 1, 0]
    [event] = job.events()
    assert (event["kind"], event["time"]) == ("merger", pytest.approx(FALL, 1e-9))
    assert (event["distance"], event["speed"]) == pytest.approx((1, np.sqrt(2)), 1e-9)
    last = job.result()
    assert (last.absorbed[event["body"]], last.mass[event["other"]]) == (1, 2)
    assert len(last.to_rebound().particles) == 1
    assert job.diagnostics()[-1]["energy_error"] == job.energy_error
    assert api.run(last, integrator="radau", collisions="merge", t_end=4).absorbed.sum() == 1

    halted = api.run(PAIR, integrator="radau", collisions="halt", t_end=3)
    assert halted.time == pytest.approx(FALL, 1e-9)
    with pytest.warns(orrery.OrreryWarning, match="taken as points"):
        api.forces(PAIR)


def test_an_ensemble_has_a_row_a_system(api, tmp_path):
    systems = [PAIR.replace(velocity=[[0, -v, 0], [0, v, 0]]) for v in (0, 0.5, 3)]
    stops = {"t_end": 5, "collisions": "halt", "escape_distance": 5}
    table = api.ensemble(systems, **stops)
    assert table["outcome"].tolist() == ["collision", "survived", "escape"]
    assert table["time"][:2] == pytest.approx([FALL, 5], 1e-9)

    # More rows than one message holds.
    many = Bodies.join(systems, as_systems=True)[np.tile(range(6), 12_000)]
    many.system = np.arange(len(many)) // 2
    job = api.submit(many, **stops | {"t_end": 0.01})
    assert job.outcomes()["system"].tolist() == list(range(36_000))
    alone = api.run(many[many.system == 35_999], **stops | {"t_end": 0.01})
    same(alone, job.result()[-2:])

    (tmp_path / "named.csv").write_text(
        "system,mass,a,e\nround,1,,\nround,1e-3,1,0\nwide,1,,\nwide,1e-3,-1,2\n"
    )
    table = api.ensemble(
        tmp_path / "named.csv", t_end=200, escape_distance=9, integrator="wh", dt=0.1, megno=True
    )
    assert [(row["name"], row["outcome"]) for row in table] == [
        ("round", "survived"),
        ("wide", "escape"),
    ]
    assert table["megno"][0] == pytest.approx(2, abs=0.3)
    with pytest.raises(orrery.InvalidArgument, match=r"^systems"):
        api.ensemble(systems[0].replace(radius=None), t_end=1)


def test_structure_and_potentials(api):
    job = api.submit(**SMALL, structure=True, potentials=[orrery.Potential("plummer", 2, 3)]).wait()
    first, row = job.frame(0), job.diagnostics()[0]
    depth = -2 * first.mass / np.sqrt((first.position**2).sum(axis=1) + 9)
    assert row["external_energy"] == pytest.approx(depth.sum(), 1e-6)
    assert row["r50"] == first.diagnostics.structure.lagrangian_radii[5] > row["r10"]
    assert job.diagnostics()[-1]["energy_error"] == job.energy_error

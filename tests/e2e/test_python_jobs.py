"""Jobs, sweeps and progress through the Python client."""

import asyncio
import contextlib
import os
import pickle
import pty
import re
import signal
import subprocess
import tracemalloc

import numpy as np
import orrery
import pytest
from harness.server import ROOT, eventually
from python_rig import ENDLESS, SMALL, api, cloud, environment, python, same

__all__ = ["api", "environment"]  # Fixtures.


def test_frames_are_those_that_a_stock_client_gets(api, client):
    job = api.submit(**SMALL, frames=4, name="four", labels={"a": "b"})
    frames = list(job.frames())
    assert [frame.time for frame in frames] == [k / 32 for k in range(5)]
    for ours, theirs in zip(frames, client.frames(job.id), strict=True):
        same(ours, orrery.Bodies(**theirs.bodies))
        assert (ours.index, ours.diagnostics) == (theirs.index, theirs.diagnostics)
    assert (job.state, job.time, job.status.spec.labels["a"]) == ("succeeded", 0.125, "b")
    same(job.result(), frames[-1])
    same(job.frame(-2), frames[3])
    same(pickle.loads(pickle.dumps(frames[1])), frames[1])
    assert [frame.index for frame in job.frames(1, 2)] == [1, 2]
    assert [frame.index for frame in job.frames(-1)] == [4]
    assert list(job.frames(count=0)) == []
    for index in (5, -6):
        with pytest.raises(orrery.NotFound, match="it has 5"):
            job.frame(index)

    part = job.frame(2, fields=["position"], stride=5, float32=True)
    assert part.position.dtype == np.float32
    same(part, orrery.Bodies(position=frames[2].position[::5].astype(np.float32)))

    table = job.diagnostics()
    assert table["energy"].tolist() == [frame.energy for frame in frames]
    assert table[-1]["energy_error"] == job.energy_error > 0
    assert len(job.events()) == 0
    with pytest.raises(orrery.FailedPrecondition, match="no ensemble"):
        job.outcomes()


def test_forces_are_newtons_and_leave_no_job(api):
    bodies = cloud(50, G=3)
    result = api.forces(bodies, precision="double", group="python-forces")
    apart = bodies.position - bodies.position[:, None]
    distance = np.linalg.norm(apart, axis=2) + np.diag(np.full(50, np.inf))
    pull = 3 * bodies.mass / distance
    expected = np.einsum("ij,ijk->ik", pull / distance**2, apart)
    np.testing.assert_allclose(result.acceleration, expected, rtol=1e-9)
    np.testing.assert_allclose(result.potential, -pull.sum(axis=1), rtol=1e-9)
    assert api.jobs(group="python-forces") == []
    same(api.forces(result, precision="double"), result)  # A frame is an input, with its G.
    same(api.submit(bodies, task="forces", precision="double").result(), result)
    still = api.forces(bodies.replace(velocity=None), precision="double")
    same(still, result.replace(velocity=0 * result.velocity))


def test_a_softening_keyword_replaces_the_bodies_own(api):
    pair = orrery.Bodies(1, [[0, 0, 0], [3, 0, 0]], softening=1, type=1)
    for given, potential in [
        ({"softening": 4}, -1 / 5),
        ({"softening": 0}, -1 / 3),
        ({"type_softening": {1: 4}}, -1 / 5),
    ]:
        with pytest.warns(orrery.OrreryWarning, match="replaces the bodies' own"):
            result = api.forces(pair, precision="double", **given)
        np.testing.assert_allclose(result.potential, potential, rtol=1e-12)


def test_a_run_starts_at_the_bodies_time_or_at_t_start(api):
    first = api.run(**SMALL | {"t_start": 0.3, "t_end": 0.9})  # 0.3 + (0.9 - 0.3) is not 0.9.
    assert first.time == 0.9
    steps = {"dt": 1 / 64, "softening": 0.05}
    job = api.submit(first, t_end=1.9, **steps)
    assert [frame.time for frame in job.frames()] == [0.9, 1.9]
    later = cloud(3, time=0.3)
    assert later.to_rebound().t == 0.3
    assert api.submit(later, t_start=0, t_end=0.25, **steps).wait().frame(0).time == 0
    table = api.sweep(
        vary={"bodies": [later, cloud(3, 2, time=0.3)]}, t_end=0.9, integrator="radau"
    )
    assert table["time"].tolist() == [0.9, 0.9] and len(set(table["id"])) == 1


def test_bodies_are_held_once(api):
    """NumPy's and Python's allocations, that is; the benchmark counts gRPC's too."""
    bodies = cloud(200_000).replace(mass=np.eye(1, 200_000)[0])
    size = sum(array.nbytes for array in bodies.arrays.values())
    tracemalloc.start()
    try:
        job = api.submit(bodies, t_end=1e-3, dt=1e-3, softening=0.1, force="tree", accuracy=0.1)
        assert tracemalloc.get_traced_memory()[1] < 0.4 * size
        frame = next(job.frames())
        assert tracemalloc.get_traced_memory()[1] < 1.4 * size
    finally:
        tracemalloc.stop()
    same(frame, bodies)
    job.delete(force=True)


def test_a_jobs_life(api):
    job = api.submit(**ENDLESS, group="python-life", request_id="python-life")
    assert next(job.frames()).index == 0
    with pytest.raises(orrery.Timeout, match="it goes on"):
        job.wait(timeout=0.05)
    with pytest.raises(orrery.FailedPrecondition):
        job.delete()
    assert api.submit(**ENDLESS, request_id="python-life").id == job.id
    job.pause()
    eventually(lambda: job.refresh().state == "paused")
    assert [found.id for found in api.jobs(state="paused", group="python-life")] == [job.id]
    assert len(list(job.frames(follow=False))) == 1

    job.resume(wall_limit=job.status.run_seconds + 0.05)
    with pytest.raises(orrery.JobPaused, match="wall-time limit"):
        list(job.frames())
    assert api.wait_group("python-life").paused == 1
    assert api.cancel_group("python-life").cancelled == 1
    with pytest.raises(orrery.JobCancelled) as caught:
        job.result()
    assert pickle.loads(pickle.dumps(caught.value)).status.id == job.id
    assert job.wait(check=False).state == "cancelled"
    job.delete()
    with pytest.raises(orrery.NotFound):
        api.job(job.id)


def test_a_continued_job_ends_as_a_longer_one(api):
    job = api.submit(**SMALL).wait().wait(timeout=0)
    job.continue_to(0.25, frames=2)
    assert [frame.time for frame in job.frames(2)] == [0.1875, 0.25]
    same(job.result(), api.run(**SMALL | {"t_end": 0.25}))


def test_a_refused_end_is_named_on_the_jobs_clock(api):
    job = api.submit(**SMALL | {"t_start": 0.3, "t_end": 0.9}).wait()
    with pytest.raises(orrery.InvalidArgument, match=r"^t_end: 0\.5 is not later .* end, 0\.9$"):
        job.continue_to(0.5)


def test_a_part_that_a_frame_cannot_give_is_refused(api):
    for mass, problem in (1e42, "large"), (1e-50, "small"):
        pair = orrery.Bodies(mass, [[0, 0, 0], [1e20, 0, 0]], units="si")
        job = api.submit(pair, task="forces", precision="double")
        with pytest.raises(orrery.InvalidArgument, match=f"^float32: mass is too {problem}"):
            job.result(float32=True)
    assert len(job.frame(fields=["position"], float32=True)) == 2
    for fields in ["id"], ["mass", "id"]:
        with pytest.raises(orrery.InvalidArgument, match=r"^fields: this job has no id"):
            job.frame(fields=fields)


def test_failures_and_warnings_reach_the_caller(api):
    with pytest.raises(orrery.JobFailed, match="bodies 0 and 1"):
        api.run(cloud(4).replace(position=np.eye(3)[[0, 0, 1, 2]]), t_end=1, dt=0.1)
    hot = cloud(40)
    hot.velocity *= 100
    with pytest.warns(orrery.OrreryWarning, match="virial|2K") as caught:
        api.run(hot, t_end=0.01, dt=0.01, softening=0.1)
    assert caught[0].filename == __file__


def test_a_sweep_has_a_row_a_run_and_repeats_none(api):
    fixed = SMALL | {"softening": None, "group": "python-sweep"}
    with pytest.warns(orrery.OrreryWarning, match="2 of 6 runs"):
        table = api.sweep(vary={"seed": range(2), "softening": [0.05, -1, 0.1]}, **fixed)
    assert list(table.columns)[:3] == ["seed", "softening", "state"]
    assert table["seed"].tolist() == [0, 0, 0, 1, 1, 1]
    assert table["state"].tolist() == ["succeeded", "failed", "succeeded"] * 2
    assert "softening" in table[1]["message"]
    assert np.isnan(table[1]["energy_final"])
    assert table[5]["energy_final"] == api.run(**SMALL | {"seed": 1, "softening": 0.1}).energy

    api.job(table[2]["id"]).continue_to(0.25)
    again = api.sweep(vary={"seed": range(3), "softening": [0.1]}, priority=5, **fixed)
    assert [job in table["id"] for job in again["id"]] == [False, True, False]
    assert again["time"].tolist() == [0.125] * 3

    sizes = api.sweep(vary={"bodies": [cloud(40), cloud(50)]}, t_end=0.01, dt=0.01, softening=0.1)
    assert (sizes["bodies"].tolist(), sizes["n"].tolist()) == ([0, 1], [40, 50])
    for vary in [{"seed": 3}, {"seed": []}, {"dt": [1]}, {"seed": range(10**9)}]:
        with pytest.raises(orrery.InvalidArgument, match=r"^vary"):
            api.sweep(vary=vary, **SMALL)


def test_a_table_keeps_text_as_text():
    table = orrery.Table({"name": np.array(["<b>\x1b[2J"] * 30), "k": np.arange(30)})
    assert "<b>" not in table._repr_html_()
    assert "&lt;b&gt;" in table._repr_html_()
    assert "\x1b" not in repr(table)
    assert repr(table).splitlines()[-2].endswith(" 29")


def test_asyncio_runs_jobs_side_by_side_and_cancels_them(api, server):
    async def main():
        async with await orrery.aio.connect(server.address) as client:
            endless = asyncio.create_task(client.run(**ENDLESS, group="python-aio"))
            while not await client.jobs(group="python-aio"):
                await asyncio.sleep(0.01)
            endless.cancel()
            with pytest.raises(asyncio.CancelledError):
                await endless
            assert (await client.wait_group("python-aio")).cancelled == 1

            results = await asyncio.gather(*(client.run(**SMALL, seed=seed) for seed in range(8)))
            job = await client.submit(**SMALL, frames=2)
            assert [frame.index async for frame in job.frames()] == [0, 1, 2]
            large = cloud(200_000)
            large.velocity[20_000, 1] = np.inf
            for _ in range(10):  # The answer races with the rest of the upload.
                with pytest.raises(orrery.InvalidArgument, match="body 20000 has y = inf"):
                    await client.forces(large)
            return results

    same(asyncio.run(main())[5], api.run(**SMALL, seed=5))


def test_blocking_calls_work_inside_an_event_loop(api):
    async def main():
        return [frame.index for frame in api.submit(**SMALL).frames()]

    assert asyncio.run(main()) == [0, 1]


def test_ctrl_c_cancels_a_sweep_but_not_what_others_run(api, server):
    other = api.submit(**ENDLESS, group="python-interrupt")
    with python(
        "import orrery, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"orrery.connect({server.address!r})"
        f".sweep(vary={{'seed': range(3)}}, group='python-interrupt', **{ENDLESS})",
        stderr=subprocess.PIPE,
    ) as process:
        eventually(lambda: len(api.jobs(group="python-interrupt")) == 4)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate()[1]
    eventually(lambda: api.group("python-interrupt").cancelled == 3)
    assert other.refresh().state in ("queued", "running")
    other.cancel()


def test_a_terminal_gets_a_bar_and_a_pipe_gets_none(api, server, capsys):
    parameters = SMALL | {"name": "a\x1b[2Jb"}
    ours, theirs = pty.openpty()
    code = f"import orrery; orrery.connect({server.address!r}).run(**{parameters})"
    written = b""
    with python(code, stderr=theirs), open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
        os.close(theirs)
        while more := terminal.read(4096):  # It ends with EIO.
            written += more
    shown = written.decode()
    assert re.search(r"\r[█#]{24} 100% a\\x1b\[2Jb  succeeded  t = 0.125.*\n$", shown), shown

    api.run(**SMALL)
    assert capsys.readouterr().err == ""
    api.run(**SMALL, progress=True)
    assert capsys.readouterr().err.splitlines()[-1].startswith("100% ")


def test_the_manuals_first_example_runs_and_leaves_nothing(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]
    temporary = tmp_path / ("long" * 30)  # Too long for a socket.
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    with python(code, env=environment, stderr=subprocess.PIPE) as process:
        output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert [float(line.split()[0]) for line in output.splitlines()] == [k / 4 for k in range(5)]
    assert list(temporary.iterdir()) == []

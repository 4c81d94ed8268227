"""Simulations by the tree, with shared and with individual steps."""

import os
import signal

import numpy as np
import pytest
import rig
from bench.chaos import digest
from harness import galaxies
from harness.bodies import cluster
from orrery.v1 import orrery_pb2

TREE = {"force_method": "FORCE_METHOD_TREE"}
INDIVIDUAL = {"time_steps": "TIME_STEPS_INDIVIDUAL"}


def cuspy(count):
    """With a dense centre, and two softenings."""
    bodies = cluster(count)
    bodies["position"][::8] *= 0.05
    return bodies | {"softening": np.where(np.arange(count) % 2, 0.02, 0.01)}


@pytest.mark.parametrize(
    "physics",
    [
        TREE | {"time_step": 1 / 256},
        TREE | INDIVIDUAL | {"time_step": 1 / 16},
        INDIVIDUAL | {"time_step": 1 / 16},
    ],
    ids=["shared", "individual", "individual and direct"],
)
def test_crashes_frames_and_teams_change_no_bit(start_server, physics):
    server = start_server(rig.OFTEN, env=rig.TWO_DEVICES)

    def submit(frames=7, **fields):
        return server.client.submit(
            cuspy(3000), physics=physics | {"end_time": 0.5}, output={"frames": frames}, **fields
        ).id

    alone = digest(server.client, rig.succeeded(server, submit()).id)
    assert digest(server.client, rig.succeeded(server, submit(1)).id)[-1][1] == alone[-1][1]

    team = rig.succeeded(server, submit(scheduling=rig.TEAM))
    assert min(on.share for on in team.placements) > 0.4
    assert digest(server.client, team.id) == alone

    job = rig.under_way(server, submit())
    os.kill(next(d.worker_pid for d in rig.devices(server) if d.job_id == job.id), signal.SIGKILL)
    assert rig.succeeded(server, job.id).retries == 1
    assert digest(server.client, job.id) == alone


def test_individual_steps_spare_the_outskirts(server):
    def run(**physics):
        before = server.total("orrery_interactions_total")
        job, _ = server.client.run(cuspy(4000), physics=physics | TREE | {"end_time": 0.25})
        return job.energy_error, server.total("orrery_interactions_total") - before

    error, work = run(**INDIVIDUAL, time_step=1 / 16)
    assert error < 2e-3 < run(time_step=1 / 16)[0]
    assert work < run(time_step=1 / 512)[1] / 2


def test_the_error_is_measured_as_the_system_moves(server):
    count = server.total("orrery_job_force_error_count")
    physics = TREE | {"end_time": 1, "time_step": 1 / 64, "softening": 0.05}
    job, frames = server.client.run(cluster(2000), physics=physics, output={"frames": 41})
    errors = {
        frame.index: frame.diagnostics.force_error.percentile_99
        for frame in frames
        if frame.diagnostics.HasField("force_error")
    }
    assert list(errors) == [*range(0, 41, 2), 41]
    assert len(set(errors.values())) == len(errors)
    assert job.force_error.percentile_99 == max(errors.values()) < 2e-3
    assert job.energy_error < 1e-3
    assert server.total("orrery_job_force_error_count") == count + 1


def test_two_galaxies_collide_as_in_a_direct_sum(client, data):
    """With a twentieth of the bodies, whose innermost radius is then mostly noise."""
    bodies = galaxies.load(data, stride=20)

    def collide(**physics):
        return galaxies.collide(client, bodies, widening=20 ** (1 / 3), **physics)

    direct = collide(time_step=0.004, precision="PRECISION_DOUBLE")
    assert direct.passage_time == pytest.approx(1.0, abs=0.05)
    for tree in (collide(**TREE, time_step=0.004), collide(**TREE, **INDIVIDUAL)):
        assert tree.energy_error < 2e-3
        assert tree.angular_momentum_error < 1e-3
        assert tree.radii[1:] == pytest.approx(direct.radii[1:], rel=0.05)
        assert tree.passage_time == pytest.approx(direct.passage_time, abs=0.002)
        assert tree.passage_distance == pytest.approx(direct.passage_distance, rel=0.02)
        assert not tree.job.warnings


def test_a_continued_job_keeps_its_solver_and_softenings(client):
    def submit(end_time):
        physics = TREE | INDIVIDUAL | {"time_step": 1 / 16, "end_time": end_time}
        return client.wait(client.submit(cuspy(2000), physics=physics).id).id

    continued = submit(0.125)
    client.stub.ContinueJob(orrery_pb2.ContinueJobRequest(id=continued, end_time=0.25))
    assert client.wait(continued).latest.time == 0.25
    assert digest(client, continued)[-1][1] == digest(client, submit(0.25))[-1][1]

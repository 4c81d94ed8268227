"""One job on two devices: a GPU and its host's CPU where there is one, else two CPU devices."""

import numpy as np
import pytest
from harness.bodies import cluster
from harness.server import Server, eventually
from orrery.v1 import device_pb2, orrery_pb2


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    with Server(folder, "--devices=0,1", env={"POCL_DEVICES": "pthread pthread"}) as server:
        yield server


def alike(job):
    return len({placement.device_kind for placement in job.placements}) == 1


def interactions_by_device(server):
    samples = server.metrics().items()
    return np.array([v for name, v in samples if name.startswith("orrery_interactions_total")])


@pytest.mark.parametrize("shares", [(1, 1), (4, 1), (1, 3)])
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("PRECISION_MIXED", 1e-7), ("PRECISION_DOUBLE", 1e-14)]
)
def test_a_split_job_agrees_with_one_device(pair, precision, tolerance, shares):
    bodies = cluster(7701)  # Too many for a convoy.
    physics = {"end_time": 0.05, "time_step": 0.02, "softening": 0.01, "precision": precision}
    spec = {"physics": physics | {"integrator": "INTEGRATOR_YOSHIDA4"}, "output": {"frames": 2}}
    _, alone = pair.client.run(bodies, **spec)
    before = interactions_by_device(pair)
    scheduling = {"device_count": 2, "device_shares": shares}
    job, split = pair.client.run(bodies, scheduling=scheduling, **spec)

    wanted = np.array(shares) / sum(shares)
    assert [p.share for p in job.placements] == pytest.approx(wanted, abs=0.05)
    # Each device really did its share: 1 + 3 * 3 evaluations, and 3 for the frame between steps.
    work = 13 * 7701**2
    eventually(lambda: (interactions_by_device(pair) - before).sum() > 0.999 * work)
    done = interactions_by_device(pair) - before
    assert sorted(done / work) == pytest.approx(sorted(wanted), abs=0.05)
    for one, two in zip(alone, split, strict=True):
        miss = np.abs(one.bodies["velocity"] - two.bodies["velocity"])
        assert miss.max() <= (0 if alike(job) else tolerance)
        energies = (one.diagnostics.potential_energy, two.diagnostics.potential_energy)
        assert energies[1] == pytest.approx(energies[0], rel=10 * tolerance, abs=0)


@pytest.mark.parametrize("count", [20, 200])
def test_a_device_that_would_slow_the_job_gets_no_share(pair, count):
    physics = {"end_time": 0.1, "time_step": 0.01}
    job, _ = pair.client.run(cluster(count), physics=physics, scheduling={"device_count": 2})
    assert [p.share for p in job.placements] == [1, 0]


def test_a_split_job_pauses_and_resumes(pair):
    devices = pair.client.stub.ListDevices(orrery_pb2.ListDevicesRequest()).devices
    if devices[0].kind != device_pb2.DEVICE_KIND_CPU:
        pytest.skip("only like devices give the same bits whatever the shares are")
    bodies = cluster(12000)
    physics = {"end_time": 0.6, "time_step": 0.01, "softening": 0.01}
    job = pair.client.submit(bodies, physics=physics, scheduling={"device_count": 2})
    eventually(lambda: pair.client.get(job.id).progress.steps > 0)
    pair.client.stub.PauseJob(orrery_pb2.PauseJobRequest(id=job.id))
    _, alone = pair.client.run(bodies, physics=physics)
    assert pair.client.get(job.id).progress.steps < 60
    pair.client.stub.ResumeJob(orrery_pb2.ResumeJobRequest(id=job.id))
    assert not pair.client.wait(job.id).bits_may_differ
    *_, last = pair.client.frames(job.id)
    assert np.array_equal(last.bodies["position"], alone[-1].bodies["position"])

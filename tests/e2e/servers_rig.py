"""What the tests of many servers share."""

import pytest
import rig
from harness.postgres import Postgres, Store
from harness.server import eventually
from orrery.v1 import job_pb2

NO_DEVICE = "--devices=none"
# For a server that is going to be lost. Calls go to others, which a slow machine does not unseat.
SHORT_LEASE = "--lease=1s"


@pytest.fixture(scope="session")
def postgres():
    with Postgres("-c", "fsync=off") as running:
        yield running


@pytest.fixture
def store(postgres, tmp_path):
    with Store(postgres, tmp_path) as new:
        yield new
    for server in new.servers:
        print(server.folder.name, server.log(), sep="\n")


def with_device(store, name, *flags, env=None):
    return store.start(name, rig.OFTEN, *flags, env=rig.ONE_DEVICE | (env or {}))


def host_of(job):
    return job.placements[0].device_id.split("/")[0]


def running_on(server, job_id, name):
    return rig.until(
        server, job_id, lambda job: job.state == job_pb2.JOB_STATE_RUNNING and host_of(job) == name
    )


def summed(servers, series):
    return sum(server.metrics()[series] for server in servers)


def only_frames_are_left(server, job_id):
    def tidy():
        return all(path.name.startswith("frames-") for path in rig.job_files(server, job_id))

    return eventually(tidy)

"""What the tests of many servers share."""

import rig
from harness.server import eventually
from orrery.v1 import job_pb2

NO_DEVICE = "--devices=none"
# For a server that is going to be lost. Calls go to others, which a slow machine does not unseat.
SHORT_LEASE = "--lease=1s"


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

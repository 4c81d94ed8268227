"""A stock client, with no option set, and a job far larger than one message."""

import numpy as np
import pytest
from harness.bodies import cluster
from orrery.v1 import job_pb2
from orrery.v1 import orrery_pb2 as api

COUNT = 10**6


@pytest.mark.unsanitized
def test_a_million_bodies_go_up_in_little_memory(start_server):
    server = start_server()
    server.client.stub.DrainDevice(api.DrainDeviceRequest(id="0"))
    before = server.total("orrery_process_resident_memory_bytes")
    job = server.client.submit(cluster(COUNT), task=job_pb2.TASK_FORCES)
    assert job.body_count == COUNT
    assert server.total("orrery_process_resident_memory_bytes") - before < 56 * COUNT / 2


def test_a_million_bodies_come_back(client):
    bodies = cluster(COUNT) | {"id": np.arange(COUNT)[::-1].copy()}
    _, (frame,) = client.run(bodies, task=job_pb2.TASK_FORCES, physics={"softening": 0.01})
    for name, values in bodies.items():
        np.testing.assert_array_equal(frame.bodies[name], values, strict=True)

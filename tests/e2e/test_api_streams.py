"""Job and frame streams, through a stock client."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from harness.bodies import CHUNK_BODIES, cluster
from harness.calls import endless_job, model_job, refused
from harness.client import Client
from harness.server import eventually
from orrery.v1 import job_pb2
from orrery.v1 import orrery_pb2 as api

COUNT = CHUNK_BODIES + 100


@pytest.fixture(scope="module")
def large(server):
    """A finished job whose frames take two chunks, and its frames."""
    bodies = cluster(COUNT) | {"id": np.arange(COUNT) * 7}
    job, frames = server.client.run(bodies, physics={"end_time": 0.01, "time_step": 0.01})
    np.testing.assert_array_equal(frames[0].bodies["position"], bodies["position"])
    return job.id, frames


@pytest.mark.parametrize("stride", [1, 2, 7, CHUNK_BODIES, COUNT - 1, COUNT, 2**63 - 1])
def test_every_kth_body_of_some_fields_as_float32(client, large, stride):
    job_id, whole = large
    fields = ["BODY_FIELD_ID", "BODY_FIELD_POSITION"]
    thin = client.frames(job_id, body_stride=stride, fields=fields, float32=True)
    for part, frame in zip(thin, whole, strict=True):
        assert set(part.bodies) == {"position", "id"}
        expected = frame.bodies["position"][::stride].astype(np.float32)
        np.testing.assert_array_equal(part.bodies["position"], expected, strict=True)
        np.testing.assert_array_equal(part.bodies["id"], frame.bodies["id"][::stride], strict=True)


def test_chunks_say_where_they_belong(client, large):
    request = api.StreamFramesRequest(id=large[0], first_frame=1)
    chunks = [response.chunk for response in client.stub.StreamFrames(request)]
    assert [(c.frame.index, c.frame.body_count, c.offset, c.last) for c in chunks] == [
        (1, COUNT, 0, False),
        (1, COUNT, CHUNK_BODIES, True),
    ]


def test_a_stream_starts_and_ends_at_any_frame(client):
    job, whole = client.run(**model_job(3, 300, output={"frames": 300}))
    assert [frame.index for frame in whole] == list(range(301))
    for options, expected in [
        ({"first_frame": 298}, whole[298:]),
        ({"first_frame": 5, "max_frames": 100}, whole[5:105]),
        ({"first_frame": -2}, whole[-2:]),
        ({"first_frame": -(2**63), "max_frames": 1}, whole[:1]),
        ({"first_frame": 301}, []),
        ({"first_frame": 2**63 - 1}, []),
        ({"no_follow": True}, whole),
    ]:
        frames = list(client.frames(job.id, diagnostics_only=True, **options))
        assert [f.diagnostics for f in frames] == [f.diagnostics for f in expected], options
        assert not any(frame.bodies for frame in frames)


def test_bad_stream_requests(client, large):
    for options in [{"max_frames": -1}, {"body_stride": -1}, {"fields": [0]}, {"fields": [99]}]:
        with refused(StatusCode.INVALID_ARGUMENT, *options):
            next(client.frames(large[0], **options))
    for stream in client.frames, client.watch:
        with refused(StatusCode.NOT_FOUND):
            next(stream("none"))


def test_streams_follow_a_job_until_it_ends(client):
    with endless_job(client) as job_id:
        assert [frame.index for frame in client.frames(job_id, no_follow=True)] == [0]
        frames, changes = client.frames(job_id), client.watch(job_id)
        assert next(frames).index == 0
        assert next(changes).state == job_pb2.JOB_STATE_RUNNING
    assert list(frames) == []
    assert list(changes)[-1].state == job_pb2.JOB_STATE_CANCELLED


def test_many_watchers_each_get_every_frame_once(client):
    job = client.submit(**model_job(512, 2000, output={"frames": 40}))
    with ThreadPoolExecutor(30) as pool:
        seen = pool.map(lambda _: [frame.index for frame in client.frames(job.id)], range(30))
    assert list(seen) == [list(range(41))] * 30


def test_deleting_a_job_ends_its_streams(client):
    job = client.submit(**model_job(256, 1e10))
    frames = client.frames(job.id, first_frame=-1)
    assert next(frames).index == 0
    client.stub.DeleteJob(api.DeleteJobRequest(id=job.id, force=True))
    try:
        assert list(frames) == []  # It saw the job cancelled first.
    except grpc.RpcError as error:
        assert error.code() == StatusCode.NOT_FOUND


def test_streams_are_limited_by_user_and_freed_by_a_cancel(start_server):
    server = start_server("--max-streams=2")
    client = server.client
    with endless_job(client) as job_id:
        eventually(lambda: server.total("orrery_open_streams") == 0)
        request = api.StreamFramesRequest(id=job_id)
        streams = [client.watch(job_id), client.stub.StreamFrames(request)]
        for stream in streams:
            next(stream)
        with refused(StatusCode.RESOURCE_EXHAUSTED, "--max-streams"):
            next(client.watch(job_id))
        next(client.stub.StreamFrames(request, metadata=[("orrery-user-bin", b"other")]))
        assert list(client.frames(job_id, no_follow=True))  # These have a count of their own.
        streams[0].cancel()
        eventually(lambda: server.total("orrery_open_streams") == 1)
        next(client.watch(job_id))


@pytest.mark.unsanitized
def test_watchers_that_never_read_cost_little_and_hold_up_nobody(start_server):
    server = start_server()
    job, whole = server.client.run(**model_job(CHUNK_BODIES, 1, output={"frames": 4}))
    with grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)]) as channel:
        request = api.StreamFramesRequest(id=job.id)
        stub = Client(channel).stub
        stalled = [stub.StreamFrames(request) for _ in range(500)]
        eventually(lambda: server.total("orrery_open_streams") == len(stalled))
        for frame, expected in zip(server.client.frames(job.id), whole, strict=True):
            np.testing.assert_array_equal(frame.bodies["velocity"], expected.bodies["velocity"])
        assert server.total("orrery_process_resident_memory_bytes") < 150e6
    eventually(lambda: server.total("orrery_open_streams") == 0)

"""What the API takes and what it refuses, through a stock client."""

import re
import threading
from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from harness.bodies import CHUNK_BODIES, chunks, cluster, to_array, to_bodies
from harness.calls import endless_job, model_job, refused
from harness.server import Server, eventually
from orrery.v1 import bodies_pb2, job_pb2
from orrery.v1 import orrery_pb2 as api

INVALID = StatusCode.INVALID_ARGUMENT
EXHAUSTED = StatusCode.RESOURCE_EXHAUSTED
PHYSICS = {"end_time": 0.01, "time_step": 0.01, "softening": 0.1}


@pytest.fixture(scope="module")
def untouched_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("untouched")) as running:
        yield running


@pytest.fixture
def stub(untouched_server):
    """Whatever a test sends here must be refused, and leave nothing."""
    yield untouched_server.client.stub
    assert not untouched_server.client.stub.ListJobs(api.ListJobsRequest()).jobs
    eventually(lambda: not any((untouched_server.data_dir / "jobs").iterdir()), 10)


def header(count, **fields):
    return api.UploadJobRequest(header={"spec": {"physics": PHYSICS}, "body_count": count} | fields)


def upload(count, bodies):
    return [header(count), *(api.UploadJobRequest(bodies=chunk) for chunk in chunks(bodies))]


def poked(name, index, value):
    values = cluster(4)[name]
    values[index] = value
    return to_array(values)


@pytest.mark.parametrize(
    ("name", "array", "words"),
    [
        ("mass", poked("mass", 2, -1), "bodies.mass: body 2 has -1"),
        ("mass", poked("mass", 0, np.nan), "bodies.mass: body 0 has nan"),
        ("position", poked("position", (3, 2), np.inf), "bodies.position: body 3 has z = inf"),
        ("velocity", poked("velocity", (1, 0), np.nan), "bodies.velocity: body 1 has x = nan"),
        ("velocity", None, "bodies.velocity: is required"),
        ("position", to_array(np.zeros((5, 3))), "bodies.position: has 5 bodies"),
        ("position", to_array(np.zeros((3, 4))), "bodies.position.shape"),
        ("position", to_array(np.zeros(12)), "bodies.position.shape"),
        ("mass", to_array(np.ones(4, np.int64)), "bodies.mass.dtype"),
        ("mass", {"shape": [4], "data": bytes(32)}, "bodies.mass.dtype"),
        ("mass", {"dtype": 9, "shape": [4], "data": bytes(32)}, "bodies.mass.dtype"),
        ("mass", {"dtype": "DTYPE_FLOAT32", "shape": [4], "data": bytes(32)}, "bodies.mass.data"),
        ("mass", {"dtype": "DTYPE_FLOAT64", "shape": [2**61], "data": b""}, "bodies.mass.data"),
        ("id", to_array(np.zeros(4)), "bodies.id.dtype"),
        ("type", to_array(np.array([0, 2**31, 0, 0])), "bodies.type: body 1"),
        ("potential", to_array(np.zeros(4)), "bodies.potential: is an output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bodies(stub, name, array, words):
    arrays = {key: to_array(values) for key, values in cluster(4).items()} | {name: array}
    bodies = bodies_pb2.Bodies(**arrays)
    with refused(INVALID, words):
        stub.SubmitJob(api.SubmitJobRequest(spec={"physics": PHYSICS}, bodies=bodies))
    with refused(INVALID, words):
        stub.UploadJob(iter([header(4), api.UploadJobRequest(bodies=bodies)]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"physics": PHYSICS | {"time_step": 0}}, "spec.physics.time_step"),
        ({"physics": PHYSICS | {"time_step": 1e-300}}, "--max-steps"),
        ({"physics": PHYSICS | {"end_time": 0}}, "spec.physics.end_time"),
        ({"physics": PHYSICS | {"softening": np.nan}}, "spec.physics.softening"),
        ({"physics": PHYSICS | {"gravitational_constant": 0}}, "gravitational_constant"),
        ({"physics": PHYSICS | {"integrator": 42}}, "spec.physics.integrator: the value 42"),
        ({"task": 42}, "spec.task"),
        ({"model": None}, "either bodies or spec.model"),
        ({"model": {"body_count": 4}}, "spec.model.kind"),
        ({"model": {"kind": 1, "body_count": 2**28 + 1}}, "--max-bodies"),
        ({"output": {"frames": -1}}, "spec.output.frames"),
        ({"scheduling": {"device_count": 1000}}, "device_count"),
        ({"scheduling": {"wall_limit_seconds": -1}}, "wall_limit_seconds"),
        ({"name": "é" * 129}, "spec.name: 258 bytes"),
        ({"labels": {"k" * 100_000: ""}}, "spec.labels"),
        ({"labels": {str(i): "" for i in range(65)}}, "65 labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_specs(stub, change, words):
    with refused(INVALID, words):
        stub.SubmitJob(api.SubmitJobRequest(spec=model_job(4) | change))


def test_a_field_from_a_newer_client_is_not_ignored(stub):
    request = api.SubmitJobRequest(spec=model_job(4))
    request.spec.physics.MergeFromString(b"\xf8\x06\x01")  # Field 111 is 1.
    with refused(INVALID, "spec.physics: field number 111 is unknown"):
        stub.SubmitJob(request)


def test_bad_uploads(stub):
    count = 2 * CHUNK_BODIES + 5
    bodies = cluster(count)
    good = upload(count, bodies)
    with_ids = upload(count, bodies | {"id": np.arange(count)})
    bodies["mass"][-1] = -1
    for messages, words in [
        ([], "header: is required"),
        (good[1:], "header: is required"),
        (good[:1], "truncated after 0 bodies"),
        (good[:-1], f"truncated after {2 * CHUNK_BODIES} bodies"),
        (good + good[-1:], f"at least {count + 5} bodies"),
        (good[:2] + good, "after the first message"),
        (good[:2] + with_ids[2:], "bodies.id: is new"),
        (upload(count, bodies), f"body {count - 1} has -1"),
        ([header(0)], "header.body_count"),
        ([header(2**62)], "--max-bodies"),
        ([header(4, spec=model_job(4))], "spec.model"),
    ]:
        with refused(INVALID, words):
            stub.UploadJob(iter(messages))


def test_an_abandoned_upload_leaves_nothing(stub, untouched_server):
    before = untouched_server.total("orrery_uploaded_bytes_total")
    abandoned = threading.Event()

    def messages():
        yield from upload(2 * CHUNK_BODIES, cluster(CHUNK_BODIES))
        abandoned.wait()

    call = stub.UploadJob.future(messages())
    eventually(lambda: untouched_server.total("orrery_uploaded_bytes_total") > before)
    call.cancel()
    abandoned.set()


def test_bad_requests_about_jobs(stub):
    for call, request, code, words in [
        (stub.GetJob, api.GetJobRequest(), INVALID, "id: is required"),
        (stub.GetJob, api.GetJobRequest(id="x" * 100_000), INVALID, "id: 100000 bytes"),
        (stub.GetJob, api.GetJobRequest(id="../'\n"), StatusCode.NOT_FOUND, ""),
        (stub.GetGroup, api.GetGroupRequest(), INVALID, "name: is required"),
        (stub.ListJobs, api.ListJobsRequest(page_size=-1), INVALID, "page_size"),
        (stub.ListJobs, api.ListJobsRequest(page_token="?"), INVALID, "page_token"),
        (stub.ListJobs, api.ListJobsRequest(states=[99]), INVALID, "states"),
        (stub.ResumeJob, api.ResumeJobRequest(id="x", wall_limit_seconds=np.nan), INVALID, "wall"),
    ]:
        with refused(code, words):
            call(request)


def test_limits_from_both_sides(start_server):
    server = start_server(
        "--max-bodies=50",
        "--max-steps=20",
        "--max-text-bytes=8",
        "--max-output-bytes=100kB",
        "--max-queued-jobs=1",
    )
    client = server.client
    client.run(**model_job(50, 20, name="8" * 8, output={"frames": 20}))
    for code, words, fields in [
        (INVALID, "--max-bodies", model_job(51)),
        (INVALID, "--max-bodies", {"bodies": cluster(51), "physics": PHYSICS}),
        (INVALID, "--max-steps", model_job(50, 21)),
        (INVALID, "spec.group", model_job(50, group="9" * 9)),
        (INVALID, "request_id", model_job(50, request_id="9" * 9)),
        (EXHAUSTED, "", model_job(50, output={"frames": 40})),
    ]:
        with refused(code, words):
            client.submit(**fields)

    client.stub.DrainDevice(api.DrainDeviceRequest(id="0"))
    client.submit(**model_job(4))
    with refused(EXHAUSTED):
        client.submit(**model_job(4))


def test_a_job_that_no_device_can_hold_is_refused_with_the_numbers(start_server):
    client = start_server(f"--max-bodies={2**36}", "--max-output-bytes=1000TiB").client
    with refused(EXHAUSTED, "TiB", "device memory"):
        client.submit(**model_job(2**36))


def test_a_request_id_makes_a_submit_safe_to_retry(client):
    small = [client.submit(request_id="small", **model_job(8)) for _ in range(2)]
    bodies = cluster(CHUNK_BODIES + 1)
    large = [client.submit(bodies, "large", task=job_pb2.TASK_FORCES) for _ in range(2)]
    assert small[0].id == small[1].id != large[0].id == large[1].id
    client.wait(large[0].id)


def test_lists_are_paged_newest_first_and_filtered(client):
    group = "paging ' %"
    done = [client.run(**model_job(2, group=group))[0].id for _ in range(5)]
    with endless_job(client, group=group) as running:
        pages, token = [], ""
        while token or not pages:
            page = client.stub.ListJobs(
                api.ListJobsRequest(group=group, page_size=3, page_token=token)
            )
            pages.append([job.id for job in page.jobs])
            token = page.next_page_token
        assert pages == [[running, done[4], done[3]], done[2::-1]]
        only = api.ListJobsRequest(group=group, states=["JOB_STATE_RUNNING"] * 2, page_size=10**6)
        assert [job.id for job in client.stub.ListJobs(only).jobs] == [running]


def test_any_dtype_comes_back_as_the_same_values(client):
    bodies = {name: values.astype(np.float32) for name, values in cluster(9).items()}
    bodies |= {"id": np.arange(9, 0, -1, dtype=np.int32), "type": np.arange(9) - 2**31}
    request = api.SubmitJobRequest(spec={"physics": PHYSICS}, bodies=to_bodies(bodies))
    first, _ = client.frames(client.stub.SubmitJob(request).id)
    assert [a.dtype.str for a in first.bodies.values()] == ["<f8", "<f8", "<f8", "<i8", "<i4"]
    for name, values in bodies.items():
        np.testing.assert_array_equal(first.bodies[name], values)


def test_bytes_that_are_no_request_fail_that_call_alone(stub, untouched_server):
    channel = untouched_server.client.channel
    for method in api.DESCRIPTOR.services_by_name["Orrery"].methods:
        for messages in [b"\xff\xff\xff"], [b"\x0a\x01\xff" * 2 + b"\x0a"], []:
            with pytest.raises(grpc.RpcError) as failure:
                call = channel.stream_stream(f"/orrery.v1.Orrery/{method.name}")
                list(call(iter(messages), timeout=20))
            assert failure.value.code() != StatusCode.DEADLINE_EXCEEDED


def test_a_message_over_four_mebibytes_is_refused(stub):
    bodies = to_bodies(cluster(80_000))
    with refused(EXHAUSTED):
        stub.SubmitJob(api.SubmitJobRequest(spec={"physics": PHYSICS}, bodies=bodies))
    with refused(EXHAUSTED):
        stub.UploadJob(iter([header(80_000), api.UploadJobRequest(bodies=bodies)]))


@pytest.mark.unsanitized
def test_many_uploads_take_turns_in_bounded_memory(start_server):
    server = start_server()
    stub = server.client.stub
    for device in stub.ListDevices(api.ListDevicesRequest()).devices:
        stub.DrainDevice(api.DrainDeviceRequest(id=device.id))
    *most, last = upload(4 * CHUNK_BODIES, cluster(4 * CHUNK_BODIES))
    released = threading.Event()

    def messages():
        yield from most
        released.wait()
        yield last

    try:
        calls = [stub.UploadJob.future(messages()) for _ in range(64)]
        eventually(lambda: server.total("orrery_uploaded_bytes_total") > 11 * most[1].ByteSize())
        stub.UploadJob(iter([*most, last]), metadata=[("orrery-user-bin", b"other")], timeout=60)
        for call in calls[::2]:
            call.cancel()
    finally:
        released.set()
    assert all(call.result(60).id for call in calls[1::2])
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 < 150e6


def test_uploads_are_limited_and_a_stalled_one_does_not_hold_up_a_stop(start_server):
    server = start_server("--max-uploads=1")
    stopped = threading.Event()

    def messages():
        yield from upload(2 * CHUNK_BODIES, cluster(CHUNK_BODIES))
        stopped.wait()

    call = server.client.stub.UploadJob.future(messages())
    try:
        eventually(lambda: server.total("orrery_uploaded_bytes_total"))
        with refused(EXHAUSTED, "--max-uploads"):
            server.client.stub.UploadJob(iter(upload(4, cluster(4))))
        server.process.terminate()
        assert server.process.wait(30) == 0
    finally:
        stopped.set()
    assert call.code() == StatusCode.UNAVAILABLE
    assert not any((server.data_dir / "jobs").iterdir())

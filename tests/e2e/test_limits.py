"""The server's stated limits at their defaults: one request at each, and one just past it.

The server is capped in memory and CPU time, so a refusal that allocates first kills it. Those that
need a full disk or a full queue are in test_api_input.py, test_storage.py and the unit tests.
"""

import re
import resource
import threading
from math import inf, nextafter
from pathlib import Path

import grpc
import numpy as np
import pytest
from harness.bodies import cluster, to_bodies
from harness.calls import model_job, refused
from harness.planets import RADAU, WH
from harness.server import Server, eventually
from orrery.v1 import orrery_pb2 as api

INVALID = grpc.StatusCode.INVALID_ARGUMENT
EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED
MIB = 1 << 20
STEP = {"end_time": 1, "time_step": 1}
pytestmark = pytest.mark.unsanitized


def cap(server, megabytes):
    """Lets the serving process grow by so much, and compute for a minute."""
    pid = server.process.pid
    data = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    resource.prlimit(pid, resource.RLIMIT_DATA, 2 * (data + megabytes * MIB,))
    resource.prlimit(pid, resource.RLIMIT_CPU, (60, 60))


def drain(server):
    server.client.stub.DrainDevice(api.DrainDeviceRequest(id="0"))


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """A client of a server whose one device, of 1 GiB, is drained: jobs are admitted, and wait."""
    folder = tmp_path_factory.mktemp("capped")
    with Server(folder, "--devices=cpu", env={"POCL_MEMORY_LIMIT": "1"}) as server:
        drain(server)
        cap(server, 256)
        yield server.client
        assert server.process.poll() is None


def physics(**fields):
    return lambda value: model_job(8) | {"physics": {"end_time": 1} | fill(fields, value)}


def model(kind, **fields):
    start = {"kind": f"MODEL_KIND_{kind}", "body_count": 8}
    return lambda value: model_job(8) | {"model": start | fill(fields, value)}


def job(**fields):
    return lambda value: model_job(8) | fill(fields, value)


def fill(fields, value):
    """Puts `value` in the place of each `...`, and calls each function with it."""
    if isinstance(fields, dict):
        return {name: fill(inner, value) for name, inner in fields.items()}
    return value if fields is ... else fields(value) if callable(fields) else fields


def text(size):
    return "é" * (size // 2) + "x" * (size % 2)


def labels(count):
    return {f"{k:0256}": text(256) for k in range(count)}


def potentials(count):
    return [{"kind": "POTENTIAL_KIND_PLUMMER", "mass": 1, "scale_length": 1}] * count


def typed(count):
    softenings = [{"type": kind, "softening": 1} for kind in range(count)]
    bodies = cluster(count) | {"type": np.arange(count)}
    return {"bodies": bodies, "physics": STEP | {"type_softenings": softenings}}


def system(count):
    bodies = cluster(count) | {"system": np.zeros(count, int)}
    return {"bodies": bodies, "physics": {"end_time": 1}, "ensemble": {}}


def massive(count):
    """They are spread over the chunks of an upload."""
    bodies = cluster(40 * count)
    bodies["mass"][np.arange(40 * count) % 40 > 0] = 0
    return {"bodies": bodies, "physics": WH | {"end_time": 1}}


TREE = {"force_method": "FORCE_METHOD_TREE", "accuracy": ...}
# What a refusal names, the job for a value, and the last value that is allowed.
MOST = [
    ("spec.name", job(name=text), 256),
    ("spec.group", job(group=text), 256),
    ("request_id", job(request_id=text), 256),
    ("(the key)", job(labels=lambda size: {text(size): ""}), 256),
    ("spec.labels[", job(labels=lambda size: {"key": text(size)}), 256),
    ("--max-labels", job(labels=labels), 64),
    ("--max-frames", job(output={"frames": ..., "limit_bytes": MIB}), 10**9),
    ("--max-steps", physics(end_time=..., time_step=1), 10**12),
    ("output.limit_bytes", job(output={"limit_bytes": ...}), 100 << 30),
    ("priority", job(scheduling={"priority": ...}), 100),
    ("device_count", job(scheduling={"device_count": ...}), 1),
    ("external_potentials", physics(external_potentials=potentials), 16),
    ("type_softenings", typed, 64),
    ("must have 2 to 32", system, 32),
    ("bodies.mass: more than 1024", massive, 1024),
    ("--integrator hermite", lambda n: model_job(n) | {"physics": RADAU | {"end_time": 1}}, 1024),
    ("accuracy", physics(**TREE), 0.1),
    ("step_accuracy", physics(**RADAU, step_accuracy=...), 1e-3),
    ("step_accuracy", physics(integrator="INTEGRATOR_HERMITE", step_accuracy=...), 1.0),
    ("king_w0", model("KING", king_w0=...), 12.0),
    ("mass_ratio", model("TWO_GALAXIES", mass_ratio=...), 1.0),
    ("virial_ratio", model("CUBE", virial_ratio=...), 1e6),
    ("separation", model("TWO_GALAXIES", separation=...), 1e6),
    ("inclination", model("TWO_GALAXIES", inclination=...), 360.0),
]
LEAST = [
    ("--max-steps", physics(end_time=..., time_step=1), -(10**12)),
    ("priority", job(scheduling={"priority": ...}), -100),
    ("body_count", model("PLUMMER", body_count=...), 1),
    ("body_count", model("GALAXY", body_count=...), 3),
    ("body_count", model("TWO_GALAXIES", body_count=...), 6),
    ("must have 2 to 32", system, 2),
    ("--precision double", physics(**TREE), 1e-5),
    ("--force direct", physics(**TREE, precision="PRECISION_DOUBLE"), 1e-10),
    ("king_w0", model("KING", king_w0=...), 0.5),
    ("mass_ratio", model("TWO_GALAXIES", mass_ratio=...), 0.01),
    ("virial_ratio", model("CUBE", virial_ratio=...), 0.0),
    ("pericentre", model("TWO_GALAXIES", pericentre=...), 0.0),
    ("separation", model("TWO_GALAXIES", pericentre=0, separation=...), 1e-6),
    ("inclination", model("TWO_GALAXIES", inclination=...), -360.0),
]


@pytest.mark.parametrize(
    ("words", "make", "last", "way"),
    [(*row, 1) for row in MOST] + [(*row, -1) for row in LEAST],
    ids=lambda value: "" if callable(value) else None,
)
def test_a_job_at_a_limit_is_taken_and_the_next_is_refused(capped, words, make, last, way):
    assert capped.submit(**make(last)).id
    past = last + way if isinstance(last, int) else nextafter(last, way * inf)
    with refused(INVALID, words):
        capped.submit(**make(past))


def test_the_most_bodies_get_as_far_as_the_devices_memory(capped):
    def upload(count):
        header = {"spec": {"physics": STEP}, "body_count": count}
        capped.stub.UploadJob(iter([api.UploadJobRequest(header=header)]))

    for submit in upload, lambda count: capped.submit(**model_job(count)):
        with refused(EXHAUSTED, "device memory"):
            submit(2**28)
        with refused(INVALID, "--max-bodies"):
            submit(2**28 + 1)


def test_a_job_is_admitted_up_to_its_devices_memory(capped):
    def submit(count):
        direct = STEP | {"force_method": "FORCE_METHOD_DIRECT"}
        return capped.submit(**model_job(count, physics=direct, output={"limit_bytes": MIB}))

    (device,) = capped.stub.ListDevices(api.ListDevicesRequest()).devices
    most = device.memory_bytes // 145  # As docs/operations.md says, less a fixed part.
    assert submit(most - MIB // 145).id
    with refused(EXHAUSTED, "device memory"):
        submit(most + 1)


def test_a_message_may_have_four_mebibytes(capped):
    request = api.SubmitJobRequest(spec={"physics": STEP, "name": "x"})
    request.bodies.CopyFrom(to_bodies(cluster((4 * MIB - 128) // 56)))
    request.spec.name += "x" * (4 * MIB - request.ByteSize())
    assert request.ByteSize() == 4 * MIB
    assert capped.stub.SubmitJob(request).id
    request.spec.name += "x"
    with refused(EXHAUSTED):
        capped.stub.SubmitJob(request)


def test_a_users_name_may_have_256_bytes(capped):
    def submit(size):
        request = api.SubmitJobRequest(spec=model_job(8))
        return capped.stub.SubmitJob(request, metadata=[("orrery-user-bin", text(size).encode())])

    assert submit(256).user == text(256)
    with refused(INVALID, "256 bytes"):
        submit(257)


def pages(client, group, size):
    """How many jobs each page has."""
    request, counts = api.ListJobsRequest(group=group, page_size=size), []
    while request.page_token or not counts:
        page = client.stub.ListJobs(request)
        request.page_token = page.next_page_token
        counts.append(len(page.jobs))
    return counts


def submit_many(client, count, **fields):
    request = api.SubmitJobRequest(spec=model_job(8, **fields))
    for left in range(count, 0, -8):
        for call in [client.stub.SubmitJob.future(request) for _ in range(min(left, 8))]:
            call.result()


def test_a_page_has_at_most_a_thousand_jobs(capped):
    submit_many(capped, 1001, group="many")
    assert pages(capped, "many", 1000) == pages(capped, "many", 1001) == [1000, 1]


def test_a_page_of_the_largest_jobs_fits_a_stock_client(capped):
    submit_many(capped, 150, group="large", labels=labels(64))
    counts = pages(capped, "large", 1000)
    assert sum(counts) == 150 and len(counts) > 1


def test_a_user_may_have_a_thousand_streams(capped):
    job_id = capped.submit(**model_job(8)).id
    streams = []
    try:
        for _ in range(1000):
            streams.append(capped.watch(job_id))
            next(streams[-1])
        with refused(EXHAUSTED, "--max-streams"):
            next(capped.watch(job_id))
    finally:
        for stream in streams:
            stream.cancel()


def test_a_user_may_have_64_uploads(start_server):
    server = start_server()
    drain(server)
    cap(server, 1024)  # Each has a thread, whose stack counts although it is hardly used.
    released = threading.Event()

    def messages():
        yield api.UploadJobRequest(header={"spec": {"physics": STEP}, "body_count": 4})
        released.wait()
        yield api.UploadJobRequest(bodies=to_bodies(cluster(4)))

    calls = [server.client.stub.UploadJob.future(messages()) for _ in range(65)]
    try:
        (extra,) = eventually(lambda: [call for call in calls if call.done()])
    finally:
        released.set()
    with refused(EXHAUSTED, "--max-uploads"):
        extra.result()
    assert len({call.result().id for call in calls if call is not extra}) == 64


def test_a_continued_job_has_the_same_limits(start_server):
    server = start_server()
    client = server.client
    job_id = client.run(**model_job(2, physics=STEP, output={"limit_bytes": MIB}))[0].id
    drain(server)
    cap(server, 256)

    def go_on(end_time, frames):
        request = api.ContinueJobRequest(id=job_id, end_time=end_time, frames=frames)
        return client.stub.ContinueJob(request)

    with refused(INVALID, "--max-steps"):
        go_on(10**12 + 1, 10**9)
    with refused(INVALID, "--max-frames"):
        go_on(10**12, 10**9 + 1)
    assert go_on(10**12, 10**9).spec.output.frames == 10**9 + 1


def test_jobs_at_the_limits_of_the_kernels_run(client):
    at_origin = {"mass": np.ones(1), "position": np.zeros((1, 3)), "velocity": np.zeros((1, 3))}
    fields = {"external_potentials": potentials(16)}
    _, (frame,) = client.run(at_origin, task="TASK_FORCES", physics=fields)
    assert frame.bodies["potential"] == pytest.approx([-16])

    moment = {"end_time": 1e-3}
    ended, _ = client.run(**system(32) | {"physics": moment})
    assert ended.latest.ensemble.survived == 1
    ended, _ = client.run(cluster(1024), physics=RADAU | moment)
    assert ended.energy_error < 1e-13


def test_a_frame_keeps_a_million_events_and_warns_of_the_next(client):
    """Massless bodies on a ring all escape in one step."""
    angle = np.linspace(0, 6, 1 + 1_000_001)
    place = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    place[0] = 0
    velocity = 4 * place + np.cross([0, 0, 1], place)
    bodies = {"mass": np.eye(1, len(angle))[0], "position": place, "velocity": velocity}
    fields = WH | {"end_time": 0.01, "time_step": 0.01, "escape_distance": 1.01}
    ended = client.wait(client.submit(bodies, physics=fields).id)
    assert any("1 of 1000001 events were not kept" in warning for warning in ended.warnings)
    request = api.StreamFramesRequest(id=ended.id, diagnostics_only=True, events=True)
    assert sum(len(part.events.events) for part in client.stub.StreamFrames(request)) == 10**6
    client.stub.DeleteJob(api.DeleteJobRequest(id=ended.id))

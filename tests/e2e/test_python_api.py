"""The Python client reaches all of the API."""

from collections.abc import Iterator

import orrery
from google.protobuf import message_factory
from harness.server import eventually
from orrery import _client, _submission
from orrery._bodies import FIELDS
from orrery._parameters import PLACES
from orrery._transport import Blocking
from orrery.v1 import bodies_pb2, job_pb2, orrery_pb2
from python_rig import ENDLESS, api, cloud, environment

__all__ = ["api", "environment"]  # Fixtures.

METHODS = orrery_pb2.DESCRIPTOR.services_by_name["Orrery"].methods_by_name


def test_every_field_of_a_job_has_a_keyword_or_an_array():
    def leaves(message, prefix=""):
        for field in message.fields:
            if field.message_type and not field.is_repeated:
                yield from leaves(field.message_type, f"{prefix}{field.name}.")
            else:
                yield prefix + field.name

    assert {path for path, _ in PLACES.values()} == set(leaves(job_pb2.JobSpec.DESCRIPTOR))
    assert orrery.Parameters.__optional_keys__ == {*PLACES, "request_id"}
    assert set(FIELDS) == {f.name for f in bodies_pb2.Bodies.DESCRIPTOR.fields if f.message_type}


def test_blocking_and_awaited_calls_are_the_same():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(orrery.Client) == public(orrery.aio.Client)
    assert public(orrery.Job) == public(orrery.aio.Job)


def tour(api):
    group = "python-tour"
    job = api.submit(cloud(2), t_end=1, integrator="radau", group=group).wait()
    job.continue_to(2, frames=2)
    job.result(fields=["mass"], stride=2, float32=True)
    job.diagnostics()
    api.forces(cloud(5))

    endless, user = api.submit(**ENDLESS, group=group), job.status.user
    endless.pause()
    eventually(lambda: endless.refresh().state == "paused")
    assert len(api.jobs(state=["paused", "succeeded"], group=group, user=user)) == 2
    endless.resume(wall_limit=100, output_limit=10**9)
    endless.cancel()
    api.group(group, user=user)
    api.cancel_group(group, user=user)
    endless.delete(force=True)
    api.undrain(api.drain(api.devices()[0]))


def names_in(message):
    for field, value in message.ListFields():
        yield field.full_name
        if isinstance(value, orrery_pb2.UploadHeader):
            yield from names_in(value)


def test_a_tour_makes_every_call_and_sets_every_field_of_its_request(api, monkeypatch):
    sent = set()

    def recording(send):
        def record(transport, method, request, timeout):
            kind = message_factory.GetMessageClass(METHODS[method].input_type)
            upload = isinstance(request, Iterator)
            messages = list(request) if upload else [request]
            sent.add(method)
            for one in messages:
                sent.update(names_in(kind.FromString(one) if isinstance(one, bytes) else one))
            return send(transport, method, iter(messages) if upload else request, timeout)

        return record

    for name in "call", "stream":
        monkeypatch.setattr(Blocking, name, recording(getattr(Blocking, name)))
    monkeypatch.setattr(_client, "_LARGEST_PAGE", 1)
    monkeypatch.setattr(_submission, "CHUNK_BODIES", 4)
    tour(api)
    requests = [orrery_pb2.UploadHeader.DESCRIPTOR, *(m.input_type for m in METHODS.values())]
    assert sent == {*METHODS, *(field.full_name for kind in requests for field in kind.fields)}

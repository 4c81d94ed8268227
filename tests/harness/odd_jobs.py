"""Small jobs of every kind, the same with extreme numbers in them, and what must hold of each."""

import math
import random
from collections.abc import Iterator
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import Message
from orrery.v1 import job_pb2, model_pb2, orrery_pb2

from harness.bodies import Columns, cluster, from_bodies, to_bodies
from harness.server import Server

Request = orrery_pb2.SubmitJobRequest
FACTORS = (0, -1, *(10.0**power for size in (3, 9, 20, 40, 150, 300) for power in (size, -size)))
REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)
# The job's own fault, as opposed to the server's or a device's.
FAILURES = (grpc.StatusCode.INVALID_ARGUMENT.value[0], grpc.StatusCode.OUT_OF_RANGE.value[0])


def planets() -> Columns:
    """A star, two planets and a test particle, on nearly circular orbits."""
    return {
        "mass": np.array([1, 1e-3, 1e-4, 0]),
        "position": np.array([[0, 0, 0], [1, 0, 0.01], [0, 2, 0], [-4, 0, 0]]),
        "velocity": np.array([[0, 0, 0], [0, 1, 0], [-0.7, 0, 0.01], [0, -0.5, 0]]),
    }


def request_for(bodies: Columns | None, physics: dict[str, Any], **fields: Any) -> Request:
    physics = {"end_time": 0.25, "gravitational_constant": 1} | physics
    spec: dict[str, Any] = {"physics": physics, "scheduling": {"wall_limit_seconds": 1}} | fields
    return Request(spec=job_pb2.JobSpec(**spec), bodies=to_bodies(bodies) if bodies else None)


def sound_requests() -> Iterator[Request]:
    soft = {"softening": 0.1}
    halo = {"kind": "POTENTIAL_KIND_NFW", "mass": 1, "scale_length": 2}
    disc = {"kind": "POTENTIAL_KIND_MIYAMOTO_NAGAI", "mass": 1, "scale_length": 2}
    labelled = cluster(5) | {"id": np.arange(5), "type": np.arange(5, dtype="i4") % 2}
    for bodies in labelled, cluster(150):
        for physics in (
            soft,
            soft | {"time_step": 0.1, "integrator": "INTEGRATOR_YOSHIDA4"},
            soft | {"time_steps": "TIME_STEPS_INDIVIDUAL", "step_accuracy": 0.05},
            soft | {"external_potentials": [halo, disc | {"scale_height": 0.2}]},
            soft | {"force_method": "FORCE_METHOD_TREE", "accuracy": 2e-3},
            soft | {"integrator": "INTEGRATOR_HERMITE", "step_accuracy": 0.02},
        ):
            yield request_for(bodies, physics, output={"frames": 3, "structure": True})
        own = {"softening": np.full(len(bodies["mass"]), 0.1)}
        spline = {"softening_kernel": "SOFTENING_KERNEL_SPLINE"}
        yield request_for(bodies | own, spline, task="TASK_FORCES")

    radii = {"radius": np.full(4, 0.01)}
    pairs = {name: np.concatenate([values, values]) for name, values in planets().items()}
    for method in {"integrator": "INTEGRATOR_RADAU"}, {"integrator": "INTEGRATOR_WH"}:
        watched = method | {"encounter_distance": 0.1, "escape_distance": 100}
        yield request_for(planets(), method | {"post_newtonian": True, "speed_of_light": 1e4})
        yield request_for(planets() | radii, watched | {"collisions": "COLLISIONS_MERGE"})
        yield request_for(pairs | {"system": np.arange(8) // 4}, watched, ensemble={"megno": True})

    for kind in model_pb2.ModelKind.values()[1:]:
        model = {"kind": kind, "body_count": 12, "mass": 1, "length": 1}
        yield request_for(None, soft, model=model, name="a model", labels={"key": "value"})


def reals(message: Message) -> Iterator[tuple[Message, str]]:
    """The real fields that are set, at any depth."""
    for field, value in message.ListFields():
        if isinstance(value, float):
            yield message, field.name
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for inner in [value] if isinstance(value, Message) else value:
                yield from reals(inner)


def distort(request: Request, draw: random.Random) -> None:
    """Scales one number, one body's numbers, or a whole array; or makes two bodies alike."""
    factor = draw.choice(FACTORS)
    if not request.HasField("bodies") or draw.random() < 0.4:
        fields = [*reals(request.spec.physics), *reals(request.spec.model)]
        message, name = draw.choice(fields)
        setattr(message, name, factor * getattr(message, name))
        return
    bodies = {name: values.copy() for name, values in from_bodies(request.bodies).items()}
    values = draw.choice([values for values in bodies.values() if values.dtype == float])
    one, other = draw.sample(range(len(values)), 2)
    with np.errstate(all="ignore"):
        match draw.randrange(4):
            case 0:
                values *= factor
            case 1:
                values[one] *= factor
            case 2:
                values += factor
            case _:
                values[one] = values[other] + factor * values[one]
    request.bodies.CopyFrom(to_bodies(bodies))


def odd_request(seed: int) -> Request:
    draw = random.Random(seed)
    request = draw.choice(list(sound_requests()))
    for _ in range(draw.randint(1, 3)):
        distort(request, draw)
    return request


def outcome(server: Server, request: Request) -> str:
    """How a job ended. It must be refused, blame its input, be still at work, or give numbers."""
    try:
        job = server.client.stub.SubmitJob(request)
    except grpc.RpcError as error:
        assert error.code() in REFUSALS, error
        return "refused"
    for now in server.client.stub.WatchJob(orrery_pb2.WatchJobRequest(id=job.id), timeout=200):
        job = now
        if job.state == job_pb2.JOB_STATE_PAUSED:
            server.client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job.id))
    if job.state == job_pb2.JOB_STATE_FAILED:
        assert job.failure.code in FAILURES, job.failure
        return "failed"
    for frame in server.client.frames(job.id):
        for name, values in frame.bodies.items():
            assert np.isfinite(values).all(), f"frame {frame.index}, {name}: {values}"
        for message, name in reals(frame.diagnostics):
            assert math.isfinite(getattr(message, name)), f"frame {frame.index}: {message}"
    return "succeeded" if job.state == job_pb2.JOB_STATE_SUCCEEDED else "long"

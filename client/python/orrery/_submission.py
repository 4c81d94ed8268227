"""A job on its way to the server."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from orrery import _arrays
from orrery._bodies import REQUIRED, Bodies, Source
from orrery._origin import keep_softening, keep_units, start_clock
from orrery._parameters import assign, make_spec
from orrery._sources import to_bodies, with_units_of
from orrery._systems import grouped
from orrery.errors import InvalidArgument, warn
from orrery.v1 import job_pb2, orrery_pb2

CHUNK_BODIES = 16384
# The label by which a retry knows a job's bodies before it has a frame.
BODIES_DIGEST = "orrery.bodies"


@dataclass
class Submission:
    spec: job_pb2.JobSpec
    bodies: Bodies | None
    request_id: str
    id_is_given: bool = False  # By the caller, so it may be another job's.

    @staticmethod
    def make(source: Source | None, parameters: Mapping[str, Any]) -> "Submission":
        given = {name: value for name, value in parameters.items() if value is not None}
        if (source is None) == ("model" not in given):
            raise InvalidArgument(
                "give either bodies, such as orrery.Bodies(mass, position, velocity) or a file's "
                'path, or a model, such as model="plummer", n=1024'
            )
        bodies = None if source is None else to_bodies(source, given)
        if bodies is not None:
            given = with_units_of(bodies, given)
        spec = make_spec(given)
        start_clock(bodies, given, spec)
        if bodies is not None:
            keep_units(bodies, given, spec)
            bodies = _as_input(bodies, given, spec)
            if "system" in bodies:
                spec.ensemble.SetInParent()
        header = orrery_pb2.UploadHeader()
        assign("request_id", header, "request_id", given.get("request_id"))
        if header.request_id and bodies is not None:
            spec.labels[BODIES_DIGEST] = digest_of(bodies)
        request_id = header.request_id or uuid.uuid4().hex
        return Submission(spec, bodies, request_id, id_is_given=bool(header.request_id))

    @property
    def fits_one_message(self) -> bool:
        return self.bodies is None or len(self.bodies) <= CHUNK_BODIES

    def _chunks(self, kind: Any) -> Iterator[bytes]:
        if self.bodies is not None:
            for first in range(0, len(self.bodies), CHUNK_BODIES):
                rows = slice(first, first + CHUNK_BODIES)
                yield _arrays.encode(kind, {n: a[rows] for n, a in self.bodies.arrays.items()})

    def request(self) -> bytes:
        # Serialised messages merge when they are joined.
        request = orrery_pb2.SubmitJobRequest(request_id=self.request_id, spec=self.spec)
        return b"".join([request.SerializeToString(), *self._chunks(orrery_pb2.SubmitJobRequest)])

    def upload(self) -> Iterator[bytes]:
        count = len(self.bodies or ())
        header = orrery_pb2.UploadHeader(
            request_id=self.request_id, spec=self.spec, body_count=count
        )
        yield orrery_pb2.UploadJobRequest(header=header).SerializeToString()
        yield from self._chunks(orrery_pb2.UploadJobRequest)

    def fingerprint(self) -> str:
        """A hash of the group, the bodies, and the parameters that shape the result."""
        spec = job_pb2.JobSpec()
        spec.CopyFrom(self.spec)
        spec.ClearField("scheduling")
        spec.output.limit_bytes = 0
        digest = hashlib.sha256(spec.SerializeToString(deterministic=True))
        for chunk in self._chunks(orrery_pb2.UploadJobRequest):
            digest.update(chunk)
        return digest.hexdigest()[:32]


def digest_of(bodies: Bodies) -> str:
    """A hash of the values that a job starts from, which its first frame shares."""
    digest = hashlib.sha256()
    for name, array in bodies.arrays.items():
        if name in ("acceleration", "potential") or (name == "absorbed" and not array.any()):
            continue
        digest.update(name.encode())
        dtype = "<f8" if array.dtype.kind == "f" else "<i8"
        for first in range(0, len(array), CHUNK_BODIES):
            values = array[first : first + CHUNK_BODIES] + 0  # Makes -0.0 equal 0.0.
            digest.update(values.astype(dtype).tobytes())
    return digest.hexdigest()[:32]


def _as_input(bodies: Bodies, given: Mapping[str, Any], spec: job_pb2.JobSpec) -> Bodies:
    if spec.task == job_pb2.TASK_FORCES and "position" in bodies and "velocity" not in bodies:
        bodies = bodies.replace(velocity=np.broadcast_to(0.0, bodies.position.shape))
    for name in REQUIRED:
        if name not in bodies:
            raise InvalidArgument(f"{name}: is required")
    if not len(bodies):
        raise InvalidArgument("bodies: there are none")
    if spec.HasField("model"):
        raise InvalidArgument("n, seed and a model's other parameters need model=, not bodies")
    bodies = grouped(bodies.replace(acceleration=None, potential=None))
    bodies = keep_softening(bodies, given, spec)
    if spec.physics.collisions:
        return bodies
    if "radius" in bodies and bodies.radius.any():
        warn(
            'the bodies have radii, but are taken as points; add collisions="merge" or "halt"',
        )
    if "absorbed" in bodies and (gone := np.count_nonzero(bodies.absorbed)):
        which = "1 absorbed body is" if gone == 1 else f"{gone} absorbed bodies are"
        warn(f"{which} left out, as there is no collisions=")
        bodies = bodies[bodies.absorbed == 0]
    return bodies.replace(radius=None, absorbed=None)

"""Whether a request id's job is the one that was asked for, as in client/cli/job_match.cc.

The server answers an id that it knows with that id's job, whatever the request holds.
"""

import math
from contextlib import aclosing
from typing import Any

from orrery import _units, errors
from orrery._defaults import with_defaults
from orrery._frames import label
from orrery._job import AsyncJob
from orrery._origin import SOFTENING_WAS_READ, clock_time, start_time
from orrery._parameters import PLACES
from orrery._submission import BODIES_DIGEST, Submission, digest_of
from orrery.v1 import job_pb2

_SECTIONS = ("model", "physics", "output", "ensemble")
# These set the defaults of others, so they are named first.
_LEADING = ("task", "model", "integrator", "units")


def _value(spec: job_pb2.JobSpec, path: str) -> Any:
    section, _, name = path.rpartition(".")
    message: Any = getattr(spec, section) if section else spec
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if name == "units":
        return _units.name_of(value)
    if name == "type_softenings":
        return {entry.type: entry.softening for entry in value}
    if name == "external_potentials":
        return [" ".join(str(potential).split()) for potential in value]
    if field.enum_type:
        return label(field.enum_type, value) if value else None
    return None if field.has_presence and not message.HasField(name) else value


def _settings(spec: job_pb2.JobSpec) -> dict[str, Any]:
    """What shapes the result, by keyword."""
    spec = with_defaults(spec)
    settings = {keyword: _value(spec, PLACES[keyword][0]) for keyword in _LEADING}
    settings["t_start"] = start_time(spec)
    for keyword, (path, _) in PLACES.items():
        if path.partition(".")[0] in _SECTIONS and keyword != "output_limit":
            settings[keyword] = _value(spec, path)
    return settings | {"t_end": clock_time(spec, spec.physics.end_time)}


def _difference(asked: Submission, job: job_pb2.Job, ignored: tuple[str, ...] = ()) -> str | None:
    """As far as the job's status shows."""
    theirs = _settings(job.spec)
    for keyword, value in _settings(asked.spec).items():
        other = theirs[keyword]
        # The defaults of these come from the units, and may be rounded otherwise here.
        rounded = keyword in ("G", "speed_of_light") and value and other
        same = math.isclose(value, other, rel_tol=1e-14) if rounded else value == other
        if not same and keyword not in ignored:
            return f"{keyword} is {other}, not {value}"
    if asked.bodies is not None and len(asked.bodies) != job.body_count:
        return f"body count is {job.body_count}, not {len(asked.bodies)}"
    digest = asked.spec.labels.get(BODIES_DIGEST)
    return None if job.spec.labels.get(BODIES_DIGEST, digest) == digest else "bodies are others"


def is_surely_of(asked: Submission, job: job_pb2.Job) -> bool:
    """For a job with the submission's request id, from its status alone."""
    return not asked.id_is_given or (
        job.spec.labels.get(BODIES_DIGEST) == asked.spec.labels.get(BODIES_DIGEST)
        and _difference(asked, job) is None
    )


async def _went_on_from(asked: Submission, job: AsyncJob) -> bool:
    """A job that was continued has the end that was first asked for among its earlier frames."""
    last, status = max(asked.spec.output.frames, 1), job.status
    if status.spec.output.frames <= last or status.frame_count <= last:
        return False
    frame = await job.frame(last, fields=())
    return frame.time == clock_time(status.spec, asked.spec.physics.end_time)


async def _starts_with_other_bodies(asked: Submission, job: AsyncJob, wait: bool) -> bool:
    """For another client's job, which has no digest. Unknown, and so False, without a frame."""
    if asked.bodies is None or BODIES_DIGEST in job.status.spec.labels:
        return False
    if wait and not job.status.frame_count:
        async with aclosing(job.watch()) as changes:
            async for status in changes:
                if status.frame_count:
                    break
    if not job.status.frame_count:
        return False
    first = await job.frame(0)
    if SOFTENING_WAS_READ in job.status.spec.labels:
        first = first.replace(softening=None)
    return digest_of(first) != asked.spec.labels[BODIES_DIGEST]


async def check(asked: Submission, job: AsyncJob, *, wait: bool) -> None:
    """Refuses a job that is not the one asked for. It may `wait` for a first frame to tell by."""
    if not asked.id_is_given:
        return
    same_end = job.status.spec.physics.end_time == asked.spec.physics.end_time
    continued = not same_end and await _went_on_from(asked, job)
    difference = _difference(asked, job.status, ("t_end", "frames") if continued else ())
    if not difference and await _starts_with_other_bodies(asked, job, wait):
        difference = "bodies are others"
    if difference:
        raise errors.InvalidArgument(
            f"request_id: {asked.request_id!r} belongs to a different job, {job.id}, whose "
            f"{difference}; use another id, or delete that job"
        )
    if continued:
        spec = job.status.spec
        errors.warn(
            f"job {job.id} goes on to t = {clock_time(spec, spec.physics.end_time)}, and so do "
            "its results; its frame() gives an earlier one"
        )

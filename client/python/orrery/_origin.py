"""What a job keeps of its bodies' file: the time at its start, and the sizes of unnamed units.

The server counts time from 0, so these travel in labels, as in client/cli/clock.h.
"""

import math
from collections.abc import Mapping
from typing import Any

from orrery._bodies import Bodies
from orrery.errors import InvalidArgument, warn
from orrery.v1 import job_pb2

_START, _END, UNIT_SIZES = "orrery.t_start", "orrery.t_end", "orrery.unit_sizes"


def _time_in(spec: job_pb2.JobSpec, label: str) -> float:
    try:
        time = float(spec.labels.get(label, 0))
    except ValueError:
        return 0.0
    return time if math.isfinite(time) else 0.0


def start_time(spec: job_pb2.JobSpec) -> float:
    return _time_in(spec, _START)


def clock_time(spec: job_pb2.JobSpec, elapsed: float) -> float:
    """The time on the bodies' clock, for one that the server gives."""
    start, end = start_time(spec), _time_in(spec, _END)
    return end if _END in spec.labels and elapsed == end - start else start + elapsed


def keep_origin(bodies: Bodies, given: Mapping[str, Any], spec: job_pb2.JobSpec) -> None:
    """Makes `spec` start at the bodies' time."""
    if bodies._needs_units and not (given.get("units") or given.get("G")):
        raise InvalidArgument(
            'units: this GADGET file states none; give units="gadget" for kpc, km/s and 1e10 solar '
            "masses, or G in its own units"
        )
    if bodies._unit_sizes and bodies._G == given.get("G"):
        spec.labels[UNIT_SIZES] = bodies._unit_sizes
    if not (start := bodies._time):
        return
    spec.labels[_START] = repr(start)
    if "t_end" not in given:
        return
    end = spec.physics.end_time
    if end == start:
        raise InvalidArgument(
            f"t_end: must not be {start}, the bodies' time; give the time to go on to, or count "
            "from 0 with bodies.replace(time=0)"
        )
    if end < start:
        warn(f"the bodies are at t = {start}, so the run goes backwards to t = {end}")
    spec.labels[_END] = repr(end)
    spec.physics.end_time = end - start
